//! The attributes that the Kubernetes kinds share. The doc comments of fields are the user's
//! reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::apply::{Findings, Survey};
use crate::cluster::{Cluster, Live, Reference};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    /// The cluster's identity: the UID of its kube-system namespace.
    cluster_id: String,
    /// How ekstep reached the cluster: `eks:NAME` or `context:NAME`.
    connection: String,
    /// The Kubernetes objects, as the cluster holds them.
    #[schemars(with = "Vec<Value>", extend("x-sensitive" = "always"))]
    objects: Vec<Live>,
    #[serde(rename = "$findings", default, skip_serializing_if = "Findings::is_empty")]
    #[schemars(skip)]
    findings: Findings,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FoundOne {
    #[serde(flatten)]
    found: Found,
    /// The object's API version.
    api_version: String,
    /// The object's Kubernetes kind.
    kind: String,
    /// The object's name.
    name: String,
    /// The object's namespace, if one was given or is implied.
    namespace: Option<String>,
    /// The object's UID, if the object exists.
    uid: Option<String>,
}

impl Found {
    pub fn of(survey: &Survey) -> Self {
        let Survey { cluster, objects, findings, .. } = survey.clone();
        Found { cluster_id: cluster.id, connection: cluster.connection, objects, findings }
    }

    pub fn survey(&self) -> Survey {
        let (connection, id) = (self.connection.clone(), self.cluster_id.clone());
        let cluster = Cluster { connection, id, namespace: None };
        Survey::new(cluster, self.objects.clone(), self.findings.clone())
    }
}

impl FoundOne {
    pub fn of(survey: &Survey) -> Self {
        let Reference { api_version, kind, namespace, name } =
            survey.place.clone().unwrap_or_default();
        let uid = survey.object().and_then(|live| live.metadata().uid.clone());
        FoundOne { found: Found::of(survey), api_version, kind, name, namespace, uid }
    }

    pub fn survey(&self) -> Survey {
        let place = Reference {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        };
        Survey { place: Some(place), ..self.found.survey() }
    }
}
