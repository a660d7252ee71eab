//! An instance's place in load balancers.

use ekstep_resource::aws::api::{CLASSIC_ELB, ELB};
use ekstep_resource::error::Result;
use ekstep_resource::json::{except, items, set, set_of, sorted, text};
use ekstep_resource::props::Problems;
use serde_json::{Value, json};

use super::INSTANCES;
use crate::plan::Plan;
use crate::site::Site;

pub(super) const PROPS: [&str; 2] = ["targetGroupArns", "loadBalancerNames"];

pub(crate) fn check(props: &Value, problems: &mut Problems) {
    for (index, arn) in items(&props[PROPS[0]]).enumerate() {
        problems.require(
            text(arn).contains(":targetgroup/"),
            &format!("/{}/{index}", PROPS[0]),
            "expected the ARN of a target group",
        );
    }
}

/// Only the balancers that are or were declared are asked: Kubernetes registers nodes with others.
pub(super) async fn observe(site: &Site<'_>, id: &Value) -> Result<Value> {
    let candidates = |key: &str| {
        sorted(
            [site.props(), site.stored(), &site.input.previous_props]
                .map(|it| set(&it[key]))
                .concat(),
        )
    };
    let (mut groups, mut balancers) = (Vec::new(), Vec::new());
    for arn in candidates(PROPS[0]) {
        let health = ELB
            .request("DescribeTargetHealth", json!({ "TargetGroupArn": arn }))
            .find(site.io)
            .await?;
        let is_it = |it: &Value| {
            it["Target"]["Id"] == *id
                && it["TargetHealth"]["State"] != "draining"
                && it["TargetHealth"]["Reason"] != "Target.NotRegistered"
        };
        groups.extend(items(&health["TargetHealthDescriptions"]).any(is_it).then_some(arn));
    }
    for name in candidates(PROPS[1]) {
        let found = CLASSIC_ELB
            .request("DescribeLoadBalancers", json!({ "LoadBalancerNames": [name] }))
            .find(site.io)
            .await?;
        let members = set_of(&found["LoadBalancerDescriptions"][0]["Instances"], "InstanceId");
        balancers.extend(members.contains(&text(id)).then_some(name));
    }
    Ok(json!({ PROPS[0]: groups, PROPS[1]: balancers }))
}

/// Each target group counts on its own. A balancer takes only a running instance.
pub(super) fn converge(plan: &mut Plan, props: &Value) {
    let (instance, registered) = (INSTANCES.get(plan.seen, ""), &plan.seen["registered"]);
    for key in PROPS {
        let (now, wanted) = (set(&registered[key]), set(&props[key]));
        let joining =
            if instance["state"] == "running" { except(&wanted, &now) } else { Vec::new() };
        let leaving = except(&now, &wanted);
        if !joining.is_empty() || !leaving.is_empty() {
            plan.differs(&format!("/{key}"), &json!(now), &json!(wanted));
        }
        for (joins, place) in
            joining.iter().map(|it| (true, it)).chain(leaving.iter().map(|it| (false, it)))
        {
            let request = if key == PROPS[0] {
                let action = if joins { "RegisterTargets" } else { "DeregisterTargets" };
                ELB.request(
                    action,
                    json!({ "TargetGroupArn": place, "Targets": [{ "Id": instance["id"] }] }),
                )
            } else {
                let action = if joins {
                    "RegisterInstancesWithLoadBalancer"
                } else {
                    "DeregisterInstancesFromLoadBalancer"
                };
                CLASSIC_ELB.request(action, json!({ "LoadBalancerName": place, "Instances": [{ "InstanceId": instance["id"] }] }))
            };
            plan.send(place, request);
        }
    }
}
