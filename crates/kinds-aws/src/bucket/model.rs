//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// An S3 bucket that refuses requests without TLS. ekstep deletes the bucket only if it is empty.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// Who may read each folder. A key is a folder, such as `node`, and its value lists the ARNs of
    /// IAM roles.
    #[serde(default)]
    pub readers: BTreeMap<String, Vec<String>>,
    /// A bucket policy, as a mapping or as JSON text. Its statements are added to those that ekstep
    /// writes.
    pub policy: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attributes {
    /// The bucket's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// The bucket's region.
    pub region: String,
}
