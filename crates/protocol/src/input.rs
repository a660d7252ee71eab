//! What a host tells the component in `diff` and in every operation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::value::{is_default, null_as_default};

/// The input of `diff` and of every operation. A call ignores the members that it does not need.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Input {
    /// The desired props. Any value may be `{"$unknown": true}`, except in `reconcile`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub props: Value,
    /// The props that were last applied. They show which props the user has removed since.
    #[serde(rename = "olds", skip_serializing_if = "Option::is_none")]
    pub previous_props: Option<Value>,
    /// The stored attributes, which locate the resource. For `diff`, pass the attributes that
    /// `read` just returned, or none for a new resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Value>,
    /// For a replacement: the old resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Predecessor>,
    /// The dependencies that the plan will change. `read` and `preflight` then check against the
    /// planned cluster, not the current one.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub upstream: Vec<Upstream>,
    /// For `preflight`: the props of the resource's cluster, if the engine manages the cluster.
    /// They tell what EKS does not report, such as whether the cluster came with a CNI.
    #[serde(rename = "clusterProps", skip_serializing_if = "Option::is_none")]
    pub cluster_props: Option<Value>,
    /// A new random text for each operation, from which the component makes idempotency tokens.
    /// `reconcile` requires a nonce. `ekstep-host` adds one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<String>,
    /// Settings for this call.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub options: Options,
}

/// The old resource in a replacement.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Predecessor {
    /// The props that were last applied to the old resource.
    pub props: Option<Value>,
    /// The old resource's attributes. Without them, the new resource takes nothing over.
    pub attributes: Option<Value>,
}

/// A dependency that the plan will change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Upstream {
    /// The dependency's kind.
    pub kind: String,
    /// The dependency's planned props.
    pub props: Value,
    /// The dependency's attributes that are known before the apply.
    pub attributes: Value,
}

/// One stage of one stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StackStage {
    /// The stack's name.
    pub stack: String,
    /// The stage's name.
    pub stage: String,
}

/// Settings for one call. Every option is off unless you set it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// The prefix of the three ownership tags. Default: `ekstep`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag_prefix: Option<String>,
    /// Prefixes of tag keys. The component never removes a tag that matches one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_tags: Vec<String>,
    /// The host's AWS region. `preflight` then refuses props that point to another region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The host's AWS account. `preflight` then refuses props that point to another account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Lets `reconcile` and `delete` act on a resource that lacks the subject's ownership tags.
    #[serde(skip_serializing_if = "is_default")]
    pub adopt: bool,
    /// How long each wait for the cloud may take. Default: the kind's `timeoutMs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// How long the call may wait while other work keeps the cloud from accepting its request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_timeout_ms: Option<u64>,
    /// Makes `read` also search by ownership tags. Use this if the instance id is lost.
    #[serde(skip_serializing_if = "is_default")]
    pub discover: bool,
    /// Says that an earlier call did not finish. `read` waits for that call's writes to show, and
    /// `reconcile` undoes what a `delete` began, such as a drain.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupted: bool,
    /// Lets `reconcile` stop with the code `checkpoint`. Store `details.applied` as `olds`, and
    /// call `reconcile` again.
    #[serde(skip_serializing_if = "is_default")]
    pub checkpoints: bool,
    /// Says that no `reconcile` of this instance has succeeded yet, so `reconcile` checks health as
    /// for a create. With `discover`, `read` picks the best of several matches to replace.
    #[serde(skip_serializing_if = "is_default")]
    pub creating: bool,
    /// Says that the props are one of a diff's `stages`, not the final props.
    #[serde(skip_serializing_if = "is_default")]
    pub interim: bool,
    /// The ids of the resources that depend on this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependents: Vec<String>,
    /// Limits `list` to this cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Makes `list` return an `Export` of each resource, and makes `read` add `export`.
    #[serde(skip_serializing_if = "is_default")]
    pub export: bool,
    /// Makes `list` return a `Reading` of each resource whose ownership tags name this stack and
    /// stage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owned_by: Option<StackStage>,
    /// Makes `reconcile` tag the resource as released: its stack has stopped managing it. The facts
    /// then have `released`. A `reconcile` without this option removes the tag.
    #[serde(skip_serializing_if = "is_default")]
    pub release: bool,
    /// Replaces a group's nodes even if the props are unchanged. Pass this to `read`, `diff` and
    /// one `reconcile`. Kinds without nodes ignore it.
    #[serde(skip_serializing_if = "is_default")]
    pub roll: bool,
    /// Makes `read` add `holds`, if the kind has `canHold`.
    #[serde(skip_serializing_if = "is_default")]
    pub holds: bool,
    /// Makes `read` resolve no aliases. Set this before a delete, because the props may name
    /// something that is gone.
    #[serde(skip_serializing_if = "is_default")]
    pub facts_only: bool,
    /// Makes `diff` add `permits`.
    #[serde(rename = "permits", skip_serializing_if = "is_default")]
    pub permissions: bool,
    /// Makes `diff` assume that unknown values force no replacement.
    #[serde(skip_serializing_if = "is_default")]
    pub hopeful: bool,
    /// Says that the old resource will be deleted before this one is created. `preflight` then
    /// checks more.
    #[serde(skip_serializing_if = "is_default")]
    pub delete_first: bool,
    /// Says that a delete will follow. `read` then warns of what would make the delete fail.
    #[serde(skip_serializing_if = "is_default")]
    pub deleting: bool,
    /// Makes `diff` add `forecast` and `lastStage`, `read` warn of a version past standard support,
    /// `preflight` warn of upgrade problems, and `reconcile` report a roll's progress. This takes
    /// more requests.
    #[serde(skip_serializing_if = "is_default")]
    pub forecast: bool,
    /// Says that the user agrees to roll a cluster and its nodes back by one minor version.
    #[serde(skip_serializing_if = "is_default")]
    pub rollback: bool,
    /// With `interim`: makes `read` keep a group at its version while Kubernetes' skew policy
    /// allows.
    #[serde(skip_serializing_if = "is_default")]
    pub defer_roll: bool,
    /// Says that the host allows `kubernetes:DryRun` as a read. The cluster then decides what
    /// counts as a change, and `preflight` reports what the cluster would refuse.
    #[serde(skip_serializing_if = "is_default")]
    pub dry_run: bool,
    /// The kinds of the dependencies that this run has just changed. If one of them grants access
    /// to a cluster, the call waits for that access to work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub just_changed: Vec<String>,
}
