//! Which waves a plan takes, and the role of each resource in each.
//!
//! | Change | Waves |
//! |---|---|
//! | An upgrade | One for each minor: the control plane, and then all that keeps step with it |
//! | The same, paced | Three for each minor: the control plane with its add-ons, the canaries, and the other groups |
//! | A rollback | The groups, then the add-ons, and then the control plane |
//!
//! The last wave is always the plan itself, so it is not laid out here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ekstep_protocol::Members;

use super::{Role, Wave, keeps_step};
use crate::plan::{Action, Decision, Declared, Planner};
use crate::stack::RollNodes;

/// The waves of a plan.
pub(super) struct Layout {
    pub waves: Vec<Wave>,
    /// The groups whose nodes the waves hold back or send ahead, whatever it is that replaces them.
    pub paced: BTreeSet<String>,
}

struct Builder<'a> {
    planner: &'a Planner,
    /// The decisions about the declared resources, by id.
    decisions: HashMap<&'a str, (&'a Decision, &'a Declared)>,
    /// The clusters that go back.
    last: BTreeSet<&'a str>,
}

pub(super) fn lay_out(planner: &Planner, decisions: &[Decision]) -> Layout {
    let groups_with = |action| -> Vec<_> {
        let is_such = |it: &&Decision| it.action == action && planner.has_nodes(&it.kind);
        decisions.iter().filter(is_such).map(|it| it.id.as_str()).collect()
    };
    let (created, deleted) = (groups_with(Action::Create), groups_with(Action::Delete));
    let decisions: HashMap<_, _> =
        decisions.iter().filter_map(|it| Some((&*it.id, (it, it.declared.as_ref()?)))).collect();
    let last = decisions.iter().filter(|(_, (_, declared))| declared.goes_last);
    let builder = Builder { planner, last: last.map(|(id, _)| *id).collect(), decisions };

    let in_a_rollback = builder.dependents_of(&builder.last);
    let goes_back = |id: &&str| in_a_rollback.contains(id) && builder.may_lead(id);
    let (back, mut forward): (BTreeSet<_>, BTreeSet<_>) =
        builder.groups().filter(|id| builder.replaces_nodes(id)).partition(goes_back);
    let mut waves = builder.rollback(&back);
    let mut paced = back;
    let new_canaries: Vec<_> = builder.groups().filter(|id| builder.is_new_canary(id)).collect();
    // A group may give way to one of another id, so its delete waits for whatever would go first.
    let holds_a_delete = !deleted.is_empty()
        && (builder.minors() > 0
            || !new_canaries.is_empty()
            || planner.workspace.upgrade().is_some());
    if planner.workspace.stack.upgrades.are_paced() && (!forward.is_empty() || holds_a_delete) {
        forward.extend(new_canaries);
        waves.extend(builder.paced_upgrade(&forward));
        paced.extend(forward.into_iter().chain(created).chain(deleted));
    } else {
        waves.extend(builder.upgrade());
    }
    Layout { waves, paced: paced.into_iter().map(String::from).collect() }
}

impl<'a> Builder<'a> {
    fn rollback(&self, groups: &BTreeSet<&'a str>) -> Vec<Wave> {
        if self.last.is_empty() {
            return Vec::new();
        }
        let nodes = Wave { others: Role::Waiting, ..self.wave(self.ahead(groups.iter().copied())) };
        vec![nodes, self.wave(self.groups().map(|id| (id, Role::Waiting)))]
    }

    fn upgrade(&self) -> Vec<Wave> {
        let leaders = self.upgrading();
        let wave = |minor| {
            // A leader with fewer waves than another takes the stack's props for the rest.
            let props = |it: &Declared| it.waves.get(minor).cloned().unwrap_or_default();
            let groups = self.groups().map(|id| (id, self.following()));
            self.wave(groups.chain(self.leading(&leaders, props)))
        };
        (0..self.minors()).map(wave).collect()
    }

    fn paced_upgrade(&self, moving: &BTreeSet<&'a str>) -> Vec<Wave> {
        let stack = &self.planner.workspace.stack;
        let canaries = || moving.iter().copied().filter(|id| stack.upgrades.canaries.contains(*id));
        // A cluster that has reached its version still leads the add-ons that have not.
        let used = stack.with_dependencies(moving.iter().filter_map(|id| stack.resource(id)));
        let mut leaders = self.upgrading();
        leaders.extend(used.into_iter().filter(|id| {
            self.decisions.get(id).is_some_and(|(it, declared)| {
                it.action <= Action::Update && declared.last_wave.is_some()
            })
        }));
        let wave = |minor, groups: Vec<(&'a str, Role)>| {
            let props = |it: &Declared| {
                it.waves.get(minor).or(it.last_wave.as_ref()).cloned().unwrap_or_default()
            };
            let waiting = self.groups().map(|id| (id, Role::Waiting));
            self.wave(waiting.chain(groups).chain(self.leading(&leaders, props)))
        };
        let is_new = |id: &&str| self.decisions[id].0.action == Action::Create;
        let mut waves = Vec::new();
        for minor in 0..self.minors() {
            let following = |id| (id, self.following());
            waves.push(wave(minor, Vec::new()));
            if canaries().any(|id| !is_new(&id)) {
                waves.push(wave(minor, canaries().map(following).collect()));
            }
            waves.push(wave(minor, self.groups().map(following).collect()));
        }
        let canaries = Some(self.ahead(canaries())).filter(|ahead| !ahead.is_empty());
        for groups in [Some(Vec::new()), canaries].into_iter().flatten() {
            let mut wave = wave(self.minors(), groups);
            // A control plane that goes back does so before any nodes go forward.
            wave.roles.extend(self.last.iter().map(|&id| (id.to_owned(), Role::Ahead)));
            waves.push(wave);
        }
        waves
    }

