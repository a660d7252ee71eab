//! Which versions of a template something still needs.

use ekstep_machine::Io;
use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, text};
use serde_json::{Value, json};

use crate::instance::INSTANCES;
use crate::site::Site;

/// Those of `versions` that nothing uses. If that cannot be told, none.
pub(super) async fn unused(site: &Site<'_>, template: &Value, mut versions: Vec<i64>) -> Vec<i64> {
    if versions.is_empty() {
        return versions;
    }
    match in_use(site.io, template).await {
        Ok(used) => versions.retain(|version| !used.contains(&version.to_string())),
        Err(error) => {
            site.io.warn(format!("the old versions of {} stay: {}", site.title(), error.message));
            versions.clear();
        }
    }
    versions
}

async fn in_use(io: &Io, template: &Value) -> Result<Vec<String>> {
    let (id, name, mut used) =
        (&template["launchTemplateId"], &template["launchTemplateName"], Vec::new());
    let groups = AUTO_SCALING
        .request("DescribeAutoScalingGroups", json!({}))
        .pages(io, "AutoScalingGroups")
        .await?;
    for group in items(&groups) {
        let mixed = &group["MixedInstancesPolicy"]["LaunchTemplate"];
        let mixed =
            items(&mixed["Overrides"]).chain([mixed]).map(|it| &it["LaunchTemplateSpecification"]);
        let references =
            items(&group["Instances"]).chain([group]).map(|it| &it["LaunchTemplate"]).chain(mixed);
        let ours = references
            .filter(|it| it["LaunchTemplateId"] == *id || it["LaunchTemplateName"] == *name);
        used.extend(ours.map(|it| text(&it["Version"]).to_owned()));
    }
    for instance in INSTANCES.find(io, &[("tag:aws:ec2launchtemplate:id", &[text(id)])]).await? {
        used.push(text(&instance["tags"]["aws:ec2launchtemplate:version"]).into());
    }
    // A managed node group launches from a copy, so only EKS knows that it needs the original.
    for group in ekstep_resource::aws::eks::all_node_groups(io)
        .await?
        .iter()
        .filter(|it| it["launchTemplate"]["id"] == *id)
    {
        used.push(text(&group["launchTemplate"]["version"]).into());
    }
    Ok(used)
}
