//! Changes that take a new resource.

use crate::support::*;

fn named(instance_type: &str) -> Value {
    group(json!({ "nodegroupName": "workers", "instanceTypes": [instance_type] }))
}

#[test]
fn a_generated_name_is_replaced_by_creating_first() {
    let world = World::with(&workers(json!({})));
    let (old, next) = (
        world.group_name(),
        workers(json!({ "instanceTypes": ["m6i.large"], "labels": { "a": "b" } })),
    );
    let decision = world.decision(&next);
    let changes: Vec<_> =
        decision.changes.iter().map(|change| (&*change.path, change.action)).collect();
    assert_eq!(changes, [("/instanceTypes", Action::Replace), ("/labels/a", Action::Update)]);
    world.intercept(|call, cloud| {
        if call.action == "DeleteNodegroup" {
            assert!(cloud.nodegroups(call.at).iter().all(|group| group["status"] == "ACTIVE"));
        }
        Twist::Pass
    });
    world.apply(&next);
    assert_eq!(world.writes(), ["CreateNodegroup", "DeleteNodegroup"]);
    assert_ne!(world.group_name(), old);
}

#[test]
fn a_fixed_name_is_refused_until_deleting_first_is_allowed() {
    let world = World::with(&only(named("t3.large")));
    let old = world.group();
    let refusal = world.refusal(&only(named("m6i.large")), Goal::Apply);
    assert_eq!(refusal.code, "needs-replacement");
    assert_contains(refusal.hint().unwrap(), &["deleteBeforeReplace", "2 nodes"]);

    let allowed = only(delete_first(named("m6i.large")));
    assert_eq!(world.decision(&allowed).removals[0].when, When::Before);
    world.apply(&allowed);
    assert_eq!(world.writes(), ["DeleteNodegroup", "CreateNodegroup"]);
    assert_eq!(world.group()["instanceTypes"], json!(["m6i.large"]));
    assert_ne!(world.group()["nodegroupArn"], old["nodegroupArn"]);
}

#[test]
fn a_new_fixed_name_or_none_lets_the_successor_start_first() {
    for name in [json!("workers-2"), Value::Null] {
        let world = World::with(&only(named("t3.large")));
        world.apply(&workers(json!({ "nodegroupName": name, "instanceTypes": ["m6i.large"] })));
        assert_eq!(world.writes(), ["CreateNodegroup", "DeleteNodegroup"]);
    }
}

#[test]
fn nothing_is_deleted_first_if_the_successor_could_not_be_created() {
    let pinned = |extra| {
        only(delete_first(group(with(json!({ "nodegroupName": "w", "version": "1.31" }), extra))))
    };
    let world = World::with(&pinned(json!({})));
    let doomed = [
        (json!({ "nodeRole": "arn:aws:iam::999999999999:role/x" }), "account 999999999999"),
        (json!({ "clusterName": "typo" }), "no cluster typo"),
        (json!({ "launchTemplate": { "name": "missing" } }), "NotFound"),
        (json!({ "diskSize": 50, "scalingConfig": sizes(1, 1, 900) }), "default quota"),
    ];
    for (change, reason) in doomed {
        assert_contains(world.refusal(&pinned(change), Goal::Apply), &[reason]);
    }
    world.cloud().add_cluster("demo", "1.35");
    assert_contains(world.refusal(&pinned(json!({ "diskSize": 50 })), Goal::Apply), &["1.35"]);
}

#[test]
fn reconcile_refuses_an_immutable_difference() {
    let world = World::new();
    world.reconcile(&named("t3.large"), json!({})).unwrap();
    let error = world.reconcile(&named("m6i.large"), json!({})).unwrap_err();
    assert_eq!((&*error.code, world.writes().len()), ("needs-replacement", 0));
    assert_contains(error, &["instanceTypes", "t3.large", "m6i.large"]);
}

#[test]
fn a_successor_starts_at_the_current_size_within_its_bounds() {
    for (first, max, expected) in [(false, 20, 8), (false, 5, 5), (true, 20, 8)] {
        let sized = |disk, max| {
            let props = json!({ "diskSize": disk, "scalingConfig": sizes(1, 2, max) });
            only(with(group(props), json!({ "deleteBeforeReplace": first })))
        };
        let world = World::with(&sized(20, 20));
        world.autoscale(8);
        world.apply(&sized(50, max));
        assert_eq!(world.sent("CreateNodegroup")[0]["scalingConfig"], sizes(1, expected, max));
    }
}

#[test]
fn a_successor_takes_the_size_of_its_own_time_not_the_plans() {
    let sized = |disk| workers(json!({ "diskSize": disk, "scalingConfig": sizes(1, 2, 20) }));
    let world = World::with(&sized(20));
    let name = world.group_name();
    world.intercept(move |call, cloud| {
        if call.action == "DescribeCluster" {
            cloud.autoscale(call.at, "demo", &name, 9);
        }
        Twist::Pass
    });
    world.apply(&sized(50));
    assert_eq!(world.group()["scalingConfig"], sizes(1, 9, 20));
}

