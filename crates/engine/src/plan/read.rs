//! Asking the component about one instance: what the cloud holds of it, and whose that is.

use ekstep_host::typed::pin;
use ekstep_host::{Code, Error, Level, Note};
use ekstep_protocol::{Claim, Diff, Facts, Input};
use ekstep_state::{Attributes, Instance, Phase};
use serde_json::Value;

use super::{Context, Planner, Removal, Role};
use crate::Event;
use crate::stack::Resource;

/// An instance that exists.
#[derive(Clone)]
pub(crate) struct Found {
    /// With the attributes just read.
    pub instance: Instance,
    /// Whether the state holds those same attributes.
    pub is_recorded: bool,
    pub address: Option<String>,
    pub facts: Facts,
}

impl Found {
    /// Whether a run with another state has let it go since this state applied it.
    pub(super) fn was_retained_elsewhere(&self) -> bool {
        // One that was only found has no props, and a resource that is declared anew takes it back.
        let was_applied = self.instance.props.is_some();
        // If this state knows of `retain`, a run of its own may have died just after it let go.
        self.facts.released && was_applied && !self.instance.settings.retain
    }

    pub(super) fn is_at_the_place_of(&self, old: &Removal) -> bool {
        self.instance.kind == old.instance.kind && self.address == old.address
    }

    pub(super) fn is_at_the_same_place(&self, other: &Found) -> bool {
        self.instance.kind == other.instance.kind && self.address == other.address
    }
}

/// What a look at the place of a new instance showed.
#[derive(Default)]
pub(super) struct Probed {
    pub occupant: Option<Found>,
    pub warning: Option<String>,
}

impl Planner {
    pub(crate) fn compare(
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
        let mut props = instance.props_to_value().unwrap_or_default();
        self.read_stored(instance, &mut props, None).await
    }

    /// The same with all that a comparison with those props needs.
    pub(crate) async fn read_for_drift(&self, instance: &Instance) -> Result<Option<Found>, Error> {
        let mut props = instance.props_to_value().unwrap_or_default();
        let context =
            self.client.kind(&instance.kind)?.has_dry_runs().then(|| Context::settled(&[]));
        self.read_stored(instance, &mut props, context.as_ref()).await
    }

    /// Reads a stored instance. Somebody else's object at the same address is not that instance.
    /// Without a context only the facts are wanted, so an alias that leads nowhere does no harm.
    pub(super) async fn read_stored(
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
    pub(super) async fn probe(
        &self,
        fresh: &Instance,
        props: &mut Value,
        discover: bool,
        context: &Context,
    ) -> Result<Probed, Error> {
        let mut input = self.workspace.input(fresh);
        context.add_to(&mut input);
        self.look_for(fresh, props, input, discover).await
    }

    /// Looks at the place that a resource's props name, whatever the state says.
    pub(super) async fn read_as_declared(
        &self,
        resource: &Resource,
        mut props: Value,
        discover: bool,
    ) -> Result<Option<Found>, Error> {
        let fresh = self.fresh_instance(resource, &[]);
        let mut input = self.workspace.input(&fresh);
        input.options.facts_only = true;
        Ok(self.look_for(&fresh, &mut props, input, discover).await?.occupant)
    }

    /// A search that IAM denies is only a warning, as long as the place itself can be read.
    async fn look_for(
        &self,
        fresh: &Instance,
        props: &mut Value,
        input: Input,
        discover: bool,
    ) -> Result<Probed, Error> {
        let mut warning = None;
        if discover {
            let mut searching = input.clone();
            searching.options.discover = true;
            match self.read_occupant(fresh, props, searching).await {
                Err(error) if error.is(Code::AccessDenied) => {
                    warning = Some(format!(
                        "could not search for it by its tags, so it may exist already: {error}"
                    ));
                }
                read => return Ok(Probed { occupant: read?, warning }),
            }
        }
        Ok(Probed { occupant: self.read_occupant(fresh, props, input).await?, warning })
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
            if read.is_some_and(|it| it.is_at_the_same_place(found)) {
                return Ok(Phase::Creating);
            }
        }
        Ok(Phase::Ready)
    }

