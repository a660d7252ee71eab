//! Working out what to do. Planning reads the cloud and writes nothing.

mod claims;
mod containers;
mod context;
pub(crate) mod decide;
mod decision;
mod observe;
mod remove;
mod stages;

use std::cell::RefCell;

use context::Context;
pub use decision::{Action, Change, Decision, Removal, When};
use ekstep_host::Error;
use serde::Serialize;
use serde_json::{Map, Value};
use stages::Stage;
pub use stages::Step;

use crate::Engine;
use crate::schedule::Schedule;
use crate::stack::{Resource, secrets};
use crate::state::Row;

/// What a plan aims for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The cloud holds what the stack declares.
    Apply,
    /// The cloud holds nothing of the stack.
    Destroy,
}

/// What applying would do.
#[derive(Debug)]
pub struct Plan {
    /// What it aims for.
    pub goal: Goal,
    /// The declared resources in the file's order, then those to be removed.
    pub decisions: Vec<Decision>,
    /// The outputs, as far as they are known.
    pub outputs: Map<String, Value>,
    /// What moves in each stage, if the plan has stages.
    pub sequence: Vec<Vec<Step>>,
    pub(crate) stages: Vec<Stage>,
}

/// Why no plan could be made for a resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// The resource, or nothing if the cause lies elsewhere.
    pub id: Option<String>,
    /// The cause.
    #[serde(flatten)]
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Refusal { id: None, error }
    }
}

impl Plan {
    /// Whether applying would change any resource.
    pub fn has_changes(&self) -> bool {
        self.decisions.iter().any(|decision| decision.action != Action::Noop)
    }
}

impl Engine<'_> {
    /// Compares the stack with the cloud, or says for each resource why it cannot.
    pub async fn plan(&self, goal: Goal) -> Result<Plan, Vec<Refusal>> {
        let host = self.host.sharing_reads();
        let engine = Engine { host: &host, ..*self };
        let mut plan = engine.plan_stage(goal, None).await?;
        engine.add_stages(&mut plan).await?;
        Ok(plan)
    }

    /// Plans one interim stage, or with none the last.
    pub(crate) async fn plan_stage(
        &self,
        goal: Goal,
        stage: Option<&Stage>,
    ) -> Result<Plan, Vec<Refusal>> {
        let mut rows = self.state.rows().map_err(|error| vec![error.into()])?;
        let declared = if goal == Goal::Apply { &self.stack.resources[..] } else { &[] };
        let mut work: Vec<_> = declared
            .iter()
            .map(|it| (it.id.clone(), rows.remove(&it.id).unwrap_or_default()))
            .collect();
        work.extend(rows.into_iter().filter(|_| stage.is_none()));

        let mut schedule = Schedule::new(work.len());
        for (index, resource) in declared.iter().enumerate() {
            resource
                .settings
                .depends_on
                .iter()
                .for_each(|id| schedule.order(self.stack.index[id], index));
        }
        let decisions = RefCell::new(work.iter().map(|_| None).collect::<Vec<Option<Decision>>>());
        let (work, refusals) = (RefCell::new(work), RefCell::new(Vec::new()));
        let lookup = |(id, attribute): (&str, &str)| {
            decisions.borrow()[*self.stack.index.get(id)?]
                .as_ref()?
                .attributes
                .get(attribute)
                .cloned()
        };
        let decide = async |resource: &Resource, rows: Vec<Row>| {
            let context = {
                let decisions = decisions.borrow();
                let dependencies = resource
                    .settings
                    .depends_on
                    .iter()
                    .flat_map(|id| &decisions[self.stack.index[id]]);
                Context::new(
                    dependencies,
                    stage.is_some(),
                    stage.and_then(|stage| stage.get(&resource.id).cloned()),
                )
            };
            if context.interim && context.stage.is_none() && !context.container_changes() {
                return Ok(stages::held(resource, &rows, context));
            }
            let decision =
                self.decide_in(resource, self.props(resource, &lookup)?, rows, context).await?;
            Ok(Decision { as_upstream: self.as_upstream(resource, &decision), ..decision })
        };
        let plan_one = async |index: usize, blocker: Option<usize>| {
            let (id, rows) = std::mem::take(&mut work.borrow_mut()[index]);
            let decision = match declared.get(index) {
                // Judging it against a dependency that has no plan would only repeat that one's fault.
                _ if blocker.is_some() => return true,
                Some(resource) => decide(resource, rows).await,
                None => self.decide_removal(&id, rows).await,
            };
            let failed = decision.is_err();
            match decision {
                Ok(decision) => decisions.borrow_mut()[index] = Some(decision),
                Err(error) => refusals.borrow_mut().push((index, Refusal { id: Some(id), error })),
            }
            failed
        };
        schedule.run(self.parallel, plan_one).await;

        let mut refusals = refusals.into_inner();
        refusals.sort_by_key(|(index, _)| *index);
        let mut refusals: Vec<_> = refusals.into_iter().map(|(_, refusal)| refusal).collect();
        let mut outputs = Map::new();
        for (name, template) in
            self.stack.outputs.iter().filter(|_| goal == Goal::Apply && stage.is_none())
        {
            match template.resolve(&lookup) {
                Ok(value) => drop(outputs.insert(name.clone(), value)),
                Err(message) => refusals.push(bad_output(name, &message).into()),
            }
        }
        let mut decisions: Vec<_> = decisions.into_inner().into_iter().flatten().collect();
        refusals.extend(claims::settle(&mut decisions, self.stack));
        if refusals.is_empty() {
            refusals = self.check_containers(&decisions).await;
        }
        if refusals.is_empty() {
            Ok(Plan { goal, decisions, outputs, sequence: Vec::new(), stages: Vec::new() })
        } else {
            Err(refusals)
        }
    }

    /// A resource's props with their references filled in, as far as `lookup` knows them, and their secrets sealed.
    pub(crate) fn props(
        &self,
        resource: &Resource,
        lookup: &dyn Fn((&str, &str)) -> Option<Value>,
    ) -> Result<Value, Error> {
        let mut props = resource
            .props
            .resolve(lookup)
            .map_err(|message| Error::new("invalid-props", message))?;
        secrets::seal(&mut props, &self.kinds.kind(&resource.kind)?.props, self.host)?;
        Ok(props)
    }
}

pub(crate) fn bad_output(name: &str, message: &str) -> Error {
    Error::new("invalid-props", format!("the output `{name}` cannot be worked out: {message}"))
}
