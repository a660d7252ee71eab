//! An association's differences, and the call that mends them.

use ekstep_resource::aws::rest::drop_nulls;
use ekstep_resource::diff::Diff;
use ekstep_resource::kind::Input;
use serde_json::{Value, json};

use super::PodIdentityAssociation;
use super::model::Attributes;

/// The settings as they are and as they should be. One that was never declared is left alone.
fn settings(input: &Input<PodIdentityAssociation>, observed: &Attributes) -> (Value, Value) {
    let target = observed.target_role_arn.as_ref().filter(|arn| !arn.is_empty());
    let untagged = observed.disable_session_tags.unwrap_or_default();
    let from = json!({ "roleArn": observed.role_arn, "targetRoleArn": target, "disableSessionTags": untagged });
    let mut to = from.clone();
    for (key, default) in [
        ("roleArn", Value::Null),
        ("targetRoleArn", Value::Null),
        ("disableSessionTags", json!(false)),
    ] {
        if let Some(value) =
            input.json.props.get(key).or(input.json.previous_props.get(key).and(Some(&default)))
        {
            to[key] = value.clone();
        }
    }
    (from, to)
}

pub(super) fn diff(input: &Input<PodIdentityAssociation>, diff: &mut Diff) {
    let Some(observed) = &input.attributes else { return };
    let (from, to) = settings(input, observed);
    diff.update_members("", &from, &to);
    if from != to {
        diff.unsettle("externalId");
        diff.warn("running pods keep their old credentials until those expire");
    }
    if let Some(owner) = &observed.owner_arn {
        diff.problems.add(
            "/serviceAccount",
            format!("its association belongs to the add-on {owner}; declare it there, or drop it there in an earlier apply"),
        );
    }
    diff.removal = Some("the service account's pods lose their role".into());
}

pub(super) fn request(
    input: &Input<PodIdentityAssociation>,
    observed: &Attributes,
) -> Option<Value> {
    let (from, mut to) = settings(input, observed);
    if from == to {
        return None;
    }
    // Left out, the target role would stay. The empty text removes it.
    if to["targetRoleArn"].is_null() && !from["targetRoleArn"].is_null() {
        to["targetRoleArn"] = json!("");
    }
    drop_nulls(&mut to);
    Some(to)
}
