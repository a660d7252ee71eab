//! The add-ons that the configuration names, and those that eksctl installs unasked.

use serde_json::{Value, json};

use crate::config::Field;
use crate::groups::Nodes;
use crate::roles::{Role, Trust, own_policy};
use crate::stack::{CLUSTER_NAME, Id, Stack, props, unless_empty};
use crate::workloads;

const CNI: &str = "vpc-cni";
const AGENT: &str = "eks-pod-identity-agent";
/// Nodes need these to become ready. They are daemon sets, so they are healthy without nodes.
const BEFORE_NODES: [&str; 3] = [CNI, "kube-proxy", AGENT];

const NEED_NO_ROLE: [&str; 4] = [AGENT, "coredns", "kube-proxy", "metrics-server"];

/// An add-on that calls AWS, with its service account and the managed policy that it needs.
struct Caller {
    addon: &'static str,
    namespace: &'static str,
    service_account: &'static str,
    policy: &'static str,
}

const CALLERS: [Caller; 4] = [
    Caller {
        addon: CNI,
        namespace: "kube-system",
        service_account: "aws-node",
        policy: "AmazonEKS_CNI_Policy",
    },
    Caller {
        addon: "aws-ebs-csi-driver",
        namespace: "kube-system",
        service_account: "ebs-csi-controller-sa",
        policy: "service-role/AmazonEBSCSIDriverPolicy",
    },
    Caller {
        addon: "aws-efs-csi-driver",
        namespace: "kube-system",
        service_account: "efs-csi-controller-sa",
        policy: "service-role/AmazonEFSCSIDriverPolicy",
    },
    Caller {
        addon: "amazon-cloudwatch-observability",
        namespace: "amazon-cloudwatch",
        service_account: "cloudwatch-agent",
        policy: "CloudWatchAgentServerPolicy",
    },
];

pub(crate) struct Addons<'a> {
    all: Vec<Addon<'a>>,
}

struct Addon<'a> {
    id: Id,
    name: String,
    /// It holds nothing for an add-on that the configuration does not name.
    field: Field<'a>,
    /// Whether it gets the pod identity that AWS recommends.
    wants_default_identity: bool,
}

impl<'a> Addons<'a> {
    pub fn read(stack: &mut Stack, root: &Field<'a>) -> Self {
        let settings = root.get("addonsConfig");
        let identify_all = settings.get("autoApplyPodIdentityAssociations").is_on();
        let named = |field: Field<'a>| Some((field.get("name").required()?, field));
        let mut wanted: Vec<_> = root.get("addons").items().into_iter().filter_map(named).collect();

        let mut unasked = Vec::new();
        if !settings.get("disableDefaultAddons").is_on() {
            unasked.extend(
                [CNI, "kube-proxy", "coredns"].into_iter().filter(|_| !stack.has_auto_mode),
            );
            unasked.extend((stack.partition() == "aws").then_some("metrics-server"));
        }
        let has_identity = |(_, field): &(_, Field)| {
            field.get("podIdentityAssociations").is_given()
                || field.get("useDefaultPodIdentityAssociations").is_on()
        };
        let needs_agent = identify_all
            || wanted.iter().any(has_identity)
            || root.get("iam").get("podIdentityAssociations").is_given();
        unasked.extend((needs_agent && !stack.has_auto_mode).then_some(AGENT));
        unasked.retain(|name| !wanted.iter().any(|(other, _)| other == name));
        wanted.extend(unasked.into_iter().map(|name| (name.into(), root.nothing())));

        let addon = |(name, field): (String, Field<'a>)| Addon {
            id: stack.reserve(&name),
            wants_default_identity: field.get("useDefaultPodIdentityAssociations").is_on()
                || identify_all,
            name,
            field,
        };
        Addons { all: wanted.into_iter().map(addon).collect() }
    }

    pub fn before_nodes(&self) -> Vec<Id> {
        self.all
            .iter()
            .filter(|it| BEFORE_NODES.contains(&&*it.name))
            .map(|it| it.id.clone())
            .collect()
    }

    /// Whether the CNI has a role of its own, so that nodes do not need its policy.
    pub fn cni_has_role(&self, stack: &Stack) -> bool {
        self.all.iter().filter(|it| it.name == CNI).any(|cni| {
            let is_given = |key| cni.field.get(key).is_given();
            stack.has_oidc
                || cni.wants_default_identity
                || is_given("podIdentityAssociations")
                || is_given("serviceAccountRoleARN")
        })
    }

