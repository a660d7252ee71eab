//! What will happen to one resource, with every fact that the guards need to judge it.

use std::sync::Arc;

use ekstep_protocol::{self as protocol, Facts, Forecast, Health, Members, ObjectId};
use ekstep_state::{Instance, Phase};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Bystander, Role};
use crate::stack::Resource;

/// The gist of a decision, or of one changed field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Nothing.
    Noop,
    /// Make it.
    Create,
    /// Change it in place.
    Update,
    /// Update or replace it, depending on values that are not yet known.
    MayReplace,
    /// Make another, and delete this one.
    Replace,
    /// Delete it.
    Delete,
    /// Drop it from the state without touching the cloud.
    Forget,
}

impl From<protocol::Action> for Action {
    fn from(action: protocol::Action) -> Self {
        match action {
            protocol::Action::Noop => Action::Noop,
            protocol::Action::Create => Action::Create,
            protocol::Action::Update => Action::Update,
            protocol::Action::MayReplace => Action::MayReplace,
            protocol::Action::Replace => Action::Replace,
        }
    }
}

/// One field that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A JSON Pointer into the props or attributes.
    pub path: String,
    /// What the cloud holds.
    pub from: Value,
    /// What it will hold.
    pub to: Value,
    /// What this change alone would take.
    pub action: Action,
}

impl Change {
    /// By how much a count goes down. It is zero for any other change.
    pub(crate) fn fall(&self) -> u64 {
        self.from.as_u64().zip(self.to.as_u64()).map_or(0, |(from, to)| from.saturating_sub(to))
    }
}

impl From<protocol::Change> for Change {
    fn from(protocol::Change { path, from, to, action }: protocol::Change) -> Self {
        Change { path, from, to, action: action.into() }
    }
}

/// What will happen to one resource.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// The resource's name in the stack.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// The gist.
    pub action: Action,
    /// Where it is or will be, if that is known.
    pub address: Option<String>,
    /// Whether something that is not yet this stack's is taken over.
    pub adopt: bool,
    /// The id that its ownership tags name until it is applied, if `movedFrom` has given it another.
    pub moved_from: Option<String>,
    /// Whether `--replace` names it.
    pub forced: bool,
    /// Whether the cloud has moved since the last apply, although the props have not.
    pub drift: bool,
    /// The fields that differ.
    pub changes: Vec<Change>,
    /// For a create: what to show in place of the props that are too long to read.
    pub summary: Members,
    /// The instances that are given up.
    pub removals: Vec<Removal>,
    /// How running workloads are affected.
    pub disruption: Vec<String>,
    /// What else the user should know.
    pub warnings: Vec<String>,
    /// The attributes that are already certain, if another resource or an output may need them.
    pub attributes: Members,
    /// What its create or update is expected to take. In an upgrade, that is in each wave.
    pub(crate) forecast: Forecast,
    /// What it becomes. A resource that has left the file, and any under `destroy`, has nothing.
    pub(crate) declared: Option<Declared>,
    /// The instances that another resource takes over.
    pub(crate) handovers: Vec<Handover>,
    /// What it does not manage, but the plan must not lose.
    pub(crate) bystanders: Vec<Bystander>,
    /// The resources of this stack that have adopted one of its instances in an earlier run.
    pub(crate) adopters: Vec<String>,
    /// The ids of the instances that are only to be forgotten, because they are gone or not ours.
    pub(crate) obsolete: Vec<String>,
    /// The resources that the file makes it depend on.
    pub(crate) depends_on: Vec<String>,
    pub(crate) uses: Uses,
}

/// The resources that a resource's stored instances use, whatever the file says now.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Uses {
    /// Those that the instance which serves it uses.
    pub current: Vec<String>,
    /// Those that the others use, which an unfinished replacement has left.
    pub spare: Vec<String>,
}

