//! Which disruption budgets would refuse an eviction now. The server decides, and this only foretells.

use std::collections::BTreeMap;

use ekstep_resource::error::Result;
use ekstep_resource::json::{items, members, text};
use serde::Deserialize;
use serde_json::Value;

use super::cluster::{Cluster, Metadata};
use super::pods::Pod;

struct Budget {
    metadata: Metadata,
    /// A label selector. Null selects no pod, and an empty one every pod of the namespace.
    selector: Value,
    allows_ready_pod: bool,
    allows_unready_pod: bool,
}

impl Budget {
    fn decode(object: &Value) -> serde_json::Result<Self> {
        let count = |name: &str| object["status"][name].as_u64().unwrap_or(0);
        let allows_ready_pod = count("disruptionsAllowed") > 0;
        let is_met =
            count("desiredHealthy") > 0 && count("currentHealthy") >= count("desiredHealthy");
        let spares_none = object["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow";
        Ok(Budget {
            metadata: Metadata::deserialize(&object["metadata"])?,
            selector: object["spec"]["selector"].clone(),
            allows_ready_pod,
            allows_unready_pod: allows_ready_pod || is_met || spares_none,
        })
    }

    fn allows(&self, pod: &Pod) -> bool {
        if pod.is_ready { self.allows_ready_pod } else { self.allows_unready_pod }
    }

    fn covers(&self, pod: &Pod) -> bool {
        let labels = &pod.metadata.labels;
        let has = |(key, value): (&String, &Value)| labels.get(key).is_some_and(|own| value == own);
        self.metadata.namespace == pod.metadata.namespace
            && !self.selector.is_null()
            && members(&self.selector["matchLabels"]).all(has)
            && items(&self.selector["matchExpressions"]).all(|it| holds(it, labels))
    }
}

fn holds(expression: &Value, labels: &BTreeMap<String, String>) -> bool {
    let own = labels.get(text(&expression["key"]));
    let is_listed = own.is_some_and(|own| items(&expression["values"]).any(|value| value == own));
    match text(&expression["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => own.is_some(),
        _ => own.is_none(),
    }
}

/// A line for each budget that would keep one of these pods from being evicted.
pub(super) async fn in_the_way(cluster: &Cluster<'_>, pods: &[Pod]) -> Result<Vec<String>> {
    if pods.is_empty() {
        return Ok(Vec::new());
    }
    let listed =
        cluster.server().list("/apis/policy/v1/poddisruptionbudgets", Budget::decode).await?;
    let budgets = listed.unwrap_or_default();
    let mut lines = BTreeMap::new();
    for pod in pods.iter().filter(|pod| pod.counts_for_budgets()) {
        let covering: Vec<_> = budgets.iter().filter(|budget| budget.covers(pod)).collect();
        let names: Vec<_> = covering.iter().map(|budget| &*budget.metadata.name).collect();
        let names = format!("{}/{}", pod.metadata.namespace, names.join(" and "));
        let line = match covering[..] {
            [] => continue,
            [budget] if budget.allows(pod) => continue,
            [_] => {
                format!("the disruption budget {names} allows no eviction, and covers pod {pod}")
            }
            _ => format!(
                "pod {pod} has several disruption budgets, {names}, so it cannot be evicted"
            ),
        };
        lines.entry(names).or_insert(line);
    }
    Ok(lines.into_values().collect())
}
