//! Deciding about a declared resource.
//!
//! A resource may have several instances after an interrupted replacement. Nothing here depends on
//! how that came about: the newest instance that fits the props is kept, and the others go.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use ekstep_host::{Code, Error};
use ekstep_protocol::{Claim, Diff, Health, Input, Predecessor, has_unknown};
use ekstep_state::{Attributes, Instance, Phase};
use serde_json::{Value, json};

use super::decision::is_failed_create;
use super::read::Found;
use super::remove::{explain_retentions, removal};
use super::survey::{Candidate, Survey};
use super::{Action, Change, Context, Decision, Declared, Planner, Recheck, Uses, When, Work};
use crate::guards;
use crate::stack::Resource;

/// A decision in the making.
struct Draft<'a> {
    resource: &'a Resource,
    context: &'a Context,
    /// The props, normalised and with their aliases pinned.
    props: Arc<Value>,
    decision: Decision,
    declared: Declared,
}

impl Planner {
    /// `given` holds the props as the stack's references give them.
    pub(super) async fn decide(
        &self,
        resource: &Resource,
        given: Value,
        context: &Context,
    ) -> Result<Decision, Error> {
        let stored = self.workspace.state.snapshot().instances(&resource.id).to_vec();
        let mut decision = Decision::new(&resource.id, &resource.kind);
        decision.depends_on = resource.settings.depends_on.clone();
        decision.uses = Uses::of(&stored);
        // Props that were applied as they stand are in normal form, and `diff` checks them again.
        let is_normal =
            stored.iter().any(|it| it.kind == resource.kind && it.props.as_deref() == Some(&given));
        let normal = if is_normal {
            given.clone()
        } else {
            self.client.host().check(&resource.kind, &given)?
        };
        let Survey { props, mut candidates, vanished, fresh, warning } =
            self.survey(resource, normal, stored, context).await?;
        decision.obsolete = vanished.iter().map(|it| it.instance_id.clone()).collect();

        let mut declared = Declared::new(resource, context.role.clone());
        // A read may have left an alias open, such as a filter that an earlier change could match.
        if context.container_changes() || has_unknown(&props) {
            declared.recheck = Recheck::Always;
        } else if context.references_may_move {
            declared.recheck = Recheck::IfPropsDiffer(given);
        }

        // What lives in a container that is deleted first goes with it, and is made again. A
        // cluster is replaced only with consent in its props, so for that the guards refuse instead.
        let is_evictable = !self.client.kind(&resource.kind)?.container;
        let is_evicted = |it: &Candidate| is_evictable && context.evicts(&it.lasting_containers());
        decision.forced = self.is_to_be_replaced(resource)? && !candidates.is_empty();
        // An instance that is still being created is the replacement that an earlier run began.
        let is_forced_out =
            |it: &Candidate| decision.forced && it.found.instance.phase != Phase::Creating;
        let can_stay = |it: &Candidate| it.fits() && !is_evicted(it) && !is_forced_out(it);
        // Undoing the edit that began a replacement goes back to the old instance, even if the new
        // one fits too, as it does when the edit gave it a fixed name.
        let was_applied_so = |it: &Candidate| {
            let Instance { phase, props: applied, .. } = &it.found.instance;
            *phase != Phase::Deleting && applied.as_deref() == Some(&props)
        };
        let current = (candidates.iter().position(|it| can_stay(it) && was_applied_so(it)))
            .or_else(|| candidates.iter().position(can_stay))
            .map(|index| candidates.remove(index));
        if current.is_some() {
            for taken in candidates.extract_if(.., |it| it.found.facts.claim == Claim::Taken) {
                self.leave_to_its_new_owner(&taken.found, &mut decision);
            }
        }
        for candidate in current.iter().chain(&candidates) {
            self.require_ours(&candidate.found)?;
            decision.adopt |= !self.is_ours(&candidate.found);
        }

        let mut draft = Draft { resource, context, props: Arc::new(props), decision, declared };
        let (instance, is_recorded) = match current {
            Some(Candidate { found, diff: Some(diff) }) => draft.keep(found, diff, candidates),
            _ => {
                let diff = self.compare(&fresh, &draft.props, &context.role)?;
                (draft.create(fresh, diff, candidates, &vanished), false)
            }
        };
        draft.decision.warnings.extend(warning);
        explain_retentions(&mut draft.decision);
        draft.decision.drift &= !self.workspace.owed().rolls.contains(&resource.id);
        self.conclude(draft, instance, is_recorded).await
    }

