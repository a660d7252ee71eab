//! An upgrade as the user sees it: numbered waves, what moves in each, and what that will take.

use std::collections::{BTreeSet, HashMap, HashSet};

use ekstep_protocol::{Forecast, pointer};
use ekstep_state::Move;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::layout::{Layout, lay_out};
use super::{Course, keeps_step};
use crate::Pause;
use crate::plan::{Action, Decision, Goal, Plan, Planner, Refusal};

/// A wave in which something moves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// It counts from 1, and stays the same when an upgrade is stopped and taken up again.
    pub number: usize,
    /// How many waves the whole upgrade has.
    pub of: usize,
    /// What moves, the control planes first.
    pub moves: Vec<Move>,
    /// How long it is expected to take, and how many nodes it replaces.
    pub forecast: Forecast,
    /// What comes between the wave before and this one.
    pub pause: Option<Pause>,
    /// Its position in the plan's `waves`. For the last wave, that is their number.
    pub(crate) position: usize,
}

/// Follows a plan from wave to wave. The cloud stands still meanwhile, so each wave shows the
/// changes of those before it again, and this leaves those out.
struct Preview<'a> {
    planner: &'a Planner,
    leaders: BTreeSet<&'a str>,
    paced: &'a BTreeSet<String>,
    /// By resource and path, the value that the waves so far have given it.
    reached: HashMap<(String, String), Value>,
    /// The resources that the waves so far have worked on.
    begun: HashSet<String>,
    outlines: Vec<Outline>,
}

impl Planner {
    /// Adds the waves that the plan's decisions ask for, and what will move in each.
    pub(in crate::plan) async fn add_waves(&self, plan: &mut Plan) -> Result<(), Vec<Refusal>> {
        if plan.goal == Goal::Destroy {
            return Ok(());
        }
        let Layout { waves, paced } = lay_out(self, &plan.decisions);
        if waves.is_empty() && self.workspace.upgrade().is_none() {
            return Ok(());
        }
        if !plan.is_rollback() {
            self.require_the_canaries(&plan.decisions, &paced).map_err(|refusal| vec![refusal])?;
        }
        let leaders = waves.iter().flat_map(|wave| &wave.roles).filter(|(_, role)| role.leads());
        let mut preview = Preview {
            planner: self,
            leaders: leaders.map(|(id, _)| id.as_str()).collect(),
            paced: &paced,
            reached: HashMap::new(),
            begun: HashSet::new(),
            outlines: Vec::new(),
        };
        for (position, wave) in waves.iter().enumerate() {
            preview.add(position, &self.plan(Goal::Apply, Some(wave)).await?.decisions);
        }
        preview.add(waves.len(), &plan.decisions);
        let mut outlines = preview.outlines;
        plan.course = self.number(&mut outlines);
        if waves.is_empty() && plan.course != Course::Resumed {
            outlines.clear();
        }
        if plan.course != Course::Resumed && !paced.is_empty() && !plan.is_rollback() {
            plan.warnings.extend(self.lack_of_a_canary(&outlines));
        }
        (plan.waves, plan.sequence) = (waves, outlines);
        Ok(())
    }

    /// A canary may have nothing to change, or be made too late.
    fn lack_of_a_canary(&self, outlines: &[Outline]) -> Option<String> {
        let canaries = &self.workspace.stack.upgrades.canaries;
        let mut moved = outlines.iter().flat_map(|outline| &outline.moves).map(|it| &it.id);
        let first = moved.find(|id| self.is_a_group(id))?;
        (!canaries.is_empty() && !canaries.contains(first))
            .then(|| format!("no canary goes before `{first}` in this plan"))
    }

    /// Whether the stack declares it, and it has nodes.
    pub(crate) fn is_a_group(&self, id: &str) -> bool {
        self.workspace.stack.resource(id).is_some_and(|it| self.has_nodes(&it.kind))
    }
}

impl Preview<'_> {
    fn add(&mut self, position: usize, decisions: &[Decision]) {
        let (leaders, rest): (Vec<_>, Vec<_>) =
            decisions.iter().partition(|it| self.leaders.contains(&*it.id));
        let is_part = |it: &&Decision| match it.action {
            Action::Noop => false,
            action => self.paced.contains(&it.id) || (action == Action::Update && keeps_step(it)),
        };
        let followers: Vec<_> = rest.into_iter().filter(is_part).collect();
        let (mut moves, mut busy) = (Vec::new(), HashMap::new());
        for decision in leaders.into_iter().chain(followers) {
            let new = self.new_moves(decision);
            if !new.is_empty() {
                busy.insert(&*decision.id, decision);
            }
            moves.extend(new);
        }
        let has_nodes = busy.values().any(|it| self.planner.has_nodes(&it.kind));
        let changing = decisions.iter().filter(|it| it.action != Action::Noop);
        busy.extend(changing.filter(|it| self.begun.insert(it.id.clone())).map(|it| (&*it.id, it)));
        if !moves.is_empty() {
            let pauses = has_nodes && !self.paced.is_empty();
            let pause = self.planner.workspace.stack.upgrades.pause.filter(|_| pauses);
            let forecast = self.forecast(&busy);
            self.outlines.push(Outline { number: 0, of: 0, moves, forecast, pause, position });
        }
    }

    fn new_moves(&mut self, decision: &Decision) -> Vec<Move> {
        let to = |path: &str, to: Value| Move { id: decision.id.clone(), path: path.into(), to };
        // A status is no move. It differs whenever an earlier run has left work under way.
        let props = self.planner.client.kind(&decision.kind).map(|kind| &kind.props["properties"]);
        let is_of_a_prop = |path: &str| {
            pointer::segments(path)
                .next()
                .is_some_and(|name| props.as_ref().is_ok_and(|it| it.get(&*name).is_some()))
        };
        let changes = decision.changes.iter().filter(|it| is_of_a_prop(&it.path));
        let mut moves: Vec<_> = changes.map(|it| to(&it.path, it.to.clone())).collect();
        if moves.is_empty() && self.paced.contains(&decision.id) {
            let fate = match decision.action {
                Action::Create => "new",
                Action::Delete => "deleted",
                _ => "replaced",
            };
            moves.push(to("/nodes", fate.into()));
        }
        moves.retain(|it| {
            self.reached.insert((it.id.clone(), it.path.clone()), it.to.clone()).as_ref()
                != Some(&it.to)
        });
        moves
    }

    /// Resources work side by side, so a wave takes as long as its longest chain of dependencies.
    fn forecast(&self, busy: &HashMap<&str, &Decision>) -> Forecast {
        let mut ends_ms = HashMap::new();
        for resource in self.planner.workspace.stack.in_order() {
            let start_ms =
                resource.settings.depends_on.iter().filter_map(|id| ends_ms.get(id)).max();
            let own_ms = busy.get(&*resource.id).map_or(0, |it| it.forecast.duration_ms);
            ends_ms.insert(&resource.id, own_ms.saturating_add(start_ms.copied().unwrap_or(0)));
        }
        Forecast {
            duration_ms: ends_ms.into_values().max().unwrap_or(0),
            nodes: busy.values().map(|it| it.forecast.nodes).fold(0, u64::saturating_add),
        }
    }
}
