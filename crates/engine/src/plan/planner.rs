//! Deciding about every resource of a stack, each after those that it depends on.

use std::collections::BTreeMap;

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_protocol::Members;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;

use super::context::Influence;
use super::{Action, Context, Decision, Goal, Graph, Plan, Refusal, Role, Wave, When};
use crate::Workspace;
use crate::guards::Guarded;
use crate::schedule::Schedule;
use crate::stack::{Resource, seal};

pub(crate) struct Planner<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) client: Client,
}

/// The decisions so far. The declared resources come first, at their positions in the stack.
struct Decided {
    decisions: Vec<Option<Decision>>,
    /// For each decided resource that has dependents.
    influences: BTreeMap<usize, Influence>,
    refusals: BTreeMap<usize, Refusal>,
}

impl<'a> Planner<'a> {
    /// Its reads share their replies, so it must be dropped before anything is written.
    pub fn sharing_reads(workspace: &'a Workspace) -> Self {
        Planner { workspace, client: workspace.client.sharing_reads() }
    }

    /// For use between writes.
    pub fn new(workspace: &'a Workspace) -> Self {
        Planner { workspace, client: workspace.client.clone() }
    }

    /// Plans one wave of an upgrade, or with none the stack as it is declared.
    pub async fn plan(&self, goal: Goal, wave: Option<&Wave>) -> Result<Plan, Vec<Refusal>> {
        let Workspace { stack, state, .. } = self.workspace;
        let version = state.snapshot().version.clone();
        let declared = if goal == Goal::Apply { &stack.resources[..] } else { &[] };
        // What has left the file waits for the last wave.
        let has_left = |id: &&String| {
            wave.is_none() && (goal == Goal::Destroy || stack.resource(id).is_none())
        };
        let departed: Vec<_> =
            state.snapshot().resources.keys().filter(has_left).cloned().collect();

        let Decided { decisions, refusals, .. } = self.decide_all(declared, &departed, wave).await;
        let mut refusals: Vec<_> = refusals.into_values().collect();
        let mut outputs = Members::new();
        if goal == Goal::Apply && wave.is_none() {
            let lookup = |(id, name): (&str, &str)| {
                decisions[*stack.index.get(id)?].as_ref()?.attributes.get(name).cloned()
            };
            for (name, template) in &stack.outputs {
                match template.resolve(&lookup) {
                    Ok(value) => drop(outputs.insert(name.clone(), value)),
                    Err(message) => refusals.push(bad_output(name, &message).into()),
                }
            }
        }
        // The guards judge a whole plan. On a part of one they would refuse what it only seems to lack.
        if !refusals.is_empty() {
            return Err(refusals);
        }
        let mut decisions = decisions.into_iter().flatten().collect();
        if goal == Goal::Destroy {
            self.add_bystanders(&mut decisions).await.map_err(|refusal| vec![refusal])?;
        }
        let mut decisions = Guarded::judge(decisions)?.into_decisions();
        self.warn_of_missing_facts(&mut decisions);
        let graph = Graph::of(&decisions).map_err(|refusal| vec![refusal])?;
        Ok(Plan {
            goal,
            state: version,
            component: self.client.host().component().digest().into(),
            decisions,
            graph,
            outputs,
            waves: Vec::new(),
            sequence: Vec::new(),
        })
    }

    /// The component of 0.1.0 does not say what a change outside EKS takes along.
    fn warn_of_missing_facts(&self, decisions: &mut [Decision]) {
        let is_guarded = |decision: &Decision| {
            decision.declared.iter().any(|it| it.protect || it.retain)
                || decision.removals.iter().any(|it| it.when == When::Never)
        };
        if self.client.gives_facts() || !decisions.iter().any(is_guarded) {
            return;
        }
        let text =
            "the component is too old to tell whether this loses anything protected or retained";
        for decision in decisions.iter_mut().filter(|decision| decision.action != Action::Noop) {
            decision.warnings.push(text.into());
        }
    }

