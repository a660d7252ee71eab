//! Trying a plan out on a copy of its state, in a cloud that stands in for the real one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use ekstep_host::{Code, Error};
use ekstep_state::{Memory, Run, State};

use crate::{Action, Cloud, Decision, Observer, Plan, RunOptions, Threads, Workspace, state_error};

/// What the other cloud can do with the resources of a kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fidelity {
    /// It holds a copy of each.
    Copied,
    /// It holds none, and can make new ones.
    Modelled,
    /// It does not know the kind.
    Absent,
}

/// The part of a plan that is tried out. Every other resource keeps the attributes that it has.
#[derive(Debug, Clone)]
pub struct Rehearsal {
    /// The ids of the resources that take part.
    pub resources: BTreeSet<String>,
    /// Their kinds.
    pub(crate) kinds: BTreeSet<String>,
    /// The resources whose work is to fail.
    pub failing: BTreeSet<String>,
}

impl Workspace {
    /// Chooses the part of `plan` that a cloud of this fidelity can carry out. The work on the
    /// resources that `failing` names will fail.
    pub fn rehearsal(
        &self,
        plan: &Plan,
        fidelity: impl Fn(&str) -> Fidelity,
        failing: &[String],
    ) -> Result<Rehearsal, Error> {
        let decisions: HashMap<_, _> = plan.targeted().map(|it| (&*it.id, it)).collect();
        let is_copied = |it: &Decision| fidelity(&it.kind) == Fidelity::Copied;
        let copied =
            self.stack.resources.iter().filter(|it| fidelity(&it.kind) == Fidelity::Copied);
        let needed = self.stack.with_dependencies(copied);
        let mut resources = BTreeSet::new();
        for decision in self.stack.in_order().filter_map(|it| decisions.get(&*it.id)) {
            let takes_part = |id: &String| resources.contains(id);
            let has_attributes =
                |id: &String| decisions.get(&**id).is_some_and(|it| it.action != Action::Create);
            let mut used = decision.depends_on.iter();
            let can = match fidelity(&decision.kind) {
                Fidelity::Copied => used.all(|id| takes_part(id) || has_attributes(id)),
                // A new resource is made only for the sake of the attributes that a copied one needs.
                Fidelity::Modelled => {
                    decision.action == Action::Create
                        && needed.contains(&*decision.id)
                        && used.all(takes_part)
                }
                Fidelity::Absent => false,
            };
            resources.extend(can.then(|| decision.id.clone()));
        }
        let departed = plan.targeted().filter(|it| it.declared.is_none() && is_copied(it));
        resources.extend(departed.map(|it| it.id.clone()));

        let ids: Vec<_> = plan.decisions.iter().map(|it| it.id.clone()).collect();
        let failing = self.stack.ids_named(failing, &ids)?;
        let is_worked_on = |id: &String| {
            let moves = plan.sequence.iter().flat_map(|wave| &wave.moves).any(|it| it.id == *id);
            resources.contains(id) && (moves || decisions[&**id].action != Action::Noop)
        };
        if let Some(id) = failing.first().filter(|_| !failing.iter().any(is_worked_on)) {
            let message =
                format!("the rehearsal does nothing to `{id}`, so nothing there can fail");
            return Err(Error::of(Code::Usage, message)
                .with_hint("name a resource that a rehearsal without --fail shows"));
        }
        let kinds = resources.iter().map(|id| decisions[&**id].kind.clone()).collect();
        Ok(Rehearsal { resources, kinds, failing })
    }

    /// A workspace with the same stack in another cloud. Its state is a copy in memory, which also
    /// holds what `plan` has found.
    pub async fn understudy(
        &self,
        plan: &Plan,
        rehearsal: Rehearsal,
        cloud: Cloud,
        observer: Observer,
    ) -> Result<Workspace, Error> {
        let store = Arc::new(Memory::default());
        let findings = self.findings(plan);
        *store.snapshot() = self.state.snapshot().clone();
        store.snapshot().advance(findings);
        let state = State::lease(store, &Run::new("rehearse", "")).await.map_err(state_error)?;
        let options = RunOptions { observer, threads: Threads::Own, ..self.options.clone() };
        let salt = Some(self.salt.clone());
        let mut copy =
            Workspace::with_salt(self.stack.clone(), state.into(), cloud, options, salt)?;
        copy.rehearsal = Some(rehearsal);
        Ok(copy)
    }

    pub(crate) fn fail_if_rehearsed(&self, id: &str) -> Result<(), Error> {
        match self.rehearsal.as_ref().is_some_and(|it| it.failing.contains(id)) {
            true => Err(Error::of(Code::UpdateFailed, "it fails here, as --fail asks")),
            false => Ok(()),
        }
    }
}
