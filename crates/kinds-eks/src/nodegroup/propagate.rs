//! `propagateTags`: a group's tags on the Auto Scaling groups behind it.
//!
//! EKS and autoscalers keep tags there too, so only those that were declared are ever removed.

use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::aws::tag_list::{group_tags, keys, pairs};
use ekstep_resource::context::Context;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::json::{items, text};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::tags::{TagChanges, Tags};
use serde_json::json;

use super::Nodegroup;
use super::model::{Attributes, Props};

fn propagates(props: &Props) -> bool {
    props.propagate_tags == Some(true)
}

fn declared(props: &Props) -> Tags {
    if propagates(props) { props.tags.clone() } else { Tags::new() }
}

/// A read is not told the previous props, but the stored attributes show what they were.
fn matters(input: &Input<Nodegroup>) -> bool {
    propagates(&input.props)
        || input.previous_props.as_ref().is_some_and(propagates)
        || input.attributes.as_ref().is_some_and(|group| group.propagated_tags.is_some())
}

/// The tags that all of a group's Auto Scaling groups pass on to new nodes, where that matters.
pub(super) async fn observe(
    cx: &Context<'_, Nodegroup>,
    group: &Attributes,
) -> Result<Option<Tags>> {
    let names = &group.auto_scaling_group_names;
    if !matters(cx.input) || names.is_empty() {
        return Ok(None);
    }
    let filter = json!({ "Filters": [{ "Name": "auto-scaling-group", "Values": names }] });
    let listed = AUTO_SCALING.request("DescribeTags", filter).pages(cx.io, "Tags").await?;
    let passed_on: Vec<_> = items(&listed)
        .filter(|tag| tag["PropagateAtLaunch"] == "true")
        .map(|tag| (text(&tag["Key"]).to_owned(), text(&tag["Value"]).to_owned()))
        .collect();
    let is_on_all = |tag: &&_| passed_on.iter().filter(|it| it == tag).count() >= names.len();
    Ok(Some(passed_on.iter().filter(is_on_all).cloned().collect()))
}

fn changes(input: &Input<Nodegroup>, observed: &Tags) -> TagChanges {
    let previous = input.previous_props.as_ref().map(declared).unwrap_or_default();
    TagChanges::among_others(observed, &declared(&input.props), &previous)
}

pub(super) fn diff(input: &Input<Nodegroup>, diff: &mut Diff) {
    let Some(group) = &input.attributes else { return };
    if group.auto_scaling_group_names.is_empty() {
        return;
    }
    let observed = group.propagated_tags.clone().unwrap_or_default();
    changes(input, &observed).describe("/propagatedTags", &observed, diff);
}

/// Returns the propagated tags as they are afterwards, unless the group propagates none.
pub(super) async fn converge(
    cx: &Context<'_, Nodegroup>,
    group: &Attributes,
) -> Result<Option<Tags>> {
    let tags = observe(cx, group).await?.unwrap_or_default();
    let changes = changes(cx.input, &tags);
    for name in &group.auto_scaling_group_names {
        for (action, list) in
            [("DeleteTags", keys(&changes.remove)), ("CreateOrUpdateTags", pairs(&changes.set))]
        {
            if items(&list).len() > 0 {
                let parameters = json!({ "Tags": group_tags(name, list, true) });
                AUTO_SCALING.request(action, parameters).fetch(cx.io).await?;
            }
        }
    }
    Ok(propagates(&cx.input.props).then(|| changes.applied_to(tags)))
}

pub(super) fn permissions(input: &Input<Nodegroup>, permissions: &mut Permissions) {
    if input.json.props.get("propagateTags").is_some() {
        permissions.add(&["autoscaling:DescribeTags"], "*");
        let groups = "arn:*:autoscaling:${Region}:*:autoScalingGroup:*:autoScalingGroupName/eks-*";
        permissions.add(&["autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"], groups);
    }
}
