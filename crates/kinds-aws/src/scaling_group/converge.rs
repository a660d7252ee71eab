//! The steps to a scaling group.

use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::aws::tag_list::group_tags;
use ekstep_resource::error::to_json;
use ekstep_resource::json::{except, items, members, or, set, text};
use ekstep_resource::sizing::Scaling;
use serde_json::{Value, json};

use super::{request, rollout, sizes};
use crate::plan::{Fate, Plan};
use crate::tagging::{ROLLOUT, keys, pairs};

const UPDATE: &str = "UpdateAutoScalingGroup";

pub(super) fn converge(plan: &mut Plan) {
    let (props, seen) = (plan.props, plan.seen);
    let wanted = json!({
        "launchTemplate": props["launchTemplate"],
        "subnets": set(&props["subnets"]),
        "mixedInstances": mixed(&props["mixedInstances"]),
        "capacityRebalance": props["capacityRebalance"] == true,
    });
    if seen["tags"].is_null() {
        return create(plan, &wanted);
    }
    if seen["leaving"] == true {
        plan.diff.leaving = true;
        return plan.fixed("/status", &json!("being deleted"), &json!("in service"));
    }
    let mark = rollout::mark(plan);
    tag(plan, &mark);
    let (current, mut differs) = (sizes(seen), false);
    let size = size(plan, current);
    for (key, value) in members(&wanted) {
        differs |= plan.differs(&format!("/{key}"), &seen[key], value);
    }
    for (key, value) in members(&to_json(&size)) {
        differs |=
            plan.differs(&format!("/scalingConfig/{key}"), &seen["scalingConfig"][key], value);
    }
    if let Some(fewer) = current
        .desired_size
        .zip(size.desired_size)
        .map(|(from, to)| from.saturating_sub(to))
        .filter(|it| *it > 0)
    {
        plan.diff.disrupt(format!("{fewer} of its instances will be ended, without being drained"));
    }
    if plan.input.unknown.is_empty()
        && !except(&set(&seen["subnets"]), &set(&props["subnets"])).is_empty()
    {
        plan.diff.warn(
            "instances in a subnet that leaves the list may stay there until they are replaced",
        );
    }
    if differs {
        // The size goes along only if it must change: an autoscaler may have moved it meanwhile.
        let desired_size = size.desired_size.filter(|_| size.desired_size != current.desired_size);
        rollout::await_others(plan);
        plan.send(
            "settings",
            request(plan, UPDATE, parameters(&wanted, Scaling { desired_size, ..size })),
        );
    }
    lists(plan);
    plan.then();
    rollout::converge(plan);
}

fn create(plan: &mut Plan, wanted: &Value) {
    let (props, old) = (plan.props, &plan.input.replaces);
    // A successor must be able to take the pods of a group that the autoscaler has grown.
    let size = match plan.input.replaces.attributes.is_none() {
        true => sizes(props).fresh(),
        false => sizes(props).wanted(
            imposed(props, &old.props.clone().unwrap_or_default()),
            sizes(&old.attributes.clone().unwrap_or_default()),
        ),
    };
    let mut creation = parameters(wanted, size);
    creation["Tags"] = group_tags(
        plan.name,
        pairs(&plan.tags(&[(ROLLOUT, text(&plan.seen["rolloutHash"]))])),
        false,
    );
    (creation["TargetGroupARNs"], creation["LoadBalancerNames"]) =
        (props["targetGroupArns"].clone(), props["loadBalancerNames"].clone());
    plan.add("", "group", request(plan, "CreateAutoScalingGroup", creation));
}

fn imposed(props: &Value, previous_props: &Value) -> Option<i64> {
    sizes(props).imposed(
        props["desiredSizePolicy"].as_str(),
        previous_props.is_object().then(|| sizes(previous_props)),
    )
}

