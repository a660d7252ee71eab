//! The names of EC2's objects, which one family of kinds makes and another builds on.

use std::collections::BTreeSet;

use ekstep_protocol::ObjectId;

/// Any EC2 object, by its id, whose prefix tells its type.
pub fn object(id: &str) -> ObjectId {
    ObjectId::new("EC2", id)
}

/// The same for several, sorted and each once. An empty id stands for one that is not known.
pub fn objects<'a>(ids: impl IntoIterator<Item = &'a String>) -> Vec<ObjectId> {
    let known: BTreeSet<_> = ids.into_iter().filter(|id| !id.is_empty()).collect();
    known.into_iter().map(|id| object(id)).collect()
}
