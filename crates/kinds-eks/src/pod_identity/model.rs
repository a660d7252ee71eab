//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An EKS Pod Identity association, which gives an IAM role to a service account's pods. The
/// cluster needs the add-on eks-pod-identity-agent, or Auto Mode.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster.
    pub cluster_name: String,
    /// The service account's namespace.
    pub namespace: String,
    /// The service account's name.
    pub service_account: String,
    /// The ARN of the IAM role that the pods get. The role must trust pods.eks.amazonaws.com.
    pub role_arn: String,
    /// The ARN of a second role for the pods, perhaps in another account. EKS assumes it with the
    /// role in `roleArn`.
    pub target_role_arn: Option<String>,
    /// Leaves out the session tags that EKS adds. Default: false.
    pub disable_session_tags: Option<bool>,
    /// A session policy, as a mapping or as JSON text, that narrows what the role allows these
    /// pods. It needs `disableSessionTags: true`.
    pub policy: Option<Value>,
    /// Also gives the pods a SPIFFE identity. You cannot combine this with `targetRoleArn`.
    pub workload_identity_config: Option<WorkloadIdentity>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorkloadIdentity {
    /// Whether new pods get the SPIFFE identity. Default: true.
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
    /// The name of the cluster.
    pub cluster_name: String,
    /// The service account's namespace.
    pub namespace: String,
    /// The service account's name.
    pub service_account: String,
    /// The ARN of the IAM role that the pods get.
    pub role_arn: String,
    /// The ARN of the role that EKS assumes with `roleArn`, if any.
    pub target_role_arn: Option<String>,
    /// The value that the target role's trust policy can require as sts:ExternalId.
    pub external_id: Option<String>,
    /// Whether the session tags are left out.
    pub disable_session_tags: Option<bool>,
    /// The session policy that narrows the role, as text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// The settings of the pods' SPIFFE identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_identity_config: Option<WorkloadIdentity>,
    /// The ARN of the add-on that created the association, if one did.
    pub owner_arn: Option<String>,
    /// All AWS tags, ownership tags included.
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
