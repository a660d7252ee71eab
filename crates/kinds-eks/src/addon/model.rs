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
    /// The cluster to install it in.
    pub cluster_name: String,
    /// Such as vpc-cni, coredns or kube-proxy.
    pub addon_name: String,
    /// A version such as v1.19.0-eksbuild.1, or `default` or `latest` to follow that one for the
    /// cluster's version. Left out: the default at creation, then unchanged.
    pub addon_version: Option<String>,
    /// A mapping, or JSON or YAML text. It is checked against the add-on's own schema at plan time.
    pub configuration_values: Option<Value>,
    /// The IAM role of its service account. Default: the node's role.
    pub service_account_role_arn: Option<String>,
    /// IAM roles for its service accounts, through EKS Pod Identity.
    pub pod_identity_associations: Option<Vec<Association>>,
    /// Where it runs.
    pub namespace_config: Option<NamespaceConfig>,
    /// OVERWRITE takes over an unmanaged install whose fields were edited. Default: NONE, which
    /// fails instead.
    #[schemars(extend("enum" = ["NONE", "OVERWRITE", "PRESERVE"]))]
    pub resolve_conflicts_on_create: Option<String>,
    /// Whether an update resets (OVERWRITE) or keeps (PRESERVE) fields edited in the cluster.
    /// Default: NONE, which fails instead.
    #[schemars(extend("enum" = ["NONE", "OVERWRITE", "PRESERVE"]))]
    pub resolve_conflicts_on_update: Option<String>,
    /// Leaves the software running, unmanaged, when the add-on is deleted. Default: true for
    /// vpc-cni, coredns and kube-proxy, and false for any other.
    pub preserve_on_delete: Option<bool>,
    /// Takes DEGRADED as a warning instead of a failure, as for coredns before there are nodes.
    /// Default: false.
    pub accept_degraded: Option<bool>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// The role that its pods get.
    pub role_arn: String,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct NamespaceConfig {
    /// Default: the add-on's own choice.
    pub namespace: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The add-on's name.
    pub addon_name: String,
    /// The add-on's ARN.
    pub addon_arn: String,
    /// The cluster that it is in.
    pub cluster_name: String,
    /// Its status, such as ACTIVE or DEGRADED.
    #[schemars(with = "String")]
    pub status: Status,
    /// Its version.
    pub addon_version: Option<String>,
    /// Its configuration, as text.
    pub configuration_values: Option<String>,
    /// The role of its service account.
    pub service_account_role_arn: Option<String>,
    /// The ARNs of its pod identity associations.
    #[serde(default)]
    pub pod_identity_association_arns: Vec<String>,
    /// The service account and role of each.
    #[serde(default)]
    pub pod_identity_associations: Vec<Association>,
    /// Where it runs.
    pub namespace_config: Option<NamespaceConfig>,
    /// All its tags, ownership tags included.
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