    /// The id that its ownership tags name, if they name this stack and stage.
    pub(super) fn owner_in_this_stack<'f>(&self, found: &'f Found) -> Option<&'f str> {
        let (owner, stack) = (found.facts.owner.as_ref()?, &self.workspace.stack);
        (owner.stack == stack.header.name && owner.stage == stack.header.stage).then_some(&owner.id)
    }

    /// Also pins the aliases in `props` to what they stand for now.
    async fn read(
        &self,
        instance: &Instance,
        props: &mut Value,
        mut input: Input,
    ) -> Result<Option<Found>, Error> {
        self.client.kind(&instance.kind).map_err(|error| {
            error.with_hint("keep its component under `components` until its resources are deleted")
        })?;
        input.props = props.clone();
        let subject = self.workspace.subject(instance);
        let notes = self.workspace.notes_about(&instance.id);
        let observation = self.client.read(&subject, &input, notes).await?;
        pin(props, &observation.resolved);
        let Some(existing) = observation.existing else { return Ok(None) };
        let attributes = Some(Attributes::of(&existing.attributes));
        let mut found = Found {
            is_recorded: instance.attributes == attributes,
            instance: Instance { attributes, ..instance.clone() },
            address: existing.address,
            facts: existing.facts,
        };
        found.instance.settings.former_id = self.former_id_in_its_tags(&found).map(String::from);
        if found.instance.settings.former_id.is_some() {
            found.facts.claim = Claim::Untagged;
        }
        Ok(Some(found))
    }

    /// The id that its ownership tags name, if the resource has moved from that.
    fn former_id_in_its_tags<'f>(&self, found: &'f Found) -> Option<&'f str> {
        let Instance { id, settings, .. } = &found.instance;
        let declared = self.workspace.stack.resource(id).and_then(|it| it.moved_from.as_deref());
        let former_ids = [settings.former_id.as_deref(), declared];
        self.owner_in_this_stack(found)
            .filter(|&tagged| former_ids.contains(&Some(tagged)) && tagged != id)
    }

    /// Whether it is this resource's, even if its tags still name the id that it has moved from.
    pub(super) fn is_ours(&self, found: &Found) -> bool {
        found.facts.claim == Claim::Ours || found.instance.settings.former_id.is_some()
    }

    /// The addresses that the cloud will not delete an instance of a container kind with.
    pub(super) async fn holds(&self, instance: &Instance) -> Result<Vec<String>, Error> {
        let mut input = self.workspace.input(instance);
        input.props = instance.props_to_value().unwrap_or_default();
        input.options.holds = true;
        input.options.facts_only = true;
        let subject = self.workspace.subject(instance);
        let notes = self.workspace.notes_about(&instance.id);
        let observation = self.client.read(&subject, &input, notes).await?;
        Ok(observation.existing.map(|existing| existing.holds).unwrap_or_default())
    }

    /// What would make the deletion of an instance with these props fail, in words for the user.
    pub(super) async fn obstacles(
        &self,
        instance: &Instance,
        props: &Value,
    ) -> Result<Vec<String>, Error> {
        let mut input = Input { props: props.clone(), ..self.workspace.input(instance) };
        input.options.deleting = true;
        input.options.facts_only = true;
        let mut warnings = Vec::new();
        let notes = self.keeping_warnings(&instance.id, &mut warnings);
        self.client.read(&self.workspace.subject(instance), &input, notes).await?;
        Ok(warnings)
    }

    /// Puts the component's warnings about a resource in a list, and passes its other notes on.
    pub(super) fn keeping_warnings(
        &self,
        id: &str,
        warnings: &mut Vec<String>,
    ) -> impl FnMut(Note) + Send {
        move |note| match note.level {
            Level::Warning => warnings.push(note.text),
            Level::Progress => self.workspace.tell(Event::Note(id, note)),
        }
    }

    /// Fails unless the instance is this resource's, or may become it.
    pub(super) fn require_ours(&self, found: &Found) -> Result<(), Error> {
        if self.is_ours(found) || self.workspace.options.request.adopt {
            return Ok(());
        }
        let whose = match &found.facts.owner {
            Some(owner) => format!("belongs to {owner}"),
            None => "lacks this stack's ownership tags".into(),
        };
        let message = format!("{} exists, but {whose}", found.address.as_deref().unwrap_or("it"));
        let hint = match self.owner_in_this_stack(found) {
            Some(old) => {
                format!("add `movedFrom: {old}` if you have changed its id, or pass --adopt")
            }
            None => "pass --adopt to take it over".into(),
        };
        Err(Error::of(Code::Unowned, message).with_hint(hint))
    }
}
