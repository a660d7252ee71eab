//! Deciding about every resource of a stack, each after those that it depends on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_protocol::{Kind, Members, has_unknown};
use serde_json::Value;

use super::context::{Influence, Reach};
use super::{
    Action, Change, Context, Course, Decision, Goal, Graph, Inventory, Place, Plan, Refusal, Role,
    Wave, When,
};
use crate::Workspace;
use crate::guards::Guarded;
use crate::schedule::Schedule;
use crate::stack::secrets::secret_members;
use crate::stack::{Lookup, Resource};
use crate::workers::{Threads, Workers};

#[derive(Clone)]
pub(crate) struct Planner {
    pub(super) workspace: Workspace,
    pub(super) client: Client,
    /// What a search has found, if there has been one.
    pub(super) inventory: Option<Arc<Inventory>>,
    /// The resources to plan, unless that is all of them.
    pub(super) targets: Option<Arc<BTreeSet<String>>>,
    /// In a destroy, where the file puts each resource.
    pub(super) places: Arc<HashMap<String, Place>>,
}

/// The decisions so far. The declared resources come first, at their positions in the stack.
struct Decided {
    decisions: Vec<Option<Decision>>,
    /// For each decided resource that has dependents.
    influences: BTreeMap<usize, Influence>,
    refusals: BTreeMap<usize, Refusal>,
}

impl Planner {
    /// Its reads share their replies, so it must be dropped before anything is written.
    pub fn sharing_reads(workspace: &Workspace) -> Self {
        Planner {
            workspace: workspace.clone(),
            client: workspace.client.sharing_reads(),
            inventory: None,
            targets: None,
            places: Arc::default(),
        }
    }

    /// For use between the writes that carry out `plan`.
    pub fn applying(workspace: &Workspace, plan: &Plan) -> Self {
        Planner {
            workspace: workspace.clone(),
            client: workspace.client.clone(),
            inventory: plan.searched.clone().map(Inventory::covering).map(Arc::new),
            targets: plan.targets.clone().map(Arc::new),
            places: Arc::default(),
        }
    }

    /// The same with reads that share their replies, for as long as nothing is written.
    pub fn at_a_standstill(&self) -> Self {
        Planner { client: self.workspace.client.sharing_reads(), ..self.clone() }
    }

    /// Plans one wave of an upgrade, or with none the stack as it is declared.
    pub async fn plan(&self, goal: Goal, wave: Option<&Wave>) -> Result<Plan, Vec<Refusal>> {
        let Workspace { stack, state, .. } = &self.workspace;
        let version = state.snapshot().version.clone();
        let declared = if goal == Goal::Apply { &stack.resources[..] } else { &[] };
        // What has left the file waits for the last wave.
        let departed = if wave.is_none() { self.departed(goal) } else { Vec::new() };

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
        self.spare_the_rest(&mut decisions).await.map_err(|refusal| vec![refusal])?;
        let mut decisions = Guarded::judge(decisions)?.into_decisions();
        self.warn_of_missing_facts(&mut decisions);
        let graph = Graph::of(&decisions).map_err(|refusal| vec![refusal])?;
        Ok(Plan {
            goal,
            state: version,
            component: self.client.host().component().digest().into(),
            components: self.client.further_digests(),
            strays: self.strays(&decisions),
            warnings: self.inventory.iter().flat_map(|it| it.warnings.clone()).collect(),
            searched: self.inventory.as_ref().map(|it| it.covered.clone()),
            targets: self.targets.as_deref().cloned(),
            changed_outputs: match (goal, wave) {
                (Goal::Apply, None) => self.changed_outputs(&outputs),
                _ => Vec::new(),
            },
            decisions,
            graph,
            outputs,
            waves: Vec::new(),
            sequence: Vec::new(),
            course: Course::Fresh,
        })
    }

    /// Other stacks may use them. Nothing can have used those of a stack that is yet to be applied.
    fn changed_outputs(&self, outputs: &Members) -> Vec<Change> {
        let snapshot = self.workspace.state.snapshot();
        if snapshot.resources.is_empty() {
            return Vec::new();
        }
        let names: BTreeSet<_> = snapshot.outputs.keys().chain(outputs.keys()).collect();
        let change = |name: &String| {
            let [from, to] =
                [&snapshot.outputs, outputs].map(|all| all.get(name).cloned().unwrap_or_default());
            // `--target` leaves the attributes of other resources unknown, and such an output as it is.
            let stays = from == to || (self.targets.is_some() && has_unknown(&to));
            (!stays).then(|| Change { path: name.clone(), from, to, action: Action::Update })
        };
        names.into_iter().filter_map(change).collect()
    }

