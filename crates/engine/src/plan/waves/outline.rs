//! An upgrade as the user sees it: numbered waves, what moves in each, and what that will take.

use std::collections::{BTreeSet, HashMap, HashSet};

use ekstep_protocol::Forecast;
use ekstep_state::{Move, Upgrade};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keeps_step;
use super::layout::{Layout, lay_out};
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
    planner: &'a Planner<'a>,
    leaders: BTreeSet<&'a str>,
    paced: &'a BTreeSet<String>,
    /// By resource and path, the value that the waves so far have given it.
    reached: HashMap<(String, String), Value>,
    /// The resources that the waves so far have worked on.
    begun: HashSet<String>,
    outlines: Vec<Outline>,
}

impl Planner<'_> {
    /// Adds the waves that the plan's decisions ask for, and what will move in each.
    pub(in crate::plan) async fn add_waves(&self, plan: &mut Plan) -> Result<(), Vec<Refusal>> {
        let Layout { waves, paced } = lay_out(self, &plan.decisions);
        let begun = self.workspace.upgrade();
        if waves.is_empty() && begun.is_none() {
            return Ok(());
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
        let count = outlines.len();
        let resumed = begun.and_then(|begun| Some((numbers_in(&begun, &outlines)?, begun)));
        match &resumed {
            Some((numbers, begun)) => {
                number(&mut outlines, numbers.iter().copied(), begun.waves.len())
            }
            None if waves.is_empty() => outlines.clear(),
            None => number(&mut outlines, 1..=count, count),
        }
        // An apply begins at once, unless the last one was cut off before it had paused.
        if let Some(first) = outlines.first_mut() {
            let is_owed =
                |(_, begun): (_, Upgrade)| begun.done + 1 < first.number || begun.is_waiting;
            first.pause = first.pause.filter(|_| resumed.is_some_and(is_owed));
        }
        (plan.waves, plan.sequence) = (waves, outlines);
        Ok(())
    }
}

fn number(outlines: &mut [Outline], numbers: impl IntoIterator<Item = usize>, of: usize) {
    for (outline, number) in outlines.iter_mut().zip(numbers) {
        (outline.number, outline.of) = (number, of);
    }
}

/// The numbers that some waves have in an upgrade which has begun, if they are what is left of it.
fn numbers_in(begun: &Upgrade, outlines: &[Outline]) -> Option<Vec<usize>> {
    let key = |it: &Move| (it.id.clone(), it.path.clone(), it.to.to_string());
    let mut planned = (1..).zip(&begun.waves);
    let number = |outline: &Outline| {
        let moves: HashSet<_> = outline.moves.iter().map(key).collect();
        Some(planned.find(|(_, wave)| wave.iter().any(|it| moves.contains(&key(it))))?.0)
    };
    outlines.iter().map(number).collect()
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
        let mut moves: Vec<_> =
            decision.changes.iter().map(|it| to(&it.path, it.to.clone())).collect();
        if moves.is_empty() && self.paced.contains(&decision.id) {
            moves.push(to("/nodes", "replaced".into()));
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
