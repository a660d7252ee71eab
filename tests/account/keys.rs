//! KMS keys, and the clusters that they encrypt.

use std::sync::atomic::Ordering;

use super::*;

fn key(props: Value) -> Value {
    resource("KMS.Key", props)
}

fn encrypted(key: &str) -> Value {
    cluster(json!({ "encryptionConfig": [{ "provider": { "keyArn": key } }] }))
}

fn state(world: &World, arn: &Value) -> Value {
    call(world, "kms:DescribeKey", json!({ "KeyId": arn }))["KeyMetadata"]["KeyState"].take()
}

#[test]
fn a_key_rotates_unless_told_not_to_and_its_alias_moves() {
    let world = World::with(&only(key(json!({ "alias": "alias/a" }))));
    assert_eq!(world.writes(), ["CreateKey", "EnableKeyRotation", "CreateAlias"]);
    world.apply(&only(key(
        json!({ "alias": "alias/b", "rotation": false, "policy": key_policy() }),
    )));
    assert_eq!(
        world.writes(),
        ["TagResource", "DisableKeyRotation", "PutKeyPolicy", "CreateAlias", "DeleteAlias"]
    );
}

#[test]
fn a_delete_is_only_scheduled_and_frees_the_alias() {
    let it = only(key(json!({ "alias": "alias/a", "deletionWindowDays": 9 })));
    let world = World::with(&it);
    let old = attributes(&world, &it)["It"]["arn"].take();
    world.destroy(&it);
    assert_eq!(world.sent("ScheduleKeyDeletion")[0]["PendingWindowInDays"], 9);
    assert_eq!(state(&world, &old), "PendingDeletion");
    world.apply(&it);
    assert_ne!(attributes(&world, &it)["It"]["arn"], old);
}

#[test]
fn a_key_that_somebody_has_scheduled_for_deletion_is_rescued() {
    let it = only(key(json!({})));
    let world = World::with(&it);
    let arn = attributes(&world, &it)["It"]["arn"].take();
    call(&world, "kms:ScheduleKeyDeletion", json!({ "KeyId": arn }));
    world.apply(&it);
    assert_eq!((state(&world, &arn), world.sent("CreateKey").len()), (json!("Enabled"), 0));
}

#[test]
fn a_key_is_not_deleted_while_any_cluster_uses_it() {
    let it = only(key(json!({})));
    let mut world = World::with(&it);
    let arn = attributes(&world, &it)["It"]["arn"].take();
    let own_state = std::mem::take(&mut world.state);
    let theirs = with(only(encrypted(arn.as_str().unwrap())), json!({ "stack": "other" }));
    world.apply(&theirs);
    let their_state = std::mem::replace(&mut world.state, own_state.clone());
    assert_contains(world.refusal(&it, Goal::Destroy), &["in use by", "main"]);

    // A host without our engine is refused by the component itself.
    let input = json!({ "props": {}, "attributes": attributes(&world, &it)["It"] });
    assert_contains(world.run(Verb::Delete, "AWS.KMS.Key", input).unwrap_err(), &["main"]);
    assert_eq!(state(&world, &arn), "Enabled");

    world.state = their_state;
    world.destroy(&theirs);
    world.state = own_state;
    world.destroy(&it);
    assert_eq!(state(&world, &arn), "PendingDeletion");
}

#[test]
fn a_key_goes_after_the_cluster_of_its_own_stack_and_never_before() {
    let both = stack(json!({ "K": key(json!({})), "C": encrypted("${K.arn}") }));
    let world = World::with(&both);
    assert_contains(
        world.refusal(&stack(json!({ "C": cluster(json!({})) })), Goal::Apply),
        &["`C` is still declared"],
    );
    world.destroy(&both);
    assert_eq!(world.writes(), ["DeleteCluster", "DeleteAlias", "ScheduleKeyDeletion"]);
}

