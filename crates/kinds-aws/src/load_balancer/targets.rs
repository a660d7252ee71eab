//! A balancer's target groups. Their names derive from the balancer's, so they are found even when
//! it is gone.

use std::collections::BTreeMap;

use ekstep_machine::Io;
use ekstep_resource::aws::api::ELB;
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::digest::digest;
use ekstep_resource::error::Result;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::listeners::{HealthCheck, Listener};
use super::model::{Props, Protocol, Type};
use super::observe::Seen;
use super::settings::{self, AttributeMap, OF_TARGET_GROUP};
use crate::plan::Plan;
use crate::reply::Read;
use crate::values::spelling;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetGroup {
    pub arn: String,
    pub tags: Tags,
    attributes: AttributeMap,
    health_check: HealthCheck,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    target_group_name: String,
    target_group_arn: String,
    health_check_protocol: String,
    health_check_port: String,
    health_check_path: Option<String>,
    health_check_interval_seconds: Option<i64>,
    health_check_timeout_seconds: Option<i64>,
    healthy_threshold_count: Option<i64>,
    unhealthy_threshold_count: Option<i64>,
}

fn prefix(balancer: &str) -> String {
    format!("ekstep-{}-", digest(balancer, 12))
}

/// It holds a digest of what cannot change. Released groups are found by it, so it keeps its form.
fn name(balancer: &str, listener: &Listener) -> String {
    let immutable = format!("\"{}\"{}", spelling(&listener.target_protocol), listener.target_port);
    format!("{}{}-{}", prefix(balancer), listener.port, digest(&immutable, 6))
}

/// By name.
pub(super) async fn observe(io: &Io, balancer: &str) -> Result<BTreeMap<String, TargetGroup>> {
    let all: Vec<Described> =
        ELB.request("DescribeTargetGroups", json!({})).read_all(io, "TargetGroups").await?;
    let prefix = prefix(balancer);
    let mut groups = BTreeMap::new();
    for group in all.into_iter().filter(|it| it.target_group_name.starts_with(&prefix)) {
        let arn = group.target_group_arn;
        let attributes = OF_TARGET_GROUP.read(io, &arn).await?;
        let Some(tags) = settings::tags_of(io, &arn).await? else { continue };
        let health_check = HealthCheck {
            protocol: group.health_check_protocol,
            port: group.health_check_port,
            path: group.health_check_path,
            interval_seconds: group.health_check_interval_seconds,
            timeout_seconds: group.health_check_timeout_seconds,
            healthy_threshold: group.healthy_threshold_count,
            unhealthy_threshold: group.unhealthy_threshold_count,
        };
        groups.insert(group.target_group_name, TargetGroup { arn, tags, attributes, health_check });
    }
    Ok(groups)
}

/// Returns the name of the listener's target group.
pub(super) fn ensure(
    plan: &mut Plan,
    props: &Props,
    seen: &Seen,
    vpc_id: &str,
    listener: &Listener,
) -> String {
    let (name, check) = (name(plan.name, listener), &listener.health_check);
    let mut request = json!({
        "HealthCheckProtocol": check.protocol,
        "HealthCheckPort": check.port,
        "HealthCheckPath": check.path,
        "HealthCheckIntervalSeconds": check.interval_seconds,
        "HealthCheckTimeoutSeconds": check.timeout_seconds,
        "HealthyThresholdCount": check.healthy_threshold,
        "UnhealthyThresholdCount": check.unhealthy_threshold,
    });
    let Some(group) = seen.groups.get(&name) else {
        request["Name"] = name.as_str().into();
        request["Port"] = listener.target_port.into();
        request["Protocol"] = json!(listener.target_protocol);
        request["VpcId"] = vpc_id.into();
        request["Tags"] = pairs(&plan.tags(&[]));
        plan.add("/targetGroup", &name, ELB.request("CreateTargetGroup", request));
        return name;
    };
    settings::retag(plan, &group.arn, &group.tags);
    let mut observed = group.health_check.clone();
    // A path that a TCP check has kept from before means nothing.
    observed.path = observed.path.filter(|_| check.path.is_some());
    request["TargetGroupArn"] = group.arn.as_str().into();
    let modify = ELB.request("ModifyTargetGroup", request);
    plan.change(&format!("/healthCheck/{}", listener.port), observed, check, modify);

    let mut attributes = props.target_group_attributes.clone().unwrap_or_default();
    // With the client's address kept, a machine cannot reach itself through the balancer.
    if props.r#type == Type::Network
        && matches!(listener.target_protocol, Protocol::Tcp | Protocol::Tls)
    {
        attributes.entry("preserve_client_ip.enabled".into()).or_insert_with(|| "false".into());
    }
    OF_TARGET_GROUP.converge(plan, &group.arn, &group.attributes, &attributes);
    name
}

pub(super) fn sweep(plan: &mut Plan, seen: &Seen, wanted: &[String]) {
    for (name, group) in seen.groups.iter().filter(|(name, _)| !wanted.contains(name)) {
        let delete = ELB.request("DeleteTargetGroup", json!({ "TargetGroupArn": group.arn }));
        plan.remove("/targetGroup", name, delete);
    }
}
