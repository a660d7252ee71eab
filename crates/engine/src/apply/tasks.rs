//! The tasks of one resource. The state records each intent before the call that acts on it.

use std::sync::Arc;

use ekstep_host::typed::details;
use ekstep_host::{Code, Error, Level, Note};
use ekstep_protocol::{Claim, Health, Input, Kind};
use ekstep_state::{Attributes, Edit, Instance, Phase};
use serde_json::Value;

use super::run::{Run, intended};
use crate::kinds::marks_of;
use crate::plan::Work;
use crate::{Action, Decision, Event, Removal, Task, When};

/// No kind has this many points at which it asks for its progress to be stored.
const MOST_CHECKPOINTS: usize = 16;

impl Run<'_> {
    /// Returns the action to report, if the task completes a piece of work that changed something.
    pub async fn perform(&self, resource: usize, task: Task) -> Result<Option<Action>, Error> {
        match task {
            Task::Evict => self.evict(resource).await,
            Task::Recheck => self.recheck(resource).await.map(|()| None),
            Task::DeleteFirst => self.delete_first(resource).await.map(|()| None),
            Task::Apply => self.apply(resource).await,
            Task::DeleteOld => self.delete_old(resource).await,
        }
    }

    pub fn decision(&self, resource: usize) -> Decision {
        self.progress().plan.decisions()[resource].clone()
    }

    async fn evict(&self, resource: usize) -> Result<Option<Action>, Error> {
        let decision = self.decision(resource);
        // The container's decision may have been made again, and no longer delete it.
        let must_leave = |removal: &&Removal| {
            removal.facts.containers.iter().any(|it| self.progress().plan.is_deleted_first(it))
        };
        let evicted: Vec<_> = decision.deletions().filter(must_leave).collect();
        if evicted.is_empty() {
            return Ok(None);
        }
        self.begin(resource, &decision.id, "deleting");
        for removal in evicted {
            self.delete(resource, removal).await?;
        }
        Ok(Some(Action::Delete))
    }

    async fn delete_first(&self, resource: usize) -> Result<(), Error> {
        let is_first = |removal: &Removal| removal.when == When::Before;
        let decision = self.decision(resource);
        if !decision.removals.iter().any(is_first) {
            return Ok(());
        }
        self.begin(resource, &decision.id, "replacing");
        let decision = self.refresh_predecessor(resource).await?;
        for removal in decision.removals.iter().filter(|removal| is_first(removal)) {
            self.delete(resource, removal).await?;
        }
        Ok(())
    }

    async fn apply(&self, resource: usize) -> Result<Option<Action>, Error> {
        let decision = self.decision(resource);
        let done = match decision.action {
            Action::Noop => {
                let mut edits = forget(&decision.id, &decision.obsolete);
                if let Some(Work::Record(instance)) = decision.declared.map(|it| it.work) {
                    edits.push(Edit::Save(instance));
                }
                self.workspace.commit(edits).await?;
                None
            }
            planned => {
                let (action, doing) = match planned {
                    Action::Create => (Action::Create, "creating"),
                    Action::Replace => (Action::Replace, "replacing"),
                    _ => (Action::Update, "updating"),
                };
                self.begin(resource, &decision.id, doing);
                self.create_or_update(resource).await?;
                Some(action)
            }
        };
        let mut progress = self.progress();
        progress.plan.progress(resource).obsolete.clear();
        progress.applied.insert(decision.id);
        Ok(done)
    }

    async fn create_or_update(&self, resource: usize) -> Result<(), Error> {
        let decision = self.refresh_predecessor(resource).await?;
        let Some(declared) = decision.declared else { return Ok(()) };
        let Work::Reconcile { mut instance, props } = declared.work else { return Ok(()) };
        let was_interrupted = matches!(instance.phase, Phase::Updating | Phase::Deleting);
        if instance.phase != Phase::Creating {
            instance.phase = Phase::Updating;
        }
        // One commit, so that the predecessor's size is never lost between its record and this one.
        let mut edits = forget(&decision.id, &decision.obsolete);
        // What was found rather than made is in no record yet, and must outlive a kill from here on.
        let found = decision.removals.into_iter().filter(|it| it.instance.props.is_none());
        edits.extend(found.map(|removal| Edit::save(removal.instance)));
        edits.push(Edit::Save(instance.clone()));
        self.workspace.commit(edits).await?;

        let mut input = Input {
            props: Value::clone(&props),
            replaces: instance.replaces.clone(),
            ..self.workspace.input(&instance)
        };
        let has_moved = instance.settings.former_id.is_some();
        input.options.adopt = (decision.adopt || has_moved) && instance.attributes.is_some();
        input.options.interim = declared.role.is_interim();
        input.options.creating = instance.phase == Phase::Creating;
        input.options.interrupted = was_interrupted;
        input.options.checkpoints = true;
        self.workspace.fail_if_rehearsed(&decision.id)?;
        let attributes = self.reconcile(&mut instance, &mut input).await?;
        if input.options.creating {
            self.workspace.owed().replacements.remove(&decision.id);
        }
        self.workspace.owed().rolls.remove(&decision.id);
        self.workspace.changed().insert(decision.id.clone());
        instance.phase = Phase::Ready;
        instance.settings.former_id = None;
        instance.props = Some(props);
        instance.attributes = Some(Attributes::of(&attributes));
        instance.replaces = None;
        instance.settings.depends_on = decision.depends_on;
        self.workspace.commit(vec![Edit::Save(instance)]).await?;

        let mut progress = self.progress();
        let decision = progress.plan.progress(resource);
        if let Value::Object(attributes) = attributes {
            decision.attributes = attributes;
            self.terms.planner.drop_unused_attributes(decision);
        }
        if let Some(declared) = &mut decision.declared {
            declared.work = Work::Nothing;
            declared.deletes.clear();
        }
        Ok(())
    }

    /// Records what a failure leaves behind. A `checkpoint` is no failure: it asks for just that,
    /// and then to be called again.
    async fn reconcile(&self, instance: &mut Instance, input: &mut Input) -> Result<Value, Error> {
        let workspace = self.workspace;
        let mut checkpoints = 0;
        loop {
            let subject = workspace.subject(instance);
            let notes = workspace.notes_about(&instance.id);
            let error = match workspace.client.reconcile(&subject, input, notes).await {
                Ok(attributes) => return Ok(attributes),
                Err(error) => error,
            };
            let details = details(&error)?;
            input.attributes = details.attributes.or(input.attributes.take());
            instance.attributes = input.attributes.as_ref().map(Attributes::of);
            instance.props = details.applied.map(Arc::new).or(instance.props.take());
            workspace.commit(vec![Edit::save(instance.clone())]).await?;
            input.previous_props = instance.props_to_value();
            checkpoints += 1;
            if !error.is(Code::Checkpoint) || checkpoints > MOST_CHECKPOINTS {
                return Err(error);
            }
        }
    }

    /// Brings what a successor inherits up to date, since a plan may be old by the time its turn
    /// comes. Returns the decision as it then stands.
    async fn refresh_predecessor(&self, resource: usize) -> Result<Decision, Error> {
        let decision = self.decision(resource);
        let Some(old) = predecessor(&decision) else { return Ok(decision) };
        let Some(found) = self.terms.planner.read_as_applied(old).await? else {
            return Ok(decision);
        };
        let mut progress = self.progress();
        let decision = progress.plan.progress(resource);
        for removal in &mut decision.removals {
            if removal.instance.instance_id == old.instance_id {
                removal.instance.attributes.clone_from(&found.instance.attributes);
            }
        }
        if let Some(Work::Reconcile { instance, .. }) =
            decision.declared.as_mut().map(|it| &mut it.work)
            && let Some(replaces) = &mut instance.replaces
        {
            replaces.attributes = found.instance.attributes.as_ref().map(Attributes::to_value);
        }
        Ok(decision.clone())
    }

    async fn delete_old(&self, resource: usize) -> Result<Option<Action>, Error> {
        let decision = self.decision(resource);
        let action = intended(&decision, Task::DeleteOld);
        if action == Action::Delete {
            self.begin(resource, &decision.id, "deleting");
        }
        let mut leaving = decision.obsolete.clone();
        // Until its heir has recorded an instance, this record may be the only one.
        let handovers =
            decision.handovers.iter().filter(|it| self.progress().applied.contains(&it.to));
        leaving.extend(handovers.map(|handover| handover.removal.instance.instance_id.clone()));
        self.workspace.commit(forget(&decision.id, &leaving)).await?;
        for removal in &decision.removals {
            let mut edits = vec![Edit::forget(&removal.instance)];
            if removal.when == When::Never {
                edits.extend(self.release(&removal.instance).await);
            } else {
                self.delete(resource, removal).await?;
            }
            self.workspace.commit(edits).await?;
        }
        Ok(Some(action).filter(|&action| action != Action::Noop))
    }

    /// Makes sure that no search takes a retained instance for a stray. A tag says so even to a run
    /// that lacks this state. The edit says so where the tag cannot be set.
    async fn release(&self, instance: &Instance) -> Option<Edit> {
        let client = &self.workspace.client;
        if !client.kind(&instance.kind).is_ok_and(Kind::takes_tags) {
            return None;
        }
        if client.can_search(&instance.kind)
            && let Err(error) = self.tag_as_released(instance).await
        {
            let text = format!(
                "it could not be tagged as released, so only this state knows that it is no stray: {error}"
            );
            self.workspace.tell(Event::Note(&instance.id, Note { level: Level::Warning, text }));
        }
        marks_of(instance, client).map(Edit::Release)
    }

    /// The tag is set by `reconcile`, so this gives up if that would change anything else.
    async fn tag_as_released(&self, instance: &Instance) -> Result<(), Error> {
        let (client, subject) = (&self.workspace.client, self.workspace.subject(instance));
        let Some(found) = self.terms.planner.read_as_applied(instance).await? else {
            return Ok(());
        };
        if found.facts.released || found.facts.owner.is_none() {
            return Ok(());
        }
        let mut input = self.workspace.input(&found.instance);
        input.props = instance.props_to_value().unwrap_or_default();
        let is_as_applied = client.diff(&subject, &input)?.changes.is_empty();
        if !is_as_applied || found.facts.health != Health::Healthy {
            return Err(Error::of(Code::PlanChanged, "it is not as it was last applied"));
        }
        input.options.release = true;
        client.reconcile(&subject, &input, self.workspace.notes_about(&instance.id)).await.map(drop)
    }

    /// Its record stays, marked as deleted, so that a successor can still inherit from it.
    async fn delete(&self, resource: usize, removal: &Removal) -> Result<(), Error> {
        let workspace = self.workspace;
        let mut instance = removal.instance.clone();
        // One that never became ready stays so marked, because nothing should inherit from it.
        if instance.phase != Phase::Creating {
            instance.phase = Phase::Deleting;
        }
        // A later run must know how the delete was begun, in order to finish or undo that.
        instance.props =
            instance.props.map(|applied| removal.props.clone().map_or(applied, Arc::new));
        workspace.commit(vec![Edit::save(instance.clone())]).await?;
        workspace.fail_if_rehearsed(&instance.id)?;
        let mut input = workspace.input(&instance);
        input.props = input.previous_props.take().or(removal.props.clone()).unwrap_or_default();
        input.options.adopt = removal.facts.claim != Claim::Ours;
        let notes = workspace.notes_about(&instance.id);
        workspace.client.delete(&workspace.subject(&instance), &input, notes).await?;

        let mut progress = self.progress();
        let decision = progress.plan.progress(resource);
        decision.removals.retain(|other| other.instance.instance_id != instance.instance_id);
        decision.obsolete.push(instance.instance_id);
        Ok(())
    }
}

/// The old instance that the one being made inherits from, if it has not been deleted yet.
fn predecessor(decision: &Decision) -> Option<&Instance> {
    let Work::Reconcile { instance, .. } = &decision.declared.as_ref()?.work else { return None };
    let inherited = instance.replaces.as_ref()?.attributes.as_ref().map(Attributes::of);
    decision.removals.iter().map(|removal| &removal.instance).find(|it| it.attributes == inherited)
}

fn forget(id: &str, instance_ids: &[String]) -> Vec<Edit> {
    let edit =
        |instance_id: &String| Edit::Forget { id: id.into(), instance_id: instance_id.clone() };
    instance_ids.iter().map(edit).collect()
}
