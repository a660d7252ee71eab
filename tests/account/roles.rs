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

#[test]
fn a_name_that_changes_only_its_letter_case_is_refused() {
    let kinds = [
        ("IAM.Role", json!({ "preset": "node" })),
        ("IAM.Policy", json!({ "document": allowing(json!("s3:*")) })),
    ];
    for (kind, props) in kinds {
        let named = |name: &str| only(resource(kind, with(props.clone(), json!({ "name": name }))));
        let world = World::with(&named("Nodes"));
        assert_contains(world.refusal(&named("nodes"), Goal::Apply), &["letter case", "Nodes"]);
    }
}

#[test]
fn a_profile_of_another_owner_stays_theirs_even_if_it_holds_the_role() {
    let web = |has_profile| {
        only(role(json!({ "name": "web", "preset": "node", "instanceProfile": has_profile })))
    };
    let world = World::with(&web(false));
    let mut create = vec![("InstanceProfileName".to_owned(), "web")];
    for (n, key) in (1..).zip(["ekstep::stack", "ekstep::stage", "ekstep::id"]) {
        create.extend([
            (format!("Tags.member.{n}.Key"), key),
            (format!("Tags.member.{n}.Value"), "other"),
        ]);
    }
    query(
        &world,
        "iam:CreateInstanceProfile",
        &Vec::from_iter(create.iter().map(|(key, value)| (&**key, *value))),
    );
    query(
        &world,
        "iam:AddRoleToInstanceProfile",
        &[("InstanceProfileName", "web"), ("RoleName", "web")],
    );
    assert_contains(world.failure(&web(true), Goal::Apply), &["is not this role's"]);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn a_profile_changes_hands_with_its_role() {
    let web = only(role(json!({ "name": "web", "preset": "node", "instanceProfile": true })));
    let mut world = World::with(&with(web.clone(), json!({ "stack": "other" })));
    world.state = Default::default();
    world.adopt.set(true);
    world.apply(&web);
    world.destroy(&web);
    assert_eq!(inventory(&world), inventory(&World::new()));
}

#[test]
fn the_plan_warns_of_what_a_role_loses() {
    let world = World::with(&only(role(json!({ "preset": "node" }))));
    let plan = world.plan(&only(role(json!({ "preset": "podIdentity" }))));
    assert_contains(
        plan.decisions[0].warnings.join("\n"),
        &["AmazonEKS_CNI_Policy", "no longer name ec2.amazonaws.com"],
    );
}

#[test]
fn a_provider_is_not_deleted_from_under_a_role_that_trusts_it() {
    let trusting = |arn: &str| {
        role(json!({ "serviceAccount": { "providerArn": arn, "namespace": "a", "name": "b" } }))
    };
    let provider =
        resource("IAM.OpenIDConnectProvider", json!({ "url": "https://issuer.example.com" }));
    let world = World::with(&stack(json!({ "Oidc": provider, "It": trusting("${Oidc.arn}") })));
    let alone = only(trusting(&format!("arn:aws:iam::{ACCOUNT}:oidc-provider/issuer.example.com")));
    assert_contains(world.refusal(&alone, Goal::Apply), &["`It` is still declared"]);
    world.apply(&only(role(json!({ "preset": "podIdentity" }))));
    assert_eq!(world.writes(), ["UpdateAssumeRolePolicy", "DeleteOpenIDConnectProvider"]);
}

#[test]
fn a_document_that_iam_calls_malformed_is_refused_offline() {
    let trust = json!({ "Effect": "Allow", "Principal": "*", "Action": "sts:AssumeRole" });
    let cases = [
        (
            json!({ "Statement": with(trust.clone(), json!({ "Resource": "*" })) }),
            "cannot have a `Resource`",
        ),
        (json!({ "Statement": trust, "Version": "2012-10-18" }), "must be 2012-10-17"),
        (json!({ "Statement": trust, "Versoin": "2012-10-17" }), "has `Versoin`"),
        (
            json!({ "Statement": with(trust.clone(), json!({ "Action": [{ "Fn::Sub": "a" }] })) }),
            "list of texts",
        ),
    ];
    for (document, fault) in cases {
        assert_contains(problems(&only(role(json!({ "trustPolicy": document })))), &[fault]);
    }
}
