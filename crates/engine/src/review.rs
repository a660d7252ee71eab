//! A plan as a whole, for a front end that has it approved by one run and applies it in another.

use std::collections::BTreeSet;

use ekstep_host::typed::digest;
use ekstep_protocol::presigned::withhold;
use ekstep_protocol::{has_unknown, pointer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plan::Removal;
use crate::{Action, Approval, Change, Decision, Pause, Plan, When, Workspace};

/// How many hex digits of its digest stand for an act.
const ACT_DIGITS: usize = 16;

/// What decides whether a plan needs an approval, and whether it has one.
pub struct Review {
    /// It is the same whenever the same plan is made from the same state, and differs otherwise.
    /// A group's autoscaled size has no part in it, unless the plan ends some of its nodes.
    pub digest: String,
    /// Whether it deletes, replaces or upgrades anything, or disrupts workloads in another way.
    pub is_disruptive: bool,
    /// Whether it undoes something that was done outside the stack.
    pub corrects_drift: bool,
    /// Whether it takes an upgrade past a `pause: manual`.
    pub ends_a_pause: bool,
    /// A digest of what the stack asks for, whatever the cloud holds.
    pub wanted: String,
    acts: Vec<Act>,
}

/// All that an approved plan may do. It lets a later run finish an apply that was cut off.
///
/// It holds only digests, so it gives away nothing of the stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sanction {
    /// See [`Review::wanted`].
    pub wanted: String,
    /// One digest for each thing that may be done.
    pub acts: BTreeSet<String>,
}

/// One thing that a plan does.
struct Act {
    exact: String,
    /// The other acts whose approval covers this one.
    wider: Vec<String>,
}

impl Review {
    /// What approving the plan allows.
    pub fn sanction(&self) -> Sanction {
        let acts = self.acts.iter().map(|act| act.exact.clone()).collect();
        Sanction { wanted: self.wanted.clone(), acts }
    }

    /// Whether the plan is only what is left of an approved one: the stack asks for the same, and
    /// the plan does nothing that the approved one did not show.
    pub fn is_within(&self, sanction: &Sanction) -> bool {
        let is_allowed =
            |act: &Act| act.wider.iter().chain([&act.exact]).any(|it| sanction.acts.contains(it));
        self.wanted == sanction.wanted && self.acts.iter().all(is_allowed)
    }
}

impl Workspace {
    /// Sums a plan up. Its digests last beyond this workspace only if the state [is bound](Self::is_bound).
    pub fn review(&self, plan: &Plan) -> Review {
        let busy = || plan.decisions.iter().filter(|it| it.action != Action::Noop);
        let moves = || plan.sequence.iter().flat_map(|wave| &wave.moves);
        let content = json!({
            "identity": self.identity(),
            "state": plan.state,
            "goal": plan.goal,
            "components": (&plan.component, &plan.components),
            "decisions": busy().map(|it| self.content_of(it)).collect::<Value>(),
            "waves": plan.sequence.iter().map(|it| json!((&it.moves, it.pause))).collect::<Value>(),
        });
        let until_the_stop = plan.sequence.iter().take_while(|it| it.pause != Some(Pause::Manual));
        let mut acts: Vec<_> = busy().flat_map(|decision| self.acts_of(decision)).collect();
        acts.extend(moves().map(|it| self.setting(&it.id, &it.path, &it.to)));
        acts.extend(until_the_stop.map(|wave| self.act(json!(["wave", wave.number]), Vec::new())));
        let is_disruptive = busy().any(is_disruptive) || moves().next().is_some();
        // An edit may have given the waves new numbers, so this goes by the state's record alone.
        let has_paused = self.stack.upgrades.pause == Some(Pause::Manual)
            && self.upgrade().is_some_and(|upgrade| upgrade.done > 0);
        let stops_at_once = plan.sequence.first().is_some_and(|it| it.pause == Some(Pause::Manual));
        Review {
            digest: self.salted(&content),
            is_disruptive,
            corrects_drift: busy().any(|decision| decision.drift),
            ends_a_pause: has_paused && is_disruptive && !stops_at_once,
            wanted: self.salted(&json!((plan.goal, &self.stack, &self.options.request))),
            acts,
        }
    }

    /// Whether the state has its identity and its salt, which its first commit gives it.
    pub fn is_bound(&self) -> bool {
        self.binding().is_empty()
    }

