//! Where a stack file puts a resource. Ownership tags alone are not enough to delete what a search
//! has found, since two files can use one id for things that are meant to stand side by side.

use ekstep_protocol::{Diff, ObjectId};

use super::read::Found;

#[derive(Clone)]
pub(crate) struct Place {
    kind: String,
    within: Extent,
}

#[derive(Clone)]
enum Extent {
    /// Its name is fixed.
    Address(String),
    /// Its name is generated, inside this.
    Container(ObjectId),
    /// Nothing narrows it down.
    Region,
}

impl Place {
    /// `diff` is that of a new instance.
    pub fn of(kind: &str, diff: &Diff) -> Self {
        let within = match (&diff.address, &diff.parent) {
            (Some(address), _) => Extent::Address(address.clone()),
            (None, Some(parent)) => Extent::Container(parent.object()),
            (None, None) => Extent::Region,
        };
        Place { kind: kind.into(), within }
    }

    pub(super) fn holds(&self, found: &Found) -> bool {
        let is_within = match &self.within {
            Extent::Address(address) => found.address.as_ref() == Some(address),
            Extent::Container(container) => found.facts.containers.contains(container),
            Extent::Region => true,
        };
        is_within && found.instance.kind == self.kind
    }
}
