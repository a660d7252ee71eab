//! Add-ons, and the rules of UpdateAddon.

use crate::support::*;

const OTHER_ROLE: &str = "arn:aws:iam::123456789012:role/other";

fn cni(props: Value) -> Value {
    only(addon("vpc-cni", props))
}

fn installed(world: &World) -> Value {
    world.cloud().addons(world.now()).remove(0)
}

#[test]
fn aliases_resolve_for_the_clusters_version_and_builds_sort_by_number() {
    let world = World::with(&cni(json!({ "addonVersion": "default" })));
    assert_eq!(installed(&world)["addonVersion"], "v1.19.0-eksbuild.1");
    world.apply(&cni(json!({ "addonVersion": "latest" })));
    assert_eq!(installed(&world)["addonVersion"], "v1.19.2-eksbuild.10");
    for unchanged in [json!({ "addonVersion": "default" }), json!({})] {
        assert!(!world.plan(&cni(unchanged)).has_changes(), "neither goes back");
    }
}

#[test]
fn a_version_that_is_unknown_or_unfit_is_refused_with_the_choices() {
    let world = World::with(&cni(json!({ "addonVersion": "v1.19.2-eksbuild.9" })));
    let cases = [
        ("v9.9.9-eksbuild.1", "not offered for Kubernetes 1.31"),
        ("v1.21.0-eksbuild.1", "not offered"),
    ];
    for (version, reason) in cases {
        let refusal = world.refusal(&cni(json!({ "addonVersion": version })), Goal::Apply);
        assert_contains(
            refusal,
            &[reason, "default, latest, v1.19.2-eksbuild.10, v1.19.2-eksbuild.9"],
        );
    }
    assert_contains(
        world.refusal(&only(addon("core-dns", json!({}))), Goal::Apply),
        &["did you mean `coredns`"],
    );
}

#[test]
fn vpc_cni_goes_through_each_of_its_minors() {
    let world = World::with(&cni(json!({})));
    world.cloud().add_cluster("demo", "1.33");
    world.apply(&cni(json!({ "addonVersion": "default" })));
    let versions: Vec<_> =
        world.sent("UpdateAddon").iter().map(|body| body["addonVersion"].clone()).collect();
    assert_eq!(versions, ["v1.20.2-eksbuild.10", "v1.21.0-eksbuild.1"]);
}

#[test]
fn configuration_is_compared_by_meaning() {
    let world = World::with(&cni(
        json!({ "configurationValues": "{\"env\": {\"WARM_IP_TARGET\": \"5\"}}\n" }),
    ));
    let spellings = [
        json!({ "env": { "WARM_IP_TARGET": "5" } }),
        json!("# warm\nenv:\n  <<: &a {WARM_IP_TARGET: '5'}\n"),
    ];
    for values in spellings {
        assert!(!world.plan(&cni(json!({ "configurationValues": values }))).has_changes());
    }
    let change = world
        .decision(&cni(json!({ "configurationValues": "env: {WARM_IP_TARGET: '6'}" })))
        .changes
        .remove(0);
    assert_eq!((&*change.path, change.to), ("/configurationValues/env/WARM_IP_TARGET", json!("6")));
}

#[test]
fn configuration_is_checked_against_the_add_ons_schema() {
    let values =
        json!({ "replicaCont": 2, "resources": { "limits": { "cpu": [] } }, "corefile": 5 });
    let refusal = World::new()
        .refusal(&only(addon("coredns", json!({ "configurationValues": values }))), Goal::Apply);
    assert_contains(
        refusal,
        &[
            "replicaCont: unknown field; did you mean `replicaCount`",
            "resources/limits/cpu: expected",
            "corefile: expected string; put it in quotes",
        ],
    );
    let bomb: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for (text, reason) in [
        ("a: [".into(), "neither JSON nor YAML"),
        ("[1]".into(), "mapping"),
        (format!("a0: &a0 x\n{bomb}"), "too large"),
    ] {
        let problems = World::new()
            .parse(&cni(json!({ "configurationValues": text })).to_string())
            .err()
            .unwrap();
        assert_contains(&problems[0], &[reason]);
    }
}

#[test]
fn an_update_keeps_what_it_does_not_name_and_clears_what_was_dropped() {
    let full = json!({
        "serviceAccountRoleArn": ROLE,
        "configurationValues": { "enableNetworkPolicy": "true" },
        "podIdentityAssociations": [{ "serviceAccount": "aws-node", "roleArn": ROLE }],
    });
    let world = World::with(&cni(full.clone()));
    world.apply(&cni(with(full.clone(), json!({ "addonVersion": "latest" }))));
    assert_eq!(
        world.sent("UpdateAddon"),
        [json!({ "addonVersion": "v1.19.2-eksbuild.10", "serviceAccountRoleArn": ROLE })]
    );

    world.apply(&cni(with(full, json!({ "podIdentityAssociations": [{ "serviceAccount": "aws-node", "roleArn": OTHER_ROLE }] }))));
    assert_eq!(world.cloud().pod_identity_associations(world.now())[0]["roleArn"], OTHER_ROLE);

    world.apply(&cni(json!({})));
    assert_eq!(
        world.sent("UpdateAddon"),
        [json!({ "configurationValues": "{}", "podIdentityAssociations": [] })]
    );
    assert!(installed(&world)["serviceAccountRoleArn"].is_null());
}

