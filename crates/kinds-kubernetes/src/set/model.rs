//! Props and attributes. The doc comments are the user's reference.

use std::cell::OnceCell;

use ekstep_protocol::Owner;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::documents::Documents;
use crate::apply::Verdict;
use crate::cluster::{Cluster, Reference};
use crate::props::InCluster;

/// A set of Kubernetes objects from manifest files, such as a project's release or a rendered Helm
/// chart. If you remove an object from the files, ekstep deletes it.
#[derive(Deserialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// The manifests: text with any number of YAML documents, usually `${file:PATH}`, or a list of
    /// such texts. ekstep reads them as kubectl does.
    #[schemars(extend("x-manifests" = "many"))]
    pub yaml: Value,
    /// The namespace for objects that name none. Default: the namespace that the kubeconfig's
    /// context had when the set was created, or else `default`.
    pub namespace: Option<String>,
    /// Waits until every object is ready. Default: true.
    pub wait: Option<bool>,
    #[serde(skip)]
    documents: OnceCell<Documents>,
}

impl Props {
    pub fn default_namespace<'a>(&'a self, ledger: Option<&'a Ledger>) -> &'a str {
        let of_the_context = ledger.and_then(|ledger| ledger.namespace.as_deref());
        self.namespace.as_deref().or(of_the_context).unwrap_or("default")
    }

    pub fn waits(&self) -> bool {
        self.wait != Some(false)
    }

    /// What `yaml` holds. Reading that takes long, and many calls need only a part of their input.
    pub fn documents(&self) -> &Documents {
        self.documents.get_or_init(|| Documents::read(&self.yaml))
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    /// The cluster's identity: the UID of its kube-system namespace.
    pub cluster_id: String,
    /// How ekstep reached the cluster: `eks:NAME` or `context:NAME`.
    pub connection: String,
    /// The objects of the set.
    #[serde(default)]
    #[schemars(!default)]
    pub objects: Vec<Listed>,
    #[serde(rename = "$ledger", default)]
    #[schemars(skip)]
    pub ledger: Ledger,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    /// The object's API version.
    pub api_version: String,
    /// The object's Kubernetes kind.
    pub kind: String,
    /// The object's namespace, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
    /// The object's UID, if the object exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
}

/// What a diff and the guards must know, in place of the objects themselves.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Ledger {
    /// The id that the last apply put in the objects' marks, which differs after a move.
    pub holder: Option<String>,
    /// The namespace of the kubeconfig's context, which must not move the objects if it changes.
    pub namespace: Option<String>,
    /// The caller is yet to be let in, so all this is what was last seen.
    pub barred: bool,
    /// Some object has not been ready since the last write, so the next apply waits again.
    pub awaited: bool,
    /// One for each of `objects`.
    pub notes: Vec<Note>,
}

/// What is known of one object. For one that needs nothing, this is little more than a digest.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Note {
    /// The digest of the document that it was compared with. One that has left the set has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stranger: Option<Stranger>,
    /// The kind that it defines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defines: Option<String>,
    /// The uids of its owners.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,
    /// Whether the write takes its load balancer away.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drops_load_balancer: bool,
    /// Whether it is being deleted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminating: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
}

/// An object whose marks are not the subject's.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stranger {
    /// No resource owns it.
    Unowned,
    Of(Owner),
}

/// An object that is not ready.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trouble {
    Unready,
    Failed,
}

/// One object of a set, or one that has left it.
#[derive(Clone)]
pub struct Member {
    pub place: Reference,
    /// Nothing if it does not exist. A Job that has ended and gone keeps its uid.
    pub uid: Option<String>,
    pub note: Note,
}

impl Member {
    pub fn is_wanted(&self) -> bool {
        self.note.digest.is_some()
    }

    pub fn is_unready(&self) -> bool {
        self.is_wanted() && self.note.trouble.is_some()
    }

    pub fn is_due(&self) -> bool {
        !self.note.verdict.changes.is_empty()
    }
}

impl Attributes {
    pub fn new(cluster: &Cluster, ledger: &Ledger, members: &[Member]) -> Self {
        let listed = |Member { place, uid, .. }: &Member| {
            let Reference { api_version, kind, namespace, name } = place.clone();
            Listed { api_version, kind, namespace, name, uid: uid.clone() }
        };
        let notes = members.iter().map(|member| member.note.clone()).collect();
        let awaited = ledger.awaited && members.iter().any(Member::is_unready);
        Attributes {
            cluster_id: cluster.id.clone(),
            connection: cluster.connection.clone(),
            objects: members.iter().map(listed).collect(),
            ledger: Ledger { notes, awaited, ..ledger.clone() },
        }
    }

    pub fn cluster(&self) -> Cluster {
        Cluster {
            connection: self.connection.clone(),
            id: self.cluster_id.clone(),
            namespace: None,
        }
    }

    /// When Terraform rebuilds attributes from its state, they have no notes.
    pub fn members(&self) -> Vec<Member> {
        let member = |(index, listed): (usize, &Listed)| {
            let Listed { api_version, kind, namespace, name, uid } = listed.clone();
            let note = self.ledger.notes.get(index).cloned().unwrap_or_default();
            Member { place: Reference { api_version, kind, namespace, name }, uid, note }
        };
        self.objects.iter().enumerate().map(member).collect()
    }
}
