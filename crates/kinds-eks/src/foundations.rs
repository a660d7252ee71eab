//! The subnets, security groups and launch template that an EKS object cannot work without.
//!
//! They count as its containers. AWS deletes a template that is in use, and refuses to delete a
//! security group only after its rules have gone.

use ekstep_protocol::ObjectId;
use ekstep_resource::aws::ec2::objects;
use ekstep_resource::facts::Footprint;
use ekstep_resource::input::Input;

use crate::collection::EksKind;

/// One prop that names EC2 objects by their ids.
pub(crate) struct Foundation<'a> {
    pub path: &'static str,
    /// Nothing if the props leave the ids as they are, or do not know them yet.
    pub declared: Option<&'a [String]>,
    /// Nothing if there is no object, or it has no such ids.
    pub observed: Option<&'a [String]>,
}

/// What an existing object is built on.
pub(crate) fn observed<K: EksKind>(input: &Input<K>, attributes: &K::Attributes) -> Vec<ObjectId> {
    objects(K::foundations(input, Some(attributes)).iter().filter_map(|it| it.observed).flatten())
}

/// Where a new object will be, and what it will be built on.
pub(crate) fn planned<K: EksKind>(input: &Input<K>) -> Footprint {
    let mut footprint = Footprint::declared(&K::META, &input.json.props);
    let foundations = K::foundations(input, None);
    footprint.containers.extend(objects(foundations.iter().filter_map(|it| it.declared).flatten()));
    footprint
}

/// What the props no longer name. An id that is not yet known is taken for another one, and is
/// judged again once it is known.
pub(crate) fn left<K: EksKind>(input: &Input<K>, attributes: &K::Attributes) -> Vec<ObjectId> {
    let mut left = Vec::new();
    for Foundation { path, declared, observed } in K::foundations(input, Some(attributes)) {
        let is_left = |id: &&String| match declared {
            Some(declared) => !declared.contains(id),
            None => input.json.unknown.touches(path),
        };
        left.extend(objects(observed.into_iter().flatten().filter(is_left)));
    }
    left
}
