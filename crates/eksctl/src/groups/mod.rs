//! Node groups. Self-managed ones become managed, and whatever prevents a part of that is listed.

mod image;
mod machines;
mod template;

use ekstep_engine::draft::literal;
use serde_json::{Value, json};

use self::image::{Family, Image};
use self::machines::Machines;
use crate::addons::{Addons, cni_policy};
use crate::config::Field;
use crate::network::{Network, Tier};
use crate::roles::{Role, Trust};
use crate::stack::{CLUSTER_NAME, Id, Stack, props, unless_empty};

const DEFAULT_SIZE: i64 = 2;
const PULL_IMAGES: &str = "AmazonEC2ContainerRegistryPullOnly";
/// Those of the preset `node`, without the CNI's.
const NODE_POLICIES: [&str; 2] = [PULL_IMAGES, "AmazonEKSWorkerNodePolicy"];
/// Fields that act on a group's own Auto Scaling group, which is EKS's under a managed one.
const OF_THE_SCALING_GROUP: [&str; 5] = [
    "asgMetricsCollection",
    "asgSuspendProcesses",
    "classicLoadBalancerNames",
    "maxInstanceLifetime",
    "targetGroupARNs",
];

/// What the add-ons need to know about the groups.
pub(crate) struct Nodes {
    pub groups: Vec<Id>,
    pub has_windows: bool,
    /// Whether no group starts with a Linux node that takes any pod.
    pub may_be_none: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Management {
    ByEks,
    ByEksctl,
}

struct Group<'a> {
    field: Field<'a>,
    name: String,
    management: Management,
    tier: Tier,
}

pub(crate) fn declare(
    stack: &mut Stack,
    root: &Field,
    network: &Network,
    addons: &Addons,
) -> Nodes {
    let mut nodes = Nodes { groups: Vec::new(), has_windows: false, may_be_none: true };
    for (key, management) in
        [("managedNodeGroups", Management::ByEks), ("nodeGroups", Management::ByEksctl)]
    {
        for field in root.get(key).items() {
            let Some(name) = field.get("name").required() else { continue };
            let is_private = field.get("privateNetworking").is_on() || !network.has(Tier::Public);
            let tier = if is_private { Tier::Private } else { Tier::Public };
            Group { field, name, management, tier }.declare(stack, network, addons, &mut nodes);
        }
    }
    nodes
}

