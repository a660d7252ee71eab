//! The result of `diff`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::value::is_default;
use crate::{Members, ObjectId};

/// The result of `diff`: what must change for a resource to match its props.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The strongest action among the `changes`, or `create` if the input had no attributes.
    pub action: Action,
    /// The fields that differ.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// The attributes whose values after the apply are already known.
    #[serde(default)]
    pub attributes: Members,
    /// The new values of attributes that an update changes. Parts of them may be unknown. With
    /// `options.permits`, an unknown value may have a pattern in `$like`. Pass that value to the
    /// props that refer to it, to narrow their permissions.
    #[serde(default, skip_serializing_if = "Members::is_empty")]
    pub foreseen: Members,
    /// For a create: what a plan should show in place of each prop that is too long to read.
    #[serde(default, skip_serializing_if = "Members::is_empty")]
    pub summary: Members,
    /// Where the resource is, if the props alone decide that.
    pub address: Option<String>,
    /// The replacement needs the old resource's name, so **you must delete the old one first**.
    #[serde(default)]
    pub same_name: bool,
    /// The resource that contains this one. Its kind is a `container`.
    pub parent: Option<Parent>,
    /// The objects that the resource will consist of, as far as the props tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectId>,
    /// The objects that will contain the resource, as far as the props tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<ObjectId>,
    /// The `facts.containers` that the update moves the resource out of. You may delete them after
    /// the update.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaves: Vec<ObjectId>,
    /// The objects that `reconcile` would delete permanently, although the action is not `replace`.
    /// Guard each as you guard a `delete`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deletes: Vec<ObjectId>,
    /// Another resource may be in the way. Run `preflight` while you plan: it reports that as
    /// `conflict`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_conflict: bool,
    /// For an upgrade: the props to apply before the final props, in order, one set for each wave.
    #[serde(default, rename = "stages")]
    pub waves: Vec<Members>,
    /// For an update: apply it in each wave of the cluster's upgrade. For a create: the waves need
    /// this resource, so if it has vanished, create it again before them.
    #[serde(default, rename = "stepped")]
    pub keeps_step: bool,
    /// With `options.forecast`: the props for one more wave after `stages`, at the final version.
    /// Use them if you upgrade the nodes in waves of their own.
    #[serde(default, rename = "lastStage", skip_serializing_if = "Option::is_none")]
    pub last_wave: Option<Members>,
    /// The update is a rollback. Roll back the dependent nodes first, then the other `stepped`
    /// resources, and then this one. Pass them this resource's planned props in `upstream`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub goes_last: bool,
    /// The nodes go back by one minor version. Roll them back before a cluster with `goesLast`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub goes_first: bool,
    /// With `options.forecast`: an estimate of the work, if the kind has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forecast: Option<Forecast>,
    /// Why the old resource cannot be deleted. The same as `facts.undeletable`.
    pub undeletable: Option<String>,
    /// The old resource has failed permanently. `facts.health` says the same.
    #[serde(default)]
    pub broken: bool,
    /// The cloud is already deleting the old resource. `facts.health` says the same.
    #[serde(default)]
    pub leaving: bool,
    /// What is lost if the resource is deleted. The same as `facts.loss`.
    pub removal: Option<String>,
    /// How the update disturbs running workloads, as text for the user.
    #[serde(default)]
    pub disruption: Vec<String>,
    /// Warnings for the user.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// With `options.permits`: the IAM permissions that are needed to manage the resource.
    #[serde(default, rename = "permits", skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Vec<Permission>>,
}

impl Diff {
    /// A diff that says nothing but its action.
    pub fn new(action: Action) -> Self {
        Diff {
            action,
            changes: Vec::new(),
            attributes: Members::new(),
            foreseen: Members::new(),
            summary: Members::new(),
            address: None,
            same_name: false,
            parent: None,
            objects: Vec::new(),
            containers: Vec::new(),
            leaves: Vec::new(),
            deletes: Vec::new(),
            may_conflict: false,
            waves: Vec::new(),
            keeps_step: false,
            last_wave: None,
            goes_last: false,
            goes_first: false,
            forecast: None,
            undeletable: None,
            broken: false,
            leaving: false,
            removal: None,
            disruption: Vec::new(),
            warnings: Vec::new(),
            permissions: None,
        }
    }
}

/// An estimate of the work. For an upgrade by several minor versions, it covers one wave.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Forecast {
    /// How long the work usually takes.
    pub duration_ms: u64,
    /// How many nodes the work replaces.
    pub nodes: u64,
}

/// What must be done for a resource, or for one changed field.
// The order is that of strength, by which a diff takes its action from its changes.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// No change.
    Noop,
    /// A change in place.
    Update,
    /// An update or a replacement, depending on values that are not yet known.
    MayReplace,
    /// A new resource in place of the old one.
    Replace,
    /// A new resource where none exists.
    Create,
}

/// One field that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// A JSON Pointer into the props or the attributes. Within a Kubernetes object, the segment
    /// `[KEY]` stands for the item of a list that has this key.
    pub path: String,
    /// The value in the cloud.
    pub from: Value,
    /// The value after the apply.
    pub to: Value,
    /// The action that this change alone would need.
    pub action: Action,
}

/// The resource that contains another, such as a node group's cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Parent {
    /// The parent's kind.
    pub kind: String,
    /// The parent's address.
    pub address: String,
}

impl Parent {
    /// The object that this is.
    pub fn object(&self) -> ObjectId {
        ObjectId::new(&self.kind, &self.address)
    }
}

/// One IAM action on some resources.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Permission {
    /// The action, such as `eks:CreateNodegroup`.
    pub action: String,
    /// An ARN. It may contain `*`, and `${Region}` for the host to fill in.
    pub resource: String,
    /// True if a plan needs the permission, and false if only an apply does.
    pub read: bool,
}
