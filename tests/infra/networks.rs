//! Networks and security groups.

use super::{Lab, ec2_error, inventory, on_a_network, resource};
use crate::support::*;

fn network(props: Value) -> Value {
    only(resource("EC2.Network", props))
}

/// Each subnet's range, Kubernetes role, and the type of target of its default routes.
fn layout(lab: &Lab, vpc: &Value) -> Value {
    let of = |what: &str| {
        format!("ec2.describe_{what}(Filters=[{{'Name': 'vpc-id', 'Values': [{vpc}]}}])")
    };
    lab.ec2(&format!(
        "{{s['CidrBlock']: [t['Key'][19:] for t in s.get('Tags', []) if '/role/' in t['Key']] + sorted(\
            v.split('-')[0] for t in {}['RouteTables'] if any(a.get('SubnetId') == s['SubnetId'] for a in t['Associations']) \
            for r in t['Routes'] if (r.get('DestinationCidrBlock') or r.get('DestinationIpv6CidrBlock', '')).endswith('/0') \
            for k, v in r.items() if k.endswith('GatewayId')) for s in {}['Subnets']}}",
        of("route_tables"),
        of("subnets")
    ))
}

#[test]
fn the_usual_layout_grows_shrinks_and_is_repaired() {
    let lab = Lab::new();
    let before = inventory(&lab.user);
    let it = lab.apply(&network(json!({ "zoneCount": 2 })))["It"].take();
    let (public, private) = (json!(["elb", "igw"]), json!(["internal-elb", "nat"]));
    let mut expected = json!({ "10.0.0.0/20": public, "10.0.16.0/20": public, "10.0.64.0/18": private, "10.0.128.0/18": private });
    assert_eq!(layout(&lab, &it["vpcId"]), expected);

    let (table, gateway, subnet) =
        (&it["routeTableIds"][2], &it["natGatewayIds"][1], &it["publicSubnetIds"][0]);
    lab.ec2(&format!(
        "[ec2.delete_route(RouteTableId={table}, DestinationCidrBlock='0.0.0.0/0'), ec2.delete_nat_gateway(NatGatewayId={gateway}), \
        ec2.delete_tags(Resources=[{subnet}], Tags=[{{'Key': 'ekstep::name'}}, {{'Key': 'kubernetes.io/role/elb'}}])]"
    ));
    assert!(lab.world.decision(&network(json!({ "zoneCount": 2 }))).drift);
    let mended = lab.apply(&network(json!({ "zoneCount": 2 })))["It"].take();
    assert_eq!(
        lab.world.writes(),
        ["CreateTags", "DisassociateAddress", "CreateNatGateway", "CreateRoute", "ReplaceRoute"]
    );
    assert_eq!(
        (layout(&lab, &it["vpcId"]), &mended["natAddresses"]),
        (expected.clone(), &it["natAddresses"])
    );

    let more = json!({ "natGateways": "single", "ipv6": true, "s3Endpoint": true, "secondaryCidrBlocks": ["100.64.0.0/16"], "tags": { "a": "<&>" } });
    let grown = lab.apply(&network(more.clone()))["It"].take();
    assert_eq!(
        (&grown["vpcId"], &grown["privateSubnetIds"][1]),
        (&it["vpcId"], &it["privateSubnetIds"][1])
    );
    for (cidr, is_public) in [
        ("0.0/20", true),
        ("16.0/20", true),
        ("32.0/20", true),
        ("64.0/18", false),
        ("128.0/18", false),
        ("192.0/18", false),
    ] {
        expected[format!("10.0.{cidr}")] = if is_public {
            json!(["elb", "igw", "igw"])
        } else {
            json!(["internal-elb", "eigw", "nat"])
        };
    }
    assert_eq!(layout(&lab, &it["vpcId"]), expected);
    assert_eq!(
        [&inventory(&lab.user)["ec2 NatGateways"], &inventory(&lab.user)["ec2 Addresses"]],
        [1, 1]
    );

    let small = network(json!({ "zoneCount": 1, "natGateways": "none", "ipv6": true }));
    assert_contains(
        lab.world.decision(&small).disruption.join(" "),
        &["will be deleted", "loses its way"],
    );
    lab.apply(&small);
    assert_eq!(
        layout(&lab, &it["vpcId"]),
        json!({ "10.0.0.0/20": ["elb", "igw", "igw"], "10.0.64.0/18": ["internal-elb", "eigw"] })
    );
    assert_eq!(
        lab.world.decision(&network(json!({ "zoneCount": 4, "ipv6": true }))).action,
        Action::Replace
    );
    assert_contains(
        lab.world.refusal(
            &network(json!({ "zones": ["us-east-1a", "mars-1b"], "ipv6": true })),
            Goal::Apply,
        ),
        &["this region has the zones"],
    );
    lab.finish(&small);
    assert_eq!(inventory(&lab.user), before);
}

