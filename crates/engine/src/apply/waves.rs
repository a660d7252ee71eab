//! Carrying out the waves of an upgrade, and stopping between two of them.

use std::collections::{BTreeMap, HashSet};

use ekstep_host::Error;
use ekstep_state::{Edit, Move, Upgrade};

use super::run::Blocker;
use super::{Applying, Outcome, Stop};
use crate::plan::{Role, Wave};
use crate::{Event, Goal, Outline, Pause, Plan, Refusal};

/// How the waves before the last have ended.
pub(super) enum Passage {
    /// The last wave may begin. If others came before it, it has been planned afresh.
    Passed(Option<Box<Plan>>),
    /// The user has asked to go no further.
    Stopped(Stop),
    /// Something has failed.
    Halted(Halt),
}

/// An upgrade that has failed before its last wave.
pub(super) struct Halt {
    /// The resources that the upgrade is about. The plan's facts about them may no longer be true.
    pub held: HashSet<String>,
    pub blocker: Blocker,
    /// The resources of which the user has heard all that there is to say.
    pub reported: HashSet<String>,
}

impl Applying<'_> {
    /// Carries out the waves before the last, each planned afresh.
    pub(super) async fn pass_waves(&mut self, plan: &Plan) -> Result<Passage, Error> {
        let mut position = 0;
        for outline in &plan.sequence {
            if let Some(stop) = self.begin(outline, plan).await? {
                return Ok(Passage::Stopped(stop));
            }
            // A wave in which the plan saw nothing move goes with the next one that has a number.
            let end = plan.waves.len().min(outline.position + 1);
            if !self.pass(&plan.waves[position..end]).await {
                return Ok(Passage::Halted(self.halt(plan, outline.position)));
            }
            position = end;
        }
        if plan.waves.is_empty() {
            return Ok(Passage::Passed(None));
        }
        let has_passed = self.pass(&plan.waves[position..]).await;
        let last = if has_passed { self.plan_again(None).await } else { None };
        Ok(match last {
            Some(last) => Passage::Passed(Some(last.into())),
            None => Passage::Halted(self.halt(plan, plan.waves.len())),
        })
    }

    /// Pauses before a wave. Says where the upgrade stands if it is to stop there.
    async fn begin(&self, outline: &Outline, plan: &Plan) -> Result<Option<Stop>, Error> {
        let workspace = self.terms.workspace;
        let is_too_far = workspace.options.until_wave.is_some_and(|last| outline.number > last);
        if let Some(Pause::For(ms)) = outline.pause.filter(|_| !is_too_far) {
            self.record(outline, plan, |upgrade| Upgrade { is_waiting: true, ..upgrade }).await?;
            workspace.tell(Event::Pausing(outline, ms));
            workspace.client.host().clock().sleep(ms).await;
        }
        self.record(outline, plan, |upgrade| upgrade).await?;
        if is_too_far || outline.pause == Some(Pause::Manual) {
            return Ok(Some(Stop { done: outline.number - 1, of: outline.of }));
        }
        workspace.tell(Event::Wave(outline));
        Ok(None)
    }

    /// Records that the waves before `next` are done.
    async fn record(
        &self,
        next: &Outline,
        plan: &Plan,
        amend: fn(Upgrade) -> Upgrade,
    ) -> Result<(), Error> {
        let workspace = self.terms.workspace;
        let begun = workspace.upgrade();
        let waves = all_moves(plan, begun.as_ref());
        let upgrade = (next.of > 1)
            .then(|| amend(Upgrade { waves, done: next.number - 1, is_waiting: false }));
        if upgrade != begun {
            workspace.commit(vec![Edit::Upgrade(upgrade)]).await?;
        }
        Ok(())
    }

    /// Whether all of these waves have succeeded.
    async fn pass(&mut self, waves: &[Wave]) -> bool {
        for wave in waves {
            if let Some(revised) = self.plan_again(Some(wave)).await {
                self.carry_out(revised, None).await;
            }
            if self.outcomes.iter().any(|outcome| outcome.error.is_some()) {
                return false;
            }
        }
        true
    }

    /// If the plan is refused, its refusals become outcomes.
    async fn plan_again(&mut self, wave: Option<&Wave>) -> Option<Plan> {
        let plan = self.terms.planner.at_a_standstill().plan(Goal::Apply, wave).await;
        let agreed = plan.and_then(|plan| {
            for decision in &plan.decisions {
                let consent = self.terms.consent.require(decision);
                consent.map_err(|error| vec![Refusal::of(&decision.id, error)])?;
            }
            Ok(plan)
        });
        let refuse =
            |refusals: Vec<_>| self.outcomes.extend(refusals.into_iter().map(Outcome::refused));
        agreed.map_err(refuse).ok()
    }

    /// Says what must not go ahead after the wave at `position` has failed, and why.
    fn halt(&self, plan: &Plan, position: usize) -> Halt {
        let failed = self.outcomes.iter().find(|outcome| outcome.has_failed());
        let mut blocker = Blocker::failed(failed.map_or("a wave", |outcome| &outcome.id));
        let reached = self.reached(plan);
        if !reached.is_empty() {
            blocker = blocker.and(&format!("the upgrade stopped with {}", reached.join(", ")));
        }
        let moved_from = |first| {
            let outlines = plan.sequence.iter().filter(move |it| it.position >= first);
            outlines.flat_map(|it| &it.moves).map(|it| &it.id)
        };
        let unfinished: HashSet<_> = moved_from(position + 1).collect();
        let is_settled = |it: &&Outcome| it.error.is_some() || !unfinished.contains(&it.id);
        let roles = plan.waves.iter().flat_map(|wave| &wave.roles);
        let cast =
            roles.filter(|(_, role)| role.leads() || **role == Role::Ahead).map(|(id, _)| id);
        let tried = self.outcomes.iter().map(|outcome| &outcome.id);
        Halt {
            held: cast.chain(moved_from(0)).chain(tried).cloned().collect(),
            blocker,
            reported: self.outcomes.iter().filter(is_settled).map(|it| it.id.clone()).collect(),
        }
    }

    /// How far the leaders have come in the props that the waves move.
    fn reached(&self, plan: &Plan) -> Vec<String> {
        let snapshot = self.terms.workspace.state.snapshot();
        let mut reached = BTreeMap::new();
        for (id, role) in plan.waves.iter().flat_map(|wave| &wave.roles) {
            let Role::Leader(props) = role else { continue };
            let attributes = snapshot.instances(id).iter().find_map(|it| it.attributes.as_ref());
            for name in props.keys() {
                if let Some(value) = attributes.and_then(|it| it[name].as_str()) {
                    reached.insert((id, name), format!("`{id}` at {name} {value}"));
                }
            }
        }
        reached.into_values().collect()
    }
}

/// What moves in each wave of the whole upgrade, of which `plan` may hold only the rest.
fn all_moves(plan: &Plan, begun: Option<&Upgrade>) -> Vec<Vec<Move>> {
    match begun.filter(|_| plan.sequence.iter().any(|it| it.of != plan.sequence.len())) {
        Some(begun) => begun.waves.clone(),
        None => plan.sequence.iter().map(|outline| outline.moves.clone()).collect(),
    }
}
