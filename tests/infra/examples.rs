//! The examples, unedited, through the binary.

use super::{inventory, on_a_network, resource};
use crate::scenarios::kind_examples::{NEEDING_MOTO, example};
use crate::support::binary::User;
use crate::support::moto::{self, boto};
use crate::support::*;

const FAST: &str = "-f s.yaml --yes --time-scale 20";

#[test]
fn self_managed_applies_changes_repairs_and_leaves_nothing() {
    let mut user = User::with_example("self-managed.yaml");
    assert_contains(user.fails("plan -f s.yaml --simulate"), &["does not model AWS."]);
    let _moto = moto::start_empty(&mut user);
    let before = inventory(&user);
    user.ok(&format!("apply {FAST} --record run.jsonl"));
    user.ok("plan -f s.yaml --detailed-exitcode");
    user.ok("replay run.jsonl");
    let during = inventory(&user);
    let more = |what: &str| during[what].as_i64().unwrap() - before[what].as_i64().unwrap();
    let expected = [
        ("ec2 Subnets", 4),
        ("ec2 NatGateways", 2),
        ("ec2 SecurityGroups", 6),
        ("ec2 Reservations", 3),
        ("elbv2 TargetGroups", 1),
        ("s3 Buckets", 1),
        ("secretsmanager SecretList", 1),
    ];
    assert_eq!(expected.map(|(what, _)| (what, more(what))), expected);
    for kind in [
        "EC2.Network",
        "EC2.SecurityGroups",
        "EC2.Instance",
        "EC2.LaunchTemplate",
        "AutoScaling.Group",
        "ELB.LoadBalancer",
        "S3.Bucket",
    ] {
        let listed = user.json(&format!("list AWS.{kind}"));
        assert_eq!(
            (listed.as_array().unwrap().len(), &listed[0]["tags"]["ekstep::stack"]),
            (1, &json!("lab")),
            "{kind}"
        );
    }

    let edits = [
        ("zoneCount: 2", "zoneCount: 3"),
        ("maxSize: 5", "maxSize: 9"),
        ("join.yaml", "node.yaml"),
        ("203.0.113.0", "198.51.100.0"),
    ];
    user.write(
        "s.yaml",
        edits.iter().fold(user.read("s.yaml"), |text, (old, new)| text.replace(old, new)),
    );
    boto(
        &user,
        "[client('ec2').delete_route(RouteTableId=it['RouteTableId'], DestinationCidrBlock='0.0.0.0/0') \
        for it in client('ec2').describe_route_tables(Filters=[{'Name': 'tag:ekstep::id', 'Values': ['Network']}])['RouteTables']]",
    );
    assert_contains(user.ok(&format!("apply {FAST}")), &["1 replaced"]);
    user.ok("plan -f s.yaml --detailed-exitcode");
    let group =
        boto(&user, "client('autoscaling').describe_auto_scaling_groups()['AutoScalingGroups'][0]");
    assert_eq!([&group["MaxSize"], &group["LaunchTemplate"]["Version"]], [&json!(9), &json!("2")]);
    assert_eq!(group["VPCZoneIdentifier"].as_str().unwrap().split(',').count(), 3);
    let routes = "[r for it in client('ec2').describe_route_tables()['RouteTables'] for r in it['Routes'] if r.get('DestinationCidrBlock') == '0.0.0.0/0']";
    assert_eq!(boto(&user, routes).as_array().unwrap().len(), 6);

    // A lost state is found again by the tags. Only the bootstrap data cannot be listed.
    let plan = user.json("plan -f s.yaml --state elsewhere").to_string();
    assert_eq!(plan.matches("\"action\":\"create\"").count(), 1, "{plan}");

    user.ok(&format!("destroy {FAST}"));
    assert_eq!(inventory(&user), before);
}

#[test]
fn a_node_group_gets_a_new_network_role_and_template() {
    let template = json!({ "id": "${T.launchTemplateId}", "version": "${T.latestVersion}" });
    let subnets = "${Net.privateSubnetIds}";
    let mut user = User::with(&on_a_network(json!({
        "ClusterRole": resource("IAM.Role", json!({ "preset": "cluster" })),
        "NodeRole": resource("IAM.Role", json!({ "preset": "node" })),
        "C": cluster(json!({ "roleArn": "${ClusterRole.arn}", "resourcesVpcConfig": { "subnetIds": subnets } })),
        "T": resource("EC2.LaunchTemplate", json!({ "rootVolume": { "volumeSize": 80 } })),
        "G": inside(group(json!({ "nodeRole": "${NodeRole.arn}", "subnets": subnets, "launchTemplate": template }))),
    })));
    let _moto = moto::start_with_managed_policies(&mut user);
    let before = inventory(&user);
    user.ok(&format!("apply {FAST}"));
    user.ok("plan -f s.yaml --detailed-exitcode");
    let (group, network) = (
        user.json("list AWS.EKS.Nodegroup")[0].take(),
        user.json("list AWS.EC2.Network")[0].take(),
    );
    assert_eq!(group["subnets"], network["privateSubnetIds"]);
    let template = boto(
        &user,
        "client('ec2').describe_launch_templates()['LaunchTemplates'][0]['LaunchTemplateId']",
    );
    assert_eq!(group["launchTemplate"]["id"], template);
    user.ok(&format!("destroy {FAST}"));
    assert_eq!(inventory(&user), before);
}

#[test]
fn the_examples_of_kinds_that_are_not_simulated_converge_and_leave_nothing() {
    let mut user = User::new();
    let _moto = moto::start_with_managed_policies(&mut user);
    let before = inventory(&user);
    for kind in NEEDING_MOTO {
        user.write("s.yaml", example(kind));
        user.ok(&format!("apply {FAST}"));
        user.ok("plan -f s.yaml --detailed-exitcode");
        user.ok(&format!("destroy {FAST}"));
    }
    assert_eq!(inventory(&user), before);
}
