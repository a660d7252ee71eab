//! `Stack`, which holds a stack file and says how it is kept applied.

use std::collections::BTreeMap;

use kube_derive::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::StackStatus;

/// A stack file, and how it is kept applied.
#[derive(Debug, Clone, CustomResource, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(
    group = "ekstep.dev",
    version = "v1alpha1",
    kind = "Stack",
    category = "ekstep",
    namespaced,
    status = "StackStatus",
    doc = "An ekstep stack that is kept applied.",
    printcolumn(name = "Account", type_ = "string", json_path = ".spec.account"),
    printcolumn(name = "Resources", type_ = "integer", json_path = ".status.resources"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="Ready")].status"#
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="Ready")].reason"#
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="Ready")].message"#
    ),
    printcolumn(
        name = "Pending",
        type_ = "string",
        json_path = ".status.pendingPlan.digest",
        priority = 1
    )
)]
pub struct StackSpec {
    /// The name of the Account to work in.
    #[schemars(regex(pattern = NAME), length(max = 253))]
    pub account: String,
    /// A stack file, as a mapping or as its text. Its `stack` defaults to this object's name.
    #[serde(default)]
    #[schemars(schema_with = "anything")]
    pub stack: Value,
    /// The stage, as `--stage` would choose it. It cannot change once the stack has been applied.
    pub stage: Option<String>,
    /// Values for the file's `vars`, as `--var` would give them.
    #[serde(default)]
    #[schemars(schema_with = "any_mapping")]
    pub vars: BTreeMap<String, Value>,
    /// Secrets and ConfigMaps of this namespace. Each key answers `${env:KEY}` and `${file:KEY}`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub values_from: Vec<ValuesSource>,
    /// Stacks of this namespace that must be Ready first.
    #[serde(default)]
    #[schemars(length(max = 64), inner(regex(pattern = NAME), length(max = 253)))]
    pub depends_on: Vec<String>,
    /// How often the cloud is compared with the stack, such as `30s` or `1h`.
    #[serde(default = "default_interval")]
    pub interval: String,
    /// Whether a change that was made outside the stack is undone, or only reported.
    #[serde(default)]
    pub drift: DriftPolicy,
    /// Which plans wait until `approvedPlan` names them.
    #[serde(default)]
    pub approval: ApprovalPolicy,
    /// The digest of a plan that may be applied, copied from `status.pendingPlan.digest`.
    pub approved_plan: Option<String>,
    /// Whether what has the stack's tags, but is in neither its file nor its state, is deleted.
    #[serde(default)]
    pub prune: bool,
    /// Whether a cluster and its nodes may go back by one minor.
    #[serde(default)]
    pub rollback: bool,
    /// Stops all work on the stack, an apply that is under way included.
    #[serde(default)]
    pub suspend: bool,
    /// The name of a Secret in this namespace to write the outputs to.
    #[schemars(regex(pattern = NAME), length(max = 253))]
    pub outputs_secret: Option<String>,
    /// What becomes of the cloud's resources when this object is deleted.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

/// The name of a Kubernetes object. Such names go into URLs.
const NAME: &str = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$";

/// An object whose keys are values for the stack. A later one's key wins.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ValuesSource {
    /// Its kind.
    pub kind: ValuesKind,
    /// Its name.
    #[schemars(regex(pattern = NAME), length(max = 253))]
    pub name: String,
    /// Whether it may be missing.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ValuesKind {
    Secret,
    ConfigMap,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DriftPolicy {
    #[default]
    Correct,
    Report,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalPolicy {
    Auto,
    #[default]
    Destructive,
    Always,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}

fn default_interval() -> String {
    "10m".into()
}

/// The engine checks it, so that all its problems reach the status together.
fn anything(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "x-kubernetes-preserve-unknown-fields": true })
}

fn any_mapping(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}
