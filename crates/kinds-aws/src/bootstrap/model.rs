//! Props and attributes. The doc comments are the user's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// Secret user data for EC2 instances. ekstep stores it in AWS, and gives you a short script that
/// fetches it at boot.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// The secret user data, of at most 256 KB: a `#cloud-config` document, or a script that starts
    /// with `#!`. Either may have `## template: jinja` as its first line. The content appears in no
    /// plan, log, state or journal.
    #[schemars(extend("x-secret" = "text", "x-secret-piece" = super::content::PIECE))]
    pub content: String,
    /// The AWS service that stores the content. Default: secretsManager.
    #[serde(default)]
    pub store: Service,
    /// The name of the bucket, for `store: s3`.
    pub bucket: Option<String>,
    /// The folder in the bucket, for `store: s3`. The bucket's `readers` say who may read each
    /// folder. Default: node.
    pub folder: Option<String>,
    /// For `store: s3`: fetches the content with a presigned URL, which needs no role. The URL
    /// works for this many seconds, or until the credentials that signed it expire. Whoever can
    /// read the user data, a local state or a journal can use the URL.
    #[schemars(range(min = 60, max = 604_800))]
    pub presign_seconds: Option<i64>,
    /// Whether the instance deletes the stored content after fetching it. Set false for a launch
    /// template, because all its instances need the content. Default: true, or false in s3.
    pub delete_after_boot: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The script to use as the `userData` of an instance or a launch template. The instance needs
    /// cloud-init. Without a presigned URL, it also needs the AWS CLI and a role that may read the
    /// content.
    #[schemars(extend("x-sensitive" = "always"))]
    pub user_data: String,
    /// The AWS service that stores the content.
    #[schemars(required)]
    pub store: Option<Service>,
    /// The prefix of the names of the secrets or parameters, or the content's `s3://` URL.
    #[schemars(required)]
    pub location: Option<String>,
    /// How many secrets, parameters or objects hold the content.
    #[schemars(required)]
    pub chunks: Option<i64>,
    /// The bucket that holds the content, for `store: s3`.
    pub bucket: Option<String>,
    /// The folder that holds the content, for `store: s3`.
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
