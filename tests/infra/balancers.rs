//! Load balancers, and instances' places in them.

use super::machines::instance;
use super::{Lab, inventory, on_a_network, resource};
use crate::support::*;

pub fn balancer(props: Value) -> Value {
    resource("ELB.LoadBalancer", with(json!({ "subnets": "${Net.publicSubnetIds}" }), props))
}

#[test]
fn listeners_target_groups_and_members_follow_the_props() {
    let lab = Lab::new();
    let before = inventory(&lab.user);
    let version = |props, joined: Value| {
        on_a_network(
            json!({ "It": balancer(props), "M": instance(json!({ "targetGroupArns": joined })) }),
        )
    };
    let groups = || {
        lab.boto(
            "(lambda elb: {l['Port']: [g['Port'], g['HealthCheckProtocol'], g['HealthCheckIntervalSeconds'], g['HealthyThresholdCount'], \
            len(elb.describe_target_health(TargetGroupArn=g['TargetGroupArn'])['TargetHealthDescriptions'])] \
            for b in elb.describe_load_balancers()['LoadBalancers'] for l in elb.describe_listeners(LoadBalancerArn=b['LoadBalancerArn'])['Listeners'] \
            for g in elb.describe_target_groups(TargetGroupArns=[l['DefaultActions'][0]['TargetGroupArn']])['TargetGroups']})(client('elbv2'))",
        )
    };
    let all = json!("${It.targetGroupArns}");
    let first = lab.apply(&version(json!({}), all.clone()))["It"].take();
    assert_eq!(groups(), json!({ "6443": [6443, "TCP", 10, 5, 1] }));
    let attributes = lab.boto(&format!(
        "client('elbv2').describe_target_group_attributes(TargetGroupArn={})['Attributes']",
        first["targetGroupArns"][0]
    ));
    assert!(
        attributes
            .as_array()
            .unwrap()
            .contains(&json!({ "Key": "preserve_client_ip.enabled", "Value": "false" }))
    );

    let listeners = json!([{ "port": 6443, "healthCheck": { "protocol": "HTTPS", "intervalSeconds": 30 } }, { "port": 443, "targetPort": 8443 }]);
    let two = json!({ "listeners": listeners, "tags": { "a": "b" }, "attributes": { "load_balancing.cross_zone.enabled": true } });
    assert_eq!(lab.apply(&version(two.clone(), all.clone()))["It"]["dnsName"], first["dnsName"]);
    assert_eq!(
        groups(),
        json!({ "6443": [6443, "HTTPS", 30, 5, 1], "443": [8443, "TCP", 10, 5, 1] })
    );
    lab.apply(&version(two, json!(["${It.targetGroupArns[0]}"])));
    assert_eq!(groups()["6443"][4], 0);

    let moved = json!({ "listeners": [{ "port": 443, "targetPort": 9443 }] });
    lab.apply(&version(moved.clone(), all.clone()));
    assert_eq!(
        (groups(), &inventory(&lab.user)["elbv2 TargetGroups"]),
        (json!({ "443": [9443, "TCP", 10, 5, 1] }), &json!(1))
    );
    assert_eq!(
        lab.world.decision(&version(json!({ "scheme": "internal" }), all.clone())).action,
        Action::Replace
    );

    lab.boto(&format!("client('elbv2').delete_load_balancer(LoadBalancerArn={})", first["arn"]));
    assert_contains(
        lab.world.refusal(&version(moved.clone(), all.clone()), Goal::Apply),
        &["is gone", "recreate: true"],
    );
    let again = version(with(moved, json!({ "recreate": true })), all);
    lab.apply(&again);
    assert_eq!(groups(), json!({ "443": [9443, "TCP", 10, 5, 1] }));
    lab.finish(&again);
    assert_eq!(inventory(&lab.user), before);
}

#[test]
fn a_scaling_group_lets_go_of_a_target_group_before_it_takes_the_next() {
    let lab = Lab::new();
    let version = |index: usize| {
        on_a_network(json!({
            "It": balancer(json!({ "listeners": [{ "port": 443 }, { "port": 444 }] })),
            "T": super::machines::template(json!({})),
            "G": super::machines::scaling_group(json!({ "targetGroupArns": [format!("${{It.targetGroupArns[{index}]}}")], "scalingConfig": sizes(0, 0, 1) })),
        }))
    };
    lab.apply(&version(0));
    lab.apply(&version(1));
    let mut writes = lab.world.writes();
    writes.retain(|action| action.ends_with("LoadBalancerTargetGroups"));
    assert_eq!(writes, ["DetachLoadBalancerTargetGroups", "AttachLoadBalancerTargetGroups"]);
}