#[test]
fn an_existing_vpc_is_used_and_never_deleted() {
    let lab = Lab::new();
    let vpc = lab.ec2("ec2.create_vpc(CidrBlock='10.9.0.0/16')['Vpc']['VpcId']");
    let theirs = lab.ec2(&format!(
        "ec2.create_subnet(VpcId={vpc}, CidrBlock='10.9.255.0/24')['Subnet']['SubnetId']"
    ));
    let gateway = lab.ec2("ec2.create_internet_gateway()['InternetGateway']['InternetGatewayId']");
    lab.ec2(&format!("ec2.attach_internet_gateway(InternetGatewayId={gateway}, VpcId={vpc})"));
    let before = inventory(&lab.user);

    let borrowing = network(json!({ "existingVpcId": vpc }));
    assert_eq!(lab.apply(&borrowing)["It"]["privateSubnetIds"], json!([theirs]));
    assert_eq!(lab.world.writes(), [""; 0]);
    lab.finish(&borrowing);

    let subnet = |tier, cidr| json!({ "tier": tier, "cidrBlock": cidr, "zone": "us-east-1b" });
    let subnets = [
        subnet("public", "10.9.0.0/24"),
        subnet("private", "10.9.1.0/24"),
        subnet("pod", "10.9.2.0/24"),
    ];
    let building = network(json!({ "existingVpcId": vpc, "subnets": subnets }));
    assert_eq!(lab.apply(&building)["It"]["podSubnetIds"].as_array().unwrap().len(), 1);
    assert!(
        !lab.world.writes().iter().any(|it| it.contains("Vpc") || it.contains("InternetGateway"))
    );
    let expected = json!({ "10.9.0.0/24": ["elb", "igw"], "10.9.1.0/24": ["internal-elb", "nat"], "10.9.2.0/24": ["nat"], "10.9.255.0/24": [] });
    assert_eq!(layout(&lab, &vpc), expected);
    lab.finish(&building);
    assert_eq!(inventory(&lab.user), before);
    assert_contains(
        lab.world.failure(&network(json!({ "existingVpcId": "vpc-0" })), Goal::Apply),
        &["there is no VPC vpc-0"],
    );
}

#[test]
fn anothers_subnet_stays_and_a_nat_failure_is_reported() {
    let (lab, props) = (Lab::new(), json!({ "zoneCount": 1, "name": "main" }));
    lab.world.twist("CreateNatGateway", 1, || ec2_error("NatGatewayLimitExceeded"));
    assert_eq!(lab.world.failure(&network(props.clone()), Goal::Apply).code, "quota");
    let fail = |reply: &mut ekstep_host::Response| {
        let body = String::from_utf8_lossy(&reply.body)
            .replace("<state>available<", "<failureMessage>no room</failureMessage><state>failed<");
        reply.body = body.into();
    };
    lab.world.twist("DescribeNatGateways", 1000, move || Twist::Edit(fail));
    assert_contains(
        lab.world.failure(&network(props.clone()), Goal::Apply),
        &["NAT gateway in us-east-1a failed: no room"],
    );
    lab.world.calm();
    let vpc = lab.apply(&network(props.clone()))["It"]["vpcId"].take();

    let other = with(network(props.clone()), json!({ "stack": "other" }));
    let stranger = World::new();
    stranger.wire.emulator.set(lab.user.endpoint().into()).unwrap();
    assert_eq!(stranger.refusal(&other, Goal::Apply).code, "unowned");

    let theirs = lab.ec2(&format!(
        "ec2.create_subnet(VpcId={vpc}, CidrBlock='10.0.255.0/24')['Subnet']['SubnetId']"
    ));
    assert_contains(
        lab.world.failure(&network(props), Goal::Destroy),
        &["is in use by", theirs.as_str().unwrap()],
    );
    assert_eq!(lab.world.writes(), [""; 0]);
}