    /// Replacing a container loses all that it holds, so a flag is not enough consent for that.
    fn is_to_be_replaced(&self, resource: &Resource) -> Result<bool, Error> {
        let is_asked_for = self.workspace.owed().replacements.contains(&resource.id);
        if is_asked_for && self.client.kind(&resource.kind)?.container {
            let message =
                "--replace is refused for a cluster, because all that it holds would be lost";
            return Err(Error::of(Code::Protected, message)
                .with_hint("destroy it with --target, and apply"));
        }
        Ok(is_asked_for)
    }

    async fn conclude(
        &self,
        draft: Draft<'_>,
        instance: Instance,
        is_recorded: bool,
    ) -> Result<Decision, Error> {
        let Draft { resource, context, props, mut decision, declared } = draft;
        decision.declared = Some(declared);
        // Ahead of the other guards, so that the user first hears of what no other edit can mend.
        guards::judge_alone(&decision)?;
        self.take_delete_props(resource, &props, &mut decision)?;
        self.look_before_deleting(&mut decision).await?;
        // An unchanged resource may still be unable to live with a change of its container.
        if decision.action != Action::Noop || context.container_changes() {
            self.preflight(resource, &instance, &props, context, &mut decision).await?;
        }
        let instance = Box::new(instance);
        let work = match decision.action {
            Action::Noop if is_recorded => Work::Nothing,
            Action::Noop => Work::Record(instance),
            _ => Work::Reconcile { instance, props },
        };
        decision.declared = decision.declared.map(|declared| Declared { work, ..declared });
        Ok(decision)
    }

    /// Its warnings become part of the plan.
    async fn preflight(
        &self,
        resource: &Resource,
        instance: &Instance,
        props: &Value,
        context: &Context,
        decision: &mut Decision,
    ) -> Result<(), Error> {
        let mut input = Input {
            props: props.clone(),
            replaces: instance.replaces.clone(),
            ..self.workspace.input(instance)
        };
        input.options.delete_first = decision.removals.iter().any(|it| it.when == When::Before);
        input.options.dependents =
            resource.dependents.iter().filter(|id| self.is_targeted(id)).cloned().collect();
        if instance.attributes.is_none() && self.has_nodes(&resource.kind) {
            input.cluster_props = self.cluster_props(resource);
        }
        context.add_to(&mut input);
        let on_note = self.keeping_warnings(&resource.id, &mut decision.warnings);
        self.client.preflight(&self.workspace.subject(instance), &input, on_note).await
    }

    /// The props of the one cluster that a resource depends on.
    fn cluster_props(&self, resource: &Resource) -> Option<Value> {
        let used =
            resource.settings.depends_on.iter().filter_map(|id| self.workspace.stack.resource(id));
        let mut clusters = used
            .filter(|it| self.client.are_of_one_component(&it.kind, &resource.kind))
            .filter(|it| self.client.kind(&it.kind).is_ok_and(|it| it.container));
        let cluster = clusters.next().filter(|_| clusters.next().is_none())?;
        self.props(cluster, &|_| None).ok()
    }
}

