//! A whole stack, judged by what we did not write: botocore's models, IAM's rules, and moto.

use ekstep_sim::Policy;

use super::*;
use crate::infra::{Lab, form};
use crate::support::binary::User;
use crate::support::moto;

fn everything(n: usize) -> Value {
    let rule = json!({ "port": 440 + n, "cidrs": ["10.0.0.0/8"], "groups": ["node"] });
    let network = json!({ "zoneCount": 2, "natGateways": "single", "ipv6": true, "s3Endpoint": true, "interfaceEndpoints": [(["sts", "ec2"][n % 2])], "tags": { n.to_string(): "x" } });
    let template = json!({ "rootVolume": { "volumeSize": 50 + n }, "securityGroupIds": "${Groups.nodeGroupIds}", "nodeSettings": { "kubeletConfig": { "maxPods": n } }, "instanceTags": { "a": "b" }, "keepVersions": 2 });
    let vpc = json!({ "subnetIds": "${Net.privateSubnetIds}" });
    let above = json!({
        "Net": resource("EC2.Network", network),
        "Groups": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": { "node": { "ingress": [rule] } } })),
        "Template": resource("EC2.LaunchTemplate", template),
        "ClusterRole": role(json!({ "preset": "cluster" })),
        "C": cluster(json!({
            "roleArn": "${ClusterRole.arn}",
            "resourcesVpcConfig": vpc,
            "accessConfig": { "authenticationMode": "API" },
            "encryptionConfig": [{ "provider": { "keyArn": "${Key.arn}" } }],
            "clusterSecurityGroupTags": { n.to_string(): "x" },
        })),
        "Nodes": inside(entry(json!({ "principalArn": "${Role.arn}", "type": "EC2_LINUX" }))),
        "Kro": inside(capability(json!({ "roleArn": format!("{ROLE}{n}"), "tags": { n.to_string(): "x" } }))),
        "Login": inside(identity_provider(json!({ "tags": { n.to_string(): "x" } }))),
    });
    stack(with(foundations(n), above))
}

/// The calls of a life in which each apply has only the policies of its own and the previous file.
fn life() -> Vec<Call> {
    let (world, mut calls, mut before) = (World::brisk(), Vec::new(), Vec::new());
    for n in 1..=3 {
        let own = User::with(&everything(n)).json("iam-policy -f s.yaml")["Statement"]
            .as_array()
            .unwrap()
            .clone();
        let policy =
            json!({ "Version": "2012-10-17", "Statement": ([before, own.clone()].concat()) });
        world.cloud().settings_mut().caller_policy =
            Some(Policy::of_caller(&policy.to_string()).unwrap());
        world.apply(&everything(n));
        calls.extend(world.calls());
        before = own;
    }
    world.cloud().doom(Doom::ClusterCleanup);
    world.destroy(&everything(3));
    calls.extend(world.calls());
    assert_eq!(inventory(&world), inventory(&World::new()));
    calls
}

fn text(call: &Call) -> String {
    String::from_utf8_lossy(&call.answer.as_ref().unwrap().body).into_owned()
}

#[test]
fn no_call_is_denied_and_every_request_and_reply_follows_its_model() {
    let mut calls = life();
    let denied: Vec<_> =
        calls.iter().map(text).filter(|it| it.contains("not authorized")).collect();
    assert_eq!(denied, [""; 0]);

    // The transport has checked those of EKS already.
    calls.retain(|call| call.request.service != "eks");
    let requests: Value =
        calls.iter().map(|it| json!([it.request.service, it.action, form(it)])).collect();
    let reply = |it: &Call| {
        json!([it.request.service, it.action, it.answer.as_ref().unwrap().status, text(it)])
    };
    let replies: Value = calls.iter().map(reply).collect();
    let check = |source, input: &Value| {
        let ran = moto::python(&User::new(), source, &input.to_string());
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out
    };
    assert_eq!(check(include_str!("../infra/conform.py"), &requests), "");
    assert_eq!(check(include_str!("replies.py"), &replies), "");
    let stray =
        json!([["ec2", "DescribeVpcs", 200, "<R><vpcSet><item><vpcid/></item></vpcSet></R>"]]);
    assert_eq!(check(include_str!("replies.py"), &stray), "DescribeVpcs.vpcSet[] has no vpcid\n");
}

