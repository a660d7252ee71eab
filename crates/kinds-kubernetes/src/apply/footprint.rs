//! Which objects a resource consists of, and which objects it would be lost with.
//!
//! Kubernetes deletes an object with its namespace, with the definition of its kind, and with its
//! owners. The object is also lost with its cluster.

use ekstep_protocol::{ObjectId, Parent};
use ekstep_resource::aws::eks::cluster_parent;
use ekstep_resource::facts::Footprint;

use super::{Job, Mode, Survey, Want, Wants};
use crate::cluster::body::Body;
use crate::cluster::{Cluster, Live, Reference, eks_name};

/// Gives the objects of one cluster their ids.
///
/// Props know a cluster only by its connection, and two connections may lead to one cluster. So an
/// object that exists has one id that props can spell, and one that holds over every connection.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    connection: &'a str,
    /// Nothing until the cluster has been reached.
    cluster_id: Option<&'a str>,
}

impl<'a> Names<'a> {
    pub fn within(cluster: &'a Cluster) -> Self {
        Names { connection: &cluster.connection, cluster_id: Some(&cluster.id) }
    }

    /// For a cluster that has not been reached.
    pub fn over(connection: &'a str) -> Self {
        Names { connection, cluster_id: None }
    }

    /// The ids that are lost when an object is deleted. `defines` is the kind that it defines.
    pub fn of_object(
        self,
        place: &Reference,
        uid: Option<&str>,
        defines: Option<&str>,
    ) -> Vec<ObjectId> {
        let mut ids = self.of_place(place);
        ids.extend(uid.map(of_uid));
        ids.extend(defines.into_iter().flat_map(|kind| self.of_kind(kind)));
        ids
    }

    pub(super) fn of_live(self, live: &Live) -> Vec<ObjectId> {
        self.of_object(live.reference(), live.uid(), live.body().defined_kind().as_deref())
    }

    pub fn of_load_balancer(self, service: &Reference) -> ObjectId {
        ObjectId::new("the load balancer of", &format!("{}/{}", self.connection, service.key()))
    }

    /// The same as far as a manifest tells.
    fn of_want(self, want: &Want) -> Vec<ObjectId> {
        // A manifest that is partial, or not yet known, does not say which kind it defines.
        let defines = Body::of(&want.place, &want.manifest).ok().and_then(|it| it.defined_kind());
        self.of_object(&want.place, None, defines.as_deref())
    }

    fn of_place(self, place: &Reference) -> Vec<ObjectId> {
        // The objects in a namespace know its name, but not its uid.
        let names = if place.is_built_in("Namespace") { self } else { self.by_connection() };
        names.ids("Kubernetes", &place.key())
    }

    /// A custom object knows its kind, but not the name of the definition.
    fn of_kind(self, qualified_kind: &str) -> Vec<ObjectId> {
        self.ids("the Kubernetes kind", qualified_kind)
    }

    fn by_connection(self) -> Self {
        Names { cluster_id: None, ..self }
    }

    fn ids(self, class: &str, key: &str) -> Vec<ObjectId> {
        let clusters = [self.connection].into_iter().chain(self.cluster_id);
        clusters.map(|cluster| ObjectId::new(class, &format!("{cluster}/{key}"))).collect()
    }

    /// The objects without which a want cannot be met. `live` is its object, if that exists.
    fn around(self, want: &Want, live: Option<&Live>) -> Vec<ObjectId> {
        let mut ids = match (want.mode, live) {
            (Mode::Absent, _) => return Vec::new(),
            (Mode::Own, _) => Vec::new(),
            // What is patched or read holds the resource, as a namespace holds an object.
            (_, Some(live)) => self.of_live(live),
            (_, None) => self.of_place(&want.place),
        };
        let owners = live.map(Live::owners).unwrap_or_default();
        ids.extend(self.holding(live.map_or(&want.place, Live::reference), &owners));
        ids
    }

    /// What an object is deleted with. `owners` are the uids in its owner references.
    pub fn holding(self, place: &Reference, owners: &[String]) -> Vec<ObjectId> {
        let namespace = place.namespace.as_deref().map(Reference::of_namespace);
        let mut ids: Vec<_> = namespace.iter().flat_map(|it| self.of_place(it)).collect();
        if place.is_custom() {
            ids.extend(self.of_kind(&place.qualified_kind()));
        }
        ids.extend(owners.iter().map(|uid| of_uid(uid)));
        ids
    }

    pub fn footprint(
        self,
        address: Option<String>,
        objects: Vec<ObjectId>,
        mut containers: Vec<ObjectId>,
    ) -> Footprint {
        let parent = eks_name(self.connection).map(cluster_parent);
        containers.extend(parent.iter().map(Parent::object));
        containers.sort();
        containers.dedup();
        Footprint { address, parent, objects, containers }
    }

    fn address(self, place: Option<&Reference>) -> String {
        match place {
            Some(place) => format!("{}/{}", self.connection, place.address()),
            None => self.connection.to_owned(),
        }
    }
}

fn of_uid(uid: &str) -> ObjectId {
    ObjectId::new("the Kubernetes object with the uid", uid)
}

/// The footprint of a resource that exists. `owned` are the objects that its `delete` removes.
pub(super) fn of_survey(seen: &Survey, wants: &[Want], owned: &[&Live]) -> Footprint {
    let names = Names::within(&seen.cluster);
    names.footprint(
        Some(names.address(seen.place.as_ref())),
        owned.iter().flat_map(|live| names.of_live(live)).collect(),
        wants.iter().flat_map(|want| names.around(want, want.find(&seen.objects))).collect(),
    )
}

impl Job<'_> {
    pub(super) fn planned_footprint(&self) -> Footprint {
        let Some(connection) = &self.props.in_cluster().connection() else {
            return Footprint { address: None, parent: None, objects: vec![], containers: vec![] };
        };
        let (names, declared) = (Names::over(connection), self.declared(&[]));
        let address = match &declared {
            Wants::One(want) => Some(names.address(Some(&want.place))),
            Wants::Unplaced { .. } => None,
            Wants::Several(_) => Some(names.address(None)),
        };
        let wants = declared.at(None);
        let containers = wants.iter().flat_map(|want| names.around(want, None)).collect();
        names.footprint(address, in_mode(Mode::Own, &wants, names), containers)
    }

    /// What creating the resource deletes, if it is there.
    pub(super) fn planned_deletes(&self) -> Vec<ObjectId> {
        let Some(connection) = &self.props.in_cluster().connection() else { return Vec::new() };
        in_mode(Mode::Absent, &self.declared(&[]).at(None), Names::over(connection))
    }
}

fn in_mode(mode: Mode, wants: &[Want], names: Names) -> Vec<ObjectId> {
    wants.iter().filter(|want| want.mode == mode).flat_map(|want| names.of_want(want)).collect()
}
