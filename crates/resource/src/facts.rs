//! What a kind must say about a resource that exists. Nothing here has a default, so that a new
//! kind cannot leave a guard out by saying nothing.

pub use ekstep_protocol::Health;
use ekstep_protocol::{ObjectId, Parent};
use serde_json::Value;

use crate::aws::eks::cluster_parent;
use crate::place::Place;
use crate::resource::Meta;
use crate::tags::Tags;

/// A kind's answers about one resource.
#[derive(Clone)]
pub struct Facts {
    /// What tells it from an earlier or later resource at the same place.
    pub identity: Identity,
    /// What says whose it is.
    pub marks: Marks,
    /// Where it is, and what it consists of.
    pub footprint: Footprint,
    /// How it is doing.
    pub health: Health,
    /// Why it cannot be deleted.
    pub undeletable: Option<String>,
    /// What deleting it loses, in words for the user.
    pub loss: String,
}

/// What tells a resource from an earlier or later one at the same place.
#[derive(Clone, PartialEq, Eq)]
pub enum Identity {
    /// An ARN, id or uid.
    Id(String),
    /// The main object, which had this id, is gone. Only other parts are left.
    Lost(String),
    /// It has nothing but its place.
    None,
}

impl Identity {
    /// The id that it has or had.
    pub fn id(&self) -> Option<&str> {
        match self {
            Identity::Id(id) | Identity::Lost(id) => Some(id),
            Identity::None => None,
        }
    }

    /// Whether the two are certain to be different resources.
    pub fn differs_from(&self, other: &Identity) -> bool {
        self.id().zip(other.id()).is_some_and(|(one, other)| one != other)
    }
}

/// What says whose a resource is.
#[derive(Clone)]
pub enum Marks {
    /// Its tags decide.
    Tags(Tags),
    /// It counts as the subject's without tags: it is shared by design, or the subject has just
    /// made it and could not tag it yet.
    Implied,
    /// It must be adopted even if these tags are the subject's, which gave it a lesser right.
    NeedsAdoption(Tags),
}

impl Marks {
    /// The tags, where they have a say.
    pub fn tags(&self) -> Option<&Tags> {
        match self {
            Marks::Tags(tags) | Marks::NeedsAdoption(tags) => Some(tags),
            Marks::Implied => None,
        }
    }
}

/// Where a resource is, and what it consists of.
#[derive(Clone)]
pub struct Footprint {
    /// Its address, such as `demo/workers`, if that is known.
    pub address: Option<String>,
    /// The resource of a container kind that it lives in.
    pub parent: Option<Parent>,
    /// The objects that deleting it removes.
    pub objects: Vec<ObjectId>,
    /// The objects that it lives in, at any depth, the parent included.
    pub containers: Vec<ObjectId>,
}

impl Footprint {
    /// That of a resource which is one object, named by its kind and address.
    pub fn at(meta: &Meta, place: Option<&Place>) -> Self {
        Self::new(meta, place.map(Place::address), place.and_then(|it| it.cluster.as_deref()))
    }

    /// The same from props, which may tell the cluster and not yet the name.
    pub fn declared(meta: &Meta, props: &Value) -> Self {
        let address = Place::named_in(meta, props).map(|place| place.address());
        Self::new(meta, address, meta.cluster_key().and_then(|key| props[key].as_str()))
    }

    fn new(meta: &Meta, address: Option<String>, cluster: Option<&str>) -> Self {
        let parent = cluster.map(cluster_parent);
        Footprint {
            objects: address.iter().map(|address| ObjectId::new(meta.name, address)).collect(),
            containers: parent.iter().map(Parent::object).collect(),
            address,
            parent,
        }
    }
}