    async fn decide_all(
        &self,
        declared: &[Resource],
        departed: &[String],
        wave: Option<&Wave>,
    ) -> Decided {
        let Workspace { stack, options, .. } = self.workspace;
        let count = declared.len() + departed.len();
        let mut order = Vec::new();
        for (then, resource) in declared.iter().enumerate() {
            order.extend(resource.settings.depends_on.iter().map(|id| (stack.index[id], then)));
        }
        let mut schedule = Schedule::new(count, order.into_iter(), options.parallel);
        let mut decided = Decided {
            decisions: vec![None; count],
            influences: BTreeMap::new(),
            refusals: BTreeMap::new(),
        };
        let mut running = FuturesUnordered::new();
        loop {
            while let Some(index) = schedule.start() {
                let question = match declared.get(index) {
                    Some(resource) => self.question(resource, &decided, wave),
                    None => Some(Question::Departed(&departed[index - declared.len()])),
                };
                match question {
                    Some(question) => {
                        running.push(async move { (index, self.answer(question).await) })
                    }
                    None => schedule.finish(index, |_| false),
                }
            }
            let Some((index, answer)) = running.next().await else { return decided };
            match answer {
                Ok((decision, influence)) => {
                    decided.decisions[index] = Some(decision);
                    decided.influences.extend(influence.map(|influence| (index, influence)));
                }
                Err(refusal) => drop(decided.refusals.insert(index, refusal)),
            }
            schedule.finish(index, |_| false);
        }
    }

    /// Gives nothing if a dependency was refused, since judging the resource would only repeat that.
    fn question<'q>(
        &self,
        resource: &'q Resource,
        decided: &Decided,
        wave: Option<&Wave>,
    ) -> Option<Question<'q>> {
        let index = &self.workspace.stack.index;
        let dependencies = resource.settings.depends_on.iter();
        let influences: Option<Vec<_>> =
            dependencies.map(|id| decided.influences.get(&index[id])).collect();
        let context = Context::new(influences?.into_iter(), Role::of(&resource.id, wave));
        let decision_of = |id: &str| decided.decisions[*index.get(id)?].as_ref();
        let props = self.props_in_wave(resource, &context.role, &decision_of);
        Some(Question::Declared { resource, props, context })
    }

    async fn answer(
        &self,
        question: Question<'_>,
    ) -> Result<(Decision, Option<Influence>), Refusal> {
        match question {
            Question::Departed(id) => {
                let decision = self.decide_removal(id).await;
                Ok((decision.map_err(|error| Refusal::of(id, error))?, None))
            }
            Question::Declared { resource, props, context } => {
                let refuse = |error| Refusal::of(&resource.id, error);
                // A wave moves only its leaders, and what lives in them.
                let decision = if context.role == Role::Follower && !context.container_changes() {
                    self.postpone(resource)
                } else {
                    let props = props.map_err(refuse)?;
                    self.decide_in_wave(resource, props, &context).await.map_err(refuse)?
                };
                let is_container = self.client.kind(&resource.kind).map_err(refuse)?.container;
                let has_dependents = !resource.dependents.is_empty();
                let influence = has_dependents.then(|| context.influence(&decision, is_container));
                Ok((decision, influence))
            }
        }
    }

    /// A resource's props with their references filled in as far as `lookup` knows them, and with
    /// their secrets sealed.
    pub(super) fn props(
        &self,
        resource: &Resource,
        lookup: &dyn Fn((&str, &str)) -> Option<Value>,
    ) -> Result<Value, Error> {
        let resolved = resource.props.resolve(lookup);
        let mut props = resolved.map_err(|message| Error::of(Code::InvalidProps, message))?;
        seal(&mut props, &self.client.kind(&resource.kind)?.props, self.client.host())?;
        Ok(props)
    }
}

enum Question<'a> {
    Declared { resource: &'a Resource, props: Result<Value, Error>, context: Context },
    Departed(&'a str),
}

pub(crate) fn bad_output(name: &str, message: &str) -> Error {
    Error::of(Code::InvalidProps, format!("the output `{name}` cannot be worked out: {message}"))
}
