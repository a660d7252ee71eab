//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::document;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::Status;

/// An EKS add-on: cluster software, such as coredns, that EKS installs and upgrades.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster.
    pub cluster_name: String,
    /// The add-on's name, such as vpc-cni, coredns or kube-proxy.
    pub addon_name: String,
    /// The add-on's version, such as v1.19.0-eksbuild.1. With `default` or `latest`, the add-on
    /// follows EKS's default or newest version for the cluster. If left out: EKS's default at
    /// creation, then unchanged.
    pub addon_version: Option<String>,
    /// The add-on's configuration, as a mapping or as JSON or YAML text. A plan checks it against
    /// the add-on's schema.
    pub configuration_values: Option<Value>,
    /// The ARN of the IAM role for the add-on's service account (IRSA). Default: the pods use the
    /// node's role.
    pub service_account_role_arn: Option<String>,
    /// IAM roles for the add-on's service accounts, through EKS Pod Identity.
    pub pod_identity_associations: Option<Vec<Association>>,
    /// Chooses the namespace that the add-on runs in.
    pub namespace_config: Option<NamespaceConfig>,
    /// What a create does if a self-managed install has edited fields. OVERWRITE takes the install
    /// over. Default: NONE, which fails.
    #[schemars(extend("enum" = ["NONE", "OVERWRITE", "PRESERVE"]))]
    pub resolve_conflicts_on_create: Option<String>,
    /// Whether an update resets (OVERWRITE) or keeps (PRESERVE) fields that were edited in the
    /// cluster. Default: NONE, which fails.
    #[schemars(extend("enum" = ["NONE", "OVERWRITE", "PRESERVE"]))]
    pub resolve_conflicts_on_update: Option<String>,
    /// Leaves the software running, self-managed, when the add-on is deleted. Default: true for
    /// vpc-cni, coredns and kube-proxy, and false for any other.
    pub preserve_on_delete: Option<bool>,
    /// Treats the status DEGRADED as a warning instead of a failure, such as for coredns before
    /// there are nodes. Default: false.
    pub accept_degraded: Option<bool>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

impl Props {
    /// A delete that was given no props leaves the software running, which can be undone.
    pub fn preserves(&self) -> bool {
        self.preserve_on_delete
            .unwrap_or(matches!(&*self.addon_name, "" | "vpc-cni" | "coredns" | "kube-proxy"))
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace_config.as_ref()?.namespace.as_deref()
    }

    /// The declared configuration as a mapping. `check` has refused any that is none.
    pub fn configuration(&self) -> Option<Value> {
        document::parse(self.configuration_values.as_ref()?).ok()
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Association {
    /// One of the add-on's service accounts.
    pub service_account: String,
    /// The ARN of the IAM role for the service account's pods.
    pub role_arn: String,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct NamespaceConfig {
    /// The add-on's namespace. Default: the add-on's own choice.
    pub namespace: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The add-on's name.
    pub addon_name: String,
    /// The add-on's ARN.
    pub addon_arn: String,
    /// The name of the cluster.
    pub cluster_name: String,
    /// The add-on's status, such as ACTIVE or DEGRADED.
    #[schemars(with = "String")]
    pub status: Status,
    /// The installed version of the add-on.
    pub addon_version: Option<String>,
    /// The add-on's configuration, as text.
    pub configuration_values: Option<String>,
    /// The IAM role of the add-on's service account.
    pub service_account_role_arn: Option<String>,
    /// The ARNs of the add-on's pod identity associations.
    #[serde(default)]
    pub pod_identity_association_arns: Vec<String>,
    /// The service account and role of each pod identity association.
    #[serde(default)]
    pub pod_identity_associations: Vec<Association>,
    /// The namespace that the add-on runs in.
    pub namespace_config: Option<NamespaceConfig>,
    /// All AWS tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}

impl Attributes {
    pub fn namespace(&self) -> Option<&str> {
        self.namespace_config.as_ref()?.namespace.as_deref()
    }

    /// Its configuration as a mapping, or why the text holds none.
    pub fn configuration(&self) -> Result<Value, String> {
        document::parse(&self.configuration_values.as_deref().into())
    }
}