#[test]
fn a_role_that_was_never_declared_survives_an_update() {
    let world = World::new();
    world.outside(
        "POST",
        "/clusters/demo/addons",
        json!({ "addonName": "vpc-cni", "serviceAccountRoleArn": ROLE }),
    );
    world.adopt.set(true);
    world.apply(&cni(json!({ "addonVersion": "latest" })));
    assert_eq!(installed(&world)["serviceAccountRoleArn"], ROLE);
}

#[test]
fn a_conflict_shows_its_paths_and_is_cured_without_removing_the_cni() {
    let (world, path) = (World::new(), ".spec.template.spec.containers[name=\"aws-node\"].image");
    world.cloud().edit_addon_field("demo", "vpc-cni", path);
    for mode in [json!("PRESERVE"), Value::Null] {
        let error = world.failure(&cni(json!({ "resolveConflictsOnCreate": mode })), Goal::Apply);
        assert_contains(&error, &["ConfigurationConflict", path]);
        assert_contains(error.hint().unwrap(), &["OVERWRITE"]);
    }
    world.apply(&cni(json!({ "resolveConflictsOnCreate": "OVERWRITE" })));
    assert_eq!(world.writes(), ["UpdateAddon"]);
    assert!(world.cloud().edited_addon_fields("demo", "vpc-cni").is_empty());
}

#[test]
fn an_update_has_a_conflict_mode_of_its_own() {
    for (mode, edits_left) in [("PRESERVE", 1), ("OVERWRITE", 0)] {
        let world = World::with(&cni(json!({ "resolveConflictsOnCreate": "OVERWRITE" })));
        world.cloud().edit_addon_field("demo", "vpc-cni", ".spec.replicas");
        let next = json!({ "addonVersion": "latest", "resolveConflictsOnCreate": "OVERWRITE" });
        assert_contains(world.failure(&cni(next.clone()), Goal::Apply), &[".spec.replicas"]);
        world.apply(&cni(with(next, json!({ "resolveConflictsOnUpdate": mode }))));
        assert_eq!(world.cloud().edited_addon_fields("demo", "vpc-cni").len(), edits_left);
    }
}

#[test]
fn a_failed_update_that_stays_in_place_is_still_a_failure() {
    let world = World::with(&cni(json!({})));
    world.cloud().doom(Doom::AddonUpdate);
    let error = world.failure(&cni(json!({ "addonVersion": "latest" })), Goal::Apply);
    assert_eq!(
        (&*error.code, &error.details["attributes"]["addonVersion"]),
        ("update-failed", &json!("v1.19.2-eksbuild.10"))
    );
}

#[test]
fn the_core_three_are_preserved_unless_told_otherwise() {
    let cases = [
        ("vpc-cni", Value::Null, true),
        ("kube-proxy", json!(false), false),
        ("eks-pod-identity-agent", Value::Null, false),
        ("eks-pod-identity-agent", json!(true), true),
    ];
    for (name, preserve, runs) in cases {
        let world = World::with(&only(addon(name, json!({ "preserveOnDelete": preserve }))));
        world.apply(&stack(json!({ "Other": entry(json!({})) })));
        assert!(world.cloud().addons(world.now()).is_empty());
        assert_eq!(world.cloud().runs_software(world.now(), "demo", name), runs, "{name}");
    }
}

#[test]
fn the_association_that_a_preserved_add_on_left_is_named_at_once() {
    let stack = cni(
        json!({ "podIdentityAssociations": [{ "serviceAccount": "aws-node", "roleArn": ROLE }] }),
    );
    let world = World::with(&stack);
    world.destroy(&stack);
    assert_contains(
        world.refusal(&stack, Goal::Apply),
        &["kube-system/aws-node has the association", "delete it"],
    );
}

/// vpc-cni beside a standalone association for its service account, and then with that moved in.
fn before_and_after_moving_the_association() -> (Value, Value) {
    let standalone = identity(json!({ "namespace": "kube-system", "serviceAccount": "aws-node" }));
    let own = json!([{ "serviceAccount": "aws-node", "roleArn": OTHER_ROLE }]);
    (
        stack(json!({ "It": addon("vpc-cni", json!({})), "Identity": standalone })),
        cni(json!({ "podIdentityAssociations": own })),
    )
}

