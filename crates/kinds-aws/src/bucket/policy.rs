//! A bucket's policy.

use ekstep_resource::aws::policy::{of_statements, statements};
use serde_json::{Value, json};

use super::model::Props;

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
    of_statements(all)
}
