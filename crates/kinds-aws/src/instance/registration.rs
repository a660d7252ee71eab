//! An instance's place in load balancers.

use ekstep_machine::Io;
use ekstep_resource::aws::api::{ApiRequest, CLASSIC_ELB, ELB};
use ekstep_resource::error::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Instance;
use super::model::Props;
use super::observe::Seen;
use crate::ec2::parts::State;
use crate::load_balancer::find_classic;
use crate::plan::Plan;
use crate::planned::{Context, stored};
use crate::reply::Read;
use crate::values::{Set, except, set};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Registrations {
    pub target_group_arns: Set,
    pub load_balancer_names: Set,
}

impl Registrations {
    pub(super) fn declared(props: &Props) -> Self {
        Registrations {
            target_group_arns: set(&props.target_group_arns),
            load_balancer_names: set(&props.load_balancer_names),
        }
    }
}

/// Only the balancers that are or were declared are asked: Kubernetes registers nodes with others.
pub(super) async fn observe(cx: &Context<'_, Instance>, id: &str) -> Result<Registrations> {
    let declared = || [&cx.input.props].into_iter().chain(&cx.input.previous_props);
    let stored = stored(cx.input);
    let arns =
        declared().map(|it| &it.target_group_arns).chain(stored.map(|it| &it.target_group_arns));
    let names = declared()
        .map(|it| &it.load_balancer_names)
        .chain(stored.map(|it| &it.load_balancer_names));
    let mut registered = Registrations::default();
    for arn in set(arns.flatten()) {
        if is_a_target(cx.io, &arn, id).await? {
            registered.target_group_arns.insert(arn);
        }
    }
    for name in set(names.flatten()) {
        if find_classic(cx.io, &name).await?.is_some_and(|balancer| balancer.serves(id)) {
            registered.load_balancer_names.insert(name);
        }
    }
    Ok(registered)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Description {
    target: Target,
    target_health: TargetHealth,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Target {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TargetHealth {
    state: String,
    reason: String,
}

async fn is_a_target(io: &Io, arn: &str, id: &str) -> Result<bool> {
    let request = ELB.request("DescribeTargetHealth", json!({ "TargetGroupArn": arn }));
    let all: Vec<Description> = request.read_all(io, "TargetHealthDescriptions").await?;
    Ok(all.iter().any(|Description { target, target_health: health }| {
        target.id == id && health.state != "draining" && health.reason != "Target.NotRegistered"
    }))
}

#[derive(Clone, Copy)]
enum Move {
    Join,
    Leave,
}

pub(super) fn converge(plan: &mut Plan, seen: &Seen, wanted: &Registrations) {
    let Some(instance) = seen.instance() else { return };
    let (id, present) = (&instance.id, &seen.registered);
    let mut settle = |path,
                      present: &Set,
                      wanted: &Set,
                      request: &dyn Fn(Move, &str) -> ApiRequest| {
        // A balancer takes only a running instance.
        let joining =
            if instance.state == State::Running { except(wanted, present) } else { Vec::new() };
        for (movement, places) in [(Move::Join, joining), (Move::Leave, except(present, wanted))] {
            for place in places {
                plan.differs(path, present, wanted);
                plan.send(place, request(movement, place));
            }
        }
    };
    settle(
        "/targetGroupArns",
        &present.target_group_arns,
        &wanted.target_group_arns,
        &|movement, arn| {
            let action = match movement {
                Move::Join => "RegisterTargets",
                Move::Leave => "DeregisterTargets",
            };
            ELB.request(action, json!({ "TargetGroupArn": arn, "Targets": [{ "Id": id }] }))
        },
    );
    settle(
        "/loadBalancerNames",
        &present.load_balancer_names,
        &wanted.load_balancer_names,
        &|movement, name| {
            let action = match movement {
                Move::Join => "RegisterInstancesWithLoadBalancer",
                Move::Leave => "DeregisterInstancesFromLoadBalancer",
            };
            let parameters =
                json!({ "LoadBalancerName": name, "Instances": [{ "InstanceId": id }] });
            CLASSIC_ELB.request(action, parameters)
        },
    );
}