    /// Stores those, so that the placeholders of secrets are the same in every later plan.
    pub async fn bind(&self) -> Result<(), ekstep_host::Error> {
        self.commit(self.binding()).await
    }

    /// Whether applying the plan would write nothing at all, not even to the state. This tries the
    /// apply, so the state must have been opened only for reading: it then refuses every write.
    pub async fn is_up_to_date(&self, plan: Plan) -> bool {
        !plan.has_work()
            && self.apply(plan, Approval::Reviewed).await.is_ok_and(|report| report.succeeded())
    }

    /// The salt keeps anybody from testing a guess at a value against the digest.
    fn salted(&self, content: &Value) -> String {
        digest(format!("{}{}", self.salt, withhold(&content.to_string())))
    }

    fn content_of(&self, decision: &Decision) -> Value {
        let removal = |it: &Removal| json!((&it.address, &it.facts.identity, it.when));
        json!({
            "resource": (&decision.id, &decision.kind, &decision.address, &decision.moved_from),
            "action": (decision.action, decision.adopt, is_disruptive(decision)),
            "props": decision.props(),
            "changes": self.lasting_changes(decision).collect::<Vec<_>>(),
            "removals": decision.removals.iter().map(removal).collect::<Value>(),
            "deletes": decision.deletes(),
        })
    }

    /// Its changes, without those of fields that move by themselves. A size that is cut counts,
    /// because how many nodes end depends on where it starts.
    fn lasting_changes<'d>(&'d self, decision: &'d Decision) -> impl Iterator<Item = &'d Change> {
        decision.changes.iter().filter(move |change| {
            let is_a_status =
                pointer::segments(&change.path).next().is_some_and(|it| it == "status");
            !is_a_status && (change.fall() > 0 || !self.is_autoscaled(decision, change))
        })
    }

    fn is_autoscaled(&self, decision: &Decision, change: &Change) -> bool {
        self.client.kind(&decision.kind).is_ok_and(|kind| kind.autoscaled.contains(&change.path))
    }

    fn acts_of(&self, decision: &Decision) -> Vec<Act> {
        let id = &decision.id;
        let plain = |what: Value| self.act(what, Vec::new());
        let deletion = |address: &Option<String>, when: When| {
            self.act(
                json!(["delete", id, address, when]),
                vec![json!(["delete", id, address, When::Before])],
            )
        };
        let mut acts = vec![plain(json!(["change", id]))];
        if matches!(decision.action, Action::Create | Action::Replace | Action::MayReplace) {
            acts.push(plain(json!(["make", id])));
        }
        if decision.action == Action::MayReplace {
            acts.push(deletion(&decision.address, When::Before));
        }
        if !decision.disruption.is_empty() {
            acts.push(plain(json!(["disrupt", id])));
        }
        acts.extend(decision.deletions().map(|it| deletion(&it.address, it.when)));
        acts.extend(decision.deletes().iter().map(|part| plain(json!(["delete", id, part]))));
        if decision.drift && decision.action == Action::Create {
            acts.push(plain(json!(["make again", id])));
        }
        for change @ Change { path, from, to, .. } in self.lasting_changes(decision) {
            acts.push(if self.is_autoscaled(decision, change) {
                plain(json!(["cut", id, path, from, to]))
            } else if decision.drift {
                // To have approved a resource is not to have approved undoing a later change to it.
                Act { wider: Vec::new(), ..self.setting(id, path, to) }
            } else {
                self.setting(id, path, to)
            });
        }
        acts
    }

    /// It is covered by making the resource, and by a value that was not yet known there or above.
    fn setting(&self, id: &str, path: &str, to: &Value) -> Act {
        let to_anything = |path: &str| json!(["set", id, path]);
        let parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        let wider = parents.chain([path]).map(to_anything).chain([json!(["make", id])]).collect();
        self.act(
            if has_unknown(to) { to_anything(path) } else { json!(["set", id, path, to]) },
            wider,
        )
    }

    fn act(&self, exact: Value, wider: Vec<Value>) -> Act {
        let shortened = |what: &Value| {
            let mut digest = self.salted(what);
            digest.split_off(digest.len() - ACT_DIGITS)
        };
        Act { exact: shortened(&exact), wider: wider.iter().map(shortened).collect() }
    }
}

fn is_disruptive(decision: &Decision) -> bool {
    decision.is_destructive()
        || decision.action == Action::Replace
        || !decision.disruption.is_empty()
}
