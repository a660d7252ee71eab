//! Which versions of a template something still needs.

use ekstep_machine::Io;
use ekstep_resource::aws::eks::all_node_groups;
use ekstep_resource::error::Result;
use serde::Deserialize;

use super::LaunchTemplate;
use crate::ec2::parts;
use crate::instance::Ec2Instance;
use crate::planned::Context;
use crate::reply::decode_reply;
use crate::scaling_group::all_groups;
use crate::values::Set;

/// Those of `versions` that nothing uses. If that cannot be told, none.
pub(super) async fn unused(
    cx: &Context<'_, LaunchTemplate>,
    id: &str,
    mut versions: Vec<i64>,
) -> Vec<i64> {
    if versions.is_empty() {
        return versions;
    }
    match in_use(cx.io, id, &cx.place.name).await {
        Ok(used) => versions.retain(|version| !used.contains(&version.to_string())),
        Err(error) => {
            cx.io.warn(format!("the old versions of {} stay: {}", cx.title(), error.message));
            versions.clear();
        }
    }
    versions
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NodeGroup {
    launch_template: NodeGroupTemplate,
}

#[derive(Deserialize)]
struct NodeGroupTemplate {
    id: String,
    version: String,
}

async fn in_use(io: &Io, id: &str, name: &str) -> Result<Set> {
    let mut used = Set::new();
    for group in all_groups(io).await? {
        let ours = group
            .templates()
            .filter(|it| it.launch_template_id == id || it.launch_template_name == name);
        used.extend(ours.map(|template| template.version.clone()));
    }
    let instances =
        parts::find::<Ec2Instance>(io, &[("tag:aws:ec2launchtemplate:id", &[id])]).await?;
    used.extend(instances.iter().map(|it| it.tag("aws:ec2launchtemplate:version").to_owned()));
    // A managed node group launches from a copy, so only EKS knows that it needs the original.
    for group in all_node_groups(io).await? {
        let NodeGroup { launch_template } = decode_reply("DescribeNodegroup", &group)?;
        if launch_template.id == id {
            used.insert(launch_template.version);
        }
    }
    Ok(used)
}
