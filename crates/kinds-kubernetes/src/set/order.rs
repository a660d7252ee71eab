//! The order in which the objects of a set are written. They are deleted the other way round.

use crate::cluster::Reference;

/// What may be in memory at once, as the text of manifests. Each becomes several trees.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_OBJECTS: usize = 64;

/// The objects of one stage are written side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Namespaces and definitions, in which other objects live.
    Homes,
    /// What a binding or a pod must find, or should be subject to from its start.
    Settings,
    Bindings,
    Workloads,
    /// Their controllers have had a head start, and outlive them to clear their finalizers.
    CustomObjects,
    /// Until its backend runs, each of these would fail the requests that it stands in the way of.
    Interceptors,
}

impl Stage {
    pub const ALL: [Stage; 6] = [
        Stage::Homes,
        Stage::Settings,
        Stage::Bindings,
        Stage::Workloads,
        Stage::CustomObjects,
        Stage::Interceptors,
    ];

    pub fn of(object: &Reference) -> Self {
        match object.kind.as_str() {
            _ if object.is_custom() => Stage::CustomObjects,
            "CustomResourceDefinition" | "Namespace" => Stage::Homes,
            // A token's Secret is deleted at once unless its service account exists.
            "ClusterRoleBinding" | "RoleBinding" | "Secret" => Stage::Bindings,
            "CronJob"
            | "DaemonSet"
            | "Deployment"
            | "Job"
            | "Pod"
            | "ReplicaSet"
            | "ReplicationController"
            | "StatefulSet"
            | "Ingress"
            | "PersistentVolumeClaim" => Stage::Workloads,
            "APIService"
            | "MutatingAdmissionPolicyBinding"
            | "MutatingWebhookConfiguration"
            | "ValidatingAdmissionPolicyBinding"
            | "ValidatingWebhookConfiguration" => Stage::Interceptors,
            _ => Stage::Settings,
        }
    }
}

/// Cuts `all` into runs that are small enough to be worked on side by side.
pub fn batches<T>(all: &[T], bytes: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    let (mut count, mut total) = (0, 0);
    all.chunk_by(move |last, next| {
        (count, total) = (count + 1, total + bytes(last));
        let fits = count < BATCH_OBJECTS && total + bytes(next) <= BATCH_BYTES;
        if !fits {
            (count, total) = (0, 0);
        }
        fits
    })
}
