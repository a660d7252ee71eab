//! A scaling group keeps serving until what takes over from it works.

use ekstep_host::Response;

use super::machines::{scaling_group, template};
use super::{Lab, ec2_error, form, xml};
use crate::support::wire::Call;
use crate::support::*;

/// A group on the template with the id `template_id`, in a subnet of the default VPC.
fn nodes(lab: &Lab, template_id: &str, props: Value) -> Value {
    let subnet = lab.ec2("ec2.describe_subnets()['Subnets'][0]['SubnetId']");
    let reference = json!({ "id": format!("${{{template_id}.launchTemplateId}}"), "version": "1" });
    let base = json!({ "name": "old", "launchTemplate": reference, "subnets": [subnet], "scalingConfig": sizes(1, 2, 9) });
    stack(json!({ template_id: template(json!({})), "It": scaling_group(with(base, props)) }))
}

fn groups(lab: &Lab, member: &str) -> Value {
    lab.boto(&format!("[it{member} for it in client('autoscaling').describe_auto_scaling_groups()['AutoScalingGroups']]"))
}

fn names(lab: &Lab) -> Value {
    groups(lab, "['AutoScalingGroupName']")
}

fn result(action: &str, content: &str) -> Twist {
    xml(
        200,
        &format!("<{action}Response><{action}Result>{content}</{action}Result></{action}Response>"),
    )
}

/// moto's instances are in service at once. These of the group `new` are not, until `ready_at`.
fn starting(
    status: &'static str,
    ready_at: u64,
) -> impl FnMut(&Call, &mut ekstep_sim::Cloud) -> Twist {
    let pending = |reply: &mut Response| {
        reply.body = String::from_utf8_lossy(&reply.body).replace("InService", "Pending").into();
    };
    move |call, _| match call.action.as_str() {
        "DescribeAutoScalingGroups" if form(call).ends_with("=new") && call.at < ready_at => {
            Twist::Edit(pending)
        }
        "DescribeScalingActivities" => {
            let activity = format!(
                "<StatusCode>{status}</StatusCode><StatusMessage>no capacity</StatusMessage>"
            );
            result(&call.action, &format!("<Activities><member>{activity}</member></Activities>"))
        }
        _ => Twist::Pass,
    }
}

#[test]
fn the_old_group_goes_only_once_the_new_one_has_healthy_instances() {
    let lab = Lab::new();
    lab.apply(&nodes(&lab, "T", json!({})));
    let ready_at = lab.world.now() + 7 * MINUTE;
    lab.world.intercept(starting("InProgress", ready_at));
    let next = nodes(&lab, "T", json!({ "name": "new" }));
    lab.apply(&next);
    let calls = lab.world.calls();
    assert!(calls.iter().find(|it| it.action == "DeleteAutoScalingGroup").unwrap().at >= ready_at);
    assert_eq!(names(&lab), json!(["new"]));
    lab.finish(&next);
}

#[test]
fn a_new_group_that_launches_nothing_fails_with_its_last_activity_and_the_old_one_stays() {
    let lab = Lab::new();
    lab.apply(&nodes(&lab, "T", json!({})));
    lab.world.intercept(starting("Failed", u64::MAX));
    let next = nodes(&lab, "T", json!({ "name": "new" }));
    // The second run finds the new group there already.
    for _ in 0..2 {
        let error = lab.world.failure(&next, Goal::Apply);
        assert_eq!(error.code, "create-failed");
        assert_contains(error, &["0 of 2 healthy instances", "Failed: no capacity"]);
        assert_eq!(names(&lab), json!(["old", "new"]));
    }
    lab.world.calm();
    lab.apply(&next);
    assert_eq!(names(&lab), json!(["new"]));
}

#[test]
fn a_group_under_a_new_id_must_serve_before_the_old_one_goes() {
    let lab = Lab::new();
    lab.apply(&nodes(&lab, "T", json!({})));
    lab.world.intercept(starting("Failed", u64::MAX));
    let mut next = nodes(&lab, "T", json!({ "name": "new" }));
    next["resources"]["Other"] = next["resources"].as_object_mut().unwrap().remove("It").unwrap();
    assert_contains(lab.world.failure(&next, Goal::Apply), &["no capacity"]);
    assert_eq!(names(&lab), json!(["old", "new"]));
}

#[test]
fn a_renamed_template_stays_while_its_groups_update_fails() {
    let lab = Lab::new();
    let old = lab.apply(&nodes(&lab, "T", json!({})))["T"]["launchTemplateId"].take();
    let templates = || {
        lab.ec2(
            "[it['LaunchTemplateId'] for it in ec2.describe_launch_templates()['LaunchTemplates']]",
        )
    };
    let next = nodes(&lab, "Renamed", json!({}));
    lab.world.twist("UpdateAutoScalingGroup", 2, || ec2_error("ValidationError"));
    for _ in 0..2 {
        assert_contains(lab.world.failure(&next, Goal::Apply), &["UpdateAutoScalingGroup"]);
        assert_eq!(groups(&lab, "['LaunchTemplate']['LaunchTemplateId']"), json!([old]));
        assert!(templates().as_array().unwrap().contains(&old));
    }
    let new = lab.apply(&next)["Renamed"]["launchTemplateId"].take();
    assert_eq!(templates(), json!([new]));
}

#[test]
fn a_kill_during_a_refresh_does_not_send_the_declared_size_again() {
    let lab = Lab::new();
    let version = |instance_type: &str, size: u32| {
        let latest = json!({ "id": "${T.launchTemplateId}", "version": "${T.latestVersion}" });
        let mut stack = nodes(
            &lab,
            "T",
            json!({ "launchTemplate": latest, "scalingConfig": sizes(0, size, 9) }),
        );
        stack["resources"]["T"]["props"]["instanceType"] = instance_type.into();
        stack
    };
    lab.apply(&version("t3.small", 0));
    // moto has no refreshes. The host dies at its first look at this one, which then succeeds.
    let mut looks_since_start = None;
    lab.world.intercept(move |call, _| match call.action.as_str() {
        "StartInstanceRefresh" => {
            looks_since_start = Some(0..);
            result(&call.action, "")
        }
        "DescribeInstanceRefreshes" => match looks_since_start.as_mut().and_then(Iterator::next) {
            None => result(&call.action, ""),
            Some(0) => Twist::Crash { delivered: false },
            Some(_) => {
                let refresh = "<InstanceRefreshId>1</InstanceRefreshId><Status>Successful</Status>";
                result(
                    &call.action,
                    &format!("<InstanceRefreshes><member>{refresh}</member></InstanceRefreshes>"),
                )
            }
        },
        _ => Twist::Pass,
    });
    let next = version("t3.large", 1);
    assert!(lab.world.attempt(&next, Goal::Apply).is_none());
    assert_eq!(groups(&lab, "['DesiredCapacity']"), json!([1]));
    lab.boto(
        "client('autoscaling').set_desired_capacity(AutoScalingGroupName='old', DesiredCapacity=3)",
    );
    lab.apply(&next);
    assert_eq!(groups(&lab, "['DesiredCapacity']"), json!([3]));
}