impl Draft<'_> {
    /// Keeps `current` and gives up the others. Returns the instance as the state should hold it,
    /// and whether the state does.
    fn keep(&mut self, current: Found, diff: Diff, mut others: Vec<Candidate>) -> (Instance, bool) {
        let Draft { resource, props, decision, declared, .. } = self;
        let Found { mut instance, is_recorded, address, facts } = current;
        // Two kinds may describe one object, and so may two names where the cloud ignores their
        // letter case. The object then only changes hands.
        let is_same_object = |Candidate { found: other, .. }: &mut Candidate| {
            let is_taken_in = other.instance.kind != instance.kind
                && !other.facts.objects.is_empty()
                && other.facts.objects.iter().all(|object| facts.objects.contains(object));
            is_taken_in || (facts.identity.is_some() && other.facts.identity == facts.identity)
        };
        let same = others.extract_if(.., is_same_object);
        decision.obsolete.extend(same.map(|other| other.found.instance.instance_id));

        let needed = Action::from(diff.action);
        let was_applied_so =
            instance.phase == Phase::Ready && instance.props.as_ref() == Some(props);
        // An unfinished instance, or one that is about to stand alone, must first be seen healthy.
        let is_settled =
            matches!(instance.phase, Phase::Ready | Phase::Updating) && others.is_empty();
        decision.action = if is_settled { needed } else { needed.max(Action::Update) };
        decision.moved_from.clone_from(&instance.settings.former_id);
        decision.drift = was_applied_so && needed != Action::Noop && decision.moved_from.is_none();
        decision.address = address;
        decision.changes = diff.changes.into_iter().map(Change::from).collect();
        decision.attributes = diff.attributes;
        decision.disruption = diff.disruption;
        decision.warnings.extend(diff.warnings);
        if needed == Action::MayReplace && diff.same_name && !resource.delete_before_replace {
            let text =
                "if it must be replaced, the apply will stop here, because its name is fixed";
            decision.warnings.push(text.into());
        }
        declared.exists = true;
        declared.is_untagged = facts.owner.is_none();
        declared.is_undeletable = facts.undeletable.is_some();
        declared.objects = union(facts.objects, diff.objects);
        (declared.leaves, declared.containers) =
            facts.containers.into_iter().partition(|object| diff.leaves.contains(object));
        declared.deletes = diff.deletes;
        declared.waves = diff.waves;
        declared.keeps_step = diff.keeps_step;
        declared.last_wave = diff.last_wave;
        declared.goes_last = diff.goes_last;
        let goes_back = |other: &Candidate| other.diff.as_ref().is_some_and(|it| it.goes_first);
        declared.goes_first = diff.goes_first || others.iter().any(goes_back);
        decision.forecast = diff.forecast.unwrap_or_default();

        let has_served = |other: &&Candidate| other.found.instance.phase != Phase::Creating;
        instance.replaces =
            others.iter().find(has_served).and_then(|it| predecessor(&it.found.instance, resource));
        for other in others {
            decision.removals.push(removal(other.found, When::After, &resource.settings));
        }

        let is_recorded = is_recorded && was_applied_so && instance.settings == resource.settings;
        let used_so_far = std::mem::replace(&mut instance.settings, resource.settings.clone());
        if decision.action == Action::Noop {
            instance.props = Some(props.clone());
            instance.phase = Phase::Ready;
        } else {
            // If the update fails, it still uses what it used before.
            let depends_on = std::mem::take(&mut instance.settings.depends_on);
            instance.settings.depends_on = union(depends_on, used_so_far.depends_on);
            instance.settings.former_id = used_so_far.former_id;
        }
        (instance, is_recorded)
    }

    /// Makes `fresh`, of which `diff` tells, and gives up every instance that exists.
    fn create(
        &mut self,
        mut fresh: Instance,
        diff: Diff,
        old: Vec<Candidate>,
        vanished: &[Instance],
    ) -> Instance {
        let Draft { resource, context, props, decision, declared } = self;
        decision.action = if old.is_empty() { Action::Create } else { Action::Replace };
        decision.drift = old.is_empty() && vanished.iter().any(|it| it.phase == Phase::Ready);
        decision.address = diff.address;
        decision.attributes = diff.attributes;
        decision.summary = diff.summary;
        decision.warnings = diff.warnings;
        decision.forecast = diff.forecast.unwrap_or_default();
        declared.objects = diff.objects;
        declared.containers = diff.containers;
        declared.deletes = diff.deletes;
        declared.keeps_step = diff.keeps_step;

        // The one that serves now, as opposed to what failed creates have left.
        let serving = old.iter().position(|Candidate { found, .. }| {
            found.facts.health != Health::Failed && found.instance.phase != Phase::Creating
        });
        fresh.replaces = serving
            .and_then(|index| predecessor(&old[index].found.instance, resource))
            .or_else(|| old.iter().find_map(|it| inherited(&it.found.instance, resource)))
            .or_else(|| inheritance(vanished, resource));
        fresh.props = Some(props.clone()).filter(|props| !has_unknown(props));

        for (index, Candidate { found, diff }) in old.into_iter().enumerate() {
            let is_main = index == serving.unwrap_or(0);
            let is_evicted = context.evicts(&found.facts.containers);
            let has_the_name = diff.as_ref().is_some_and(|diff| diff.same_name)
                || (decision.forced
                    && found.address.is_some()
                    && found.address == decision.address);
            declared.goes_first |= diff.as_ref().is_some_and(|diff| diff.goes_first);
            if is_main {
                describe_replacement(&found, diff, decision);
            }
            // Failed creates go first, or each new one would add to them.
            let goes_first = has_the_name
                || is_evicted
                || resource.delete_before_replace
                || (is_failed_create(&found.instance, &found.facts) && !is_main);
            let goes_anyway = is_evicted || found.facts.health == Health::Deleting;
            let when = if goes_first { When::Before } else { When::After };
            let mut removal = removal(found, when, &resource.settings);
            removal.blocks_successor = has_the_name && !goes_anyway;
            decision.removals.push(removal);
        }
        fresh
    }
}