#[test]
fn a_failed_successor_leaves_the_old_group_and_does_not_pile_up() {
    let (first, second) = (workers(json!({})), workers(json!({ "diskSize": 50 })));
    let world = World::with(&first);
    let old = world.group();
    for _ in 0..3 {
        world.cloud().doom(Doom::NodegroupCreate);
        assert_eq!(world.failure(&second, Goal::Apply).code, "create-failed");
        assert!(world.groups().len() == 2 && world.groups().contains(&old));
    }
    world.apply(&first);
    assert_eq!(world.group(), old);
}

#[test]
fn the_plan_shows_what_a_replacement_would_reset() {
    let world = World::new();
    let undeclared = json!({ "nodegroupName": "workers", "instanceTypes": ["m6i.large"], "nodeRepairConfig": { "enabled": true } });
    world.reconcile(&group(undeclared), json!({})).unwrap();
    let decision = world.decision(&only(delete_first(group(
        json!({ "nodegroupName": "workers", "diskSize": 99 }),
    ))));
    assert!(decision.changes.iter().any(|change| change.path == "/nodeRepairConfig/enabled"));
    assert_contains(&decision.warnings[0], &["newest AMI"]);
    let reset = decision.changes.iter().find(|change| change.path == "/instanceTypes").unwrap();
    assert_eq!((&reset.to, reset.action), (&json!(["t3.medium"]), Action::Update));
}

#[test]
fn each_immutable_prop_replaces_when_added_and_again_when_dropped() {
    let props = json!({
        "amiType": "BOTTLEROCKET_x86_64",
        "capacityType": "SPOT",
        "diskSize": 40,
        "instanceTypes": ["m6i.large"],
        "launchTemplate": { "name": "base" },
        "nodeRole": "arn:aws:iam::123456789012:role/other",
        "remoteAccess": { "ec2SshKey": "key" },
        "subnets": ["subnet-0c"],
    });
    for (name, value) in props.as_object().unwrap() {
        let world = World::with(&workers(json!({})));
        world.cloud().add_launch_template("base", TemplateData::default());
        for stack in [workers(json!({ name: value })), workers(json!({}))] {
            let forcing =
                world.decision(&stack).changes.into_iter().find(|it| it.action == Action::Replace);
            assert_eq!(forcing.unwrap().path, format!("/{name}"));
            world.apply(&stack);
            assert_eq!(world.writes(), ["CreateNodegroup", "DeleteNodegroup"], "{name}");
        }
    }
}

#[test]
fn protect_refuses_replacement_removal_and_destroy() {
    let protected = |props| with(group(props), json!({ "protect": true }));
    let world = World::with(&only(protected(json!({}))));
    assert_eq!(
        world.refusal(&only(protected(json!({ "diskSize": 50 }))), Goal::Apply).code,
        "protected"
    );
    assert_eq!(world.refusal(&only(protected(json!({}))), Goal::Destroy).code, "protected");
    let without_it = stack(json!({ "Other": profile(json!({})) }));
    assert_eq!(world.refusal(&without_it, Goal::Apply).code, "protected");
    world.apply(&workers(json!({})));
    world.apply(&without_it);
    assert!(world.groups().is_empty());
}

#[test]
fn retain_leaves_what_would_be_deleted() {
    let retained = |props| only(with(group(props), json!({ "retain": true })));
    let world = World::with(&retained(json!({})));
    world.apply(&retained(json!({ "diskSize": 50 })));
    world.apply(&stack(json!({ "Other": profile(json!({})) })));
    assert_eq!(world.groups().len(), 2);
}

#[test]
fn changing_the_kind_replaces() {
    let world = World::with(&workers(json!({})));
    world.apply(&only(profile(json!({}))));
    assert_eq!(world.writes(), ["CreateFargateProfile", "DeleteNodegroup"]);
}

#[test]
fn another_key_or_other_source_groups_replace() {
    let access = |key, group| {
        workers(json!({ "remoteAccess": { "ec2SshKey": key, "sourceSecurityGroups": [group] } }))
    };
    let world = World::with(&access("a", "sg-1"));
    for stack in [access("b", "sg-1"), access("a", "sg-2")] {
        assert_eq!(world.decision(&stack).action, Action::Replace);
    }
}

#[test]
fn a_new_group_warns_of_open_ssh_and_of_the_node_quota() {
    let cases = [
        (json!({ "remoteAccess": { "ec2SshKey": "k" } }), 1),
        (json!({ "remoteAccess": { "ec2SshKey": "k", "sourceSecurityGroups": ["sg-1"] } }), 0),
        (json!({ "scalingConfig": sizes(1, 1, 450) }), 0),
        (json!({ "scalingConfig": sizes(1, 1, 451) }), 1),
    ];
    for (props, warnings) in cases {
        assert_eq!(
            World::new().decision(&workers(props.clone())).warnings.len(),
            warnings,
            "{props}"
        );
    }
}
