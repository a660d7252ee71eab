//! Carrying out a plan. The state records each intent before the call that acts on it.

use std::cell::RefCell;
use std::collections::HashMap;

use ekstep_host::{Error, Verb};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::plan::bad_output;
use crate::plan::decide::input_for;
use crate::schedule::Schedule;
use crate::stack::has_unknown;
use crate::state::{Phase, Row};
use crate::{Action, Decision, Engine, Event, Goal, Plan, Removal, When};

const MOST_CHECKPOINTS: usize = 16;

/// How one piece of work on a resource ended.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The resource.
    pub id: String,
    /// What was done or tried. A replacement ends with a `delete` of its own.
    pub action: Action,
    /// How long it took on the host's clock.
    pub elapsed_ms: u64,
    /// Why it failed. The code `skipped` means that something it waited for did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// What an apply did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// In the order that they ended.
    pub outcomes: Vec<Outcome>,
    /// The stack's outputs. One whose resource failed keeps its earlier value.
    pub outputs: Map<String, Value>,
}

impl Report {
    /// Whether nothing failed.
    pub fn succeeded(&self) -> bool {
        self.outcomes.iter().all(|outcome| outcome.error.is_none())
    }
}

/// Each resource has two tasks: `put` makes what it needs, and `clean` deletes what it gave up.
struct Applying<'a> {
    engine: &'a Engine<'a>,
    decisions: RefCell<Vec<Decision>>,
    outcomes: RefCell<Vec<Outcome>>,
    /// By kind, a new resource that did not come about.
    unborn: RefCell<HashMap<String, String>>,
}

impl Engine<'_> {
    /// Does what `plan` shows. A failure stops only the resources that depend on it.
    pub async fn apply(&self, plan: Plan) -> Result<Report, Error> {
        // First of all, so that no failure can leave a new guard unrecorded.
        for resource in &self.stack.resources {
            let guards =
                [("protect", resource.settings.protect), ("retain", resource.settings.retain)];
            guards
                .iter()
                .filter(|(_, on)| *on)
                .try_for_each(|(name, _)| self.state.guard(&resource.id, name))?;
        }
        let count = plan.decisions.len();
        let ids: Vec<_> = plan.decisions.iter().map(|decision| decision.id.clone()).collect();
        let schedule = self.order(&plan.decisions);
        let applying = Applying {
            engine: self,
            decisions: RefCell::new(plan.decisions),
            outcomes: RefCell::default(),
            unborn: RefCell::default(),
        };
        let task = async |task: usize, blocker: Option<usize>| {
            let blocker = blocker.map(|blocker| ids[blocker % count].as_str());
            match task {
                _ if task < count => applying.put(task, blocker).await,
                _ if task < 2 * count => applying.clean(task - count, blocker).await,
                _ => false,
            }
        };
        schedule.run(self.parallel, task).await;

        let (earlier, mut outputs) = (self.state.outputs()?, Map::new());
        for (name, template) in self.stack.outputs.iter().filter(|_| plan.goal == Goal::Apply) {
            let value = match template.resolve(&|at| applying.lookup(at)) {
                Ok(value) if has_unknown(&value) => earlier.get(name).cloned(),
                Ok(value) => Some(value),
                Err(message) => {
                    let error = Some(bad_output(name, &message));
                    applying.outcomes.borrow_mut().push(Outcome {
                        id: "outputs".into(),
                        action: Action::Update,
                        elapsed_ms: 0,
                        error,
                    });
                    None
                }
            };
            outputs.extend(value.map(|value| (name.clone(), value)));
        }
        self.state.set_outputs(&outputs)?;
        Ok(Report { outcomes: applying.outcomes.into_inner(), outputs })
    }

    /// Task `n` is the put of resource `n`, task `count + n` its clean, and the last does nothing.
    fn order(&self, decisions: &[Decision]) -> Schedule {
        let count = decisions.len();
        let (clean, all_put) = (|index| count + index, 2 * count);
        let index: HashMap<_, _> =
            decisions.iter().enumerate().map(|(index, it)| (&it.id, index)).collect();
        let mut schedule = Schedule::new(2 * count + 1);
        for (this, decision) in decisions.iter().enumerate() {
            schedule.order(this, clean(this));
            schedule.order(this, all_put);
            let declared =
                self.stack.resource(&decision.id).map_or(&[][..], |it| &it.settings.depends_on);
            if decision.is_declared() {
                declared.iter().for_each(|id| schedule.order(index[id], this));
            } else {
                // A resource that was renamed in the file gets its successor first.
                schedule.order(all_put, clean(this));
            }
            // An old instance goes only when nothing that depended on it is left.
            let stored =
                decision.removals.iter().flat_map(|removal| &removal.row.settings.depends_on);
            for &other in declared.iter().chain(stored).filter_map(|id| index.get(id)) {
                schedule.order(clean(this), clean(other));
            }
        }
        schedule
    }
}

impl Applying<'_> {
    fn lookup(&self, (id, attribute): (&str, &str)) -> Option<Value> {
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

    async fn put(&self, index: usize, blocker: Option<&str>) -> bool {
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

        let adopt = decision.adopt && !row.attributes.is_null();
        let attributes = self.reconcile(&mut row, &decision.props, adopt).await?;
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
    async fn reconcile(&self, row: &mut Row, props: &Value, adopt: bool) -> Result<Value, Error> {
        let mut checkpoints = 0..MOST_CHECKPOINTS;
        loop {
            let mut input = input_for(row, props);
            input["options"] = json!({ "adopt": adopt, "checkpoints": true });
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
        let revised =
            self.engine.decide(resource, props, self.engine.state.rows_of(&decision.id)?).await?;
        let shown = |removal: &Removal| {
            let planned = decision
                .removals
                .iter()
                .any(|it| it.address == removal.address && it.when != When::Never);
            planned
                || (decision.action == Action::MayReplace && decision.address == removal.address)
        };
        if let Some(surprise) =
            revised.removals.iter().find(|it| it.when != When::Never && !shown(it))
        {
            let name = surprise.address.as_deref().unwrap_or("it");
            return Err(Error::new(
                "plan-changed",
                format!("{name} would be deleted, which the plan did not show"),
            )
            .with_hint("run again to see the new plan"));
        }
        *decision = revised;
        Ok(())
    }

    async fn clean(&self, index: usize, blocker: Option<&str>) -> bool {
        let (id, action, removals, gone) = {
            let decision = &mut self.decisions.borrow_mut()[index];
            let action = if decision.is_declared() { Action::Noop } else { decision.action };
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
