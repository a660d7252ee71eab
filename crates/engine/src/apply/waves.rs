//! Carrying out the waves of an upgrade, and stopping between two of them.

use std::collections::{BTreeMap, HashSet};

use ekstep_host::{Code, Error};
use ekstep_state::{Edit, Upgrade};
use serde_json::Value;

use super::run::Blocker;
use super::{Applying, Approval, Outcome, Stop};
use crate::plan::{Course, Role, Wave};
use crate::{Event, Goal, Outline, Pause, Plan, Refusal, Workspace};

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

impl Workspace {
    /// The number that a script passes must not come to mean a later wave than it did before.
    pub(super) fn require_known_numbers(
        &self,
        plan: &Plan,
        approval: Approval,
    ) -> Result<(), Error> {
        let has_new_numbers = matches!(plan.course, Course::Renumbered | Course::Aside);
        if self.options.until_wave.is_none() || approval.binds() || !has_new_numbers {
            return Ok(());
        }
        let message = "the waves of this plan are not those of the upgrade that is under way, so --until-wave may not mean what it did";
        Err(Error::of(Code::PlanChanged, message)
            .with_hint("read the new numbers: apply without --yes, or apply a saved plan"))
    }

    /// The flags of this run that the one after a stop needs too.
    fn flags_still_needed(&self, plan: &Plan) -> Vec<String> {
        let mut flags: Vec<_> =
            self.owed().replacements.iter().map(|id| format!("--replace {id}")).collect();
        flags.sort();
        flags.extend(plan.is_rollback().then(|| "--rollback".into()));
        flags
    }
}

impl Applying<'_> {
    /// Carries out the waves before the last, each planned afresh.
    pub(super) async fn pass_waves(&mut self, plan: &Plan) -> Result<Passage, Error> {
        let mut position = 0;
        for (index, outline) in plan.sequence.iter().enumerate() {
            if let Some(stop) = self.begin(outline, plan).await? {
                return Ok(Passage::Stopped(stop));
            }
            // A wave in which the plan saw nothing move goes with the next one that has a number.
            let end = plan.waves.len().min(outline.position + 1);
            if !self.pass(&plan.waves[position..end], &self.not_yet_due(plan, index)).await {
                return Ok(Passage::Halted(self.halt(plan, outline.position)));
            }
            position = end;
        }
        if plan.waves.is_empty() {
            return Ok(Passage::Passed(None));
        }
        let has_passed = self.pass(&plan.waves[position..], &[]).await;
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
            return Ok(Some(Stop {
                done: outline.number - 1,
                of: outline.of,
                flags: workspace.flags_still_needed(plan),
            }));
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
        let waves = match &begun {
            Some(begun) if plan.course == Course::Resumed => begun.waves.clone(),
            _ => plan.sequence.iter().map(|outline| outline.moves.clone()).collect(),
        };
        let upgrade = Upgrade {
            waves,
            done: next.number - 1,
            is_waiting: false,
            is_rollback: plan.is_rollback(),
        };
        let upgrade = (next.of > 1).then(|| amend(upgrade));
        if upgrade != begun && plan.course != Course::Aside {
            workspace.commit(vec![Edit::Upgrade(upgrade)]).await?;
        }
        Ok(())
    }

    /// The groups that a paced upgrade shows only after the wave at `index` of its sequence. They
    /// would otherwise follow a control plane that EKS has moved on since the plan.
    fn not_yet_due<'p>(&self, plan: &'p Plan, index: usize) -> Vec<&'p String> {
        let ids =
            |outlines: &'p [Outline]| outlines.iter().flat_map(|it| &it.moves).map(|it| &it.id);
        let due: HashSet<_> = ids(&plan.sequence[index..=index]).collect();
        let is_paced = self.terms.workspace.stack.upgrades.are_paced();
        let waits =
            |id: &&String| is_paced && !due.contains(id) && self.terms.planner.is_a_group(id);
        ids(&plan.sequence[index..]).filter(waits).collect()
    }

    /// Whether all of these waves have succeeded. What is `held` has no part in them.
    async fn pass(&mut self, waves: &[Wave], held: &[&String]) -> bool {
        for wave in waves {
            if let Some(revised) = self.plan_again(Some(&wave.holding(held))).await {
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
                if let Some(Value::String(value)) = attributes.and_then(|it| it.get(name)) {
                    reached.insert((id, name), format!("`{id}` at {name} {value}"));
                }
            }
        }
        reached.into_values().collect()
    }
}