#[test]
fn the_example_lives_with_only_the_policy_that_is_printed_for_it() {
    let user = User::with_example("from-scratch.yaml");
    assert!(!user.read("s.yaml").contains(":role/"));
    let run = |line: &str, policy: &str| {
        user.run(&format!("{line} -f s.yaml --simulate --caller-policy {policy}"))
    };
    user.write("all.json", user.json("iam-policy -f s.yaml").to_string());
    user.write("read.json", user.json("iam-policy -f s.yaml --read-only").to_string());
    assert_contains(run("apply --yes", "read.json").err, &["not authorized"]);
    for (line, policy) in [
        ("apply --yes", "all.json"),
        ("plan --detailed-exitcode", "read.json"),
        ("destroy --yes", "all.json"),
    ] {
        let ran = run(&format!("{line} --record run.jsonl"), policy);
        assert_eq!(ran.code, 0, "{line}: {}{}", ran.out, ran.err);
        assert!(!user.read("run.jsonl").contains("not authorized"), "{line}");
    }
    let mut stored =
        ekstep_sim::Stored::open(&user.path(".ekstep/simulated"), Default::default()).unwrap();
    let now = stored.time();
    assert_eq!(stored.cloud_mut().inventory(now), inventory(&World::new()));
    assert_eq!(stored.cloud_mut().clusters(now).len(), 1);
}

#[test]
fn the_same_kinds_live_under_moto() {
    // moto does not read a key's rotation period back, and cannot change these other two.
    let version = |n| {
        let mut resources = foundations(n);
        resources["Key"]["props"]["rotationDays"].take();
        resources["Oidc"]["props"]["clientIds"].take();
        resources["Logs"]["props"]["kmsKeyId"].take();
        stack(resources)
    };
    let lab = Lab::on(moto::start_with_managed_policies);
    let before = crate::infra::inventory(&lab.user);
    let found = lab.apply(&version(1));
    let (name, key) = (&found["Role"]["name"], &found["Key"]["keyId"]);
    let attached = format!(
        "len(client('iam').list_attached_role_policies(RoleName={name})['AttachedPolicies'])"
    );
    let profile = format!(
        "client('iam').get_instance_profile(InstanceProfileName={name})['InstanceProfile']['Roles'][0]['RoleName']"
    );
    let aliased = "client('kms').describe_key(KeyId='alias/k1')['KeyMetadata']['KeyId']";
    let retention = "client('logs').describe_log_groups()['logGroups'][0]['retentionInDays']";
    let rules = "len(client('events').list_rules()['Rules'])";
    assert_eq!(
        lab.boto(&format!("[{attached}, {profile}, {aliased}, {retention}, {rules}]")),
        json!([4, name, key, 1, 5])
    );
    for n in [2, 3] {
        lab.apply(&version(n));
    }
    lab.world.destroy(&version(3));
    assert_eq!(crate::infra::inventory(&lab.user), before);
}

#[test]
fn the_policy_lets_only_the_roles_of_the_stack_be_passed() {
    let user = User::with_example("from-scratch.yaml");
    let policy = user.json("iam-policy -f s.yaml");
    let has_it = |it: &&Value| it["Action"].as_array().unwrap().contains(&json!("iam:PassRole"));
    let statement = policy["Statement"].as_array().unwrap().iter().find(has_it).unwrap();
    let roles = ["ClusterRole", "EbsCsiRole", "KarpenterNodeRole", "KarpenterRole", "NodeRole"];
    assert_eq!(
        statement["Resource"],
        json!(roles.map(|id| format!("arn:*:iam::*:role/shop-{id}-dev-*")))
    );

    user.write("policy.json", policy.to_string());
    assert_contains(
        user.fails("plan -f s.yaml --caller-policy policy.json"),
        &["is for the simulator"],
    );
}