#[test]
fn moving_an_association_into_its_add_on_is_refused_until_the_old_one_is_gone() {
    let (before, after) = before_and_after_moving_the_association();
    let world = World::with(&before);
    let associations = || world.cloud().pod_identity_associations(world.now());
    assert_contains(
        world.refusal(&after, Goal::Apply),
        &["podIdentityAssociations/0/serviceAccount", "`Identity`", "in an earlier apply"],
    );
    assert_eq!(associations()[0]["roleArn"], ROLE);

    world.apply(&cni(json!({})));
    world.apply(&after);
    let [association] = associations().try_into().unwrap();
    assert_eq!(association["roleArn"], OTHER_ROLE);
    assert_eq!(association["ownerArn"], installed(&world)["addonArn"]);
}

#[test]
fn an_association_in_the_way_of_an_update_is_not_waited_for_like_a_turn() {
    let (before, after) = before_and_after_moving_the_association();
    let world = World::with(&before);
    let started = world.now();
    let error = world.reconcile(&after["resources"]["It"], json!({})).unwrap_err();
    assert_contains(error, &["UpdateAddon", "Association already exists"]);
    assert!(world.now() - started < 2 * MINUTE);
}

#[test]
fn an_add_on_gets_its_association_without_the_right_to_list_them() {
    let (_, stack) = before_and_after_moving_the_association();
    let world = World::new();
    let denied = || aws_error(403, "AccessDeniedException", "no");
    world.twist("ListPodIdentityAssociations", usize::MAX, denied);
    assert_contains(&world.decision(&stack).warnings[0], &["may have an association already"]);
    world.apply(&stack);
    assert_eq!(world.cloud().pod_identity_associations(world.now())[0]["roleArn"], OTHER_ROLE);
}

#[test]
fn degraded_is_a_failure_or_by_choice_a_warning() {
    let world = World::new();
    let dns = |props| only(addon("coredns", props));
    assert_contains(
        &world.decision(&dns(json!({}))).warnings[0],
        &["nowhere to run", "no node group"],
    );
    let error = world.failure(&dns(json!({})), Goal::Apply);
    assert_contains(&error, &["DEGRADED", "InsufficientNumberOfReplicas"]);
    assert_contains(error.hint().unwrap(), &["acceptDegraded"]);
    world.apply(&dns(json!({ "acceptDegraded": true })));
    assert_eq!(world.writes(), [""; 0]);
    assert_contains(world.notes.borrow().last().unwrap(), &["InsufficientNumberOfReplicas"]);
}

#[test]
fn coredns_recovers_when_nodes_arrive_beside_it() {
    World::with(&stack(json!({ "Dns": addon("coredns", json!({})), "G": group(json!({})) })));
}

#[test]
fn the_plan_knows_whether_a_profile_will_take_coredns() {
    let cases = [
        (json!({ "namespace": "kube-*" }), true),
        (json!({ "namespace": "kube-system", "labels": { "k8s-app": "kube-dn?" } }), true),
        (json!({ "namespace": "kube-system", "labels": { "app": "other" } }), false),
        (json!({ "namespace": "default" }), false),
    ];
    for (selector, runs) in cases {
        let dns = addon("coredns", json!({ "configurationValues": { "computeType": "Fargate" } }));
        let both = stack(
            json!({ "P": profile(json!({ "selectors": [selector] })), "It": with(dns, json!({ "dependsOn": "P" })) }),
        );
        let world = World::new();
        assert_eq!(world.decision(&both).warnings.is_empty(), runs, "{selector}");
        assert_eq!(world.attempt(&both, Goal::Apply).unwrap().unwrap().succeeded(), runs);
    }
}

#[test]
fn vpc_cni_can_come_before_any_node() {
    let bare = |depends_on: Value| {
        let nodes = with(inside(group(json!({}))), json!({ "dependsOn": depends_on }));
        json!({ "C": cluster(json!({ "bootstrapSelfManagedAddons": false })), "G": nodes })
    };
    assert_contains(
        World::new().failure(&stack(bare(json!([]))), Goal::Apply),
        &["NodeCreationFailure"],
    );
    World::with(&stack(with(
        bare(json!(["Cni"])),
        json!({ "Cni": inside(addon("vpc-cni", json!({}))) }),
    )));
}

#[test]
fn a_new_namespace_takes_a_new_add_on() {
    let placed = |namespace| {
        addon("eks-pod-identity-agent", json!({ "namespaceConfig": { "namespace": namespace } }))
    };
    let world = World::with(&only(placed("a")));
    assert_eq!(world.refusal(&only(placed("b")), Goal::Apply).code, "needs-replacement");
    world.apply(&only(delete_first(placed("b"))));
    assert_eq!(installed(&world)["namespaceConfig"]["namespace"], "b");
}
