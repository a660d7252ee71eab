//! Asking the component what the cloud holds of a resource, and how that compares with its props.

use ekstep_host::typed::pin;
use ekstep_host::{Code, Error};
use ekstep_protocol::{self as protocol, Claim, Diff, Facts, Input};
use ekstep_state::{Instance, Phase};
use serde_json::Value;

use super::{Context, Planner, Removal, Role};
use crate::stack::Resource;

/// An instance that exists.
pub(crate) struct Found {
    /// With the attributes just read.
    pub instance: Instance,
    /// Whether the state holds those same attributes.
    pub is_recorded: bool,
    pub address: Option<String>,
    pub facts: Facts,
}

impl Found {
    pub(super) fn is_at_the_place_of(&self, old: &Removal) -> bool {
        self.instance.kind == old.instance.kind && self.address == old.address
    }
}

/// An instance that exists, beside the props that are now declared.
pub(super) struct Candidate {
    pub found: Found,
    /// An instance of another kind cannot be compared.
    pub diff: Option<Diff>,
}

impl Candidate {
    /// Whether it can go on serving the resource, as it is or after an update.
    pub fn fits(&self) -> bool {
        self.diff.as_ref().is_some_and(|diff| diff.action < protocol::Action::Replace)
    }

    /// The containers that it would still be in after an update.
    pub fn lasting_containers(&self) -> Vec<protocol::ObjectId> {
        let is_left = |object| self.diff.as_ref().is_some_and(|diff| diff.leaves.contains(object));
        self.found.facts.containers.iter().filter(|object| !is_left(object)).cloned().collect()
    }
}

/// What the cloud holds of a declared resource.
pub(super) struct Survey {
    /// The props, with their aliases pinned.
    pub props: Value,
    /// The most recent comes first.
    pub candidates: Vec<Candidate>,
    /// The stored instances that do not exist.
    pub vanished: Vec<Instance>,
    /// What a new instance would be.
    pub fresh: Instance,
}