    /// A later role of a resource counts over an earlier one.
    fn wave(&self, roles: impl IntoIterator<Item = (&'a str, Role)>) -> Wave {
        let last = self.last.iter().map(|id| (*id, Role::Last));
        let mut all = BTreeMap::new();
        all.extend(roles.into_iter().chain(last).map(|(id, role)| (id.to_owned(), role)));
        all.retain(|_, role| *role != Role::Follower);
        Wave { roles: all, others: Role::Follower }
    }

    fn leading(
        &self,
        ids: &BTreeSet<&'a str>,
        props: impl Fn(&Declared) -> Members,
    ) -> Vec<(&'a str, Role)> {
        ids.iter().map(|id| (*id, Role::Leader(props(self.decisions[id].1)))).collect()
    }

    /// The role of a group before the last minor.
    fn following(&self) -> Role {
        match self.planner.workspace.stack.upgrades.roll_nodes {
            RollNodes::EachMinor => Role::Follower,
            RollNodes::Once => Role::Laggard,
        }
    }

    /// Some groups go ahead with what they need, such as the new version of a launch template.
    fn ahead(&self, groups: impl Iterator<Item = &'a str>) -> Vec<(&'a str, Role)> {
        let mut unvisited: Vec<_> = groups.collect();
        let mut ids: BTreeSet<_> = unvisited.iter().copied().collect();
        while let Some(id) = unvisited.pop() {
            let needed = self.decisions[id].0.depends_on.iter().map(String::as_str);
            unvisited.extend(needed.filter(|id| self.can_go_along(id) && ids.insert(id)));
        }
        ids.into_iter().map(|id| (id, Role::Ahead)).collect()
    }

    fn can_go_along(&self, id: &str) -> bool {
        let (it, declared) = self.decisions[id];
        matches!(it.action, Action::Create | Action::Update)
            && !(it.is_destructive() || declared.keeps_step || self.planner.has_nodes(&it.kind))
            && self.planner.client.kind(&it.kind).is_ok_and(|kind| !kind.container)
    }

    /// A canary that is yet to be made goes ahead too, if all that it needs can be there by then.
    fn is_new_canary(&self, id: &str) -> bool {
        let stack = &self.planner.workspace.stack;
        if !stack.upgrades.canaries.contains(id) || self.decisions[id].0.action != Action::Create {
            return false;
        }
        let ahead: BTreeSet<_> = self
            .ahead(self.groups().filter(|it| *it == id))
            .into_iter()
            .map(|(id, _)| id)
            .collect();
        let is_there = |id: &str| {
            ahead.contains(id)
                || matches!(self.decisions[id].0.action, Action::Noop | Action::Update)
        };
        stack.with_dependencies(stack.resource(id)).into_iter().all(is_there)
    }

    /// Whether its nodes may be too new for a cluster that goes back. Only a managed group can tell.
    fn may_lead(&self, id: &str) -> bool {
        let (it, declared) = self.decisions[id];
        declared.goes_first || self.planner.client.kind(&it.kind).is_ok_and(|kind| !kind.contained)
    }

    fn upgrading(&self) -> BTreeSet<&'a str> {
        let upgrades = |(it, declared): &(&Decision, &Declared)| {
            it.action == Action::Update && !declared.waves.is_empty()
        };
        self.decisions.iter().filter(|(_, it)| upgrades(it)).map(|(id, _)| *id).collect()
    }

    /// How many minors come before the last, the present one included.
    fn minors(&self) -> usize {
        self.upgrading().iter().map(|id| self.decisions[id].1.waves.len()).max().unwrap_or(0)
    }

    fn groups(&self) -> impl Iterator<Item = &'a str> {
        self.decisions
            .iter()
            .filter(|(_, (it, _))| self.planner.has_nodes(&it.kind))
            .map(|(id, _)| *id)
    }

    /// `roll` and `--replace` do not count. They would ask for the same nodes again after each pause.
    fn replaces_nodes(&self, id: &str) -> bool {
        let (decision, declared) = self.decisions[id];
        match decision.action {
            // Nodes that go back must do so before their cluster, whatever else is asked of them.
            _ if declared.goes_first => true,
            _ if self.planner.workspace.owed().rolls.contains(id) => false,
            // A replacement that an earlier run began has only the old nodes left to delete.
            Action::Update => {
                keeps_step(decision) || decision.forecast.nodes > 0 || decision.is_destructive()
            }
            Action::Replace => !decision.forced || !decision.changes.is_empty(),
            Action::MayReplace => true,
            _ => false,
        }
    }

    /// What depends on these resources, at any depth.
    fn dependents_of(&self, ids: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
        let stack = &self.planner.workspace.stack;
        let (mut unvisited, mut all) = (Vec::from_iter(ids.iter().copied()), BTreeSet::new());
        while let Some(resource) = unvisited.pop().and_then(|id| stack.resource(id)) {
            unvisited.extend(
                resource.dependents.iter().map(String::as_str).filter(|id| all.insert(*id)),
            );
        }
        all
    }
}
