//! The props that describe an existing group, without what EKS would choose anyway.

use ekstep_resource::resource::Declaration;
use serde_json::json;

use super::config::plain_update;
use super::model::Attributes;

pub(super) fn export(group: &Attributes) -> Declaration {
    let usual_ami = |ami: &&str| matches!(*ami, "CUSTOM" | "AL2023_x86_64_STANDARD");
    let is_windows = group.ami_type.as_ref().is_some_and(|ami| ami.starts_with("WINDOWS"));
    let mut update = plain_update(group.update_config.as_ref());
    let is_usual = update == plain_update(None);
    update.update_strategy.take_if(|strategy| strategy == "DEFAULT");
    let props = json!({
        "nodeRole": group.node_role,
        "subnets": group.subnets,
        "instanceTypes": (group.instance_types != ["t3.medium"]).then_some(&group.instance_types),
        "scalingConfig": group.scaling_config,
        "amiType": group.ami_type.as_deref().filter(|ami| !usual_ami(ami)),
        "capacityType": group.capacity_type.as_ref().filter(|it| *it != "ON_DEMAND"),
        "diskSize": group.disk_size.filter(|size| *size != if is_windows { 50 } else { 20 }),
        "labels": group.labels,
        "taints": group.taints,
        "updateConfig": (!is_usual).then_some(update),
        "remoteAccess": group.remote_access,
        "version": group.version.as_ref().filter(|_| !group.has_custom_ami()),
        "launchTemplate": group.launch_template.as_ref().map(|it| json!({ "id": it.id, "version": it.version })),
        "nodeRepairConfig": group.node_repair_config.as_ref().filter(|it| it.enabled == Some(true)),
        "warmPoolConfig": group.warm_pool_config.as_ref().filter(|it| it.enabled != Some(false)),
    });
    Declaration { title: group.nodegroup_name.clone(), props }
}
