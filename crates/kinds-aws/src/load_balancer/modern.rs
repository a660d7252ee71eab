//! A network or application load balancer, and its listeners.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::ELB;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{items, members, or, plain, set, set_of, text, typed};
use serde_json::{Value, json};

use super::{flavour, listeners, targets};
use crate::plan::Plan;
use crate::site::Site;
use crate::tagging::{mapping, pairs, tags};

/// TLS 1.2 and 1.3. The API's own default also allows 1.0.
const TLS_POLICY: &str = "ELBSecurityPolicy-TLS13-1-2-2021-06";

pub(super) async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, groups) = (site.io, targets::observe(site).await?);
    let found =
        ELB.request("DescribeLoadBalancers", json!({ "Names": [site.name] })).find(io).await?;
    let balancer = &found["LoadBalancers"][0];
    let tags = if balancer.is_null() {
        Value::Null
    } else {
        targets::tags_of(io, &balancer["LoadBalancerArn"]).await?
    };
    if tags.is_null() {
        let tags = members(&groups).next().map(|(_, group)| &group["tags"]);
        return Ok(json!({ "groups": groups, "tags": tags }));
    }
    let (arn, of_it) =
        (&balancer["LoadBalancerArn"], json!({ "LoadBalancerArn": balancer["LoadBalancerArn"] }));
    let listed = ELB.request("DescribeListeners", of_it.clone()).pages(io, "Listeners").await?;
    let listener = |it: &Value| {
        let action = &it["DefaultActions"][0];
        let group = action
            .get("TargetGroupArn")
            .unwrap_or(&action["ForwardConfig"]["TargetGroups"][0]["TargetGroupArn"]);
        let certificate =
            it["Certificates"][0]["CertificateArn"].as_str().filter(|it| !it.is_empty());
        json!({ "arn": it["ListenerArn"], "port": typed(&it["Port"]), "protocol": it["Protocol"], "certificate": certificate, "group": group })
    };
    let mut listeners: Vec<_> = items(&listed).map(listener).collect();
    listeners.sort_unstable_by_key(|it| it["port"].as_i64());
    Ok(json!({
        "arn": arn,
        "tags": tags,
        "type": balancer["Type"],
        "state": balancer["State"],
        "vpcId": balancer["VpcId"],
        "dnsName": balancer["DNSName"],
        "hostedZoneId": balancer["CanonicalHostedZoneId"],
        "scheme": balancer["Scheme"],
        "subnets": set_of(&balancer["AvailabilityZones"], "SubnetId"),
        "securityGroupIds": set(&balancer["SecurityGroups"]),
        "attributes": mapping(&ELB.request("DescribeLoadBalancerAttributes", of_it).find(io).await?["Attributes"]),
        "listeners": listeners,
        "groups": groups,
    }))
}

