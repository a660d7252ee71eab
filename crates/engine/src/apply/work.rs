//! The work on one resource. The state records each intent before the call that acts on it.

use std::cell::RefCell;
use std::collections::HashMap;

use ekstep_host::{Error, Verb};
use serde_json::{Value, json};

use super::Outcome;
use crate::plan::decide::input_for;
use crate::state::{Phase, Row};
use crate::{Action, Decision, Engine, Event, Removal, When};

const MOST_CHECKPOINTS: usize = 16;

/// Each resource has three tasks: `evict` deletes what must leave a container that is deleted
/// first, `put` makes what the resource needs, and `clean` deletes what it gave up.
pub(super) struct Applying<'a> {
    pub engine: &'a Engine<'a>,
    pub decisions: RefCell<Vec<Decision>>,
    pub outcomes: RefCell<Vec<Outcome>>,
    /// By kind, a new resource that did not come about.
    pub unborn: RefCell<HashMap<String, String>>,
}

impl Applying<'_> {
    pub fn lookup(&self, (id, attribute): (&str, &str)) -> Option<Value> {
        self.decisions
            .borrow()
            .get(*self.engine.stack.index.get(id)?)?
            .attributes
            .get(attribute)
            .cloned()
    }

    /// Runs `work` unless `blocker` failed, reports how it went, and returns whether it failed.
    async fn attempt(
        &self,
        id: &str,
        action: Action,
        blocker: Option<&str>,
        work: impl Future<Output = Result<Action, Error>>,
    ) -> bool {
        let clock = self.engine.host.clock();
        let started_ms = clock.now_ms();
        let result = match blocker {
            Some(other) if other == id => return true,
            Some(other) => {
                Err(Error::new("skipped", format!("not tried, because `{other}` did not finish")))
            }
            None => work.await,
        };
        let (action, error) =
            result.map_or_else(|error| (action, Some(error)), |done| (done, None));
        let failed = error.is_some();
        if action != Action::Noop || (failed && blocker.is_none()) {
            let outcome = Outcome {
                id: id.into(),
                action,
                elapsed_ms: clock.now_ms().saturating_sub(started_ms),
                error,
            };
            (self.engine.observer)(Event::Finished(&outcome));
            self.outcomes.borrow_mut().push(outcome);
        }
        failed
    }

    /// The rows stay, marked as deleted, so that the successors inherit from them.
    pub async fn evict(&self, index: usize, blocker: Option<&str>) -> bool {
        let (id, evicted) = {
            let decision = &mut self.decisions.borrow_mut()[index];
            let evicted: Vec<_> =
                decision.removals.extract_if(.., |removal| removal.evicted).collect();
            decision.gone.extend(evicted.iter().map(|removal| removal.row.clone()));
            (decision.id.clone(), evicted)
        };
        let work = async {
            (self.engine.observer)(Event::Started(&id, "deleting"));
            for removal in &evicted {
                self.delete(removal).await?;
            }
            Ok(Action::Delete)
        };
        if evicted.is_empty() {
            blocker.is_some()
        } else {
            self.attempt(&id, Action::Delete, blocker, work).await
        }
    }

    pub async fn put(&self, index: usize, blocker: Option<&str>) -> bool {
        let mut decision = std::mem::take(&mut self.decisions.borrow_mut()[index]);
        let (id, action) = (decision.id.clone(), decision.action);
        let failed = decision.is_declared()
            && self.attempt(&id, action, blocker, self.make(&mut decision)).await;
        if failed && action != Action::Noop {
            decision.attributes = json!({});
        }
        if failed && action == Action::Create {
            self.unborn.borrow_mut().insert(decision.kind.clone(), id);
        }
        self.decisions.borrow_mut()[index] = decision;
        // An unchanged resource is no reason to hold back those that depend on it.
        failed && (action != Action::Noop || blocker.is_none())
    }

    async fn make(&self, decision: &mut Decision) -> Result<Action, Error> {
        let Engine { state, observer, .. } = self.engine;
        self.revise(decision).await?;
        let gone = std::mem::take(&mut decision.gone);
        let Some(mut row) = decision.keeper.take().map(|row| *row) else {
            return gone.iter().try_for_each(|row| state.forget(row)).map(|()| Action::Noop);
        };
        if decision.action == Action::Noop {
            return state.exchange(&row, &gone).map(|()| Action::Noop);
        }
        let (action, doing) = match decision.action {
            Action::Create => (Action::Create, "creating"),
            Action::Replace => (Action::Replace, "replacing"),
            _ => (Action::Update, "updating"),
        };
        observer(Event::Started(&decision.id, doing));
        self.engine.refresh_predecessor(&mut row, &mut decision.removals).await?;
        if row.phase != Phase::Creating {
            row.phase = Phase::Updating;
        }
        let (first, later): (Vec<_>, Vec<_>) =
            decision.removals.drain(..).partition(|it| it.when == When::Before);
        for removal in &first {
            self.delete(removal).await?;
        }
        // What was found rather than made is in no row yet, and must outlive a crash from here on.
        later.iter().filter(|it| it.row.props.is_null()).try_for_each(|it| state.save(&it.row))?;
        decision.removals = later;
        // In one step, so that the predecessor's size is never lost between the two.
        state.exchange(&row, gone.iter().chain(first.iter().map(|removal| &removal.row)))?;

        let attributes = self.reconcile(&mut row, decision).await?;
        decision.attributes = attributes.clone();
        let props = decision.props.take();
        state.save(&Row {
            phase: Phase::Ready,
            props,
            attributes,
            replaces: Value::Null,
            ..row
        })?;
        Ok(action)
    }

    /// Records what a failure leaves behind. A `checkpoint` is no failure: it asks for just that,
    /// and then to be called again.
    async fn reconcile(&self, row: &mut Row, decision: &Decision) -> Result<Value, Error> {
        let adopt = decision.adopt && !row.attributes.is_null();
        let mut checkpoints = 0..MOST_CHECKPOINTS;
        loop {
            let mut input = input_for(row, &decision.props);
            input["options"] = json!({ "adopt": adopt, "checkpoints": true, "creating": row.phase == Phase::Creating });
            decision.context.settled().add_to(&mut input);
            let error = match self.engine.run(Verb::Reconcile, row, input).await {
                Ok(attributes) => return Ok(attributes),
                Err(error) => error,
            };
            for (key, field) in [("attributes", &mut row.attributes), ("applied", &mut row.props)] {
                error.details.get(key).into_iter().for_each(|value| field.clone_from(value));
            }
            self.engine.state.save(row)?;
            if error.code != "checkpoint" || checkpoints.next().is_none() {
                return Err(error);
            }
        }
    }

    /// Decides again if the resources before this one turned out other than the plan assumed. The
    /// new decision may not delete anything that the user was not shown.
    async fn revise(&self, decision: &mut Decision) -> Result<(), Error> {
        let (Some(assumed), Some(resource)) =
            (&decision.assumed, self.engine.stack.resource(&decision.id))
        else {
            return Ok(());
        };
        let props = self.engine.props(resource, &|at| self.lookup(at))?;
        if props == *assumed {
            return Ok(());
        }
        let rows = self.engine.state.rows_of(&decision.id)?;
        let revised =
            self.engine.decide_in(resource, props, rows, decision.context.settled()).await?;
        revised.require_shown(Some(decision))?;
        *decision = revised;
        Ok(())
    }

    pub async fn clean(&self, index: usize, blocker: Option<&str>) -> bool {
        let (id, action, removals, gone) = {
            let decision = &mut self.decisions.borrow_mut()[index];
            let action =
                if decision.action == Action::Forget { Action::Forget } else { Action::Noop };
            (
                decision.id.clone(),
                action,
                std::mem::take(&mut decision.removals),
                std::mem::take(&mut decision.gone),
            )
        };
        let deletes = removals.iter().any(|removal| removal.when != When::Never);
        let action = if deletes { Action::Delete } else { action };
        // A resource that left the file may only have been renamed, so it stays while a new one of its kind is missing.
        let kind =
            removals.first().filter(|_| deletes && self.engine.stack.resource(&id).is_none());
        let successor =
            kind.and_then(|removal| self.unborn.borrow().get(&removal.row.kind).cloned());
        let blocker = blocker.or(successor.as_deref());
        let work = async {
            if deletes {
                (self.engine.observer)(Event::Started(&id, "deleting"));
            }
            gone.iter().try_for_each(|row| self.engine.state.forget(row))?;
            for removal in &removals {
                if removal.when != When::Never {
                    self.delete(removal).await?;
                }
                self.engine.state.forget(&removal.row)?;
            }
            Ok(action)
        };
        self.attempt(&id, action, blocker, work).await
    }

    async fn delete(&self, removal: &Removal) -> Result<(), Error> {
        let row = &removal.row;
        // One that never became ready stays so marked: nothing should inherit from it.
        let phase = if row.phase == Phase::Creating { Phase::Creating } else { Phase::Deleting };
        self.engine.state.save(&Row { phase, ..row.clone() })?;
        let input = json!({ "props": row.props, "attributes": row.attributes, "options": { "adopt": removal.adopt } });
        self.engine.run(Verb::Delete, row, input).await.map(drop)
    }
}
