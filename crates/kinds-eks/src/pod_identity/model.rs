//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A pod identity association: the IAM role of a service account's pods. It needs the add-on
/// eks-pod-identity-agent, or Auto Mode.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The cluster of the service account.
    pub cluster_name: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub service_account: String,
    /// The role that its pods get. It must trust pods.eks.amazonaws.com.
    pub role_arn: String,
    /// A second role, perhaps in another account, that the first is used to assume.
    pub target_role_arn: Option<String>,
    /// Leaves out the session tags that EKS adds. Default: false.
    pub disable_session_tags: Option<bool>,
    /// A policy document, as a mapping or as text, that narrows what the role allows these pods. It
    /// needs `disableSessionTags: true`.
    pub policy: Option<Value>,
    /// Gives the pods a SPIFFE identity too. It rules out `targetRoleArn`.
    pub workload_identity_config: Option<WorkloadIdentity>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorkloadIdentity {
    /// Whether new pods get it. Default: true.
    pub enabled: Option<bool>,
    /// The ARN of an IAM workload identity template.
    pub template_arn: Option<String>,
    /// The ARN of an IAM workload identity provider.
    pub provider_arn: Option<String>,
}

impl WorkloadIdentity {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The association's ARN.
    pub association_arn: String,
    /// The association's id.
    pub association_id: String,
    /// The cluster of the service account.
    pub cluster_name: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub service_account: String,
    /// The role that its pods get.
    pub role_arn: String,
    /// The second role.
    pub target_role_arn: Option<String>,
    /// What the second role's trust policy can demand as sts:ExternalId.
    pub external_id: Option<String>,
    /// Whether the session tags are left out.
    pub disable_session_tags: Option<bool>,
    /// The policy that narrows the role, as text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Its workload identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_identity_config: Option<WorkloadIdentity>,
    /// The add-on that made it, if one did.
    pub owner_arn: Option<String>,
    /// All its tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}

impl Attributes {
    /// As a document, which is text.
    pub fn policy(&self) -> Option<Value> {
        self.policy.as_deref().filter(|text| !text.is_empty()).map(Value::from)
    }

    /// EKS reads a removed target role back as the empty text.
    pub fn target_role(&self) -> Option<&str> {
        self.target_role_arn.as_deref().filter(|arn| !arn.is_empty())
    }
}
