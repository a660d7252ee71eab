//! A classic load balancer.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::{ApiRequest, CLASSIC_ELB};
use ekstep_resource::error::Result;
use ekstep_resource::json::{except, items, or, plain, set, text};
use serde_json::{Value, json};

use super::listeners;
use crate::plan::Plan;
use crate::site::Site;
use crate::tagging::{keys, mapping, pairs};

/// Its attributes under their v2 names, each with its own group and member.
pub(super) const ATTRIBUTES: [(&str, &str, &str); 2] = [
    ("load_balancing.cross_zone.enabled", "CrossZoneLoadBalancing", "Enabled"),
    ("idle_timeout.timeout_seconds", "ConnectionSettings", "IdleTimeout"),
];

pub(super) fn request(plan: &Plan, action: &'static str, mut parameters: Value) -> ApiRequest {
    parameters["LoadBalancerName"] = plan.name.into();
    CLASSIC_ELB.request(action, parameters)
}

pub(super) async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, named) = (site.io, json!({ "LoadBalancerNames": [site.name] }));
    let found = CLASSIC_ELB.request("DescribeLoadBalancers", named.clone()).find(io).await?;
    let Some(balancer) = items(&found["LoadBalancerDescriptions"]).next() else {
        return Ok(json!({}));
    };
    let tags = CLASSIC_ELB.request("DescribeTags", named).find(io).await?;
    if tags.is_null() {
        return Ok(json!({}));
    }
    let attributes = CLASSIC_ELB
        .request("DescribeLoadBalancerAttributes", json!({ "LoadBalancerName": site.name }))
        .find(io)
        .await?;
    Ok(json!({
        "type": "classic",
        "tags": mapping(&tags["TagDescriptions"][0]["Tags"]),
        "vpcId": balancer["VPCId"],
    "dnsName": balancer["DNSName"],
        "hostedZoneId": balancer["CanonicalHostedZoneNameID"],
        "scheme": balancer["Scheme"],
        "subnets": set(&balancer["Subnets"]),
        "securityGroupIds": set(&balancer["SecurityGroups"]),
        "listeners": items(&balancer["ListenerDescriptions"]).map(|it| it["Listener"].clone()).collect::<Value>(),
        "healthCheck": balancer["HealthCheck"],
        "attributes": attributes["LoadBalancerAttributes"],
    }))
}

/// In a request's form, which is also a reply's.
fn listener(wanted: &Value) -> Value {
    json!({
        "LoadBalancerPort": plain(&wanted["port"]),
        "Protocol": wanted["protocol"],
        "InstancePort": plain(&wanted["targetPort"]),
        "InstanceProtocol": wanted["targetProtocol"],
        "SSLCertificateId": wanted["certificateArn"],
    })
}

/// Whether `observed` holds every member of `wanted`. AWS may change the letter case of a protocol.
fn covers(observed: &Value, wanted: &Value) -> bool {
    ekstep_resource::json::members(wanted).all(|(key, value)| {
        value.is_null() || text(&observed[key]).eq_ignore_ascii_case(text(value))
    })
}

pub(super) fn converge(plan: &mut Plan) {
    let (props, seen, declared, tags) =
        (plan.props, plan.seen, listeners::wanted(plan.props), plan.tags(&[]));
    let wanted: Vec<_> = declared.iter().map(listener).collect();
    let (subnets, groups) = (set(&props["subnets"]), set(&props["securityGroupIds"]));
    if seen["dnsName"].is_null() {
        let scheme = or(&props["scheme"], "internet-facing");
        let create = json!({ "Listeners": wanted, "Subnets": subnets, "SecurityGroups": groups, "Scheme": scheme, "Tags": pairs(&tags) });
        return plan.add("", "balancer", request(plan, "CreateLoadBalancer", create));
    }
    let name = plan.name;
    let tagging = |action, tags| {
        CLASSIC_ELB.request(action, json!({ "LoadBalancerNames": [name], "Tags": tags }))
    };
    plan.retag(&seen["tags"], &tags, &|gone| tagging("RemoveTags", keys(gone)), &|set| {
        tagging("AddTags", set)
    });
    if !groups.is_empty() {
        let apply =
            request(plan, "ApplySecurityGroupsToLoadBalancer", json!({ "SecurityGroups": groups }));
        plan.change("/securityGroupIds", &seen["securityGroupIds"], &json!(groups), apply);
    }
    let check = declared.first().map_or(&Value::Null, |first| &first["healthCheck"]);
    let health = json!({
        "Target": format!("{}:{}{}", text(&check["protocol"]), check["port"], text(&check["path"])),
        "Interval": plain(&check["intervalSeconds"]),
        "Timeout": plain(&check["timeoutSeconds"]),
        "HealthyThreshold": plain(&check["healthyThreshold"]),
        "UnhealthyThreshold": plain(&check["unhealthyThreshold"]),
    });
    plan.change(
        "/healthCheck",
        &seen["healthCheck"],
        &health,
        request(plan, "ConfigureHealthCheck", json!({ "HealthCheck": health })),
    );
    for (key, group, member) in ATTRIBUTES {
        if let Some(value) = props["attributes"].get(key) {
            let modify = request(
                plan,
                "ModifyLoadBalancerAttributes",
                json!({ "LoadBalancerAttributes": { group: { member: value } } }),
            );
            plan.change(
                &pointer::child("/attributes", key),
                &seen["attributes"][group][member],
                value,
                modify,
            );
        }
    }

    // It takes one subnet in a zone and one listener on a port, so the old ones go first. Its last
    // subnet cannot go, so that one stays until the new ones are there.
    let present = set(&seen["subnets"]);
    let (mut leaving, joining) = (except(&present, &subnets), except(&subnets, &present));
    plan.differs("/subnets", &json!(present), &json!(subnets));
    leaving.truncate(present.len().saturating_sub(1));
    if !leaving.is_empty() {
        plan.send(
            "subnets",
            request(plan, "DetachLoadBalancerFromSubnets", json!({ "Subnets": leaving })),
        );
    }
    for old in items(&seen["listeners"]).filter(|old| !wanted.iter().any(|new| covers(old, new))) {
        let port = &old["LoadBalancerPort"];
        plan.drop(
            "/listener",
            text(port),
            request(plan, "DeleteLoadBalancerListeners", json!({ "LoadBalancerPorts": [port] })),
        );
    }
    plan.then();
    for subnet in joining {
        plan.send(
            subnet,
            request(plan, "AttachLoadBalancerToSubnets", json!({ "Subnets": [subnet] })),
        );
    }
    for new in wanted.iter().filter(|new| !items(&seen["listeners"]).any(|old| covers(old, new))) {
        plan.add(
            "/listener",
            text(&new["LoadBalancerPort"]),
            request(plan, "CreateLoadBalancerListeners", json!({ "Listeners": [new] })),
        );
    }
}