impl Uses {
    pub fn of(stored: &[Instance]) -> Self {
        let serves = |it: &Instance| matches!(it.phase, Phase::Ready | Phase::Updating);
        let current = stored.iter().position(serves).unwrap_or(0);
        let mut uses = Uses::default();
        for (index, instance) in stored.iter().enumerate() {
            let list = if index == current { &mut uses.current } else { &mut uses.spare };
            list.extend_from_slice(&instance.settings.depends_on);
        }
        uses
    }
}

/// What a resource in the stack file becomes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Declared {
    pub work: Work,
    pub recheck: Recheck,
    pub role: Role,
    pub protect: bool,
    pub retain: bool,
    /// Whether the cloud would refuse to delete the instance that serves it.
    pub is_undeletable: bool,
    pub delete_before_replace: bool,
    /// Whether an instance that exists goes on serving it, as opposed to one that is yet to be made.
    pub exists: bool,
    /// Whether that instance names no owner, as when EKS has made it for another resource.
    pub is_untagged: bool,
    /// The objects that it consists of, or will.
    pub objects: Vec<ObjectId>,
    /// The objects that it lives in, or will.
    pub containers: Vec<ObjectId>,
    /// The objects that it lives in only until its update is done. `containers` lacks these.
    pub leaves: Vec<ObjectId>,
    /// The objects that its create or update deletes.
    pub deletes: Vec<ObjectId>,
    /// The props that its update passes through, one set to a wave.
    pub waves: Vec<Members>,
    /// Whether its create or update must keep step with the waves of its container.
    pub keeps_step: bool,
    /// The props that it takes in a wave at its final version, if nodes follow in later ones.
    pub last_wave: Option<Members>,
    /// Whether its update is a rollback, which waits for all that depends on it.
    pub goes_last: bool,
    /// Whether its nodes go back, which such a rollback waits for.
    pub goes_first: bool,
}

/// What is done about the instance that serves a declared resource.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Work {
    /// The cloud and the state are both right.
    Nothing,
    /// It is left as it is until the last wave of an upgrade.
    Postponed,
    /// The same, but what depends on it is told that it has these props already.
    Foretold(Value),
    /// The cloud is right, and the state must catch up.
    Record(Box<Instance>),
    /// The instance is created or updated.
    Reconcile { instance: Box<Instance>, props: Arc<Value> },
}

/// Whether the decision is made again once the resources before it have been applied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Recheck {
    /// Nothing that it depends on can move.
    Never,
    /// Only if its references then give other props than these.
    IfPropsDiffer(Value),
    /// It rests on values that are not yet known, or on a container that changes.
    Always,
}

/// When an instance is deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    /// Before its successor is made.
    Before,
    /// Once everything that could still need it has moved on.
    After,
    /// It stays in the cloud and leaves the state.
    Never,
}

/// An instance that the resource gives up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    /// Where it is, such as `demo/workers`.
    pub address: Option<String>,
    /// When it goes.
    pub when: When,
    /// What is lost with it.
    pub loss: Option<String>,
    pub(crate) instance: Instance,
    /// The props that its delete is given, if the file now says otherwise how it is deleted.
    pub(crate) props: Option<Value>,
    pub(crate) facts: Facts,
    /// Its successor needs its name, and it would not go otherwise.
    pub(crate) blocks_successor: bool,
    /// For an instance of a container kind: the addresses that the cloud will not delete it with.
    pub(crate) holds: Option<Vec<String>>,
    /// The addresses of what would break without it, although it does not contain that.
    pub(crate) users: Vec<String>,
}

/// An instance that stays in the cloud, because another resource now declares it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Handover {
    /// The id of that resource.
    pub to: String,
    pub removal: Removal,
}

impl Decision {
    /// The decision to do nothing about a resource that is not declared.
    pub(crate) fn new(id: &str, kind: &str) -> Self {
        Decision {
            id: id.into(),
            kind: kind.into(),
            action: Action::Noop,
            address: None,
            adopt: false,
            moved_from: None,
            forced: false,
            drift: false,
            changes: Vec::new(),
            summary: Members::new(),
            removals: Vec::new(),
            disruption: Vec::new(),
            warnings: Vec::new(),
            attributes: Members::new(),
            forecast: Forecast::default(),
            declared: None,
            handovers: Vec::new(),
            bystanders: Vec::new(),
            adopters: Vec::new(),
            obsolete: Vec::new(),
            depends_on: Vec::new(),
            uses: Uses::default(),
        }
    }

