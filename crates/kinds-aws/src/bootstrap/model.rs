//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use schemars::JsonSchema;

use crate::model::{Found, Named};

/// Secret user data for machines, kept in AWS, with the short user data that fetches it at boot.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    /// A `#cloud-config` document or a script that starts with `#!`, of at most 256 KB. It appears in no plan, log, state or journal.
    #[schemars(extend("x-secret" = "text", "x-secret-piece" = super::content::PIECE))]
    content: String,
    /// Where it is kept. Default: secretsManager.
    #[schemars(extend("enum" = ["secretsManager", "ssm", "s3"]))]
    store: Option<String>,
    /// For s3: the bucket.
    bucket: Option<String>,
    /// For s3: the folder, which the bucket's `readers` refer to. Default: node.
    folder: Option<String>,
    /// For s3: makes a URL that needs no role and works for this long, or until the credentials
    /// that signed it expire. Whoever can read the user data, the state or a journal can use it.
    #[schemars(range(min = 60, max = 604_800))]
    presign_seconds: Option<i64>,
    /// Whether the machine deletes the chunks once it has them. Set it to false for a launch
    /// template, whose machines all need them. Default: true, except in s3.
    delete_after_boot: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// What to give an instance or a launch template. The machine needs cloud-init, and unless the
    /// URL is presigned, the AWS CLI and a role that may read the data.
    #[schemars(extend("x-sensitive" = "always"))]
    user_data: String,
    /// Where it is kept.
    store: String,
    /// What the names of its secrets or parameters start with, or its `s3://` URL.
    location: String,
    /// How many secrets, parameters or objects hold it.
    chunks: i64,
    /// Its bucket.
    bucket: Option<String>,
    /// Its folder in that.
    folder: Option<String>,
}
