//! A bucket's policy.

use ekstep_protocol::pointer;
use ekstep_resource::aws::arn::check_role;
use ekstep_resource::document;
use ekstep_resource::json::{items, members, plain, set, sorted, text};
use ekstep_resource::props::Problems;
use serde_json::{Value, json};

pub(super) fn check(props: &Value, problems: &mut Problems) {
    for (folder, roles) in members(&props["readers"]) {
        let path = pointer::child("/readers", folder);
        problems.require(
            crate::bootstrap::is_folder(folder),
            &path,
            "a folder takes letters, digits, `-`, `_` and inner `/`",
        );
        for (index, role) in items(roles).enumerate() {
            check_role(text(role), &format!("{path}/{index}"), problems);
        }
    }
    let is_policy = props["policy"].is_null()
        || statements(&props["policy"]).first().is_some_and(Value::is_object);
    problems.require(is_policy, "/policy", "expected a policy with a `Statement`");
}

fn statements(policy: &Value) -> Vec<Value> {
    match document::parse(policy).unwrap_or_default().get("Statement") {
        Some(Value::Array(all)) => all.clone(),
        one => one.into_iter().cloned().collect(),
    }
}

pub(super) fn wanted(props: &Value, arn: &str) -> Value {
    let mut all = vec![json!({
        "Sid": "RequireTls",
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [arn, format!("{arn}/*")],
        "Condition": { "Bool": { "aws:SecureTransport": "false" } },
    })];
    for (folder, roles) in members(&props["readers"]).filter(|(_, roles)| !set(roles).is_empty()) {
        let objects = format!("{arn}/{folder}/*");
        all.push(json!({ "Effect": "Allow", "Principal": { "AWS": roles }, "Action": "s3:GetObject", "Resource": objects }));
    }
    all.extend(statements(&props["policy"]));
    json!({ "Version": "2012-10-17", "Statement": all })
}

/// The statements in a form that survives S3, which reorders lists, unwraps those of one item,
/// quotes scalars, and spells an account as its root user.
pub(super) fn meaning(policy: &Value) -> Value {
    let texts: Vec<_> = statements(policy).iter().map(|it| normal(it, false).to_string()).collect();
    let parse = |text| serde_json::from_str::<Value>(text).unwrap_or_default();
    sorted(texts.iter().map(String::as_str).collect()).into_iter().map(parse).collect()
}

fn normal(value: &Value, is_principal: bool) -> Value {
    let scalar = |value: &Value| match plain(value) {
        arn if is_principal && arn.ends_with(":root") => {
            arn.split(':').nth(4).unwrap_or_default().to_owned()
        }
        other => other,
    };
    let texts: Vec<_> = match value {
        Value::Object(members) => {
            return members
                .iter()
                .map(|(key, it)| (key.clone(), normal(it, key == "AWS")))
                .collect();
        }
        Value::Array(items) => items.iter().map(scalar).collect(),
        _ => vec![scalar(value)],
    };
    match &sorted(texts.iter().map(String::as_str).collect())[..] {
        [only] => json!(only),
        several => json!(several),
    }
}