#[test]
fn a_classic_balancer_and_an_application_balancer() {
    let lab = Lab::new();
    let before = inventory(&lab.user);
    let version = |props, joined: Value| {
        let classic = balancer(with(
            json!({ "type": "classic", "securityGroupIds": ["${G.groupIds.a}"] }),
            props,
        ));
        on_a_network(
            json!({ "G": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": { "a": {} } })), "It": classic, "M": instance(json!({ "loadBalancerNames": joined })), "Web": balancer(json!({ "type": "application", "listeners": [{ "port": 80 }] })) }),
        )
    };
    let described =
        || lab.boto("client('elb').describe_load_balancers()['LoadBalancerDescriptions'][0]");
    let all = lab.apply(&version(
        json!({ "subnets": ["${Net.publicSubnetIds[0]}"] }),
        json!(["${It.name}"]),
    ));
    let it = described();
    assert_eq!(
        it["HealthCheck"],
        json!({ "Target": "TCP:6443", "Interval": 10, "Timeout": 5, "HealthyThreshold": 5, "UnhealthyThreshold": 3 })
    );
    assert_eq!(
        (&it["Instances"][0]["InstanceId"], &it["DNSName"]),
        (&all["M"]["instanceId"], &all["It"]["dnsName"])
    );
    assert_eq!(
        lab.boto("client('elbv2').describe_target_groups()['TargetGroups'][0]['HealthCheckPath']"),
        "/readyz"
    );

    // As many subnets as before, but another.
    let changed = json!({
        "subnets": ["${Net.publicSubnetIds[1]}"],
        "listeners": [{ "port": 443, "targetPort": 6443, "healthCheck": { "protocol": "HTTPS" } }],
        "attributes": { "idle_timeout.timeout_seconds": 600 },
        "tags": { "a": "b" },
    });
    let last = version(changed, json!([]));
    lab.apply(&last);
    let it = described();
    assert_eq!(
        (&it["Subnets"], &it["Instances"]),
        (&json!([all["Net"]["publicSubnetIds"][1]]), &json!([]))
    );
    assert_eq!(
        (it["ListenerDescriptions"].as_array().unwrap().len(), &it["HealthCheck"]["Target"]),
        (1, &json!("HTTPS:6443/readyz"))
    );
    lab.finish(&last);
    assert_eq!(inventory(&lab.user), before);
}

#[test]
fn one_that_has_failed_or_is_in_another_vpc_is_replaced() {
    let lab = Lab::new();
    let first = on_a_network(json!({ "It": balancer(json!({})) }));
    lab.apply(&first);
    let elsewhere = lab.ec2(
        "[it['SubnetId'] for it in ec2.describe_subnets()['Subnets'] if it['DefaultForAz']][:2]",
    );
    let moved = lab
        .world
        .decision(&on_a_network(json!({ "It": balancer(json!({ "subnets": elsewhere })) })));
    assert_eq!((moved.action, moved.changes[0].path.as_str()), (Action::Replace, "/vpcId"));
    let fail = |reply: &mut ekstep_host::Response| {
        reply.body = String::from_utf8_lossy(&reply.body).replace(">active<", ">failed<").into()
    };
    lab.world.twist("DescribeLoadBalancers", 100, move || Twist::Edit(fail));
    assert_eq!(lab.world.decision(&first).action, Action::Replace);
}

fn dns_names(lab: &Lab) -> Value {
    lab.boto("[it['DNSName'] for it in client('elbv2').describe_load_balancers()['LoadBalancers']]")
}

#[test]
fn one_that_vanishes_after_an_interrupted_update_still_needs_consent() {
    let lab = Lab::new();
    let arn = lab.apply(&on_a_network(json!({ "It": balancer(json!({})) })))["It"]["arn"].take();
    let tagged = on_a_network(json!({ "It": balancer(json!({ "tags": { "a": "b" } })) }));
    lab.world.twist("AddTags", 1, || Twist::Crash { delivered: false });
    assert!(lab.world.attempt(&tagged, Goal::Apply).is_none());
    lab.boto(&format!(
        "(lambda elb: [elb.delete_load_balancer(LoadBalancerArn={arn})] + \
        [elb.delete_target_group(TargetGroupArn=it['TargetGroupArn']) for it in elb.describe_target_groups()['TargetGroups']])(client('elbv2'))"
    ));
    assert_contains(lab.world.refusal(&tagged, Goal::Apply), &["is gone", "recreate: true"]);
    assert_eq!(dns_names(&lab), json!([]));
}

#[test]
fn a_replacement_that_deletes_first_goes_on_after_a_kill() {
    let lab = Lab::new();
    let version = |scheme: &str| {
        on_a_network(
            json!({ "It": delete_first(balancer(json!({ "name": "api", "scheme": scheme }))) }),
        )
    };
    lab.apply(&version("internet-facing"));
    lab.world.twist("DeleteTargetGroup", 1, || Twist::Crash { delivered: true });
    assert!(lab.world.attempt(&version("internal"), Goal::Apply).is_none());
    let it = lab.apply(&version("internal"))["It"].take();
    assert_eq!((dns_names(&lab), &it["scheme"]), (json!([it["dnsName"]]), &json!("internal")));
}
