//! IAM roles.

use super::*;
use crate::support::binary::User;

fn attached(world: &World) -> Vec<String> {
    let name = |mut form: BTreeMap<_, String>| {
        form.remove("PolicyArn").unwrap().rsplit('/').next().unwrap().to_owned()
    };
    forms(world, "AttachRolePolicy").into_iter().map(name).collect()
}

fn trust(world: &World) -> Value {
    forms(world, "CreateRole")[0]["AssumeRolePolicyDocument"].parse::<Value>().unwrap()["Statement"]
        [0]
    .take()
}

#[test]
fn each_preset_trusts_its_service_and_has_its_policies() {
    let presets = [
        ("cluster", "eks", "AmazonEKSClusterPolicy"),
        (
            "autoModeCluster",
            "eks",
            "AmazonEKSBlockStoragePolicy AmazonEKSClusterPolicy AmazonEKSComputePolicy AmazonEKSLoadBalancingPolicy AmazonEKSNetworkingPolicy",
        ),
        (
            "node",
            "ec2",
            "AmazonEC2ContainerRegistryPullOnly AmazonEKSWorkerNodePolicy AmazonEKS_CNI_Policy",
        ),
        (
            "autoModeNode",
            "ec2",
            "AmazonEC2ContainerRegistryPullOnly AmazonEKSWorkerNodeMinimalPolicy",
        ),
        ("fargate", "eks-fargate-pods", "AmazonEKSFargatePodExecutionRolePolicy"),
        ("podIdentity", "pods.eks", ""),
        ("capability", "capabilities.eks", ""),
    ];
    for (preset, service, policies) in presets {
        let world = World::with(&only(role(json!({ "preset": preset }))));
        assert_eq!(trust(&world)["Principal"]["Service"], format!("{service}.amazonaws.com"));
        assert_eq!(attached(&world).join(" "), policies);
    }
}

#[test]
fn a_service_account_is_trusted_by_its_subject_and_audience() {
    let account = json!({ "providerArn": "${Oidc.arn}", "namespace": "shop", "name": "web" });
    let world = World::with(&stack(json!({
        "Oidc": resource("IAM.OpenIDConnectProvider", json!({ "url": "https://issuer.example.com/id/A" })),
        "It": role(json!({ "serviceAccount": account })),
    })));
    let claims = json!({ "issuer.example.com/id/A:aud": "sts.amazonaws.com", "issuer.example.com/id/A:sub": "system:serviceaccount:shop:web" });
    assert_eq!(trust(&world)["Condition"], json!({ "StringEquals": claims }));
    assert_eq!(
        trust(&world)["Principal"]["Federated"],
        format!("arn:aws:iam::{ACCOUNT}:oidc-provider/issuer.example.com/id/A")
    );
}

#[test]
fn policies_compare_by_meaning() {
    let with_policy = |policy| {
        only(role(json!({ "preset": "podIdentity", "inlinePolicies": { "own": policy } })))
    };
    let world = World::with(&with_policy(allowing(json!(["s3:GetObject", "s3:PutObject"]))));
    let same = r#"{ "Statement": { "Resource": ["*"], "Action": ["s3:PutObject", "s3:GetObject"], "Effect": "Allow" }, "Version": "2012-10-17" }"#;
    assert!(!world.plan(&with_policy(json!(same))).has_changes());
    world.apply(&with_policy(allowing(json!("s3:GetObject"))));
    assert_eq!(world.writes(), ["PutRolePolicy"]);
}

#[test]
fn a_policy_variable_in_a_published_file_stays_text() {
    let home = "arn:aws:s3:::home/${aws:username}/*";
    let policy = json!({ "Version": "2012-10-17", "Statement": { "Effect": "Allow", "Action": "s3:*", "Resource": home } });
    let declaring = |policy| {
        only(role(json!({ "preset": "podIdentity", "inlinePolicies": { "own": policy } })))
    };
    let user = User::with(&declaring(json!("${file:policy.json}")));
    user.write("policy.json", format!("\u{feff}{policy:#}").replace('\n', "\r\n"));
    user.ok("apply -f s.yaml --simulate --yes --record run.jsonl");
    assert_contains(user.read("run.jsonl"), &["home%2F%24%7Baws%3Ausername%7D"]);
    user.ok("plan -f s.yaml --simulate --detailed-exitcode");
    assert_contains(problems(&declaring(policy)), &["$${"]);
}

