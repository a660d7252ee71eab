//! The requests that a drain sends to Kubernetes.

use std::collections::BTreeMap;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::eks::describe_cluster;
use ekstep_resource::aws::{encode, optional};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kubernetes::{Connection, MERGE_PATCH, Server};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pods::Pod;
use crate::nodegroup::Attributes;

/// EKS gives each node of a managed group this label.
const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
/// The annotation that tells our cordons from those of others, even to a later run.
const OUR_CORDON: &str = "ekstep.dev/cordoned";

/// The cluster of one group.
pub(super) struct Cluster<'a> {
    io: &'a Io,
    scope: String,
    group: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub owner_references: Vec<Owner>,
    /// Set once it is being deleted.
    pub deletion_grace_period_seconds: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Owner {
    pub kind: String,
    pub name: String,
    #[serde(default)]
    pub controller: bool,
}

pub(super) struct Node {
    metadata: Metadata,
    is_cordoned: bool,
}

pub(super) enum Eviction {
    /// The pod is going, or has gone.
    Granted,
    /// It had gone or changed already, or goes with its namespace. The next look shows which.
    Moot,
    /// With the server's reason, which names the budget.
    Refused(String),
}

impl Node {
    fn decode(object: &Value) -> serde_json::Result<Self> {
        let metadata = Metadata::deserialize(&object["metadata"])?;
        Ok(Node { metadata, is_cordoned: object["spec"]["unschedulable"] == true })
    }

    pub fn is_cordoned(&self) -> bool {
        self.is_cordoned
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }
}

impl<'a> Cluster<'a> {
    /// An old group stays in its own cluster, even if the props now name that cluster's successor.
    pub fn at(io: &'a Io, connection: &Connection, group: &'a Attributes) -> Self {
        let scope = connection.scope().filter(|_| connection.context.is_some());
        let scope = scope.unwrap_or_else(|| format!("eks:{}", group.cluster_name));
        Cluster { io, scope, group: &group.nodegroup_name }
    }

    /// The same, but fails if a context leads to another EKS cluster. That may well have a group of
    /// the same name, whose nodes would be drained in place of ours.
    pub async fn reach(io: &'a Io, connection: &Connection, group: &'a Attributes) -> Result<Self> {
        let cluster = Cluster::at(io, connection, group);
        let Some(context) = &connection.context else { return Ok(cluster) };
        let issuer = optional(cluster.server().issuer().await)?;
        let is_of_eks = |url: &String| url.starts_with("https://oidc") && url.contains("eks");
        let Some(issuer) = issuer.filter(is_of_eks) else { return Ok(cluster) };
        let own = describe_cluster(io, &group.cluster_name).await?.unwrap_or_default();
        // A cluster's issuer has several host names, and one id.
        let id = |url: &str| url.rsplit('/').next().map(String::from);
        if own["identity"]["oidc"]["issuer"].as_str().and_then(id) == id(&issuer) {
            return Ok(cluster);
        }
        let message =
            format!("the context {context} does not lead to cluster {}", group.cluster_name);
        Err(Error::new(Code::WrongCluster, message)
            .hint("correct the kubeconfig, or the cluster of `drain`"))
    }

    pub fn server(&self) -> Server<'_> {
        Server { io: self.io, scope: &self.scope }
    }

    /// Gives nothing if the cluster is gone, or is a simulator's.
    pub async fn nodes(&self) -> Result<Option<Vec<Node>>> {
        let selector = encode(&format!("{GROUP_LABEL}={}", self.group));
        let path = format!("/api/v1/nodes?labelSelector={selector}");
        self.server().list(&path, Node::decode).await
    }

    pub async fn pods_on(&self, node: &Node) -> Result<Vec<Pod>> {
        let path = format!(
            "/api/v1/pods?fieldSelector={}",
            encode(&format!("spec.nodeName={}", node.name()))
        );
        Ok(self.server().list(&path, Pod::decode).await?.unwrap_or_default())
    }

    pub async fn has_daemon_set(&self, namespace: &str, name: &str) -> Result<bool> {
        let path =
            format!("/apis/apps/v1/namespaces/{}/daemonsets/{}", encode(namespace), encode(name));
        Ok(optional(self.server().send("GET", &path, None).await)?.is_some())
    }

    /// A node that somebody else has cordoned stays theirs to uncordon.
    pub async fn cordon(&self, node: &Node) -> Result<()> {
        if node.is_cordoned { Ok(()) } else { self.set_cordon(node, Some(true)).await }
    }

    /// Undoes our own cordons. A failure to do so must not hide the failure that led here.
    pub async fn uncordon_or_warn(&self) {
        let uncordon = async {
            let nodes = self.nodes().await?.unwrap_or_default();
            let ours =
                nodes.iter().filter(|node| node.metadata.annotations.contains_key(OUR_CORDON));
            try_join_all(ours.map(|node| self.set_cordon(node, None))).await
        };
        if let Err(error) = uncordon.await {
            self.io.warn(format!(
                "its nodes may still be cordoned; uncordon those with the annotation {OUR_CORDON}, and remove that: {}",
                error.message
            ));
        }
    }

    /// One patch sets or removes both the cordon and its mark, so that no crash can part them.
    async fn set_cordon(&self, node: &Node, unschedulable: Option<bool>) -> Result<()> {
        let patch = json!({
            "metadata": { "annotations": { OUR_CORDON: unschedulable.map(|_| "to drain its node group") } },
            "spec": { "unschedulable": unschedulable },
        });
        let path = format!("/api/v1/nodes/{}", encode(node.name()));
        optional(self.server().send("PATCH", &path, Some((MERGE_PATCH, &patch))).await).map(drop)
    }

    pub async fn evict(&self, pod: &Pod) -> Result<Eviction> {
        let Metadata { name, namespace, uid, .. } = &pod.metadata;
        let path =
            format!("/api/v1/namespaces/{}/pods/{}/eviction", encode(namespace), encode(name));
        // A StatefulSet gives its next pod the same name, and that one is on another node.
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "name": name, "namespace": namespace },
            "deleteOptions": { "preconditions": { "uid": uid } },
        });
        match self.server().send("POST", &path, Some(("json", &eviction))).await {
            Ok(_) => Ok(Eviction::Granted),
            Err(error) if error.code == Code::Conflict => Ok(Eviction::Refused(error.message)),
            Err(error)
                if matches!(error.code, Code::NotFound | Code::Busy)
                    || error.message.contains("being terminated") =>
            {
                Ok(Eviction::Moot)
            }
            Err(error) => Err(error),
        }
    }
}