#[test]
fn rules_compare_by_meaning_and_groups_that_refer_to_each_other_go() {
    let lab = Lab::new();
    let set = |groups: Value| {
        on_a_network(
            json!({ "It": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": groups })) }),
        )
    };
    let db = json!({ "ingress": [{ "port": 5432, "groups": ["web"] }], "egress": [{ "protocol": "all", "groups": ["web"] }] });
    let merged = json!([{ "port": 443, "cidrs": ["10.1.0.0/16", "10.2.0.0/16", "2001:DB8:0::/32"], "groups": ["db"] }, { "protocol": "icmp", "cidrs": ["0.0.0.0/0"] }]);
    let ids =
        lab.apply(&set(json!({ "db": db, "web": { "ingress": merged } })))["It"]["groupIds"].take();
    let rules = |role: &str, side: &str| {
        lab.ec2(&format!(
            "sorted(f\"{{p['IpProtocol']}} {{p.get('FromPort')}} {{v}}\" for p in ec2.describe_security_groups(GroupIds=[{}])['SecurityGroups'][0]['{side}'] \
            for key in ['IpRanges', 'Ipv6Ranges', 'UserIdGroupPairs'] for it in p[key] for k, v in it.items() if k.startswith(('Cidr', 'GroupId')))",
            ids[role]
        ))
    };
    let id = |role: &str| ids[role].as_str().unwrap();
    let expected = json!([
        "icmp -1 0.0.0.0/0",
        "tcp 443 10.1.0.0/16",
        "tcp 443 10.2.0.0/16",
        "tcp 443 2001:db8::/32",
        format!("tcp 443 {}", id("db"))
    ]);
    assert_eq!(rules("web", "IpPermissions"), expected);
    assert_eq!(rules("db", "IpPermissionsEgress"), json!([format!("-1 None {}", id("web"))]));

    let split = json!([
        { "protocol": 1, "cidrs": ["0.0.0.0/0"] },
        { "protocol": "6", "fromPort": 443, "toPort": 443, "cidrs": ["10.2.0.0/16", "2001:db8::/32"] },
        { "protocol": "TCP", "port": 443, "cidrs": ["10.1.0.0/16"], "groups": [ids["db"]] },
    ]);
    let respelt = set(json!({ "db": db, "web": { "ingress": split } }));
    assert!(!lab.world.plan(&respelt).has_changes());
    lab.ec2(&format!("ec2.authorize_security_group_ingress(GroupId={}, IpProtocol='tcp', FromPort=22, ToPort=22, CidrIp='0.0.0.0/0')", ids["web"]));
    lab.apply(&respelt);
    assert_eq!(
        (lab.world.writes(), rules("web", "IpPermissions")),
        (vec!["RevokeSecurityGroupIngress".into()], expected)
    );

    lab.finish(&respelt);
    let writes = lab.world.writes();
    let first_delete = writes.iter().position(|it| it == "DeleteSecurityGroup").unwrap();
    assert_eq!(writes[..first_delete].iter().filter(|it| it.starts_with("Revoke")).count(), 3);
}

#[test]
fn the_preset_gives_the_standard_rules_and_leaves_the_lb_group_to_kubernetes() {
    let lab = Lab::new();
    let preset = json!({ "type": "selfManaged", "clusterName": "lab", "bastion": true, "apiCidrs": [], "natAddresses": ["192.0.2.1"] });
    let extra = json!({ "node": { "ingress": [{ "port": 9100, "groups": ["controlplane"] }] } });
    let set = on_a_network(
        json!({ "It": resource("EC2.SecurityGroups", json!({ "name": "s", "vpcId": "${Net.vpcId}", "preset": preset, "groups": extra })) }),
    );
    let ids = lab.apply(&set)["It"]["groupIds"].take();
    let rules = lab.ec2(&format!(
        "{{g['GroupName'][2:]: sorted(f\"{{p['FromPort']}}-{{p['ToPort']}} {{it.get('CidrIp') or {{v: k for k, v in {}.items()}}[it['GroupId']]}}\" \
        for p in g['IpPermissions'] for it in p['IpRanges'] + p['UserIdGroupPairs']) \
        for g in ec2.describe_security_groups()['SecurityGroups'] if g['GroupName'] != 'default'}}",
        ids.to_string().replace('"', "'")
    ));
    let expected = json!({
        "apiserver-lb": ["6443-6443 192.0.2.1/32", "6443-6443 controlplane", "6443-6443 node"],
        "bastion": [],
        "controlplane": ["22-22 bastion", "2379-2380 controlplane", "6443-6443 apiserver-lb", "6443-6443 controlplane", "6443-6443 node"],
        "lb": [],
        "node": ["10250-10250 controlplane", "10250-10250 node", "22-22 bastion", "30000-32767 0.0.0.0/0", "9100-9100 controlplane"],
    });
    assert_eq!(rules, expected);
    let marked = lab.ec2("[g['GroupId'] for g in ec2.describe_security_groups(Filters=[{'Name': 'tag:kubernetes.io/cluster/lab', 'Values': ['owned']}])['SecurityGroups']]");
    assert_eq!(marked, json!([ids["lb"]]));
    lab.ec2(&format!("ec2.authorize_security_group_ingress(GroupId={}, IpProtocol='tcp', FromPort=80, ToPort=80, CidrIp='0.0.0.0/0')", ids["lb"]));
    assert!(!lab.world.plan(&set).has_changes());
    lab.finish(&set);
}

#[test]
fn a_group_that_is_still_in_use_goes_in_a_later_apply() {
    let lab = Lab::new();
    let set = |groups: Value| {
        on_a_network(
            json!({ "It": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": groups })) }),
        )
    };
    lab.apply(&set(json!({ "a": {}, "b": {} })));
    lab.world.twist("DeleteSecurityGroup", 100, || ec2_error("DependencyViolation"));
    assert!(lab.world.attempt(&set(json!({ "a": {} })), Goal::Apply).unwrap().unwrap().succeeded());
    assert_contains(lab.world.notes.borrow().join(" "), &["still in use"]);
    lab.world.calm();
    lab.apply(&set(json!({ "a": {} })));
    assert_eq!(lab.world.writes(), ["DeleteSecurityGroup"]);
}
