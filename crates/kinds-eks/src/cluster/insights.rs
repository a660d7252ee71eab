//! EKS's own checks of whether a cluster is ready for another version.
//!
//! They come from 30 days of logs and are refreshed once a day, so one can fail long after its cause
//! has been mended. That is why a failing one is only a warning by default.

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{items, text};
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::{Value, json};

use super::model::{Attributes, Props};

/// More callers of one API, or more resources of one insight, would bury the other findings.
const MOST_NAMED: usize = 10;

/// An insight that does not pass.
struct Finding {
    /// Whether it is ERROR or UNKNOWN, as opposed to WARNING.
    blocks: bool,
    /// The ARN or the Kubernetes path of each resource that fails it.
    at_fault: Vec<String>,
    /// The insight, and then each deprecated API that it has seen in use.
    lines: Vec<String>,
}

/// Warns of each insight that does not pass, unless that is refused anyway, or is only about the
/// resources with the ARNs `mended`.
pub(super) async fn warn(
    io: &Io,
    props: &Props,
    cluster: &Attributes,
    wanted: Minor,
    mended: &[String],
) {
    let is_refused = are_required(props, cluster, wanted);
    match findings(io, cluster, wanted).await {
        Ok(findings) => {
            let lasts = |it: &Finding| {
                it.at_fault.is_empty() || !it.at_fault.iter().all(|arn| mended.contains(arn))
            };
            for finding in findings.into_iter().filter(|it| !(it.blocks && is_refused) && lasts(it))
            {
                finding.lines.into_iter().for_each(|line| io.warn(line));
            }
        }
        Err(_) if is_refused => {}
        Err(error) => io.warn(format!("EKS's insights could not be read: {}", error.message)),
    }
}

/// With `requirePassingInsights`, fails unless they are seen to allow the upgrade.
pub(super) async fn require_passing(
    io: &Io,
    props: &Props,
    cluster: &Attributes,
    wanted: Minor,
) -> Result<()> {
    if !are_required(props, cluster, wanted) {
        return Ok(());
    }
    let lines: Vec<_> = match findings(io, cluster, wanted).await {
        Ok(findings) => {
            findings.into_iter().filter(|it| it.blocks).flat_map(|it| it.lines).collect()
        }
        Err(error) if error.is_passing() => return Err(error),
        Err(error) => vec![format!("the insights could not be read: {}", error.message)],
    };
    let mut problems = Problems::default();
    problems.require(lines.is_empty(), "/requirePassingInsights", &lines.join("; "));
    problems.finish().map(drop)
}

/// Those of a rollback fail until the nodes and add-ons have gone back, so EKS alone judges them.
fn are_required(props: &Props, cluster: &Attributes, wanted: Minor) -> bool {
    props.require_passing_insights == Some(true) && Some(wanted) > cluster.minor()
}

/// Says what to do when EKS itself refuses a version because of its insights.
pub(super) fn explain_block(error: Error) -> Error {
    if error.cloud_code() != "InvalidStateException" {
        return error;
    }
    error.hint("a plan shows the insights that fail; mend those, or set `forceUpdate: true` on the cluster")
}

async fn findings(io: &Io, cluster: &Attributes, wanted: Minor) -> Result<Vec<Finding>> {
    let is_rollback = Some(wanted) < cluster.minor();
    let (noun, category) = if is_rollback {
        ("rollback", "ROLLBACK_READINESS")
    } else {
        ("upgrade", "UPGRADE_READINESS")
    };
    let path = format!("/clusters/{}/insights", encode(&cluster.name));
    let filter = json!({ "filter": { "categories": [category] } });
    let listing = Rest::eks("ListInsights", "POST", path.clone()).body(&filter);
    let Some(listed) = listing.pages_if_served(io, "insights").await? else {
        return Err(Error::new(Code::Rejected, "this endpoint has no ListInsights"));
    };
    // EKS also keeps insights about versions that lie behind the cluster, or further ahead.
    let is_on_the_way = |summary: &&Value| {
        let version = Minor::parse(text(&summary["kubernetesVersion"]));
        is_rollback || version.is_none() || (cluster.minor() < version && version <= Some(wanted))
    };
    let failing = listed.iter().filter(is_on_the_way).filter(|it| status(it) != "PASSING");
    let detail = async |summary: &Value| {
        let path = format!("{path}/{}", encode(text(&summary["id"])));
        let request = Rest::eks("DescribeInsight", "GET", path);
        // Without its details, the summary still says which check has failed.
        let detailed = request.fetch(io, &|reply| reply.get("insight").cloned()).await;
        Ok(finding(noun, detailed.as_ref().unwrap_or(summary)))
    };
    try_join_all(failing.map(detail)).await
}

fn status(insight: &Value) -> &str {
    insight["insightStatus"]["status"].as_str().unwrap_or("UNKNOWN")
}

fn finding(noun: &str, insight: &Value) -> Finding {
    let (name, reason) = (text(&insight["name"]), text(&insight["insightStatus"]["reason"]));
    let mut line = format!("the {noun} insight `{name}` is {}: {reason}", status(insight));
    let at_fault = items(&insight["resources"]).filter(|it| status(it) != "PASSING");
    let names =
        at_fault.filter_map(|it| it["kubernetesResourceUri"].as_str().or(it["arn"].as_str()));
    let at_fault: Vec<_> = names.map(String::from).collect();
    if let Some(names) = some_of(at_fault.clone()) {
        line += &format!(" ({names})");
    }
    let deprecations = items(&insight["categorySpecificSummary"]["deprecationDetails"]);
    Finding {
        blocks: status(insight) != "WARNING",
        at_fault,
        lines: [line].into_iter().chain(deprecations.filter_map(callers)).collect(),
    }
}

/// Who still calls a deprecated API, if anybody does.
fn callers(api: &Value) -> Option<String> {
    let caller = |it: &Value| {
        format!(
            "{} ({} requests in 30 days)",
            text(&it["userAgent"]),
            it["numberOfRequestsLast30Days"]
        )
    };
    let callers = some_of(items(&api["clientStats"]).map(caller).collect())?;
    let (usage, last) = (text(&api["usage"]), text(&api["stopServingVersion"]));
    let successor = api["replacedWith"].as_str().map(|successor| format!("; use {successor}"));
    Some(format!(
        "{usage} is removed in {last}, and is called by {callers}{}",
        successor.unwrap_or_default()
    ))
}

fn some_of(mut names: Vec<String>) -> Option<String> {
    if names.len() > MOST_NAMED {
        let more = names.len() - MOST_NAMED;
        names.truncate(MOST_NAMED);
        names.push(format!("and {more} more"));
    }
    (!names.is_empty()).then(|| names.join(", "))
}
