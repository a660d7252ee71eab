//! One object in the cloud belongs to one resource. When a resource is renamed in the file, its
//! new name takes the object over, and the old name must not delete it.

use std::ops::Range;

use ekstep_host::{Code, Error};
use ekstep_protocol::ObjectId;

use super::Guarded;
use crate::plan::{Action, Decision, Handover, Removal};

/// What a declared resource lays claim to: its objects, and its address among those of its kind.
/// The address covers a resource that has no object of its own, such as a patch.
pub(super) fn claimed(decision: &Decision) -> impl Iterator<Item = ObjectId> {
    decision.declared.iter().flat_map(|declared| {
        let place = decision.address.iter().map(|address| ObjectId::new(&decision.kind, address));
        place.chain(declared.objects.iter().cloned())
    })
}

/// An old instance's address among those of its kind.
pub(super) fn place(removal: &Removal) -> Option<ObjectId> {
    Some(ObjectId::new(&removal.instance.kind, removal.address.as_ref()?))
}

impl Guarded {
    /// The resources other than `position` that lay claim to an object.
    pub(super) fn other_claimants(
        &self,
        object: &ObjectId,
        position: Option<usize>,
    ) -> impl Iterator<Item = usize> {
        let listed = self.claimants.find([object.clone()].into_iter()).into_iter();
        listed.filter(move |&other| {
            Some(other) != position && claimed(&self.decisions[other]).any(|it| it == *object)
        })
    }

    pub(super) fn require_sole_claim(
        &self,
        position: usize,
        rivals: Range<usize>,
    ) -> Result<(), Error> {
        let decision = &self.decisions[position];
        for object in claimed(decision) {
            let mut others = self.other_claimants(&object, Some(position));
            if let Some(other) = others.find(|other| rivals.contains(other)) {
                // The address of a resource with many objects would not say which one is meant.
                let is_the_place = |it: &String| ObjectId::new(&decision.kind, it) == object;
                let address = decision.address.clone().filter(is_the_place);
                let name = address.unwrap_or_else(|| object.to_string());
                let message = format!("`{}` also declares {name}", self.decisions[other].id);
                return Err(Error::of(Code::InvalidProps, message));
            }
        }
        Ok(())
    }

    /// Turns each removal whose instance another resource declares into a handover.
    pub(super) fn hand_over(&mut self, position: usize) {
        for removal in std::mem::take(&mut self.decisions[position].removals) {
            let heir = self.heir(&removal, position).map(|heir| self.decisions[heir].id.clone());
            let decision = &mut self.decisions[position];
            match heir {
                None => decision.removals.push(removal),
                Some(to) => {
                    decision.warnings.push(format!("{} passes to `{to}`", removal.name()));
                    decision.handovers.push(Handover { to, removal });
                }
            }
        }
        let decision = &mut self.decisions[position];
        if decision.action == Action::Delete && decision.deletions().next().is_none() {
            decision.action = Action::Forget;
        }
    }

    /// The resource that declares the instance's address, or else every one of its objects.
    fn heir(&self, removal: &Removal, position: usize) -> Option<usize> {
        let claimant = |object: &ObjectId| self.other_claimants(object, Some(position)).next();
        let of_all_objects = || {
            let claimants: Option<Vec<_>> = removal.facts.objects.iter().map(claimant).collect();
            claimants?.first().copied()
        };
        place(removal).as_ref().and_then(claimant).or_else(of_all_objects)
    }
}
