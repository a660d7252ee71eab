//! Networks and security groups, with EC2's delays and with what EKS leaves in them.

use super::*;

fn network(props: Value) -> Value {
    resource("EC2.Network", with(json!({ "natGateways": "none" }), props))
}

fn with_cluster() -> Value {
    let vpc = json!({ "subnetIds": "${Net.privateSubnetIds}" });
    stack(json!({ "Net": network(json!({})), "C": cluster(json!({ "resourcesVpcConfig": vpc })) }))
}

fn subnets(world: &World, network: &Value, tier: &str) -> String {
    let id = network[format!("{tier}SubnetIds")][0].as_str().unwrap();
    query(world, "ec2:DescribeSubnets", &[("SubnetId.1", id)])
}

#[test]
fn a_new_network_avoids_a_zone_that_eks_bars_and_an_old_one_keeps_its_zones() {
    let it = only(network(json!({})));
    let world = World::new();
    world.cloud().settings_mut().zone_numbers = [1, 3, 2, 4, 5, 6].into();
    world.apply(&it);
    assert_eq!(
        attributes(&world, &it)["It"]["zones"],
        json!(["us-east-1a", "us-east-1c", "us-east-1d"])
    );

    let world = World::with(&it);
    world.cloud().settings_mut().zone_numbers = [1, 3, 2, 4, 5, 6].into();
    assert!(!world.plan(&it).has_changes());
}

#[test]
fn what_eks_leaves_behind_goes_with_the_network() {
    let world = World::with(&with_cluster());
    world.cloud().doom(Doom::ClusterCleanup);
    world.destroy(&with_cluster());
    assert_contains(
        world.writes().join(" "),
        &["DeleteNetworkInterface", "DeleteVpcEndpoints", "DeleteSecurityGroup"],
    );
    assert_eq!(inventory(&world), inventory(&World::new()));
}

#[test]
fn anything_else_is_named_at_once_and_nothing_is_taken_away() {
    let it = only(network(json!({})));
    let world = World::with(&it);
    let subnet = attributes(&world, &it)["It"]["privateSubnetIds"][0].take();
    let theirs = [("SubnetId", subnet.as_str().unwrap()), ("Description", "the team's database")];
    let id = element(&query(&world, "ec2:CreateNetworkInterface", &theirs), "networkInterfaceId");
    let began = world.now();
    assert_contains(world.failure(&it, Goal::Destroy), &[&id, "the team's database"]);
    assert!(world.now() - began < MINUTE);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn each_tier_has_its_own_tags_and_all_have_the_hostname_type() {
    let it = only(network(
        json!({ "tierTags": { "private": { "karpenter.sh/discovery": "shop" } }, "hostnameType": "resource-name" }),
    ));
    let world = World::with(&it);
    let found = attributes(&world, &it)["It"].take();
    assert_contains(
        subnets(&world, &found, "private"),
        &["karpenter.sh/discovery", "resource-name"],
    );
    assert!(!subnets(&world, &found, "public").contains("karpenter"));
    world.apply(&only(network(json!({}))));
    let private = subnets(&world, &found, "private");
    assert!(!private.contains("karpenter") && private.contains("ip-name"), "{private}");
}

#[test]
fn interface_endpoints_come_and_go_with_their_group() {
    let reaching = |services: &[&str]| only(network(json!({ "interfaceEndpoints": services })));
    let world = World::with(&reaching(&[]));
    let bare = inventory(&world);
    world.apply(&reaching(&["ecr.api", "sts"]));
    let created = forms(&world, "CreateVpcEndpoint");
    let summary: Vec<_> = created
        .iter()
        .map(|it| (&*it["ServiceName"], &*it["PrivateDnsEnabled"], it.contains_key("SubnetId.3")))
        .collect();
    assert_eq!(
        summary,
        [
            ("com.amazonaws.us-east-1.ecr.api", "true", true),
            ("com.amazonaws.us-east-1.sts", "true", true)
        ]
    );
    world.apply(&reaching(&["sts"]));
    assert_eq!(world.writes(), ["DeleteVpcEndpoints"]);
    world.apply(&reaching(&[]));
    assert_eq!(inventory(&world), bare);
}

#[test]
fn a_services_full_name_means_the_same_endpoint() {
    let reaching = |services: &[&str]| only(network(json!({ "interfaceEndpoints": services })));
    let in_full = "com.amazonaws.us-east-1.sts";
    let world = World::with(&reaching(&[in_full]));
    for services in [&["sts"][..], &["sts", in_full], &[in_full]] {
        world.apply(&reaching(services));
        assert_eq!(world.writes(), [""; 0]);
    }
}

#[test]
fn an_endpoint_that_is_wanted_again_waits_until_its_predecessor_is_gone() {
    let reaching = |services: &[&str]| only(network(json!({ "interfaceEndpoints": services })));
    let world = World::with(&reaching(&["sts"]));
    world.twist("DeleteVpcEndpoints", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&reaching(&[]), Goal::Apply).is_none());
    world.apply(&reaching(&["sts"]));
    let creates = world.calls().into_iter().filter(|call| call.action == "CreateVpcEndpoint");
    assert_eq!(Vec::from_iter(creates.map(|call| call.accepted())), [true]);
}

#[test]
fn a_controllers_rule_stays_on_request_while_a_rule_of_ours_still_goes() {
    let groups = |keeps: bool, ports: &[u32]| {
        let rules: Vec<_> =
            ports.iter().map(|port| json!({ "port": port, "cidrs": ["10.0.0.0/8"] })).collect();
        let props = json!({ "vpcId": "${Net.vpcId}", "groups": { "node": { "ingress": rules, "keepOtherRules": keeps } } });
        stack(json!({ "Net": network(json!({})), "It": resource("EC2.SecurityGroups", props) }))
    };
    let world = World::with(&groups(true, &[22, 80]));
    let id = attributes(&world, &groups(true, &[22, 80]))["It"]["groupIds"]["node"].take();
    let id = id.as_str().unwrap();
    let rule = [
        ("GroupId", id),
        ("IpPermissions.1.IpProtocol", "tcp"),
        ("IpPermissions.1.FromPort", "31000"),
        ("IpPermissions.1.ToPort", "31000"),
        ("IpPermissions.1.IpRanges.1.CidrIp", "10.1.0.0/16"),
    ];
    query(&world, "ec2:AuthorizeSecurityGroupIngress", &rule);
    let has = |port: u32| {
        query(&world, "ec2:DescribeSecurityGroups", &[("GroupId.1", id)])
            .contains(&format!("<toPort>{port}<"))
    };
    world.apply(&groups(true, &[80]));
    assert_eq!([22, 80, 31000].map(has), [false, true, true]);
    world.apply(&groups(false, &[80]));
    assert!(!has(31000));
}
