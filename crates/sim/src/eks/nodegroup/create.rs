//! `CreateNodegroup`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config::{
    Config, Given, INTEGER_MAX, RepairConfig, ScalingConfig, UpdateConfig, WarmPool,
};
use super::image::{Image, TemplateSpec, Wanted};
use super::kubernetes::{self, Labels, Taint};
use super::{Nodegroup, Phase, Work, issues};
use crate::ec2::tenants;
use crate::eks::call::Call;
use crate::eks::cluster::Cluster;
use crate::eks::shapes::{Issue, check_enum, check_name, check_range};
use crate::eks::tags::{self, Tags};
use crate::eks::updates::Updates;
use crate::eks::{Eks, access, releases};
use crate::error::{Refusal, Result, require};
use crate::world::{Doom, World};
use crate::{iam, ids};

const ROLE_TOO_NEW: &str = "The provided role doesn't have the Amazon EKS Managed Policies \
                            associated with it. Please ensure the following policies are attached: \
                            AmazonEKSWorkerNodePolicy";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Input {
    nodegroup_name: String,
    node_role: String,
    subnets: Vec<String>,
    instance_types: Option<Vec<String>>,
    capacity_type: Option<String>,
    disk_size: Option<u32>,
    remote_access: Option<RemoteAccess>,
    ami_type: Option<String>,
    version: Option<String>,
    release_version: Option<String>,
    launch_template: Option<TemplateSpec>,
    scaling_config: Option<ScalingConfig>,
    labels: Option<Labels>,
    taints: Option<Vec<Taint>>,
    update_config: Option<UpdateConfig>,
    node_repair_config: Option<RepairConfig>,
    warm_pool_config: Option<WarmPool>,
    tags: Option<Tags>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct RemoteAccess {
    ec2_ssh_key: Option<String>,
    source_security_groups: Option<Vec<String>>,
}

/// What the nodes will be.
struct Machines {
    image: Image,
    /// As they read back: none if the template has the type.
    instance_types: Option<Vec<String>>,
    security_groups: Vec<String>,
    /// What EKS accepts in the request, and fails the group for later.
    issue: Option<Issue>,
}

pub(super) fn run(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let mut input: Input = call.input()?;
    input.instance_types.take_if(|types| types.is_empty());
    input.check(world)?;
    let tags = tags::initial(input.tags.take())?;
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_ready_for_nodes(world)?;
    let Machines { image, instance_types, security_groups, issue } =
        input.machines(world, cluster)?;
    let config = input.config(world, &image)?;
    iam::pass_role(world, &input.node_role, &iam::Use::NODE, ROLE_TOO_NEW)?;
    check_room(world, cluster, &input.nodegroup_name)?;

    let (name, seed) = (input.nodegroup_name, world.seed());
    let resource = format!("nodegroup/{}/{name}/{}", cluster.name, ids::uuid(seed));
    let default_disk_size = if releases::is_windows(&image.ami_type) { 50 } else { 20 };
    let mut group = Nodegroup {
        arn: world.settings.eks_arn(&resource),
        tags,
        updates: Updates::default(),
        name: name.clone(),
        cluster: cluster.name.clone(),
        seed,
        created_at: world.now,
        modified_at: world.now,
        role: input.node_role,
        subnets: input.subnets,
        instance_types,
        capacity_type: input.capacity_type.unwrap_or("ON_DEMAND".into()),
        disk_size: image.template.is_none().then(|| input.disk_size.unwrap_or(default_disk_size)),
        remote_access: input.remote_access,
        image,
        config,
        phase: Phase::Active,
        degraded: None,
        rolled: 0,
        original_scaling_group: None,
    };
    let fails = world.take_doom(Doom::NodegroupCreate)
        || kubernetes::stops_kubelet(&group.config.labels)
        || !cluster.has_cni();
    let durations = &world.settings.durations;
    let millis = if fails { durations.node_join_failure } else { durations.nodegroup_create };
    let failure = issue.or_else(|| fails.then(|| issues::nodes_never_joined(&group)));
    let is_windows = releases::is_windows(&group.image.ami_type);
    let entry_type = if is_windows { access::Kind::Ec2Windows } else { access::Kind::Ec2Linux };
    access::admit(world, cluster, &group.role, entry_type);
    tenants::occupy(world, &group.arn, "", &group.subnets, &security_groups);
    world.group_tags.add_group(group.auto_scaling_group());
    group.begin(world, Work::Create, millis, failure);
    Ok(json!({ "nodegroup": cluster.nodegroups.entry(name).or_insert(group).describe() }))
}

fn check_room(world: &World, cluster: &Cluster, name: &str) -> Result<()> {
    if cluster.nodegroups.contains_key(name) {
        return Err(Refusal::in_use(format!(
            "NodeGroup already exists with name {name} and cluster name {}",
            cluster.name
        )));
    }
    let quota = world.settings.quotas.nodegroups_per_cluster;
    if cluster.nodegroups.len() >= quota {
        let message = format!("Cluster {} has its limit of {quota} node groups.", cluster.name);
        return Err(Refusal::over_quota(message));
    }
    Ok(())
}

impl Input {
    /// The checks that need no cluster.
    fn check(&self, world: &World) -> Result<()> {
        check_name("node group name", &self.nodegroup_name, 63)?;
        tenants::subnets(world, &self.subnets)?;
        let capacity_types = ["ON_DEMAND", "SPOT", "CAPACITY_BLOCK"];
        check_enum("capacityType", self.capacity_type.as_deref(), &capacity_types)?;
        check_range("diskSize", self.disk_size, 1..=INTEGER_MAX)?;
        let instance_types = self.instance_types.as_deref().unwrap_or_default();
        require!(instance_types.len() <= 20, "A node group can have at most 20 instance types.");
        for kind in instance_types {
            let (family, size) = kind.split_once('.').unwrap_or_default();
            require!(
                !family.is_empty() && !size.is_empty(),
                "The following supplied instance types do not exist: [{kind}]"
            );
        }
        if let Some(access) = &self.remote_access {
            require!(
                access.ec2_ssh_key.as_ref().is_some_and(|key| !key.is_empty()),
                "ec2SshKey in remote-access can't be empty"
            );
            tenants::check_security_groups(
                world,
                access.source_security_groups.as_deref().unwrap_or_default(),
            )?;
        }
        if self.launch_template.is_some() {
            require!(
                self.disk_size.is_none(),
                "Disk size must be specified within the launch template."
            );
            require!(
                self.remote_access.is_none(),
                "Remote access configuration cannot be specified with a launch template."
            );
        }
        Ok(())
    }

    fn machines(&self, world: &World, cluster: &Cluster) -> Result<Machines> {
        let template = self.launch_template.as_ref();
        let template = template.map(|spec| spec.resolve(world, self.instance_types.is_some()));
        let template = template.transpose()?;
        let template_has_type = template.as_ref().is_some_and(|t| t.data.instance_type.is_some());
        let own_groups = template.as_ref().map(|it| it.data.security_groups()).unwrap_or_default();
        tenants::check_security_groups(world, &own_groups)?;
        let wanted = Wanted {
            ami_type: self.ami_type.as_deref(),
            version: self.version.as_deref(),
            release: self.release_version.as_deref(),
            template,
        };
        let image = wanted.settle(world, &cluster.version)?;
        let newest = releases::minor(&cluster.version)?;
        require!(
            (newest.saturating_sub(releases::SKEW_MAX)..=newest)
                .contains(&releases::minor(&image.version)?),
            "Cluster Kubernetes version {} does not support the Nodegroup Kubernetes version {}.",
            cluster.version,
            image.version
        );
        let misconfigured = wanted.user_data_fault(&image).map(|message| {
            Issue::new("Ec2LaunchTemplateInvalidConfiguration", message, Vec::new())
        });
        let mut subnets = tenants::subnets(world, &self.subnets)?.into_iter();
        let unreachable =
            subnets.find(|it| it.is_public && !it.maps_public_address).map(|subnet| {
                let message = "A public subnet must assign public IP addresses to instances.";
                Issue::new("Ec2SubnetInvalidConfiguration", message, vec![subnet.id.into()])
            });
        let default_types = (!template_has_type).then(|| vec!["t3.medium".into()]);
        Ok(Machines {
            image,
            instance_types: self.instance_types.clone().or(default_types),
            security_groups: if own_groups.is_empty() {
                cluster.node_security_groups()
            } else {
                own_groups
            },
            issue: misconfigured.or(unreachable),
        })
    }

    fn config(&self, world: &World, image: &Image) -> Result<Config> {
        if let Some(sizes) = &self.scaling_config {
            let sizes = [sizes.min_size, sizes.max_size, sizes.desired_size];
            require!(
                sizes.iter().all(Option::is_some) || sizes.iter().all(Option::is_none),
                "Specify all of minSize, maxSize and desiredSize, or none of them."
            );
        }
        let labels = self.labels.clone().unwrap_or_default();
        kubernetes::check_labels(&labels)?;
        let taints = kubernetes::taints(self.taints.clone().unwrap_or_default())?;
        let given = Given {
            scaling: self.scaling_config.as_ref(),
            update: self.update_config.as_ref(),
            repair: self.node_repair_config.as_ref(),
            warm_pool: self.warm_pool_config.as_ref(),
        };
        let mut config = Config { labels, taints, ..Config::default() };
        config.merge(&given, &image.ami_type, &world.settings.quotas)?;
        Ok(config)
    }
}