#[test]
fn a_cluster_may_name_its_key_by_an_alias_and_stays_when_the_alias_moves() {
    let world = World::new();
    let new_key = || call(&world, "kms:CreateKey", json!({}))["KeyMetadata"]["Arn"].take();
    let first = new_key();
    call(&world, "kms:CreateAlias", json!({ "AliasName": "alias/eks", "TargetKeyId": first }));
    for name in [format!("arn:aws:kms:us-east-1:{ACCOUNT}:alias/eks"), "alias/eks".into()] {
        world.apply(&only(encrypted(&name)));
    }
    call(&world, "kms:UpdateAlias", json!({ "AliasName": "alias/eks", "TargetKeyId": new_key() }));
    assert!(!world.plan(&only(encrypted("alias/eks"))).has_changes());
    assert_contains(world.notes.borrow().join("\n"), &["cannot change", first.as_str().unwrap()]);
}

#[test]
fn a_create_whose_reply_is_lost_makes_no_second_key() {
    let world = World::new();
    world.twist("CreateKey", 1, || Twist::LoseReply);
    world.apply(&only(key(json!({}))));
    assert_eq!(world.sent("CreateKey").len(), 1);
}

/// Creates a key while the reply to that is lost, and `ListKeys` does not show it for 15 seconds.
/// `meanwhile` gets every other call after the create, with the time since then.
fn keys_made_in_doubt(
    world: &World,
    meanwhile: impl Fn(&Call, u64) -> Twist + Send + 'static,
) -> usize {
    let mut before_the_create = None;
    world.intercept(move |call, cloud| match &mut before_the_create {
        None if call.action == "CreateKey" => {
            before_the_create = Some((call.at, cloud.clone()));
            Twist::LoseReply
        }
        None => Twist::Pass,
        Some((at, before)) if call.action == "ListKeys" && call.at - *at < 15_000 => {
            Twist::Answer(Ok(call.deliver(before)))
        }
        Some((at, _)) => meanwhile(call, call.at - *at),
    });
    world.apply(&only(key(json!({}))));
    world.sent("CreateKey").len()
}

#[test]
fn a_clock_that_jumps_ahead_after_a_lost_reply_makes_no_second_key() {
    let world = World::new();
    let skew = world.wire.skew.clone();
    let jump = move |_: &Call, _| {
        skew.store(30_000, Ordering::Relaxed);
        Twist::Pass
    };
    assert_eq!(keys_made_in_doubt(&world, jump), 1);
}

#[test]
fn a_slow_look_after_a_lost_reply_makes_no_second_key() {
    let outage = |call: &Call, since_ms| match &*call.action {
        "ListAliases" if since_ms < 25_000 => aws_error(503, "KMSInternalException", "try again"),
        _ => Twist::Pass,
    };
    assert_eq!(keys_made_in_doubt(&World::new(), outage), 1);
}

#[test]
fn undoing_a_new_name_goes_back_to_the_key_that_the_cluster_has() {
    let both = |props| {
        stack(
            json!({ "K": key(with(json!({ "alias": "eks" }), props)), "C": encrypted("${K.arn}") }),
        )
    };
    let world = World::with(&both(json!({})));
    let first = attributes(&world, &both(json!({})))["K"]["arn"].take();
    world.failure(&both(json!({ "name": "new" })), Goal::Apply);
    world.apply(&both(json!({})));
    assert_eq!(world.writes(), ["UpdateAlias", "ScheduleKeyDeletion"]);
    assert_eq!(state(&world, &first), "Enabled");
}

#[test]
fn the_alias_of_an_interrupted_run_goes_while_that_of_another_tool_stays() {
    let aliased = |name| only(key(json!({ "alias": name })));
    let world = World::with(&aliased("a"));
    let arn = attributes(&world, &aliased("a"))["It"]["arn"].take();
    call(&world, "kms:CreateAlias", json!({ "AliasName": "alias/theirs", "TargetKeyId": arn }));
    world.twist("CreateAlias", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&aliased("b"), Goal::Apply).is_none());
    world.calm();
    world.apply(&aliased("c"));
    let listed = call(&world, "kms:ListAliases", json!({ "KeyId": arn }));
    let names: Vec<_> =
        listed["Aliases"].as_array().unwrap().iter().map(|it| &it["AliasName"]).collect();
    assert_eq!(names, ["alias/c", "alias/theirs"]);
}
