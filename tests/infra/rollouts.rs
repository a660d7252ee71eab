//! Instance refresh: against ministack, and with scripted replies for what it does not do.

use super::machines::{scaling_group, template};
use super::{Lab, resource, xml};
use crate::support::emulator::ministack;
use crate::support::*;

/// ministack cannot move a group to another version.
fn version(props: Value) -> Value {
    let latest = json!({ "id": "${T.launchTemplateId}", "version": "$Latest" });
    let group = scaling_group(
        json!({ "name": "g", "launchTemplate": latest, "subnets": ["subnet-0a"], "scalingConfig": sizes(0, 0, 3) }),
    );
    stack(
        json!({ "T": template(with(json!({ "imageId": "ami-0123456789abcdef0", "keepVersions": 99 }), props)), "It": group }),
    )
}

fn refreshes(lab: &Lab) -> usize {
    let all = lab.boto("client('autoscaling').describe_instance_refreshes(AutoScalingGroupName='g')['InstanceRefreshes']");
    all.as_array().unwrap().len()
}

#[test]
fn a_crash_at_any_step_neither_loses_a_rollout_nor_repeats_it() {
    let lab = Lab::on(ministack);
    lab.apply(&version(json!({})));
    lab.apply(&version(json!({ "userData": "another token" })));
    assert_eq!(refreshes(&lab), 0);
    lab.apply(&version(json!({ "instanceType": "m6i.large" })));
    let (steps, mut expected) = (lab.world.calls().len(), 1);
    assert_eq!(refreshes(&lab), expected);
    for (step, delivered) in (0..steps).flat_map(|step| [(step, false), (step, true)]) {
        let next = version(json!({ "instanceTags": { "round": format!("{step}{delivered}") } }));
        let mut calls = 0..;
        lab.world.intercept(move |_, _| {
            if calls.next() == Some(step) { Twist::Crash { delivered } } else { Twist::Pass }
        });
        lab.world.attempt(&next, Goal::Apply);
        let mut writes = lab.world.writes();
        lab.world.calm();
        lab.world.apply(&next);
        writes.extend(lab.world.writes());
        let count = |action| writes.iter().filter(|it| *it == action).count();
        assert_eq!(
            [count("CreateLaunchTemplateVersion"), count("StartInstanceRefresh")],
            [1, 1],
            "step {step}"
        );
        expected += 1;
    }
    assert_eq!(refreshes(&lab), expected);
    lab.finish(&version(json!({})));
}

#[test]
fn a_roll_starts_one_refresh_and_changes_nothing_else() {
    let (lab, stack) = (Lab::on(ministack), version(json!({})));
    lab.apply(&stack);
    lab.world.request.borrow_mut().roll = vec!["It".into()];
    assert!(lab.world.attempt(&stack, Goal::Apply).unwrap().unwrap().succeeded());
    lab.world.request.take();
    assert!(!lab.world.plan(&stack).has_changes());
    assert_eq!(refreshes(&lab), 1);
}

#[test]
fn a_running_refresh_is_waited_for_and_a_failed_one_is_tried_again() {
    let lab = Lab::new();
    let subnet = lab.ec2("ec2.describe_subnets()['Subnets'][0]['SubnetId']");
    let version = |kind: &str, refresh: Value| {
        let group = scaling_group(
            json!({ "subnets": [subnet], "scalingConfig": sizes(0, 0, 3), "instanceRefresh": refresh }),
        );
        stack(
            json!({ "T": resource("EC2.LaunchTemplate", json!({ "instanceType": kind, "imageId": super::IMAGE })), "It": group }),
        )
    };
    // Somebody's refresh runs for five minutes. Each of ours takes ten, and the first fails.
    let mut started = vec![lab.world.now() - 5 * MINUTE];
    lab.world.intercept(move |call, _| {
        let status = match (call.at - started.last().unwrap() < 10 * MINUTE, started.len()) {
            (true, _) => "InProgress",
            (_, 2) => "Failed",
            _ => "Successful",
        };
        let result = match call.action.as_str() {
            "UpdateAutoScalingGroup" | "StartInstanceRefresh" if status == "InProgress" => panic!("{call} during a refresh"),
            "StartInstanceRefresh" => {
                started.push(call.at);
                String::new()
            }
            "DescribeInstanceRefreshes" => format!(
                "<InstanceRefreshes><member><InstanceRefreshId>{}</InstanceRefreshId><Status>{status}</Status>\
                <StatusReason>unhealthy</StatusReason></member></InstanceRefreshes>",
                started.len()
            ),
            _ => return Twist::Pass,
        };
        xml(200, &format!("<{0}Response><{0}Result>{result}</{0}Result></{0}Response>", call.action))
    });
    let starts =
        || lab.world.calls().iter().filter(|call| call.action == "StartInstanceRefresh").count();
    lab.apply(&version("t3.small", json!({})));
    let next = version("t3.large", json!({ "minHealthyPercentage": 50 }));
    assert_contains(
        lab.world.failure(&next, Goal::Apply),
        &["instance refresh is Failed: unhealthy"],
    );
    assert_eq!(starts(), 1);
    assert_contains(lab.world.decision(&next).disruption.concat(), &["will be replaced in turn"]);
    lab.apply(&next);
    assert_eq!(starts(), 1);
    lab.apply(&version("t3.xlarge", json!({ "enabled": false })));
    assert_eq!(starts(), 0);
    lab.finish(&next);
}
