//! The subnets, security groups, launch template, roles and key that an EKS object cannot work
//! without.
//!
//! They count as its containers. AWS deletes a template, a role or a key that is in use, and refuses
//! to delete a security group only after its rules have gone.

use std::collections::BTreeSet;

use ekstep_protocol::ObjectId;
use ekstep_resource::aws::{arn, ec2};
use ekstep_resource::facts::Footprint;
use ekstep_resource::input::Input;

use crate::collection::EksKind;

/// One prop that names EC2 objects by their ids, or others by their ARNs.
pub(crate) struct Foundation<'a> {
    path: &'static str,
    /// Nothing if the props leave the ids as they are, or do not know them yet.
    declared: Option<Vec<&'a String>>,
    observed: Vec<&'a String>,
}

impl<'a> Foundation<'a> {
    /// `observed` is nothing if there is no object, or it has no such ids.
    pub fn list(
        path: &'static str,
        declared: Option<impl IntoIterator<Item = &'a String>>,
        observed: Option<impl IntoIterator<Item = &'a String>>,
    ) -> Self {
        let observed = observed.into_iter().flatten().collect();
        Foundation { path, declared: declared.map(Vec::from_iter), observed }
    }

    /// The same for a prop that names one object.
    pub fn one(
        path: &'static str,
        declared: Option<&'a String>,
        observed: Option<&'a String>,
    ) -> Self {
        Foundation::list(path, declared.map(Some), Some(observed))
    }
}

/// An empty id stands for one that is not known.
fn objects<'a>(ids: impl IntoIterator<Item = &'a String>) -> Vec<ObjectId> {
    let known: BTreeSet<_> = ids.into_iter().filter(|id| !id.is_empty()).collect();
    let object =
        |id: &String| if id.starts_with("arn:") { arn::object(id) } else { ec2::object(id) };
    known.into_iter().map(object).collect()
}

/// What an existing object is built on.
pub(crate) fn observed<K: EksKind>(input: &Input<K>, attributes: &K::Attributes) -> Vec<ObjectId> {
    objects(K::foundations(input, Some(attributes)).into_iter().flat_map(|it| it.observed))
}

/// Where a new object will be, and what it will be built on.
pub(crate) fn planned<K: EksKind>(input: &Input<K>) -> Footprint {
    let mut footprint = Footprint::declared(&K::META, &input.json.props);
    let declared = K::foundations(input, None).into_iter().filter_map(|it| it.declared);
    footprint.containers.extend(objects(declared.flatten()));
    footprint
}

/// What the props no longer name. An id that is not yet known is taken for another one, and is
/// judged again once it is known.
pub(crate) fn left<K: EksKind>(input: &Input<K>, attributes: &K::Attributes) -> Vec<ObjectId> {
    let mut left = Vec::new();
    for Foundation { path, declared, observed } in K::foundations(input, Some(attributes)) {
        let is_left = |id: &&String| match &declared {
            Some(declared) => !declared.contains(id),
            None => input.json.unknown.touches(path),
        };
        left.extend(objects(observed.into_iter().filter(is_left)));
    }
    left
}
