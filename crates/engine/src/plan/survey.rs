//! Gathering all that the cloud holds of a declared resource, and comparing each with its props.

use ekstep_host::{Code, Error};
use ekstep_protocol::{self as protocol, Diff};
use ekstep_state::{Instance, Phase, Settings};
use serde_json::Value;

use super::read::{Found, Probed};
use super::{Context, Place, Planner};
use crate::stack::Resource;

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
    /// Why an instance may have been missed.
    pub warning: Option<String>,
}

fn ambiguous(rivals: &[Candidate]) -> Error {
    let names: Vec<_> = rivals.iter().filter_map(|it| it.found.address.as_deref()).collect();
    let message = format!("several have this resource's tags: {}", names.join(", "));
    Error::of(Code::Ambiguous, message)
        .with_hint("put the name of the one to keep in the props, and --prune deletes the others")
}

impl Planner {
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
        let mut searched = self.unrecorded_to_take_up(resource, &existing, is_new);
        // One that stands elsewhere could only be replaced, so it is left as a double.
        if !searched.is_empty() && !self.workspace.options.request.prune {
            let place = Place::of(&resource.kind, &self.compare(&fresh, &props, &context.role)?);
            searched.retain(|found| place.holds(found));
        }
        let mut unrecorded = Vec::new();
        for found in searched {
            if found.instance.kind == resource.kind {
                are_aliases_pinned = true;
                unrecorded
                    .extend(self.read_stored(&found.instance, &mut props, Some(context)).await?);
            } else {
                unrecorded.push(found);
            }
        }

        // What the stack has let go must not be mistaken for a successor of what is gone.
        let may_have_a_successor = self.inventory.is_some()
            && existing.is_empty()
            && self.workspace.state.snapshot().released.is_empty();
        let discover = (is_new || may_have_a_successor) && !self.has_covered(&resource.kind);
        // The comparisons below need pinned aliases, so if no read has pinned them this one comes first.
        let mut probed = Probed::default();
        if !are_aliases_pinned {
            probed = self.probe(&fresh, &mut props, discover, context).await?;
        }
        let compare = |found| self.candidate(resource, found, &props, context);
        let mut candidates = existing.into_iter().map(compare).collect::<Result<Vec<_>, _>>()?;
        let unrecorded = unrecorded.into_iter().map(compare).collect::<Result<Vec<_>, _>>()?;
        self.take_up(unrecorded, &mut candidates)?;
        if !candidates.iter().any(Candidate::fits) {
            if are_aliases_pinned {
                probed = self.probe(&fresh, &mut props, discover, context).await?;
            }
            let is_unknown = |occupant: &Found| {
                !candidates.iter().any(|it| it.found.is_at_the_same_place(occupant))
            };
            if let Some(occupant) = probed.occupant.filter(is_unknown) {
                candidates.push(self.candidate(resource, occupant, &props, context)?);
            }
        }
        Ok(Survey { props, candidates, vanished, fresh, warning: probed.warning })
    }

    /// What the search found of a resource beside its stored instances. What the stack has let go
    /// counts only if the resource is declared anew, and nothing else is there.
    fn unrecorded_to_take_up(
        &self,
        resource: &Resource,
        stored: &[Found],
        is_new: bool,
    ) -> Vec<Found> {
        let mut found = self.found_for(&resource.id);
        found.retain(|it| !stored.iter().any(|other| other.is_at_the_same_place(it)));
        if !is_new || found.iter().any(|it| !it.facts.released) {
            found.retain(|it| !it.facts.released);
        }
        for found in &mut found {
            let former_id = found.instance.settings.former_id.take();
            found.instance.settings = Settings { former_id, ..resource.settings.clone() };
        }
        found
    }

    /// Adds the one that serves the resource, unless a stored instance does. The others are
    /// doubles, which only `--prune` deletes.
    fn take_up(
        &self,
        mut unrecorded: Vec<Candidate>,
        candidates: &mut Vec<Candidate>,
    ) -> Result<(), Error> {
        let prune = self.workspace.options.request.prune;
        if !candidates.iter().any(Candidate::fits) {
            let mut serving: Vec<_> = unrecorded.extract_if(.., |it| it.fits()).collect();
            // If none fits, one is taken up to be replaced.
            if serving.is_empty() && candidates.is_empty() && !prune {
                serving.append(&mut unrecorded);
            }
            if serving.len() > 1 {
                return Err(ambiguous(&serving));
            }
            candidates.extend(serving);
        }
        candidates.extend(unrecorded.into_iter().filter(|it| prune && !it.found.facts.released));
        Ok(())
    }

    pub(super) fn fresh_instance(&self, resource: &Resource, vanished: &[Instance]) -> Instance {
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
}
