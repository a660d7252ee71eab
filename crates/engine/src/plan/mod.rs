//! Working out what to do. Planning reads the cloud and writes nothing.

mod claims;
pub(crate) mod decide;
mod decision;
mod observe;
mod remove;

use std::cell::RefCell;

pub use decision::{Action, Change, Decision, Removal, When};
use ekstep_host::Error;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Engine;
use crate::schedule::Schedule;
use crate::stack::Resource;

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
        let mut rows = self.state.rows().map_err(|error| vec![error.into()])?;
        let declared = if goal == Goal::Apply { &self.stack.resources[..] } else { &[] };
        let mut work: Vec<_> = declared
            .iter()
            .map(|it| (it.id.clone(), rows.remove(&it.id).unwrap_or_default()))
            .collect();
        work.extend(rows);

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
        let plan_one = async |index: usize, _| {
            let (id, rows) = std::mem::take(&mut work.borrow_mut()[index]);
            let decision =
                match declared.get(index).map(|resource| (resource, self.props(resource, &lookup)))
                {
                    Some((resource, Ok(props))) => engine.decide(resource, props, rows).await,
                    Some((_, Err(error))) => Err(error),
                    None => engine.decide_removal(&id, rows).await,
                };
            match decision {
                Ok(decision) => decisions.borrow_mut()[index] = Some(decision),
                Err(error) => refusals.borrow_mut().push((index, Refusal { id: Some(id), error })),
            }
            false
        };
        schedule.run(self.parallel, plan_one).await;

        let mut refusals = refusals.into_inner();
        refusals.sort_by_key(|(index, _)| *index);
        let mut refusals: Vec<_> = refusals.into_iter().map(|(_, refusal)| refusal).collect();
        let mut outputs = Map::new();
        for (name, template) in self.stack.outputs.iter().filter(|_| goal == Goal::Apply) {
            match template.resolve(&lookup) {
                Ok(value) => drop(outputs.insert(name.clone(), value)),
                Err(message) => refusals.push(bad_output(name, &message).into()),
            }
        }
        let mut decisions: Vec<_> = decisions.into_inner().into_iter().flatten().collect();
        refusals.extend(claims::settle(&mut decisions, self.stack));
        if refusals.is_empty() { Ok(Plan { goal, decisions, outputs }) } else { Err(refusals) }
    }

    /// A resource's props with their references filled in, as far as `lookup` knows them.
    pub(crate) fn props(
        &self,
        resource: &Resource,
        lookup: &dyn Fn((&str, &str)) -> Option<Value>,
    ) -> Result<Value, Error> {
        resource.props.resolve(lookup).map_err(|message| Error::new("invalid-props", message))
    }
}

pub(crate) fn bad_output(name: &str, message: &str) -> Error {
    Error::new("invalid-props", format!("the output `{name}` cannot be worked out: {message}"))
}
