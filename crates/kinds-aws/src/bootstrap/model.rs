//! Props and attributes. The doc comments are the user's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// Secret user data for machines, kept in AWS, with the short user data that fetches it at boot.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// A `#cloud-config` document or a script that starts with `#!`, of at most 256 KB. Either may
    /// have `## template: jinja` as its first line. It appears in no plan, log, state or journal.
    #[schemars(extend("x-secret" = "text", "x-secret-piece" = super::content::PIECE))]
    pub content: String,
    /// Where it is kept. Default: secretsManager.
    #[serde(default)]
    pub store: Service,
    /// For s3: the bucket.
    pub bucket: Option<String>,
    /// For s3: the folder, which the bucket's `readers` refer to. Default: node.
    pub folder: Option<String>,
    /// For s3: makes a URL that needs no role and works for this long, or until the credentials
    /// that signed it expire. Whoever can read the user data, a local state or a journal can use it.
    #[schemars(range(min = 60, max = 604_800))]
    pub presign_seconds: Option<i64>,
    /// Whether the machine deletes the chunks once it has them. Set it to false for a launch
    /// template, whose machines all need them. Default: true, except in s3.
    pub delete_after_boot: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// What to give an instance or a launch template. The machine needs cloud-init, and unless the
    /// URL is presigned, the AWS CLI and a role that may read the data.
    #[schemars(extend("x-sensitive" = "always"))]
    pub user_data: String,
    /// Where it is kept.
    #[schemars(required)]
    pub store: Option<Service>,
    /// What the names of its secrets or parameters start with, or its `s3://` URL.
    #[schemars(required)]
    pub location: Option<String>,
    /// How many secrets, parameters or objects hold it.
    #[schemars(required)]
    pub chunks: Option<i64>,
    /// Its bucket.
    pub bucket: Option<String>,
    /// Its folder in that.
    pub folder: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Service {
    #[default]
    SecretsManager,
    Ssm,
    S3,
}

impl Props {
    pub(super) fn is_single_use(&self) -> bool {
        self.delete_after_boot.unwrap_or(self.store != Service::S3)
    }

    /// With its default written out.
    pub(super) fn folder(&self) -> Option<&str> {
        (self.store == Service::S3).then(|| self.folder.as_deref().unwrap_or("node"))
    }
}
