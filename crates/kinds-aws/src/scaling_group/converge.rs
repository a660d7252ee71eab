//! The steps to a scaling group, and to none.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::{AUTO_SCALING, ApiRequest};
use ekstep_resource::aws::tag_list::{group_tags, keys, pairs};
use ekstep_resource::sizing::Scaling;
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use super::model::{Mixed, Props, Template};
use super::observe::Seen;
use super::rollout::{Rollout, START};
use super::{ScalingGroup, capacity};
use crate::plan::{Outcome, Plan};
use crate::planned::Input;
use crate::tagging::{ROLLOUT, Tagger};
use crate::values::{Set, except, set};

pub(super) const CREATE: &str = "CreateAutoScalingGroup";
const UPDATE: &str = "UpdateAutoScalingGroup";
/// How many processes, target groups or balancers Auto Scaling takes in a call.
const MOST_IN_A_CALL: usize = 10;

pub(super) fn request(plan: &Plan, action: &'static str, mut parameters: Value) -> ApiRequest {
    parameters["AutoScalingGroupName"] = plan.name.into();
    AUTO_SCALING.request(action, parameters)
}

pub(super) fn converge(plan: &mut Plan, input: &Input<ScalingGroup>, seen: &Seen) {
    let props = &input.props;
    let Some(tags) = &seen.tags else { return create(plan, input, seen) };
    if seen.leaving {
        return plan.immutable("/status", "being deleted", "in service");
    }
    let rollout = Rollout::of(plan, input, seen);
    retag(plan, tags, rollout.mark(props, seen));
    update(plan, input, seen, &rollout);
    lists(plan, input, seen);
    plan.then();
    // What follows takes long. If it is cut short, the next run must know that the declared size
    // has been sent, or it would undo what the autoscaler has done since.
    let is_size_news = imposed(props, input.previous_props.as_ref()) != imposed(props, Some(props));
    if is_size_news && (!matches!(rollout, Rollout::Done) || seen.shortfall.is_some()) {
        plan.checkpoint("the size is set");
    }
    rollout.converge(plan, props, seen);
    plan.then();
    if let Some(shortfall) = &seen.shortfall {
        capacity::wait(plan, shortfall);
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if seen.leaving {
        plan.wait("the group", "ending its instances");
    } else if seen.tags.is_some() {
        let delete = request(plan, "DeleteAutoScalingGroup", json!({ "ForceDelete": true }));
        plan.remove("", "group", delete);
    }
}

fn create(plan: &mut Plan, input: &Input<ScalingGroup>, seen: &Seen) {
    let props = &input.props;
    // A successor must be able to take the pods of a group that the autoscaler has grown.
    let size = match &input.replaces {
        Some(old) => {
            let current = old.attributes.attributes.scaling_config;
            props.scaling_config.wanted(imposed(props, old.props.as_ref()), current)
        }
        None => props.scaling_config.fresh(),
    };
    let tags = plan.tags(&[(ROLLOUT, seen.rollout_hash.as_deref().unwrap_or_default())]);
    let mut parameters = settings(props, size);
    parameters["Tags"] = group_tags(plan.name, pairs(&tags), false);
    parameters["TargetGroupARNs"] = json!(props.target_group_arns);
    parameters["LoadBalancerNames"] = json!(props.load_balancer_names);
    plan.add("", "group", request(plan, CREATE, parameters));
}

fn update(plan: &mut Plan, input: &Input<ScalingGroup>, seen: &Seen, rollout: &Rollout) {
    let (props, current, subnets) = (&input.props, seen.scaling_config, set(&input.props.subnets));
    // Once it has been right in this call, the size is the autoscaler's again.
    let was_right = plan.progress.has_met(UPDATE, Outcome::Done) || plan.progress.has_sent(START);
    let imposed = imposed(props, input.previous_props.as_ref()).filter(|_| !was_right);
    let size = props.scaling_config.wanted(imposed, current);

    let mut differs =
        plan.differs("/capacityRebalance", seen.capacity_rebalance, props.capacity_rebalance);
    differs |= plan.differs("/launchTemplate", &seen.launch_template, &props.launch_template);
    differs |= plan.differs("/mixedInstances", &seen.mixed_instances, mixed(props));
    differs |= plan.differs("/subnets", &seen.subnets, &subnets);
    differs |= !plan.differing("/scalingConfig", &current, &size).is_empty();
    if let (Some(from), Some(to)) = (current.desired_size, size.desired_size)
        && from > to
    {
        let fewer = from.abs_diff(to);
        plan.diff.disrupt(format!("{fewer} of its instances will be ended, without being drained"));
    }
    if plan.declared.unknown.is_empty() && !seen.subnets.is_subset(&subnets) {
        plan.diff.warn(
            "instances in a subnet that leaves the list may stay there until they are replaced",
        );
    }
    if !differs {
        return;
    }
    // A refresh that is running would get a new version half-way.
    if matches!(rollout, Rollout::Running) && seen.launch_template != props.launch_template {
        plan.wait("an instance refresh", "running");
        plan.then();
    }
    // The size goes along only if it must change: an autoscaler may have moved it meanwhile.
    let desired_size = size.desired_size.filter(|_| size.desired_size != current.desired_size);
    plan.send("settings", request(plan, UPDATE, settings(props, Scaling { desired_size, ..size })));
}

/// The declared size, if it overrides the current one.
fn imposed(props: &Props, previous_props: Option<&Props>) -> Option<i64> {
    let previous_size = previous_props.map(|props| props.scaling_config);
    props.scaling_config.imposed(props.desired_size_policy.as_deref(), previous_size)
}

/// With the defaults written out.
fn mixed(props: &Props) -> Option<Mixed> {
    let mut mixed = props.mixed_instances.clone()?;
    mixed.on_demand_base_capacity.get_or_insert(0);
    mixed.on_demand_percentage_above_base_capacity.get_or_insert(100);
    mixed.spot_allocation_strategy.get_or_insert_with(|| "price-capacity-optimized".into());
    Some(mixed)
}

/// The parameters that a create and an update have in common.
fn settings(props: &Props, size: Scaling) -> Value {
    let Template { id, version } = &props.launch_template;
    let template = json!({ "LaunchTemplateId": id, "Version": version });
    let mut parameters = json!({
        "MinSize": size.min_size,
        "MaxSize": size.max_size,
        "DesiredCapacity": size.desired_size,
        "VPCZoneIdentifier": Vec::from_iter(set(&props.subnets)).join(","),
        "CapacityRebalance": props.capacity_rebalance,
    });
    let Some(mixed) = mixed(props) else {
        parameters["LaunchTemplate"] = template;
        return parameters;
    };
    // An empty list must be spelt out, or the old overrides stay.
    let overrides = match mixed.instance_types.as_slice() {
        [] => json!(""),
        types => types.iter().map(|it| json!({ "InstanceType": it })).collect(),
    };
    parameters["MixedInstancesPolicy"] = json!({
        "LaunchTemplate": { "LaunchTemplateSpecification": template, "Overrides": overrides },
        "InstancesDistribution": {
            "OnDemandBaseCapacity": mixed.on_demand_base_capacity,
            "OnDemandPercentageAboveBaseCapacity": mixed.on_demand_percentage_above_base_capacity,
            "SpotAllocationStrategy": mixed.spot_allocation_strategy,
        },
    });
    parameters
}

fn retag(plan: &mut Plan, observed: &Tags, mark: &str) {
    let name = plan.name;
    let wanted = plan.tags((!mark.is_empty()).then_some((ROLLOUT, mark)).as_slice());
    let request = |action, tags| {
        AUTO_SCALING.request(action, json!({ "Tags": group_tags(name, tags, false) }))
    };
    let tagger = Tagger {
        remove: &|gone| request("DeleteTags", keys(gone)),
        set: &|tags| request("CreateOrUpdateTags", pairs(tags)),
    };
    plan.retag(observed, &wanted, tagger);
}

/// A prop that is a list, whose entries are added and removed by actions of their own.
struct List {
    prop: &'static str,
    parameter: &'static str,
    add: &'static str,
    remove: &'static str,
}

const PROCESSES: List = List {
    prop: "suspendedProcesses",
    parameter: "ScalingProcesses",
    add: "SuspendProcesses",
    remove: "ResumeProcesses",
};
const TARGET_GROUPS: List = List {
    prop: "targetGroupArns",
    parameter: "TargetGroupARNs",
    add: "AttachLoadBalancerTargetGroups",
    remove: "DetachLoadBalancerTargetGroups",
};
const BALANCERS: List = List {
    prop: "loadBalancerNames",
    parameter: "LoadBalancerNames",
    add: "AttachLoadBalancers",
    remove: "DetachLoadBalancers",
};

fn lists(plan: &mut Plan, input: &Input<ScalingGroup>, seen: &Seen) {
    let props = &input.props;
    // What others have attached stays.
    let managed = |attached: &Set, list: fn(&Props) -> &Vec<String>| -> Set {
        let declared = set([props].into_iter().chain(&input.previous_props).flat_map(list));
        attached & &declared
    };
    let target_groups = managed(&seen.target_group_arns, |props| &props.target_group_arns);
    let balancers = managed(&seen.load_balancer_names, |props| &props.load_balancer_names);
    PROCESSES.converge(plan, &seen.suspended_processes, &set(&props.suspended_processes));
    TARGET_GROUPS.converge(plan, &target_groups, &set(&props.target_group_arns));
    BALANCERS.converge(plan, &balancers, &set(&props.load_balancer_names));
}

impl List {
    fn converge(&self, plan: &mut Plan, present: &Set, wanted: &Set) {
        plan.differs(&pointer::child("", self.prop), present, wanted);
        let mut steps =
            [(self.add, except(wanted, present)), (self.remove, except(present, wanted))];
        // Auto Scaling checks every target group of the group at each attach, and a balancer deletes
        // the one that a changed `targetPort` replaces before this resource has its turn.
        if self.prop == TARGET_GROUPS.prop {
            steps.reverse();
        }
        for (action, entries) in steps {
            for some in entries.chunks(MOST_IN_A_CALL) {
                plan.send(self.prop, request(plan, action, json!({ self.parameter: some })));
            }
        }
    }
}