pub(super) fn converge(plan: &mut Plan) {
    let (props, seen, arn) = (plan.props, plan.seen, &plan.seen["arn"]);
    let (subnets, groups) = (set(&props["subnets"]), set(&props["securityGroupIds"]));
    if arn.is_null() {
        let create = json!({
            "Name": plan.name,
            "Type": flavour(props),
            "Scheme": or(&props["scheme"], "internet-facing"),
            "Subnets": subnets,
            "SecurityGroups": groups,
            "Tags": pairs(&plan.tags(&[])),
        });
        return plan.add("", "balancer", ELB.request("CreateLoadBalancer", create));
    }
    retag(plan, seen);
    match text(&seen["state"]["Code"]) {
        "provisioning" => plan.wait("the balancer", "provisioning"),
        "failed" => {
            plan.diff.broken = true;
            let message = format!("the balancer has failed: {}", text(&seen["state"]["Reason"]));
            plan.fail(
                Error::new(Code::CreateFailed, message)
                    .hint("remove the cause; the next apply replaces it"),
            );
            return plan.fixed("/state", &json!("failed"), &json!("active"));
        }
        _ => {}
    }
    plan.then();
    let had_groups = items(&seen["securityGroupIds"]).len() > 0;
    if flavour(props) == "network"
        && had_groups == groups.is_empty()
        && plan.manages("/securityGroupIds")
    {
        plan.fixed("/securityGroupIds", &seen["securityGroupIds"], &json!(groups));
    } else if !groups.is_empty() {
        let request = ELB.request(
            "SetSecurityGroups",
            json!({ "LoadBalancerArn": arn, "SecurityGroups": groups }),
        );
        plan.change("/securityGroupIds", &seen["securityGroupIds"], &json!(groups), request);
    }
    let request = ELB.request("SetSubnets", json!({ "LoadBalancerArn": arn, "Subnets": subnets }));
    plan.change("/subnets", &seen["subnets"], &json!(subnets), request);
    set_attributes(
        plan,
        "/attributes",
        seen,
        &props["attributes"],
        ("ModifyLoadBalancerAttributes", "LoadBalancerArn"),
    );

    let wanted = listeners::wanted(props);
    let names: Vec<_> = wanted.iter().map(|listener| targets::ensure(plan, listener)).collect();
    plan.then();
    for old in
        items(&seen["listeners"]).filter(|old| wanted.iter().all(|new| new["port"] != old["port"]))
    {
        plan.drop(
            "/listener",
            &plain(&old["port"]),
            ELB.request("DeleteListener", json!({ "ListenerArn": old["arn"] })),
        );
        plan.unsettle(&["targetGroupArns"]);
    }
    for (new, name) in wanted.iter().zip(&names) {
        listen(plan, new, &or(&seen["groups"][name]["arn"], "a new target group"));
    }
    plan.then();
    targets::sweep(plan, &names);
}

fn listen(plan: &mut Plan, new: &Value, group: &Value) {
    let (seen, port) = (plan.seen, plain(&new["port"]));
    let mut request = json!({
        "Port": new["port"],
        "Protocol": new["protocol"],
        "Certificates": [{ "CertificateArn": new["certificateArn"] }],
        "DefaultActions": [{ "Type": "forward", "TargetGroupArn": group }],
    });
    let old = items(&seen["listeners"]).find(|old| old["port"] == new["port"]);
    // A listener that is secure already keeps its policy, which somebody may have chosen.
    if new["certificateArn"].is_string() && old.is_none_or(|old| old["certificate"].is_null()) {
        request["SslPolicy"] = TLS_POLICY.into();
    }
    if old.is_none_or(|old| old["group"] != *group) {
        plan.unsettle(&["targetGroupArns"]);
    }
    let Some(old) = old else {
        request["LoadBalancerArn"] = seen["arn"].clone();
        return plan.add("/listener", &port, ELB.request("CreateListener", request));
    };
    request["ListenerArn"] = old["arn"].clone();
    let (from, to) = (
        json!([old["protocol"], old["certificate"], old["group"]]),
        json!([new["protocol"], new["certificateArn"], group]),
    );
    plan.change(&format!("/listener/{port}"), &from, &to, ELB.request("ModifyListener", request));
}

/// For a balancer or a target group, as seen.
pub(super) fn retag(plan: &mut Plan, object: &Value) {
    let request = |action, key: &str, tags: Value| {
        ELB.request(action, json!({ "ResourceArns": [object["arn"]], key: tags }))
    };
    let remove = |gone: &[String]| request("RemoveTags", "TagKeys", json!(gone));
    plan.retag(&object["tags"], &plan.tags(&[]), &remove, &|set| request("AddTags", "Tags", set));
}

/// The same for attributes. Those that are not declared are left alone.
pub(super) fn set_attributes(
    plan: &mut Plan,
    path: &str,
    object: &Value,
    wanted: &Value,
    (action, key): (&'static str, &str),
) {
    let mut changed = tags(wanted);
    changed.retain(|name, _| {
        plan.differs(&pointer::child(path, name), &object["attributes"][name], &wanted[name])
    });
    if !changed.is_empty() {
        plan.send(
            "attributes",
            ELB.request(action, json!({ key: object["arn"], "Attributes": pairs(&changed) })),
        );
    }
}
