//! `propagateTags`: a group's tags on the Auto Scaling groups behind it.
//!
//! EKS and autoscalers keep tags there too, so only those that were declared are ever removed.

use ekstep_machine::Io;
use ekstep_protocol::pointer;
use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::aws::tag_list::{group_tags, keys, mapping, pairs};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Result, to_json};
use ekstep_resource::json::{items, set};
use ekstep_resource::kind::Untyped;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use crate::collection::tags_of;

pub(super) const ATTRIBUTE: &str = "propagatedTags";

fn declared(props: &Value) -> Tags {
    if props["propagateTags"] == true { tags_of(props) } else { Tags::new() }
}

/// A read is not told the old props, but the stored attributes show what they were.
fn matters(input: &Untyped) -> bool {
    [&input.props, &input.previous_props].iter().any(|props| props["propagateTags"] == true)
        || input.attributes[ATTRIBUTE].is_object()
}

pub(super) async fn observe(io: &Io, input: &Untyped, group: &mut Value) -> Result<()> {
    let names = set(&group["autoScalingGroupNames"]);
    if matters(input) && !names.is_empty() {
        let filter = json!({ "Filters": [{ "Name": "auto-scaling-group", "Values": names }] });
        let all = AUTO_SCALING.request("DescribeTags", filter).pages(io, "Tags").await?;
        let is_like = |one: &Value, other: &Value| {
            ["Key", "Value", "PropagateAtLaunch"].iter().all(|key| one[key] == other[key])
        };
        let is_on_all = |tag: &&Value| {
            tag["PropagateAtLaunch"] == "true"
                && items(&all).filter(|it| is_like(tag, it)).count() >= names.len()
        };
        group[ATTRIBUTE] = mapping(&items(&all).filter(is_on_all).cloned().collect());
    }
    Ok(())
}

/// What to remove, and what to set.
fn changes(input: &Untyped, observed: &Value) -> (Vec<String>, Tags) {
    let (mut wanted, were) = (declared(&input.props), declared(&input.previous_props));
    let remove = were
        .into_keys()
        .filter(|key| !wanted.contains_key(key) && !observed[key].is_null())
        .collect();
    wanted.retain(|key, value| observed[key] != *value);
    (remove, wanted)
}

pub(super) fn diff(input: &Untyped, diff: &mut Diff) {
    let observed = &input.attributes[ATTRIBUTE];
    if set(&input.attributes["autoScalingGroupNames"]).is_empty() {
        return;
    }
    let (remove, set) = changes(input, observed);
    for key in remove.iter().chain(set.keys()) {
        diff.update(
            &pointer::child(&format!("/{ATTRIBUTE}"), key),
            &observed[key],
            &json!(set.get(key)),
        );
    }
}

/// Returns the attribute as it is afterwards, unless the group no longer propagates.
pub(super) async fn converge(io: &Io, input: &Untyped, group: &Value) -> Result<Option<Value>> {
    let mut group = group.clone();
    observe(io, input, &mut group).await?;
    let (remove, tags) = changes(input, &group[ATTRIBUTE]);
    for name in set(&group["autoScalingGroupNames"]) {
        for (action, list) in [("DeleteTags", keys(&remove)), ("CreateOrUpdateTags", pairs(&tags))]
        {
            if items(&list).len() > 0 {
                AUTO_SCALING
                    .request(action, json!({ "Tags": group_tags(name, list, true) }))
                    .fetch(io)
                    .await?;
            }
        }
    }
    let mut now = tags_of(&json!({ "tags": group[ATTRIBUTE] }));
    now.retain(|key, _| !remove.contains(key));
    now.extend(tags);
    Ok((input.props["propagateTags"] == true).then(|| to_json(&now)))
}

pub(super) fn permissions(input: &Untyped, permissions: &mut Permissions) {
    if input.props.get("propagateTags").is_some() {
        permissions.add(&["autoscaling:DescribeTags"], "*");
        let groups = "arn:*:autoscaling:${Region}:*:autoScalingGroup:*:autoScalingGroupName/eks-*";
        permissions.add(&["autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"], groups);
    }
}