    /// The props to apply, if any are.
    pub fn props(&self) -> Option<&Value> {
        self.shared_props().map(Arc::as_ref)
    }

    pub(crate) fn shared_props(&self) -> Option<&Arc<Value>> {
        match &self.declared.as_ref()?.work {
            Work::Reconcile { props, .. } => Some(props),
            _ => None,
        }
    }

    /// Whether it deletes anything, or may.
    pub fn is_destructive(&self) -> bool {
        self.action == Action::MayReplace
            || self.deletions().next().is_some()
            || !self.deletes().is_empty()
    }

    /// The instance that serves it, unless the state holds that as it should.
    pub(crate) fn instance(&self) -> Option<&Instance> {
        match &self.declared.as_ref()?.work {
            Work::Record(instance) | Work::Reconcile { instance, .. } => Some(instance),
            Work::Nothing | Work::Postponed | Work::Foretold(_) => None,
        }
    }

    /// The objects that its create or update deletes, although it is no replacement.
    pub(crate) fn deletes(&self) -> &[ObjectId] {
        self.declared.as_ref().map_or(&[], |declared| &declared.deletes)
    }

    /// The removals that delete something.
    pub fn deletions(&self) -> impl Iterator<Item = &Removal> {
        self.removals.iter().filter(|removal| removal.when != When::Never)
    }

    /// The objects that are deleted before their successors are made.
    pub(crate) fn deleted_first(&self) -> impl Iterator<Item = &ObjectId> {
        let first = self.removals.iter().filter(|removal| removal.when == When::Before);
        first.flat_map(|removal| &removal.facts.objects)
    }

    /// The resources that have taken one of its instances over, or are about to.
    pub(crate) fn heirs(&self) -> impl Iterator<Item = &String> {
        self.adopters.iter().chain(self.handovers.iter().map(|handover| &handover.to))
    }

    /// Whether the apply has nothing to do about it, whatever happens to the others.
    pub(crate) fn is_idle(&self) -> bool {
        let is_settled = |declared: &Declared| {
            matches!(declared.work, Work::Nothing | Work::Postponed | Work::Foretold(_))
                && declared.recheck == Recheck::Never
        };
        self.declared.as_ref().is_some_and(is_settled) && self.obsolete.is_empty()
    }
}

impl Declared {
    /// For a resource about which nothing has been decided yet.
    pub fn new(resource: &Resource, role: Role) -> Self {
        Declared {
            work: Work::Nothing,
            recheck: Recheck::Never,
            role,
            protect: resource.settings.protect,
            retain: resource.settings.retain,
            is_undeletable: false,
            delete_before_replace: resource.delete_before_replace,
            exists: false,
            is_untagged: false,
            objects: Vec::new(),
            containers: Vec::new(),
            leaves: Vec::new(),
            deletes: Vec::new(),
            waves: Vec::new(),
            keeps_step: false,
            last_wave: None,
            goes_last: false,
            goes_first: false,
        }
    }
}

impl Removal {
    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        self.address.as_deref().unwrap_or("it")
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.facts.health.is_broken()
    }

    pub(crate) fn is_protected(&self) -> bool {
        self.instance.settings.protect && is_worth_keeping(&self.instance, &self.facts)
    }
}

/// `protect` and `retain` do not guard an instance that is going anyway, or a failed create.
pub(super) fn is_worth_keeping(instance: &Instance, facts: &Facts) -> bool {
    facts.health != Health::Deleting && !is_failed_create(instance, facts)
}

pub(super) fn is_failed_create(instance: &Instance, facts: &Facts) -> bool {
    facts.health == Health::Failed && instance.phase == Phase::Creating
}