fn describe_replacement(old: &Found, diff: Option<Diff>, decision: &mut Decision) {
    match diff {
        Some(diff) => {
            decision.changes = diff.changes.into_iter().map(Change::from).collect();
            decision.warnings = diff.warnings;
            decision.forecast = diff.forecast.unwrap_or(decision.forecast);
        }
        None => decision.changes.push(Change {
            path: "/type".into(),
            from: json!(old.instance.kind),
            to: json!(decision.kind),
            action: Action::Replace,
        }),
    }
}

/// What a successor may take over from `instance`, such as its size.
fn predecessor(instance: &Instance, resource: &Resource) -> Option<Predecessor> {
    let Instance { kind, attributes, .. } = instance;
    let attributes = attributes.as_ref().map(Attributes::to_value);
    (*kind == resource.kind).then(|| Predecessor { props: instance.props_to_value(), attributes })
}

/// What `instance` was to take over itself. That means nothing to a successor of another kind.
fn inherited(instance: &Instance, resource: &Resource) -> Option<Predecessor> {
    instance.replaces.clone().filter(|_| instance.kind == resource.kind)
}

/// The predecessor that an interrupted replacement had, now that no instance is left.
fn inheritance(vanished: &[Instance], resource: &Resource) -> Option<Predecessor> {
    vanished.iter().find_map(|instance| match instance.phase {
        Phase::Deleting => predecessor(instance, resource),
        Phase::Creating => inherited(instance, resource),
        Phase::Ready | Phase::Updating => None,
    })
}

/// The items of `first`, then the further ones of `second`.
fn union<T: Eq + Hash>(mut first: Vec<T>, mut second: Vec<T>) -> Vec<T> {
    let known: HashSet<_> = first.iter().collect();
    second.retain(|item| !known.contains(item));
    first.append(&mut second);
    first
}
