//! `clusterSecurityGroupTags`: tags on the security group that EKS makes for a cluster.
//!
//! EKS keeps tags there too, so only those that were declared are ever removed.

use ekstep_resource::aws::api::EC2;
use ekstep_resource::aws::tag_list::{keys, mapping, pairs};
use ekstep_resource::context::Context;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::json::items;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::tags::{TagChanges, Tags, tags_in};
use serde_json::json;

use super::Cluster;
use super::model::{Attributes, Props};

pub(super) const PATH: &str = "/clusterSecurityGroupTags";

fn has_some(props: &Props) -> bool {
    !props.cluster_security_group_tags.is_empty()
}

/// A read is not always told the previous props, but the stored attributes show what they were.
fn matters(input: &Input<Cluster>) -> bool {
    has_some(&input.props)
        || input.previous_props.as_ref().is_some_and(has_some)
        || input.attributes.as_ref().is_some_and(|it| it.cluster_security_group_tags.is_some())
}

/// All the group's tags, where they matter.
pub(super) async fn observe(
    cx: &Context<'_, Cluster>,
    cluster: &Attributes,
) -> Result<Option<Tags>> {
    let Some(id) = cluster.cluster_security_group_id.as_ref().filter(|_| matters(cx.input)) else {
        return Ok(None);
    };
    let filter = json!({ "Filter": [{ "Name": "resource-id", "Value": [id] }] });
    let listed = EC2.request("DescribeTags", filter).pages(cx.io, "tagSet").await?;
    Ok(Some(tags_in(&json!({ "tags": mapping(&listed) }))))
}

fn changes(input: &Input<Cluster>, observed: &Tags) -> TagChanges {
    let previous = input.previous_props.as_ref().map(|it| it.cluster_security_group_tags.clone());
    TagChanges::among_others(
        observed,
        &input.props.cluster_security_group_tags,
        &previous.unwrap_or_default(),
    )
}

pub(super) fn diff(input: &Input<Cluster>, diff: &mut Diff) {
    let has_group = |cluster: &&Attributes| cluster.cluster_security_group_id.is_some();
    if let Some(cluster) = input.attributes.as_ref().filter(has_group) {
        let observed = cluster.cluster_security_group_tags.clone().unwrap_or_default();
        changes(input, &observed).describe(PATH, &observed, diff);
    }
}

/// Returns the group's tags as they are afterwards, unless the props declare none.
pub(super) async fn converge(
    cx: &Context<'_, Cluster>,
    cluster: &Attributes,
) -> Result<Option<Tags>> {
    let Some(tags) = observe(cx, cluster).await? else { return Ok(None) };
    let changes = changes(cx.input, &tags);
    for (action, list) in
        [("DeleteTags", keys(&changes.remove)), ("CreateTags", pairs(&changes.set))]
    {
        if items(&list).len() > 0 {
            let parameters =
                json!({ "ResourceId": [cluster.cluster_security_group_id], "Tag": list });
            EC2.request(action, parameters).fetch(cx.io).await?;
        }
    }
    Ok(has_some(&cx.input.props).then(|| changes.applied_to(tags)))
}

pub(super) fn permissions(input: &Input<Cluster>, permissions: &mut Permissions) {
    if input.json.props.pointer(PATH).is_some() {
        permissions.add(&["ec2:DescribeTags"], "*");
        permissions
            .add(&["ec2:CreateTags", "ec2:DeleteTags"], "arn:*:ec2:${Region}:*:security-group/*");
    }
}
