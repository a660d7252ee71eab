//! A stack's state at one moment, and the edits that lead to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ekstep_protocol::{Members, Predecessor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Attributes, PastRun};

/// How many runs the history holds.
const MOST_RUNS: usize = 100;

/// A stack's state at one moment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    /// Which state this is, and how far it has come.
    pub version: Version,
    /// What it was last written for.
    pub identity: Option<Identity>,
    /// The salt of its secret placeholders.
    pub salt: Option<String>,
    /// The outputs of the last apply.
    pub outputs: Members,
    /// By resource id, that resource's instances. The most recently written comes first.
    pub resources: BTreeMap<String, Vec<Instance>>,
    /// What the stack has let go, and left in the cloud with its ownership tags.
    pub released: BTreeSet<Released>,
    /// Whether the cloud was last seen to hold something of the stack's that this state lacks.
    pub is_incomplete: bool,
    /// The upgrade that has begun and not ended, if it has several waves.
    pub upgrade: Option<Upgrade>,
    /// The latest runs that changed it, the oldest first.
    pub history: Vec<PastRun>,
}

/// An upgrade as it was first planned. It keeps the numbers of its waves the same from run to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Upgrade {
    /// What moves in each wave.
    pub waves: Vec<Vec<Move>>,
    /// How many of them are done.
    pub done: usize,
    /// Whether an apply has begun to wait before the next wave, and has not waited to the end.
    pub is_waiting: bool,
    /// Whether it takes a cluster back.
    pub is_rollback: bool,
}

/// One field that a wave moves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// The resource.
    pub id: String,
    /// A JSON Pointer into its props.
    pub path: String,
    /// The value that it gets in this wave.
    pub to: Value,
}

/// An object that is no longer the stack's, although its tags may say so.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Released {
    /// Its kind.
    pub kind: String,
    /// The attributes that make up its address, and those that tell it from a later object there.
    pub marks: String,
}

/// Tells one snapshot from every other, of this state or of any other.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Random text that a state gets once. One that only 0.1.0 has written has none.
    pub lineage: Option<String>,
    /// How many commits it has had.
    pub serial: u64,
}

/// What a state belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The stack's name.
    pub stack: String,
    /// The stack's stage.
    pub stage: String,
    /// The AWS account's id, or empty for a stack that has never used AWS.
    pub account: String,
    /// The AWS region, or empty likewise.
    pub region: String,
}

/// One instance of a resource. A resource has several only during a replacement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    /// The resource's id in the stack.
    pub id: String,
    /// 32 hex digits, from which a generated name is made.
    pub instance_id: String,
    /// Its kind.
    pub kind: String,
    /// What was last begun or finished.
    pub phase: Phase,
    /// The props last applied, or being created. An instance that was found has none at first.
    /// A plan and the state share them, because a run holds those of every resource.
    pub props: Option<Arc<Value>>,
    /// The attributes last seen. There are none until the cloud has been seen to hold it.
    pub attributes: Option<Attributes>,
    /// What it takes over from, until it is ready.
    pub replaces: Option<Predecessor>,
    /// What the stack file said about it besides its props.
    pub settings: Settings,
}

/// Written before the call that it describes, so that a kill leaves a record of the intent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// It has never been seen healthy, and may not exist.
    Creating,
    /// The last work on it succeeded.
    Ready,
    /// An update has begun.
    Updating,
    /// Its deletion has begun.
    Deleting,
}

/// What must still be known about a resource once it is gone from the stack file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The resources that it may use. Until an update has succeeded, that is the old and the new.
    pub depends_on: Vec<String>,
    /// How long each wait for it may take.
    pub timeout_ms: Option<u64>,
    /// A plan that would lose it is refused.
    pub protect: bool,
    /// It stays in the cloud when the stack gives it up.
    pub retain: bool,
    /// The id that it had before `movedFrom`, for as long as its ownership tags may name that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_id: Option<String>,
}

/// One change to a snapshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Edit {
    /// Adds or overwrites an instance, which becomes its resource's most recent.
    Save(Box<Instance>),
    /// Drops an instance, if it is there.
    Forget {
        /// The resource's id.
        id: String,
        /// The instance's id.
        instance_id: String,
    },
    /// Sets the lineage.
    Lineage(String),
    /// Sets what the state belongs to.
    Identity(Identity),
    /// Sets the salt.
    Salt(String),
    /// Sets the outputs.
    Outputs(Members),
    /// Adds to what the stack has let go.
    Release(Released),
    /// Says whether the state is known to be incomplete.
    Incomplete(bool),
    /// Says how far an upgrade has come, or that none is under way.
    Upgrade(Option<Upgrade>),
    /// Adds a run to the history, or overwrites it there.
    Run(PastRun),
}

