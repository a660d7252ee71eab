//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::model::{Found, Named};

/// An S3 bucket that refuses requests without TLS. It is deleted only if it is empty.
#[derive(JsonSchema)]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    /// By folder, such as `node`, the ARNs of the roles that may read the objects in it.
    readers: Option<BTreeMap<String, Vec<String>>>,
    /// A bucket policy, as a mapping or as JSON text. Its statements join ours.
    policy: Option<serde_json::Value>,
}

#[derive(JsonSchema)]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// The bucket's ARN.
    arn: String,
    /// Its region.
    region: String,
}
