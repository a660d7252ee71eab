//! `iam-policy`, against the calls really made.

use std::collections::BTreeSet;

use crate::support::binary::User;
use crate::support::wire::Call;
use crate::support::*;

/// EKS uses these with the caller's rights, so no request of ours shows them.
const INDIRECT: &[&str] = &[
    "iam:",
    "ec2:CreateTags",
    "ec2:DescribeLaunchTemplates",
    "ec2:DescribeRouteTables",
    "ec2:DescribeSecurityGroups",
    "ec2:DescribeSubnets",
    "ec2:DescribeVpcs",
    "ec2:RunInstances",
    "kms:",
];

fn glob(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == text,
        Some((head, tail)) => text
            .strip_prefix(head)
            .is_some_and(|rest| (0..=rest.len()).any(|skip| glob(tail, &rest[skip..]))),
    }
}

fn pairs(policy: &Value) -> Vec<(String, String)> {
    let texts = |list: &Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap() };
    let mut pairs = Vec::new();
    for statement in policy["Statement"].as_array().unwrap() {
        for action in texts(&statement["Action"]) {
            pairs.extend(
                texts(&statement["Resource"])
                    .into_iter()
                    .map(|resource| (action.clone(), resource)),
            );
        }
    }
    pairs
}

/// The ARN that IAM would judge a call by.
fn resource(call: &Call) -> String {
    let (path, query) = call.request.path.split_once('?').unwrap_or((&call.request.path, ""));
    let arn = |rest: String| format!("arn:aws:eks:us-east-1:123456789012:{rest}");
    match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["tags", encoded] => encoded.replace("%3A", ":").replace("%2F", "/"),
        ["clusters", cluster, "updates", _]
            if let Some((key, name)) = query.split_once("Name=") =>
        {
            arn(format!("{key}/{cluster}/{name}/id"))
        }
        ["clusters", cluster, "updates", _] => arn(format!("cluster/{cluster}")),
        ["clusters", cluster, kind, name, ..] if kind.ends_with('s') => {
            let kind = match kind {
                "access-entries" => "access-entry".into(),
                "capabilities" => "capability".into(),
                _ => kind.trim_end_matches('s').replace('-', ""),
            };
            arn(format!("{kind}/{cluster}/{name}/id"))
        }
        ["clusters", cluster, ..] => arn(format!("cluster/{cluster}")),
        [""] if call.request.service == "ssm" => {
            format!("arn:aws:ssm:us-east-1::parameter{}", call.body["Name"].as_str().unwrap())
        }
        _ => "*".into(),
    }
}

#[track_caller]
fn assert_allowed(policy: &Value, calls: &[Call]) {
    let pairs = pairs(policy);
    for call in calls {
        let (action, resource) = (call.request.action().unwrap(), resource(call));
        assert!(
            pairs.iter().any(|(it, on)| *it == action && glob(on, &resource)),
            "{action} on {resource}: {policy:#}"
        );
    }
}

/// Every call is allowed, and every action of the policy is used.
#[track_caller]
fn assert_exact(policy: &Value, calls: &[Call]) {
    assert_allowed(policy, calls);
    let direct = pairs(policy)
        .into_iter()
        .map(|(action, _)| action)
        .filter(|it| !INDIRECT.iter().any(|prefix| it.starts_with(prefix)));
    assert_eq!(
        direct.collect::<BTreeSet<_>>(),
        calls.iter().map(|call| call.request.action().unwrap()).collect()
    );
}

#[test]
fn the_policy_allows_exactly_what_a_lifecycle_calls() {
    let version = |n: u32| {
        let tags = json!({ n.to_string(): "x" });
        let template = json!({ "name": "base", "version": n.to_string() });
        let long = "L".repeat(70);
        stack(
            json!({ "G": group(json!({ "labels": tags, "tags": tags, "launchTemplate": template, "releaseVersion": "latest" })), long: profile(json!({ "tags": tags })) }),
        )
    };
    let (mut world, user) = (World::new(), User::with(&version(1)));
    let (mut planning, mut applying) = (Vec::new(), Vec::new());
    // A search reads what other stacks have in the cluster too.
    let theirs = json!({ "A": addon("vpc-cni", json!({})), "E": entry(json!({})), "I": identity(json!({})), "K": capability(json!({})), "O": identity_provider(json!({})) });
    world.apply(&with(stack(theirs), json!({ "stack": "other" })));
    world.state = Default::default();
    for n in 1..=2 {
        world.cloud().add_launch_template("base", TemplateData::default());
        world.plan(&version(n));
        planning.extend(world.calls());
        world.apply(&version(n));
        applying.extend(world.calls());
    }
    // A group that goes back looks at its cluster's updates.
    world.outside("POST", "/clusters/demo/updates", json!({ "version": "1.32" }));
    world.wait(10 * MINUTE);
    world.request.borrow_mut().rollback = true;
    for minor in ["1.32", "1.31"] {
        let mut moved = version(2);
        moved["resources"]["G"]["props"]["version"] = json!(minor);
        world.plan(&moved);
        planning.extend(world.calls());
        world.apply(&moved);
        applying.extend(world.calls());
    }
    world.destroy(&version(2));
    applying.extend(world.calls());
    assert_exact(&user.json("iam-policy -f s.yaml --read-only"), &planning);
    let policy = user.json("iam-policy -f s.yaml");
    assert_exact(&policy, &applying);

    let allows = |action: &str, arn: &str| {
        pairs(&policy).iter().any(|(it, on)| it == action && glob(on, arn))
    };
    assert!(
        allows("iam:PassRole", ROLE)
            && !allows("iam:PassRole", "arn:aws:iam::123456789012:role/admin")
    );
    assert!(!allows(
        "eks:DeleteNodegroup",
        "arn:aws:eks:us-east-1:123456789012:nodegroup/demo/other/id"
    ));
}

#[test]
fn the_policy_allows_every_call_of_the_cluster_kinds() {
    for lifecycle in
        crate::faults::lifecycles::all().into_iter().filter(|it| it.name.ends_with("cluster"))
    {
        let (world, user) = (lifecycle.start(), User::with(&lifecycle.after));
        world.plan(&lifecycle.after);
        assert_allowed(&user.json("iam-policy -f s.yaml --read-only"), &world.calls());
        world.attempt(&lifecycle.after, lifecycle.goal);
        assert_allowed(&user.json("iam-policy -f s.yaml"), &world.calls());
    }
}