    /// The ids whose instances are all given up.
    fn departed(&self, goal: Goal) -> Vec<String> {
        let Workspace { stack, state, .. } = &self.workspace;
        let mut ids: BTreeSet<_> = state.snapshot().resources.keys().cloned().collect();
        let moved: BTreeMap<_, _> = stack
            .resources
            .iter()
            .filter_map(|it| Some((it.moved_from.as_ref()?, &it.id)))
            .collect();
        for id in self.inventory.iter().flat_map(|inventory| inventory.found.keys()) {
            let id = moved.get(id).copied().unwrap_or(id);
            if !self.unrecorded_to_delete(id).is_empty() {
                ids.insert(id.clone());
            }
        }
        let has_left = |id: &String| goal == Goal::Destroy || stack.resource(id).is_none();
        ids.into_iter().filter(|id| has_left(id) && self.is_targeted(id)).collect()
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
        let Workspace { stack, options, .. } = &self.workspace;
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
        let reach = if stack.computes_a_cluster_name(&self.client) {
            Reach::End
        } else {
            Reach::NextCluster
        };
        let threads = if self.client.keeps_a_journal() { &Threads::Own } else { &options.threads };
        let (planner, mut running) = (Arc::new(self.clone()), Workers::on(threads));
        loop {
            while let Some(index) = schedule.start() {
                let question = match declared.get(index) {
                    Some(_) => self.question(index, &decided, wave),
                    None => Some(Question::Departed(departed[index - declared.len()].clone())),
                };
                match question {
                    Some(question) => {
                        let planner = planner.clone();
                        running
                            .start(async move { (index, planner.answer(question, reach).await) });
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
    fn question(
        &self,
        position: usize,
        decided: &Decided,
        wave: Option<&Wave>,
    ) -> Option<Question> {
        let (resource, index) =
            (&self.workspace.stack.resources[position], &self.workspace.stack.index);
        let dependencies = resource.settings.depends_on.iter();
        let influences: Option<Vec<_>> =
            dependencies.map(|id| decided.influences.get(&index[id])).collect();
        let context = Context::new(influences?.into_iter(), Role::of(&resource.id, wave));
        let decision_of = |id: &str| decided.decisions[*index.get(id)?].as_ref();
        let props = self.props_in_wave(resource, &context.role, &decision_of);
        Some(Question::Declared { position, props, context })
    }

    async fn answer(
        &self,
        question: Question,
        reach: Reach,
    ) -> Result<(Decision, Option<Influence>), Refusal> {
        match question {
            Question::Departed(id) => {
                let decision = self.decide_removal(&id).await;
                Ok((decision.map_err(|error| Refusal::of(&id, error))?, None))
            }
            Question::Declared { position, props, context } => {
                let resource = &self.workspace.stack.resources[position];
                let refuse = |error| Refusal::of(&resource.id, error);
                // A wave moves only its leaders, and what lives in them.
                let can_wait = context.role == Role::Waiting
                    || (context.role.follows() && !context.container_changes());
                let mut decision = if can_wait || !self.is_targeted(&resource.id) {
                    self.postpone(resource)
                } else {
                    let props = props.map_err(refuse)?;
                    self.decide_in_wave(resource, props, &context).await.map_err(refuse)?
                };
                let is_container = self.client.kind(&resource.kind).map_err(refuse)?.container;
                let has_dependents = !resource.dependents.is_empty();
                let influence =
                    has_dependents.then(|| context.influence(&decision, is_container, reach));
                self.drop_unused_attributes(&mut decision);
                Ok((decision, influence))
            }
        }
    }

    /// Reads each resource whose secrets a changing one refers to. The host learns those values
    /// only by reading them, and the plan may have been made by another process.
    pub async fn read_secrets_in_use(&self, plan: &Plan) -> Result<(), Error> {
        let changing = plan.decisions.iter().filter(|decision| !decision.is_idle());
        let used: BTreeSet<_> = changing.flat_map(|decision| &decision.depends_on).collect();
        for id in used {
            let stored = self.workspace.state.snapshot().instances(id).to_vec();
            for instance in stored {
                let attributes = self.client.kind(&instance.kind).map(|kind| &kind.attributes);
                if attributes.is_ok_and(|schema| secret_members(schema).next().is_some()) {
                    self.read_as_applied(&instance).await?;
                }
            }
        }
        Ok(())
    }

    /// Most resources have nothing that asks for their attributes, which are most of a decision's size.
    pub fn drop_unused_attributes(&self, decision: &mut Decision) {
        let is_used = self.workspace.stack.is_used(&decision.id)
            || self.client.kind(&decision.kind).is_ok_and(|kind| kind.container);
        if !is_used {
            decision.attributes = Members::new();
        }
    }

    pub(super) fn has_nodes(&self, kind: &str) -> bool {
        self.client.kind(kind).is_ok_and(Kind::has_nodes)
    }

    pub(super) fn props(&self, resource: &Resource, lookup: Lookup) -> Result<Value, Error> {
        self.workspace.stack.props(resource, lookup, &self.client)
    }
}

enum Question {
    /// About the resource at this position in the stack.
    Declared {
        position: usize,
        props: Result<Value, Error>,
        context: Context,
    },
    Departed(String),
}

pub(crate) fn bad_output(name: &str, message: &str) -> Error {
    Error::of(Code::InvalidProps, format!("the output `{name}` cannot be worked out: {message}"))
}