fn size(plan: &Plan, current: Scaling) -> Scaling {
    // Once sent, the size is the autoscaler's again.
    let imposed =
        imposed(plan.props, &plan.input.previous_props).filter(|_| !plan.met(UPDATE, Fate::Done));
    sizes(plan.props).wanted(imposed, current)
}

/// With the defaults written out.
fn mixed(declared: &Value) -> Value {
    json!(declared.is_object().then(|| json!({
        "instanceTypes": or(&declared["instanceTypes"], json!([])),
        "onDemandBaseCapacity": or(&declared["onDemandBaseCapacity"], 0),
        "onDemandPercentageAboveBaseCapacity": or(&declared["onDemandPercentageAboveBaseCapacity"], 100),
        "spotAllocationStrategy": or(&declared["spotAllocationStrategy"], "price-capacity-optimized"),
    })))
}

fn parameters(wanted: &Value, size: Scaling) -> Value {
    let (template, mixed) = (&wanted["launchTemplate"], &wanted["mixedInstances"]);
    let template = json!({ "LaunchTemplateId": template["id"], "Version": template["version"] });
    let mut parameters = json!({
        "MinSize": size.min_size,
        "MaxSize": size.max_size,
        "DesiredCapacity": size.desired_size,
        "VPCZoneIdentifier": set(&wanted["subnets"]).join(","),
        "CapacityRebalance": wanted["capacityRebalance"],
    });
    if mixed.is_null() {
        parameters["LaunchTemplate"] = template;
        return parameters;
    }
    let mut overrides: Value =
        items(&mixed["instanceTypes"]).map(|it| json!({ "InstanceType": it })).collect();
    // An empty list must be spelt out, or the old overrides stay.
    if items(&overrides).len() == 0 {
        overrides = json!("");
    }
    parameters["MixedInstancesPolicy"] = json!({
        "LaunchTemplate": { "LaunchTemplateSpecification": template, "Overrides": overrides },
        "InstancesDistribution": {
            "OnDemandBaseCapacity": mixed["onDemandBaseCapacity"],
            "OnDemandPercentageAboveBaseCapacity": mixed["onDemandPercentageAboveBaseCapacity"],
            "SpotAllocationStrategy": mixed["spotAllocationStrategy"],
        },
    });
    parameters
}

fn tag(plan: &mut Plan, mark: &str) {
    let (name, seen) = (plan.name, plan.seen);
    let wanted = plan.tags((!mark.is_empty()).then_some((ROLLOUT, mark)).as_slice());
    let request = |action, tags| {
        AUTO_SCALING.request(action, json!({ "Tags": group_tags(name, tags, false) }))
    };
    plan.retag(&seen["tags"], &wanted, &|gone| request("DeleteTags", keys(gone)), &|set| {
        request("CreateOrUpdateTags", set)
    });
}

fn lists(plan: &mut Plan) {
    let lists = [
        ("suspendedProcesses", "ScalingProcesses", "SuspendProcesses", "ResumeProcesses"),
        (
            "targetGroupArns",
            "TargetGroupARNs",
            "AttachLoadBalancerTargetGroups",
            "DetachLoadBalancerTargetGroups",
        ),
        ("loadBalancerNames", "LoadBalancerNames", "AttachLoadBalancers", "DetachLoadBalancers"),
    ];
    for (key, parameter, add, remove) in lists {
        let (wanted, mut now, were) =
            (set(&plan.props[key]), set(&plan.seen[key]), set(&plan.input.previous_props[key]));
        now.retain(|it| key == "suspendedProcesses" || wanted.contains(it) || were.contains(it));
        plan.differs(&format!("/{key}"), &json!(now), &json!(wanted));
        for (action, entries) in [(add, except(&wanted, &now)), (remove, except(&now, &wanted))] {
            // Auto Scaling takes ten in a call.
            for some in entries.chunks(10) {
                plan.send(key, request(plan, action, json!({ parameter: some })));
            }
        }
    }
}
