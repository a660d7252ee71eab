//! The props and attributes that the Kubernetes kinds share. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_resource::json::{members, text};
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{
    WORD_RULE, check_name, check_namespace, is_dns_label, is_key, is_word,
};
use schemars::JsonSchema;
use serde_json::Value;

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InCluster {
    /// The name of an entry under the stack's `clusters`, or such an entry itself.
    #[schemars(extend("x-connection" = true))]
    cluster: Connection,
    /// Takes fields from other managers instead of failing on a conflict. Default: false.
    force: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Connection {
    /// The name of an EKS cluster. Give this or `context`.
    eks: Option<String>,
    /// A context of the kubeconfig.
    #[schemars(length(min = 1))]
    context: Option<String>,
    /// What an `external` Service is here. Default: NodePort.
    #[schemars(extend("enum" = ["NodePort", "LoadBalancer"]))]
    external_service_type: Option<String>,
    /// The addresses at which its node ports can be reached.
    node_addresses: Option<Vec<String>>,
    /// Its DNS domain. Default: cluster.local.
    domain: Option<String>,
}

#[derive(JsonSchema)]
pub(crate) struct Named {
    #[serde(flatten)]
    cluster: InCluster,
    /// Create and own the object (the default), own only these fields of an existing one, or only
    /// read an existing one.
    #[schemars(extend("enum" = ["own", "patch", "read"]))]
    mode: Option<String>,
    /// Default: the resource's own name, in lower case.
    name: Option<String>,
    /// Default: `default`.
    namespace: Option<String>,
    /// Kubernetes labels.
    labels: Option<BTreeMap<String, String>>,
    /// Kubernetes annotations.
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Found {
    /// The cluster's identity: the UID of its kube-system namespace.
    cluster_id: String,
    /// How it was reached: `eks:NAME` or `context:NAME`.
    connection: String,
    /// The objects as the cluster holds them.
    #[schemars(extend("x-sensitive" = "always"))]
    objects: Vec<Value>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FoundOne {
    #[serde(flatten)]
    found: Found,
    /// The object's API version.
    api_version: String,
    /// Its kind.
    kind: String,
    /// Its name.
    name: String,
    /// Its namespace, if one was given or is implied.
    namespace: Option<String>,
    /// Its UID, if it exists.
    uid: Option<String>,
}

pub(super) fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_label)
}

pub(super) fn check(props: &Value, problems: &mut Problems) {
    let cluster = &props["cluster"];
    problems.require(
        cluster["eks"].is_null() != cluster["context"].is_null(),
        "/cluster",
        "give exactly one of eks and context",
    );
    cluster["eks"].as_str().inspect(|name| check_name(name, 100, "/cluster/eks", problems));
    props["namespace"].as_str().inspect(|name| check_namespace(name, "/namespace", problems));
    let is_name = props["name"].as_str().is_none_or(is_subdomain);
    problems.require(
        is_name,
        "/name",
        "a name takes lower-case letters, digits, and inner `-` and `.`",
    );
    for section in ["labels", "annotations"] {
        for (key, value) in members(&props[section]) {
            let path = pointer::child(&format!("/{section}"), key);
            problems.require(
                is_key(key),
                &path,
                &format!("a key takes an optional DNS prefix and {WORD_RULE}"),
            );
            let fits = section == "annotations" || text(value).is_empty() || is_word(text(value));
            problems.require(fits, &path, &format!("a label value takes {WORD_RULE}"));
        }
    }
    if props["mode"] == "read" {
        let passive = [
            "cluster",
            "mode",
            "name",
            "namespace",
            "endpointFilter",
            "waitForAddress",
            "manifest",
        ];
        for (key, _) in members(props).filter(|(key, _)| !passive.contains(&key.as_str())) {
            problems
                .add(&pointer::child("", key), "`mode: read` writes nothing, so leave this out");
        }
    }
}
