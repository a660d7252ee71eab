//! Which pods a drain evicts, by the rules of `kubectl drain --ignore-daemonsets`.

use std::collections::BTreeMap;
use std::fmt;

use ekstep_machine::try_join_all;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, text};
use serde::Deserialize;
use serde_json::Value;

use super::cluster::{Cluster, Metadata, Node, Owner};
use super::{Drain, obstacles};

/// The kubelet runs such a pod from a file, and the API has only a copy.
const MIRROR: &str = "kubernetes.io/config.mirror";
/// The pods of one node can take a megabyte, so only this many nodes are asked about at once.
const NODES_AT_ONCE: usize = 8;

pub(super) struct Pod {
    pub metadata: Metadata,
    phase: String,
    pub is_ready: bool,
    has_empty_dir: bool,
}

impl Pod {
    pub fn decode(object: &Value) -> serde_json::Result<Self> {
        Ok(Pod {
            metadata: Metadata::deserialize(&object["metadata"])?,
            phase: text(&object["status"]["phase"]).into(),
            is_ready: items(&object["status"]["conditions"])
                .any(|it| it["type"] == "Ready" && it["status"] == "True"),
            has_empty_dir: items(&object["spec"]["volumes"]).any(|it| it.get("emptyDir").is_some()),
        })
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_grace_period_seconds.is_some()
    }

    pub fn grace_ms(&self) -> u64 {
        self.metadata.deletion_grace_period_seconds.unwrap_or_default().saturating_mul(1000)
    }

    fn has_finished(&self) -> bool {
        matches!(&*self.phase, "Succeeded" | "Failed")
    }

    /// The server evicts any other pod without asking a budget.
    pub fn counts_for_budgets(&self) -> bool {
        !self.has_finished() && !self.is_terminating() && self.phase != "Pending"
    }

    fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }
}

impl fmt::Display for Pod {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.metadata.namespace, self.metadata.name)
    }
}

/// The pods of some nodes, without those that end with their node.
#[derive(Default)]
pub(super) struct Sorted {
    pub evictable: Vec<Pod>,
    /// For each pod that may be evicted only with consent, what would be lost and how to give it.
    pub refusals: Vec<String>,
}

impl Sorted {
    pub async fn on(cluster: &Cluster<'_>, nodes: &[Node], settings: &Drain) -> Result<Self> {
        let mut sorted = Sorted::default();
        let mut daemon_sets = BTreeMap::new();
        for some in nodes.chunks(NODES_AT_ONCE) {
            let pods = try_join_all(some.iter().map(|node| cluster.pods_on(node))).await?;
            for mut pod in pods.into_iter().flatten() {
                // Annotations can be large, and a plan holds the pods of the whole group.
                if std::mem::take(&mut pod.metadata.annotations).contains_key(MIRROR) {
                    continue;
                }
                let mut has_controller = pod.controller().is_some();
                if let Some(owner) = pod.controller().filter(|it| it.kind == "DaemonSet") {
                    let key = format!("{}/{}", pod.metadata.namespace, owner.name);
                    has_controller = match daemon_sets.get(&key) {
                        Some(&exists) => exists,
                        None => {
                            cluster.has_daemon_set(&pod.metadata.namespace, &owner.name).await?
                        }
                    };
                    daemon_sets.insert(key, has_controller);
                    // It would come back at once, because a DaemonSet disregards a cordon.
                    if has_controller {
                        continue;
                    }
                }
                match loss(&pod, has_controller, settings) {
                    Some(loss) => sorted.refusals.push(format!("pod {pod} {loss}")),
                    None => sorted.evictable.push(pod),
                }
            }
        }
        Ok(sorted)
    }

    /// Fails if any pod may not be evicted.
    pub fn into_evictable(self) -> Result<Vec<Pod>> {
        if self.refusals.is_empty() {
            return Ok(self.evictable);
        }
        Err(obstacles("some pods would lose something", self.refusals)
            .hint("delete those pods, or give that consent under `drain`, then run again"))
    }
}

/// What evicting a pod would lose, unless the settings accept that.
fn loss(pod: &Pod, has_controller: bool, settings: &Drain) -> Option<&'static str> {
    if pod.has_finished() || pod.is_terminating() {
        None
    } else if pod.has_empty_dir && settings.delete_empty_dir_data != Some(true) {
        Some("has local data, which `deleteEmptyDirData: true` gives up")
    } else if !has_controller && settings.force != Some(true) {
        Some("has no controller to make it again, which `force: true` accepts")
    } else {
        None
    }
}