impl Instance {
    /// A copy of its props, to send to a component.
    pub fn props_to_value(&self) -> Option<Value> {
        self.props.as_deref().cloned()
    }
}

impl Edit {
    /// See [`Edit::Save`].
    pub fn save(instance: Instance) -> Self {
        Edit::Save(Box::new(instance))
    }

    /// Sets a lineage that no other state has.
    pub fn new_lineage() -> Self {
        Edit::Lineage(crate::run::nonce())
    }

    /// See [`Edit::Forget`].
    pub fn forget(instance: &Instance) -> Self {
        Edit::Forget { id: instance.id.clone(), instance_id: instance.instance_id.clone() }
    }
}

impl Snapshot {
    /// Whose state this is. One that holds no resource is anybody's.
    pub fn owner(&self) -> Option<&Identity> {
        self.identity.as_ref().filter(|_| !self.resources.is_empty())
    }

    /// The instances of one resource. The most recently written comes first.
    pub fn instances(&self, id: &str) -> &[Instance] {
        self.resources.get(id).map_or(&[], Vec::as_slice)
    }

    /// The edits that make this snapshot from an empty one, all but its serial.
    pub fn into_edits(self) -> Vec<Edit> {
        let Snapshot {
            version,
            identity,
            salt,
            outputs,
            resources,
            released,
            is_incomplete,
            upgrade,
            history,
        } = self;
        let mut edits = Vec::new();
        edits.extend(version.lineage.map(Edit::Lineage));
        edits.extend(identity.map(Edit::Identity));
        edits.extend(salt.map(Edit::Salt));
        edits.extend([Edit::Outputs(outputs), Edit::Incomplete(is_incomplete)]);
        edits.extend(upgrade.map(Some).map(Edit::Upgrade));
        // The oldest instance is saved first, so that their order stays the same.
        edits.extend(resources.into_values().flat_map(|it| it.into_iter().rev()).map(Edit::save));
        edits.extend(released.into_iter().map(Edit::Release));
        edits.extend(history.into_iter().map(Edit::Run));
        edits
    }

    /// Makes this the snapshot that follows from one commit.
    pub fn advance(&mut self, edits: Vec<Edit>) {
        self.version.serial += 1;
        self.edit(edits);
    }

    pub(crate) fn edit(&mut self, edits: Vec<Edit>) {
        for edit in edits {
            match edit {
                Edit::Save(instance) => self.save(*instance),
                Edit::Forget { id, instance_id } => self.forget(&id, &instance_id),
                Edit::Lineage(lineage) => self.version.lineage = Some(lineage),
                Edit::Identity(identity) => self.identity = Some(identity),
                Edit::Salt(salt) => self.salt = Some(salt),
                Edit::Outputs(outputs) => self.outputs = outputs,
                Edit::Release(released) => drop(self.released.insert(released)),
                Edit::Incomplete(is_incomplete) => self.is_incomplete = is_incomplete,
                Edit::Upgrade(upgrade) => self.upgrade = upgrade,
                Edit::Run(past) => note_run(&mut self.history, past),
            }
        }
    }

    pub(crate) fn save(&mut self, instance: Instance) {
        // Nearly every resource has one instance, and a large stack would pay for spare room.
        let room_for_one = || Vec::with_capacity(1);
        let instances = self.resources.entry(instance.id.clone()).or_insert_with(room_for_one);
        instances.retain(|other| other.instance_id != instance.instance_id);
        instances.insert(0, instance);
    }

    fn forget(&mut self, id: &str, instance_id: &str) {
        let Some(instances) = self.resources.get_mut(id) else { return };
        instances.retain(|instance| instance.instance_id != instance_id);
        if instances.is_empty() {
            self.resources.remove(id);
        }
    }
}

pub(crate) fn note_run(history: &mut Vec<PastRun>, past: PastRun) {
    history.retain(|other| other.run.id != past.run.id);
    history.push(past);
    history.drain(..history.len().saturating_sub(MOST_RUNS));
}
