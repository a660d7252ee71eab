//! A bucket's policy.

use std::collections::BTreeMap;

use ekstep_resource::document;
use ekstep_resource::json::{plain, sorted};
use serde_json::{Value, json};

use super::model::Props;

/// The statements of a policy that is a mapping or text. Fails if it is no document.
pub(super) fn statements(policy: &Value) -> Result<Vec<Value>, String> {
    Ok(match document::parse(policy)?.get("Statement") {
        Some(Value::Array(all)) => all.clone(),
        one => one.into_iter().cloned().collect(),
    })
}

pub(super) fn wanted(props: &Props, arn: &str) -> Value {
    let mut all = vec![json!({
        "Sid": "RequireTls",
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [arn, format!("{arn}/*")],
        "Condition": { "Bool": { "aws:SecureTransport": "false" } },
    })];
    for (folder, roles) in props.readers.iter().filter(|(_, roles)| !roles.is_empty()) {
        let objects = format!("{arn}/{folder}/*");
        all.push(json!({
            "Effect": "Allow",
            "Principal": { "AWS": roles },
            "Action": "s3:GetObject",
            "Resource": objects,
        }));
    }
    // `check` has refused a policy that is no document.
    all.extend(props.policy.iter().flat_map(statements).flatten());
    json!({ "Version": "2012-10-17", "Statement": all })
}

/// The statements in a form that survives S3, which reorders lists, unwraps those of one item,
/// quotes scalars, and spells an account as its root user.
pub(super) fn meaning(policy: &Value) -> Vec<Value> {
    let normal = statements(policy).into_iter().flatten().map(|it| normal(&it, false));
    let by_text: BTreeMap<_, _> =
        normal.map(|statement| (statement.to_string(), statement)).collect();
    by_text.into_values().collect()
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
