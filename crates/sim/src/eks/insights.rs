//! Insights: EKS's checks of whether a cluster can go to its next version, or back to its last.
//!
//! Those about nodes and add-ons are worked out on each read. Those that come from the cluster's
//! logs are stored, and outlast their cause.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{Call, Route};
use super::cluster::Cluster;
use super::releases::{self, SKEW_MAX, minor};
use super::shapes::{check_enum, timestamp};
use super::{Eks, paging};
use crate::error::{Refusal, Result};
use crate::ids;
use crate::replica::text;
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("ListInsights", "POST", "/clusters/*/insights", list),
    Route::new("DescribeInsight", "GET", "/clusters/*/insights/*", describe),
];

pub(super) const UPGRADE: &str = "UPGRADE_READINESS";
pub(super) const ROLLBACK: &str = "ROLLBACK_READINESS";

const LOGS_KEPT_MS: u64 = 30 * 24 * 3_600_000;
/// The members that `DescribeInsight` gives and `ListInsights` does not.
const DETAILS: [&str; 4] =
    ["recommendation", "additionalInfo", "resources", "categorySpecificSummary"];

/// An insight that rests on something which has happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Observed {
    /// As `DescribeInsight` shows it.
    shown: Value,
    until: u64,
}

impl Observed {
    pub fn deprecated_api(now: u64, api: &str, user_agent: &str, removed_in: &str) -> Observed {
        let name = format!("Deprecated APIs removed in Kubernetes v{removed_in}");
        let reason = "Deprecated API usage detected within last 30 days.";
        let mut shown = insight(&name, UPGRADE, removed_in, ("ERROR", reason), now);
        shown["id"] = ids::uuid(ids::hash(&[api.as_bytes(), user_agent.as_bytes()])).into();
        let caller = json!({ "userAgent": user_agent, "numberOfRequestsLast30Days": 1, "lastRequestTime": timestamp(now) });
        shown["categorySpecificSummary"] = json!({ "deprecationDetails": [
            { "usage": api, "stopServingVersion": removed_in, "clientStats": [caller] },
        ]});
        Observed { shown, until: now.saturating_add(LOGS_KEPT_MS) }
    }

    /// Those of a rollback fail until the nodes and add-ons have gone back, so they are not copied.
    pub(super) fn copy(shown: &Value) -> Option<Observed> {
        (shown["category"] == UPGRADE).then(|| Observed { shown: shown.clone(), until: u64::MAX })
    }
}

fn insight(
    name: &str,
    category: &str,
    version: &str,
    (status, reason): (&str, &str),
    now: u64,
) -> Value {
    json!({
        "id": ids::uuid(ids::hash(&[name.as_bytes(), category.as_bytes(), version.as_bytes()])),
        "name": name,
        "category": category,
        "kubernetesVersion": version,
        "lastRefreshTime": timestamp(now),
        "lastTransitionTime": timestamp(now),
        "insightStatus": { "status": status, "reason": reason },
    })
}

/// By id.
fn all(world: &World, cluster: &Cluster) -> Result<BTreeMap<String, Value>> {
    let observed = cluster.insights.iter().filter(|it| world.now < it.until);
    let mut all: Vec<_> = observed.map(|it| it.shown.clone()).collect();
    let next = minor(&cluster.version)? + 1;
    if releases::check_offered(world, &format!("1.{next}")).is_ok() {
        all.extend(readiness(world, cluster, UPGRADE, next));
    }
    if let Ok(previous) = cluster.way_back(world) {
        all.extend(readiness(world, cluster, ROLLBACK, previous));
    }
    Ok(all.into_iter().map(|it| (text(&it["id"]), it)).collect())
}

/// Whether the nodes and the add-ons could work with a control plane at another minor.
fn readiness(world: &World, cluster: &Cluster, category: &str, target: u32) -> [Value; 2] {
    let version = format!("1.{target}");
    let check = |name, (status, reason): (&str, &str), at_fault: Vec<&String>| {
        let passing = ("PASSING", "Nothing stands in the way.");
        let verdict = if at_fault.is_empty() { passing } else { (status, reason) };
        let mut shown = insight(name, category, &version, verdict, world.now);
        let resource = |arn| json!({ "arn": arn, "insightStatus": { "status": status } });
        shown["resources"] = at_fault.into_iter().map(resource).collect();
        shown
    };
    let fits = |version| minor(version).is_ok_and(|own| own <= target && target <= own + SKEW_MAX);
    let groups = cluster.nodegroups.values().filter(|group| !fits(group.version()));
    let addons = cluster.addons.iter().filter(|addon| !addon.runs_on(world, &version));
    // An add-on is updated after an upgrade, but has to go back before a rollback.
    let severity = if category == ROLLBACK { "ERROR" } else { "WARNING" };
    [
        check(
            "Kubelet version skew",
            ("ERROR", "Some nodes would break the version skew policy."),
            groups.map(|group| &group.arn).collect(),
        ),
        check(
            "EKS add-on version compatibility",
            (severity, "Some add-ons are not compatible with that version."),
            addons.map(|addon| &addon.arn).collect(),
        ),
    ]
}

/// Refuses a version for as long as an insight about it is `ERROR`.
pub(super) fn check_passing(
    world: &World,
    cluster: &Cluster,
    category: &str,
    version: &str,
) -> Result<()> {
    let blocks = |it: &&Value| {
        it["category"] == category
            && it["kubernetesVersion"] == version
            && it["insightStatus"]["status"] == "ERROR"
    };
    let names: Vec<_> =
        all(world, cluster)?.values().filter(blocks).map(|it| text(&it["name"])).collect();
    if names.is_empty() {
        return Ok(());
    }
    let message =
        format!("Cluster {} has insights with errors: {}.", cluster.name, names.join(", "));
    Err(Refusal::new(400, "InvalidStateException", message))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        #[serde(default)]
        filter: Filter,
        #[serde(rename = "maxResults")]
        _size: Option<u32>,
        #[serde(rename = "nextToken")]
        _token: Option<String>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase", deny_unknown_fields)]
    struct Filter {
        categories: Vec<String>,
        kubernetes_versions: Vec<String>,
        statuses: Vec<String>,
    }
    let Input { filter, .. } = call.input()?;
    for category in &filter.categories {
        check_enum(
            "category",
            Some(category),
            &[UPGRADE, ROLLBACK, "MISCONFIGURATION", "CA_ROTATION"],
        )?;
    }
    for status in &filter.statuses {
        check_enum("status", Some(status), &["PASSING", "WARNING", "ERROR", "UNKNOWN"])?;
    }
    let admits =
        |wanted: &[String], value: &Value| wanted.is_empty() || wanted.contains(&text(value));
    let all = all(world, eks.cluster(call.label(0))?)?;
    paging::page_with(
        world,
        &call.with_query_from_body(paging::QUERY),
        "insights",
        &all,
        |_, it| {
            let is_wanted = admits(&filter.categories, &it["category"])
                && admits(&filter.kubernetes_versions, &it["kubernetesVersion"])
                && admits(&filter.statuses, &it["insightStatus"]["status"]);
            let mut summary = it.as_object().filter(|_| is_wanted)?.clone();
            summary.retain(|name, _| !DETAILS.contains(&name.as_str()));
            Some(summary.into())
        },
    )
}

fn describe(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let id = call.label(1);
    let found = all(world, eks.cluster(call.label(0))?)?.remove(id);
    let found =
        found.ok_or_else(|| Refusal::not_found(format!("No insight found for ID: {id}")))?;
    Ok(json!({ "insight": found }))
}
