//! The steps to a load balancer of any type, and to none.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::ELB;
use serde_json::json;

use super::model::{Props, Type};
use super::observe::{Api, Balancer, Seen};
use super::{LoadBalancer, classic, modern, targets};
use crate::plan::Plan;
use crate::planned::{Input, Planned, stored};
use crate::values::set;

pub(super) fn converge(plan: &mut Plan, input: &Input<LoadBalancer>, seen: &Seen) {
    let props = &input.props;
    if let Some(balancer) = &seen.balancer {
        require_same_balancer(plan, props, seen, balancer);
    } else if let Some(lost) = stored(input).and_then(|it| it.dns_name.as_ref())
        && !props.recreate
    {
        return require_consent(plan, props, seen, lost);
    }
    let has_failed = seen.balancer.as_ref().and_then(Balancer::modern).and_then(|it| it.failure());
    if let Some(error) = has_failed {
        plan.fail(error);
    }
    if plan.diff.replaces() {
        return plan.unsettle(&["targetGroupArns"]);
    }
    match &seen.balancer {
        None if props.r#type == Type::Classic => classic::create(plan, props),
        None => modern::create(plan, props),
        Some(Balancer { common, api: Api::Classic(it) }) => {
            classic::update(plan, props, seen, common, it)
        }
        Some(Balancer { common, api: Api::Modern(it) }) => {
            modern::update(plan, props, seen, common, it)
        }
    }
}

fn require_same_balancer(plan: &mut Plan, props: &Props, seen: &Seen, balancer: &Balancer) {
    let common = &balancer.common;
    plan.immutable("/vpcId", &common.vpc_id, seen.wanted_vpc_id.as_ref().unwrap_or(&common.vpc_id));
    plan.immutable("/type", &common.r#type, props.r#type);
    plan.immutable("/scheme", &common.scheme, props.scheme);
    if balancer.modern().is_some_and(|it| it.failure().is_some()) {
        plan.immutable("/state", "failed", "active");
    }
    // A network balancer can change its groups, but can neither get its first nor lose its last.
    let groups = set(&props.security_group_ids);
    if props.r#type == Type::Network
        && common.security_group_ids.is_empty() != groups.is_empty()
        && plan.declared.manages("/securityGroupIds")
    {
        plan.immutable("/securityGroupIds", &common.security_group_ids, groups);
    }
}

/// A balancer that was to be replaced anyway would have lost its DNS name by the user's own edit.
/// That is how a replacement which deletes first can go on after a kill.
fn require_consent(plan: &mut Plan, props: &Props, seen: &Seen, lost: &str) {
    if let Some(vanished) = &seen.vanished {
        require_same_balancer(plan, props, seen, vanished);
    }
    let being_gone = pointer::child("", LoadBalancer::MAIN_ID);
    if plan.diff.forcing().iter().all(|path| *path == being_gone) {
        let message = format!(
            "the balancer at {lost} is gone, and a new one has another DNS name; `recreate: true` consents"
        );
        plan.diff.problems.add("/recreate", message);
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if let Some(balancer) = &seen.balancer {
        // Its listeners go with it.
        let delete = match &balancer.api {
            Api::Classic(_) => classic::request(plan, "DeleteLoadBalancer", json!({})),
            Api::Modern(it) => {
                ELB.request("DeleteLoadBalancer", json!({ "LoadBalancerArn": it.arn }))
            }
        };
        plan.remove("", "balancer", delete);
    }
    plan.then();
    targets::sweep(plan, seen, &[]);
}