    pub fn declare(&self, stack: &mut Stack, nodes: &Nodes, profiles: &[Id]) {
        let hosts = [&nodes.groups, profiles].concat();
        for addon in &self.all {
            let (field, comes_first) = (&addon.field, BEFORE_NODES.contains(&&*addon.name));
            let (associations, role) = addon.identity(stack);
            let conflicts = field.get("resolveConflicts").text().map(|it| it.to_uppercase());
            // These only narrow eksctl's search for a version.
            ["owners", "publishers", "types"].into_iter().for_each(|key| field.get(key).settle());
            let has_no_host = !comes_first && nodes.may_be_none && !stack.has_auto_mode;
            let props = props! {
                "clusterName": CLUSTER_NAME,
                "addonName": addon.name,
                "addonVersion": addon.version(),
                "configurationValues": addon.configuration(nodes),
                "namespaceConfig": field.get("namespaceConfig").whole(),
                "serviceAccountRoleArn": role,
                "podIdentityAssociations": unless_empty(associations),
                "resolveConflictsOnCreate": conflicts,
                "resolveConflictsOnUpdate": conflicts,
                "acceptDegraded": has_no_host.then_some(true),
                "tags": field.get("tags").texts_by_key(),
            };
            stack.declare_as(
                &addon.id,
                "AWS.EKS.Addon",
                if comes_first { &[] } else { &hosts },
                props,
            );
        }
    }
}

impl Addon<'_> {
    fn version(&self) -> Option<String> {
        let field = self.field.get("version");
        let version = field.text()?;
        if version == "latest" || version.contains("-eksbuild.") {
            return Some(format!(
                "{}{version}",
                if version.starts_with(char::is_numeric) { "v" } else { "" }
            ));
        }
        field.omit("give the whole version, with its -eksbuild; the add-on gets the default one");
        None
    }

    /// The CNI gives addresses to Windows pods only when it is told to.
    fn configuration(&self, nodes: &Nodes) -> Value {
        let given = self.field.get("configurationValues");
        match (self.name == CNI && nodes.has_windows, given.is_given()) {
            (true, false) => return json!({ "enableWindowsIpam": "true" }),
            (true, true) => given.note("Windows nodes need `enableWindowsIpam` in here"),
            (false, _) => {}
        }
        given.whole()
    }

    /// Its pod identity associations, or the role of its service account.
    fn identity(&self, stack: &mut Stack) -> (Vec<Value>, Option<String>) {
        let (field, caller) = (&self.field, CALLERS.iter().find(|it| it.addon == self.name));
        let association =
            |account: &str, role| json!({ "serviceAccount": account, "roleArn": role });
        let listed = field.get("podIdentityAssociations").items();
        if !listed.is_empty() {
            let of_entry = |entry: &Field| {
                // The add-on decides which namespace its service accounts are in.
                entry.get("namespace").settle();
                let account = entry.get("serviceAccountName").required()?;
                Some(association(&account, workloads::pod_role(stack, entry, &account)))
            };
            return (listed.iter().filter_map(of_entry).collect(), None);
        }
        if let Some(arn) = field.get("serviceAccountRoleARN").text() {
            return (Vec::new(), Some(arn));
        }
        let Some(caller) = caller.filter(|_| stack.has_oidc || self.wants_default_identity) else {
            let reason = match caller {
                Some(_) => "a role for an add-on needs `iam.withOIDC`",
                None => {
                    "ekstep does not know this add-on's service account; use `podIdentityAssociations`"
                }
            };
            ["attachPolicy", "attachPolicyARNs", "wellKnownPolicies"]
                .into_iter()
                .for_each(|key| field.get(key).omit(reason));
            field.get("useDefaultPodIdentityAssociations").omit_if_on(reason);
            if self.wants_default_identity && !NEED_NO_ROLE.contains(&&*self.name) {
                field.get("name").omit(&format!("it gets no pod identity: {reason}"));
            }
            return (Vec::new(), None);
        };
        if self.wants_default_identity {
            let role = self.role(stack, caller, Trust::Preset("podIdentity"));
            return (vec![association(caller.service_account, role)], None);
        }
        let trust = Trust::ServiceAccount {
            namespace: caller.namespace.into(),
            name: caller.service_account.into(),
        };
        (Vec::new(), Some(self.role(stack, caller, trust)))
    }

    fn role(&self, stack: &mut Stack, caller: &Caller, trust: Trust) -> String {
        let mut role = Role::new(trust);
        role.boundary = self.field.get("permissionsBoundary").text();
        role.attach(&self.field);
        role.attach_well_known(stack, &self.field.get("wellKnownPolicies"));
        if !role.has_policies() {
            role.policies.push(if self.name == CNI {
                cni_policy(stack)
            } else {
                stack.aws_policy(caller.policy)
            });
        }
        role.declare(stack, &self.name)
    }
}

/// AWS's managed policy for the CNI covers IPv4 alone.
pub(crate) fn cni_policy(stack: &mut Stack) -> String {
    if stack.has_ipv6 {
        own_policy(stack, "CniIpv6")
    } else {
        stack.aws_policy("AmazonEKS_CNI_Policy")
    }
}