impl Group<'_> {
    fn declare(&self, stack: &mut Stack, network: &Network, addons: &Addons, nodes: &mut Nodes) {
        let field = &self.field;
        if self.management == Management::ByEksctl {
            field.note(&format!("the self-managed group {} is a managed one here", self.name));
        }
        for key in OF_THE_SCALING_GROUP {
            field.get(key).omit("EKS owns the Auto Scaling group behind a managed node group");
        }
        field.get("localZones").omit("a managed node group cannot run in a Local Zone");

        let (image, own_template) = (Image::read(field), field.get("launchTemplate"));
        let machines = Machines::read(field, !own_template.is_given());
        let (scaling, taints) = (self.scaling(), self.taints());
        nodes.has_windows |= image.family.is_windows();
        nodes.may_be_none &=
            image.family.is_windows() || scaling["desiredSize"] == 0 || taints.is_some();
        let places =
            [field.get("subnets").items(), field.get("availabilityZones").items()].concat();
        let role = self.role(stack, addons);
        let launch_template = if own_template.is_given() {
            json!({ "id": own_template.get("id").required(), "version": own_template.get("version").text() })
        } else {
            let id = template::declare(stack, self, &image, &machines, network);
            json!({ "id": id.attribute("launchTemplateId"), "version": id.attribute("latestVersion") })
        };
        let tags = field.get("tags").texts_by_key();
        let propagates = field.get("propagateASGTags").is_on()
            || (self.management == Management::ByEksctl && !tags.is_empty());
        // A template of the user's may name an AMI, and EKS refuses a type or a version beside one.
        let follows_eks =
            image.id.is_none() && (!own_template.is_given() || image.family != Family::Al2023);
        let props = props! {
            "clusterName": CLUSTER_NAME,
            "nodegroupName": self.name,
            "version": follows_eks.then_some("${Cluster.version}"),
            "releaseVersion": field.get("releaseVersion").text(),
            "nodeRole": role,
            "subnets": network.choose(self.tier, &places),
            "amiType": follows_eks.then(|| image.family.ami_type(machines.types.first())),
            "instanceTypes": unless_empty(&machines.types),
            "capacityType": machines.capacity_type,
            "scalingConfig": scaling,
            "updateConfig": field.get("updateConfig").whole(),
            "nodeRepairConfig": self.repair(),
            "launchTemplate": launch_template,
            "labels": field.get("labels").texts_by_key(),
            "taints": taints,
            "tags": tags,
            "propagateTags": propagates.then_some(true),
        };
        nodes.groups.push(stack.declare_after(
            &self.name,
            "AWS.EKS.Nodegroup",
            &addons.before_nodes(),
            props,
        ));
    }

    /// A size that is left out follows the others, as it does in eksctl.
    fn scaling(&self) -> Value {
        let [least, most, desired] =
            ["minSize", "maxSize", "desiredCapacity"].map(|key| self.field.get(key).integer());
        let least = least.or(desired).unwrap_or(DEFAULT_SIZE.min(most.unwrap_or(DEFAULT_SIZE)));
        let desired = desired.unwrap_or(least);
        json!({ "minSize": least, "maxSize": most.unwrap_or(desired.max(1)), "desiredSize": desired })
    }

    /// A self-managed group may give them as a mapping from a key to `value:effect`.
    fn taints(&self) -> Option<Vec<Value>> {
        let field = self.field.get("taints");
        if !field.is_mapping() {
            let taint = |it: Field| {
                json!({
                    "key": it.get("key").required(),
                    "value": it.get("value").text(),
                    "effect": it.get("effect").required(),
                })
            };
            return unless_empty(field.items().into_iter().map(taint));
        }
        unless_empty(field.texts_by_key().iter().map(|(key, text)| {
            let (value, effect) = text.rsplit_once(':').unwrap_or(("", text));
            json!({ "key": literal(key), "value": (!value.is_empty()).then_some(value), "effect": effect })
        }))
    }

    /// eksctl's guide has names for two actions that EKS knows by others.
    fn repair(&self) -> Value {
        let field = self.field.get("nodeRepairConfig");
        let mut config = field.whole();
        for (index, entry) in field.get("nodeRepairConfigOverrides").items().iter().enumerate() {
            let action = entry.get("repairAction");
            let name = match action.text().as_deref() {
                Some("Terminate") => "Replace",
                Some("Restart") => "Reboot",
                _ => continue,
            };
            action.note(&format!("EKS calls this action {name}"));
            if let Some(given) =
                config.pointer_mut(&format!("/nodeRepairConfigOverrides/{index}/repairAction"))
            {
                *given = name.into();
            }
        }
        config
    }

    fn role(&self, stack: &mut Stack, addons: &Addons) -> String {
        let iam = self.field.get("iam");
        let profile = iam.get("instanceProfileARN");
        if let Some(arn) = iam.get("instanceRoleARN").text() {
            // EKS makes a profile of its own for the role.
            profile.settle();
            return arn;
        }
        profile.omit("a managed node group takes a role; give `instanceRoleARN`");
        // Policies that are listed take the place of the usual ones.
        let has_usual_policies = !iam.get("attachPolicyARNs").is_given();
        let needs_cni = !addons.cni_has_role(stack);
        let mut role = Role::new(Trust::Service("ec2"));
        if has_usual_policies && needs_cni && !stack.has_ipv6 {
            role.trust = Trust::Preset("node");
        } else if has_usual_policies {
            role.policies.extend(NODE_POLICIES.map(|name| stack.aws_policy(name)));
            role.policies.extend(needs_cni.then(|| cni_policy(stack)));
        } else if self.management == Management::ByEksctl {
            // eksctl lets a self-managed group pull images whatever is listed.
            role.policies.push(stack.aws_policy(PULL_IMAGES));
        }
        role.policies
            .extend(has_usual_policies.then(|| stack.aws_policy("AmazonSSMManagedInstanceCore")));
        role.name = iam.get("instanceRoleName").text();
        role.boundary = iam.get("instanceRolePermissionsBoundary").text();
        role.attach(&iam);
        role.attach_well_known(stack, &iam.get("withAddonPolicies"));
        role.declare(stack, &self.name)
    }
}