impl Planner<'_> {
    pub(super) async fn survey(
        &self,
        resource: &Resource,
        mut props: Value,
        stored: Vec<Instance>,
        context: &Context,
    ) -> Result<Survey, Error> {
        let is_new = stored.is_empty();
        let mut existing = Vec::new();
        let mut vanished = Vec::new();
        let mut are_aliases_pinned = false;
        for instance in stored {
            // Without attributes, only the props that it was created with say where it is.
            let found = if instance.kind == resource.kind && instance.attributes.is_some() {
                are_aliases_pinned = true;
                self.read_stored(&instance, &mut props, Some(context)).await?
            } else {
                self.read_as_applied(&instance).await?
            };
            match found {
                Some(found) => existing.push(found),
                None => vanished.push(instance),
            }
        }

        let fresh = self.fresh_instance(resource, &vanished);
        // The comparisons below need pinned aliases, so if no read has pinned them this one comes first.
        let mut occupant = None;
        if !are_aliases_pinned {
            occupant = self.probe(&fresh, &mut props, is_new, context).await?;
        }
        let mut candidates = Vec::new();
        for found in existing {
            candidates.push(self.candidate(resource, found, &props, context)?);
        }
        if !candidates.iter().any(Candidate::fits) {
            if are_aliases_pinned {
                occupant = self.probe(&fresh, &mut props, false, context).await?;
            }
            let is_known = |occupant: &Found| {
                let mut known = candidates.iter().map(|candidate| &candidate.found);
                known.any(|it| it.instance.kind == resource.kind && it.address == occupant.address)
            };
            if let Some(occupant) = occupant.filter(|occupant| !is_known(occupant)) {
                candidates.push(self.candidate(resource, occupant, &props, context)?);
            }
        }
        Ok(Survey { props, candidates, vanished, fresh })
    }

    fn fresh_instance(&self, resource: &Resource, vanished: &[Instance]) -> Instance {
        // Reusing the id of an instance that seems absent reuses its name, so that it is found
        // rather than doubled if it turns up after all.
        let reusable =
            vanished.iter().find(|it| it.kind == resource.kind && it.phase != Phase::Deleting);
        Instance {
            id: resource.id.clone(),
            instance_id: match reusable {
                Some(instance) => instance.instance_id.clone(),
                None => self.client.host().unique(),
            },
            kind: resource.kind.clone(),
            phase: Phase::Creating,
            props: None,
            attributes: None,
            replaces: None,
            settings: resource.settings.clone(),
        }
    }

    fn candidate(
        &self,
        resource: &Resource,
        found: Found,
        props: &Value,
        context: &Context,
    ) -> Result<Candidate, Error> {
        let is_comparable = found.instance.kind == resource.kind;
        let diff = is_comparable.then(|| self.compare(&found.instance, props, &context.role));
        Ok(Candidate { diff: diff.transpose()?, found })
    }

    pub(super) fn compare(
        &self,
        instance: &Instance,
        props: &Value,
        role: &Role,
    ) -> Result<Diff, Error> {
        let mut input = Input { props: props.clone(), ..self.workspace.input(instance) };
        input.options.interim = role.is_interim();
        self.client.diff(&self.workspace.subject(instance), &input)
    }

    /// Reads a stored instance by the props last applied to it.
    pub(crate) async fn read_as_applied(
        &self,
        instance: &Instance,
    ) -> Result<Option<Found>, Error> {
        let mut props = instance.props.clone().unwrap_or_default();
        self.read_stored(instance, &mut props, None).await
    }

    /// Reads a stored instance. Somebody else's object at the same address is not that instance.
    /// Without a context only the facts are wanted, so an alias that leads nowhere does no harm.
    async fn read_stored(
        &self,
        instance: &Instance,
        props: &mut Value,
        context: Option<&Context>,
    ) -> Result<Option<Found>, Error> {
        let mut input = self.workspace.input(instance);
        input.options.interrupted = instance.phase != Phase::Ready;
        match context {
            Some(context) => context.add_to(&mut input),
            None => input.options.facts_only = true,
        }
        let found = self.read(instance, props, input).await?;
        Ok(found.filter(|found| found.facts.claim != Claim::Foreign))
    }

    /// Looks at the place where `fresh` would be created. With `discover`, it also looks for what
    /// the resource owned under a state that is lost.
    async fn probe(
        &self,
        fresh: &Instance,
        props: &mut Value,
        discover: bool,
        context: &Context,
    ) -> Result<Option<Found>, Error> {
        let mut input = self.workspace.input(fresh);
        input.options.discover = discover;
        context.add_to(&mut input);
        self.read_occupant(fresh, props, input).await
    }

    /// Looks only at the place that a resource's props name, whatever the state says.
    pub(super) async fn read_as_declared(
        &self,
        resource: &Resource,
        mut props: Value,
    ) -> Result<Option<Found>, Error> {
        let fresh = self.fresh_instance(resource, &[]);
        let mut input = self.workspace.input(&fresh);
        input.options.facts_only = true;
        self.read_occupant(&fresh, &mut props, input).await
    }

    async fn read_occupant(
        &self,
        fresh: &Instance,
        props: &mut Value,
        input: Input,
    ) -> Result<Option<Found>, Error> {
        let Some(mut found) = self.read(fresh, props, input).await? else { return Ok(None) };
        // It gets an instance id of its own, which leaves that of `fresh` for its successor.
        found.instance.instance_id = self.client.host().unique();
        found.instance.phase = self.phase_under_its_old_id(&found).await?;
        Ok(Some(found))
    }

    /// A new id does not finish a create. Whatever else is found counts as ready.
    async fn phase_under_its_old_id(&self, found: &Found) -> Result<Phase, Error> {
        let old_id = self.owner_in_this_stack(found).filter(|&id| id != found.instance.id);
        let Some(old_id) = old_id else { return Ok(Phase::Ready) };
        let stored = self.workspace.state.snapshot().instances(old_id).to_vec();
        for unfinished in stored.iter().filter(|instance| instance.phase == Phase::Creating) {
            let read = self.read_as_applied(unfinished).await?;
            if read.is_some_and(|it| it.address == found.address) {
                return Ok(Phase::Creating);
            }
        }
        Ok(Phase::Ready)
    }

    /// The id that its ownership tags name, if they name this stack and stage.
    pub(super) fn owner_in_this_stack<'f>(&self, found: &'f Found) -> Option<&'f str> {
        let (owner, stack) = (found.facts.owner.as_ref()?, &self.workspace.stack);
        (owner.stack == stack.name && owner.stage == stack.stage).then_some(&owner.id)
    }

    /// Also pins the aliases in `props` to what they stand for now.
    async fn read(
        &self,
        instance: &Instance,
        props: &mut Value,
        mut input: Input,
    ) -> Result<Option<Found>, Error> {
        input.props = props.clone();
        let subject = self.workspace.subject(instance);
        let notes = self.workspace.notes_about(&instance.id);
        let observation = self.client.read(&subject, &input, notes).await?;
        pin(props, &observation.resolved);
        Ok(observation.existing.map(|existing| Found {
            is_recorded: instance.attributes.as_ref() == Some(&existing.attributes),
            instance: Instance { attributes: Some(existing.attributes), ..instance.clone() },
            address: existing.address,
            facts: existing.facts,
        }))
    }

    /// The addresses that the cloud will not delete an instance of a container kind with.
    pub(super) async fn holds(&self, instance: &Instance) -> Result<Vec<String>, Error> {
        let mut input = self.workspace.input(instance);
        input.props = instance.props.clone().unwrap_or_default();
        input.options.holds = true;
        input.options.facts_only = true;
        let subject = self.workspace.subject(instance);
        let notes = self.workspace.notes_about(&instance.id);
        let observation = self.client.read(&subject, &input, notes).await?;
        Ok(observation.existing.map(|existing| existing.holds).unwrap_or_default())
    }

    /// Fails unless the instance is this resource's, or may become it.
    pub(super) fn require_ours(&self, found: &Found) -> Result<(), Error> {
        if found.facts.claim == Claim::Ours || self.workspace.options.adopt {
            return Ok(());
        }
        let whose = match &found.facts.owner {
            Some(owner) => format!("belongs to {owner}"),
            None => "lacks this stack's ownership tags".into(),
        };
        let message = format!("{} exists, but {whose}", found.address.as_deref().unwrap_or("it"));
        Err(Error::of(Code::Unowned, message).with_hint("pass --adopt to take it over"))
    }
}
