//! Saying which object is meant.

use serde::Deserialize;
use serde_json::{Value, json};

/// The API groups with a dot in their name that are part of Kubernetes itself.
const BUILT_IN_GROUPS: [&str; 14] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// The kinds of Kubernetes's own whose objects are in no namespace.
const CLUSTER_SCOPED: [&str; 29] = [
    "APIService",
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "ClusterTrustBundle",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "IPAddress",
    "IngressClass",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "ResourceSlice",
    "RuntimeClass",
    "ServiceCIDR",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
    "VolumeAttributesClass",
];

/// The API server refuses to delete these.
const PERMANENT_NAMESPACES: [&str; 3] = ["default", "kube-public", "kube-system"];

/// One object in a cluster, which may or may not exist.
#[derive(Clone, Default)]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    /// Nothing for an object that is in no namespace, or whose manifest leaves out `default`.
    pub namespace: Option<String>,
    pub name: String,
}

/// A kind whose place in the API is known without discovery.
#[derive(Clone, Copy)]
pub struct WellKnown {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

impl WellKnown {
    pub const DAEMON_SET: Self =
        WellKnown { api_version: "apps/v1", kind: "DaemonSet", plural: "daemonsets" };

    pub fn object(self, namespace: Option<&str>, name: &str) -> Reference {
        Reference {
            api_version: self.api_version.into(),
            kind: self.kind.into(),
            namespace: namespace.map(String::from),
            name: name.into(),
        }
    }
}

impl Reference {
    /// Fails if the manifest lacks a part of the reference, or if a part is not yet known.
    pub fn in_manifest(manifest: &Value) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            api_version: String,
            kind: String,
            metadata: Names,
        }
        #[derive(Deserialize)]
        struct Names {
            namespace: Option<String>,
            name: String,
        }
        let Head { api_version, kind, metadata } = Head::deserialize(manifest)?;
        Ok(Reference { api_version, kind, namespace: metadata.namespace, name: metadata.name })
    }

    pub fn of_namespace(name: &str) -> Self {
        WellKnown { api_version: "v1", kind: "Namespace", plural: "namespaces" }.object(None, name)
    }

    /// A manifest that says which object this is, and sets no field of it.
    pub fn bare_manifest(&self) -> Value {
        let mut metadata = json!({ "name": self.name });
        if let Some(namespace) = &self.namespace {
            metadata["namespace"] = namespace.as_str().into();
        }
        json!({ "apiVersion": self.api_version, "kind": self.kind, "metadata": metadata })
    }

    /// Its kind, told apart from those of the same name in other API groups.
    pub fn qualified_kind(&self) -> String {
        let group = self.api_version.rsplit_once('/').map_or("", |(group, _version)| group);
        qualified_kind(group, &self.kind)
    }

    /// Whether its kind is the one that Kubernetes itself has under this name.
    pub fn is_built_in(&self, kind: &str) -> bool {
        self.kind == kind && !self.is_custom()
    }

    /// Whether a CustomResourceDefinition defines its kind.
    pub fn is_custom(&self) -> bool {
        self.qualified_kind() != self.kind
    }

    /// Whether its kind is known, without asking a cluster, to live in no namespace.
    pub fn is_cluster_scoped(&self) -> bool {
        CLUSTER_SCOPED.iter().any(|kind| self.is_built_in(kind))
    }

    pub fn is_permanent(&self) -> bool {
        self.is_built_in("Namespace") && PERMANENT_NAMESPACES.contains(&self.name.as_str())
    }

    /// What else Kubernetes deletes with it, in words for the user.
    pub fn collateral(&self) -> Option<&'static str> {
        if self.is_built_in("Namespace") {
            Some("every object in the namespace is deleted too, whoever made it")
        } else if self.is_built_in("CustomResourceDefinition") {
            Some("every object of the kind that it defines is deleted too, whoever made it")
        } else {
            None
        }
    }

    /// For messages: `Gateway/shop/main`.
    pub fn title(&self) -> String {
        self.path(&self.kind, self.namespace.as_deref())
    }

    /// Where it is within its cluster: `Gateway.networking.istio.io/shop/main`.
    pub fn address(&self) -> String {
        self.path(&self.qualified_kind(), self.namespace.as_deref())
    }

    /// The address, spelt the same whether or not a manifest names the namespace `default`.
    pub fn key(&self) -> String {
        self.path(&self.qualified_kind(), self.namespace.as_deref().filter(|it| *it != "default"))
    }

    /// The version plays no part: each version of a kind shows the same objects.
    pub fn is_same(&self, other: &Reference) -> bool {
        self.name == other.name && self.key() == other.key()
    }

    fn path(&self, kind: &str, namespace: Option<&str>) -> String {
        match namespace {
            Some(namespace) => format!("{kind}/{namespace}/{}", self.name),
            None => format!("{kind}/{}", self.name),
        }
    }
}

/// `Gateway.networking.istio.io` for a custom kind. A built-in kind needs no group, because no two
/// of those share a name. The group of a custom kind must have a dot.
pub fn qualified_kind(group: &str, kind: &str) -> String {
    if group.contains('.') && !BUILT_IN_GROUPS.contains(&group) {
        format!("{kind}.{group}")
    } else {
        kind.to_owned()
    }
}
