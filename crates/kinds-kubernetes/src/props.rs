//! The props that the Kubernetes kinds share. The doc comments of fields are the user's reference.

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_resource::error::to_json;
use ekstep_resource::input::Untyped;
use ekstep_resource::json::members;
use ekstep_resource::kubernetes::Connection;
pub use ekstep_resource::kubernetes::ServiceType;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{WORD_RULE, check_namespace, is_dns_label, is_key, is_word};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::apply::{Mode, Scope, Want, Wants};
use crate::cluster::WellKnown;

/// The props that a resource may have although it only reads.
const PASSIVE: [&str; 8] = [
    "cluster",
    "endpointFilter",
    "manifest",
    "mode",
    "name",
    "namespace",
    "wait",
    "waitForAddress",
];

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct InCluster {
    /// The cluster to connect to: a name from the stack's `clusters`, or a mapping of the same
    /// form.
    #[schemars(extend("x-connection" = true))]
    pub cluster: Connection,
    /// Takes over fields that another field manager owns, instead of failing. Default: false.
    force: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Named {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// What ekstep does with the object. `own`, the default, creates and manages it. `patch` sets
    /// only the declared fields of an existing object. `read` only reads an existing object.
    #[schemars(with = "Option<String>", extend("enum" = ["own", "patch", "read"]))]
    mode: Option<Mode>,
    /// The object's name. Default: the resource id in lower case, such as db-password for
    /// `DB_Password`.
    name: Option<String>,
    /// The object's namespace. Default: `default`.
    namespace: Option<String>,
    /// The object's labels.
    labels: Option<BTreeMap<String, String>>,
    /// The object's annotations.
    annotations: Option<BTreeMap<String, String>>,
}

impl InCluster {
    /// `eks:NAME` or `context:NAME`. Nothing while that is not yet known.
    pub fn connection(&self) -> Option<String> {
        self.cluster.scope()
    }

    pub fn is_forced(&self) -> bool {
        self.force == Some(true)
    }

    pub fn check(&self, problems: &mut Problems) {
        self.cluster.check("/cluster", problems);
    }

    pub fn permissions(&self, input: &Untyped, permissions: &mut Permissions) {
        let any_name = input.unknown.touches("/cluster/eks").then_some("*");
        if let Some(name) = self.cluster.eks.as_deref().or(any_name) {
            let cluster = format!("arn:*:eks:${{Region}}:*:cluster/{name}");
            permissions.add_reading("eks:DescribeCluster", &cluster);
        }
    }
}

impl Named {
    pub fn mode(&self) -> Mode {
        self.mode.unwrap_or_default()
    }

    pub fn check(&self, problems: &mut Problems) {
        if let Some(namespace) = &self.namespace {
            check_namespace(namespace, "/namespace", problems);
        }
        let rule = "a name takes lower-case letters, digits, and inner `-` and `.`";
        problems.require(self.name.as_deref().is_none_or(is_subdomain), "/name", rule);
        let key_rule = format!("a key takes an optional DNS prefix and {WORD_RULE}");
        for (key, value) in self.labels.iter().flatten() {
            let path = pointer::child("/labels", key);
            problems.require(is_key(key), &path, &key_rule);
            let fits = value.is_empty() || is_word(value);
            problems.require(fits, &path, &format!("a label value takes {WORD_RULE}"));
        }
        for (key, _) in self.annotations.iter().flatten() {
            problems.require(is_key(key), &pointer::child("/annotations", key), &key_rule);
        }
    }

    /// The one object of `kind` that these props name, with the further top-level `fields`.
    pub fn wants(&self, scope: Scope, kind: WellKnown, fields: &[(&str, Value)]) -> Wants {
        if !scope.knows("/name") || !scope.knows("/namespace") {
            return Wants::Unplaced { mode: self.mode(), plural: Some(kind.plural) };
        }
        let namespace = self.namespace.as_deref().unwrap_or("default");
        let name = self.name.clone().unwrap_or_else(|| default_name(&scope.input.subject.id));
        let mut want = Want::well_known(self.mode(), kind, Some(namespace), &name);
        want.manifest["metadata"]["labels"] = scope.json("/labels", &self.labels);
        want.manifest["metadata"]["annotations"] = scope.json("/annotations", &self.annotations);
        for (key, value) in fields {
            want.manifest[key] = value.clone();
        }
        Wants::one(want)
    }
}

/// `db-password` for the resource `DB_Password`.
fn default_name(id: &str) -> String {
    let words = id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

pub fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_label)
}

/// Refuses the props that only a write could honour, if the resource only reads.
pub fn check_mode(mode: Mode, props: &impl Serialize, problems: &mut Problems) {
    if mode != Mode::Read {
        return;
    }
    for (key, value) in members(&to_json(props)) {
        let is_passive = value.is_null() || PASSIVE.contains(&key.as_str());
        let rule = "`mode: read` writes nothing, so leave this out";
        problems.require(is_passive, &pointer::child("", key), rule);
    }
}
