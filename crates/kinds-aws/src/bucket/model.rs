//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// An S3 bucket that refuses requests without TLS. It is deleted only if it is empty.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// By folder, such as `node`, the ARNs of the roles that may read the objects in it.
    #[serde(default)]
    pub readers: BTreeMap<String, Vec<String>>,
    /// A bucket policy, as a mapping or as JSON text. Its statements join ours.
    pub policy: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attributes {
    /// The bucket's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// Its region.
    pub region: String,
}