#[test]
fn new_permissions_come_before_old_ones_go_and_drift_is_undone() {
    let managed = |name: &str| format!("arn:aws:iam::aws:policy/{name}");
    let having = |name| {
        only(role(
            json!({ "name": "web", "preset": "podIdentity", "managedPolicyArns": [managed(name)] }),
        ))
    };
    let world = World::with(&having("AmazonS3ReadOnlyAccess"));
    world.apply(&having("ReadOnlyAccess"));
    assert_eq!(world.writes(), ["AttachRolePolicy", "DetachRolePolicy"]);
    query(
        &world,
        "iam:AttachRolePolicy",
        &[("RoleName", "web"), ("PolicyArn", &managed("AdministratorAccess"))],
    );
    world.apply(&having("ReadOnlyAccess"));
    assert_eq!(forms(&world, "DetachRolePolicy")[0]["PolicyArn"], managed("AdministratorAccess"));
}

#[test]
fn a_role_goes_with_its_profile_and_leaves_those_of_others() {
    let node = only(role(
        json!({ "name": "node", "preset": "node", "path": "/team/", "instanceProfile": true }),
    ));
    let world = World::new();
    query(&world, "iam:CreateInstanceProfile", &[("InstanceProfileName", "karpenter")]);
    let before = inventory(&world);
    world.apply(&node);
    let profile = format!("arn:aws:iam::{ACCOUNT}:instance-profile/team/node");
    assert_eq!(attributes(&world, &node)["It"]["instanceProfileArn"], profile);
    query(
        &world,
        "iam:AddRoleToInstanceProfile",
        &[("InstanceProfileName", "karpenter"), ("RoleName", "node")],
    );
    world.destroy(&node);
    assert_eq!(inventory(&world), before);
}

#[test]
fn the_same_stack_in_another_region_takes_nothing_in_iam() {
    let all = [
        role(json!({ "name": "fixed", "preset": "node" })),
        resource("IAM.Policy", json!({ "name": "fixed", "document": allowing(json!("s3:*")) })),
        resource("IAM.OpenIDConnectProvider", json!({ "url": "https://issuer.example.com" })),
    ];
    for resource in all {
        let mut world = World::with(&only(resource.clone()));
        world.cloud().settings_mut().region = "eu-west-1".into();
        world.state = Default::default();
        let before = inventory(&world);
        let refusal = world.refusal(&only(resource.clone()), Goal::Apply);
        assert_eq!(refusal.code, "unowned");
        assert_contains(refusal, &["us-east-1"]);
        world.attempt(&only(resource), Goal::Destroy);
        assert_eq!(inventory(&world), before);
    }
}

#[test]
fn a_generated_role_of_another_region_is_neither_found_nor_pruned() {
    let node = only(role(json!({ "preset": "node" })));
    let mut world = World::with(&node);
    let first = attributes(&world, &node)["It"]["arn"].take();
    world.cloud().settings_mut().region = "eu-west-1".into();
    world.state = Default::default();
    world.request.borrow_mut().prune = true;
    world.apply(&node);
    assert_ne!(attributes(&world, &node)["It"]["arn"], first);
    world.destroy(&node);
    assert!(inventory(&world).iter().any(|arn| *arn == first));
}

#[test]
fn a_role_is_not_deleted_from_under_a_node_group_that_names_it() {
    let both = stack(
        json!({ "R": role(json!({ "name": "own", "preset": "node" })), "G": group(json!({ "nodeRole": "${R.arn}" })) }),
    );
    let world = World::with(&both);
    let alone = stack(
        json!({ "G": group(json!({ "nodeRole": format!("arn:aws:iam::{ACCOUNT}:role/own") })) }),
    );
    assert_contains(world.refusal(&alone, Goal::Apply), &["`G` is still declared"]);
}

#[test]
fn a_role_without_trust_or_with_a_broken_policy_is_refused_offline() {
    assert_contains(problems(&only(role(json!({})))), &["preset"]);
    let broken = role(
        json!({ "preset": "node", "inlinePolicies": { "own": "{ not json" }, "path": "team" }),
    );
    assert_contains(problems(&only(broken)), &["inlinePolicies.own", "path"]);
}
