//! Fargate profiles, which a cluster changes one at a time.

use crate::support::*;

fn several(count: usize) -> Value {
    stack((0..count).map(|n| (format!("P{n}"), profile(json!({})))).collect())
}

#[test]
fn ten_profiles_take_turns() {
    let world = World::new();
    world.cloud().settings_mut().durations.profile_create = 20 * MINUTE;
    world.apply(&several(10));
    assert_eq!(world.profiles().iter().filter(|profile| profile["status"] == "ACTIVE").count(), 10);
}

#[test]
fn deletes_take_turns_even_behind_a_cluster_update() {
    let world = World::with(&several(3));
    world.cloud().settings_mut().durations.profile_delete = 25 * MINUTE;
    world.cloud().occupy_cluster(world.now(), "demo", 40 * MINUTE);
    world.destroy(&several(3));
    assert!(world.profiles().is_empty());
}

#[test]
fn a_turn_that_never_comes_is_reported_as_busy() {
    let world = World::new();
    let busy = || {
        aws_error(
            409,
            "ResourceInUseException",
            "currently has Fargate profile x in status DELETING",
        )
    };
    world.twist("CreateFargateProfile", usize::MAX, busy);
    let error = world.failure(&several(1), Goal::Apply);
    assert_eq!(error.code, "busy");
    assert_contains(error, &["no turn in 300m", "profile x in status DELETING"]);

    world.calm();
    world.apply(&several(1));
    world.twist("DeleteFargateProfile", usize::MAX, busy);
    assert_eq!(world.failure(&several(1), Goal::Destroy).code, "busy");
}

#[test]
fn new_selectors_are_served_before_the_old_go() {
    let selectors = json!([{ "namespace": "a" }, { "namespace": "b" }]);
    let world = World::with(&only(profile(json!({}))));
    world.apply(&only(profile(json!({ "selectors": selectors }))));
    assert_eq!(world.writes(), ["CreateFargateProfile", "DeleteFargateProfile"]);

    let world = World::with(&only(profile(json!({ "fargateProfileName": "p" }))));
    let edited = profile(json!({ "fargateProfileName": "p", "selectors": selectors }));
    assert_contains(
        world.refusal(&only(edited.clone()), Goal::Apply).hint().unwrap(),
        &["pods in a are stopped"],
    );
    let removal = world.decision(&only(delete_first(edited))).removals.remove(0);
    assert!(removal.when == When::Before && removal.loss.unwrap().contains("pods in a"));
}

#[test]
fn tags_change_in_place() {
    let world = World::with(&only(profile(json!({ "tags": { "old": "1" } }))));
    world.apply(&only(profile(json!({ "tags": { "new key/&=+?": "日本" } }))));
    assert_eq!(world.profiles()[0]["tags"]["new key/&=+?"], "日本");
    world.apply(&only(profile(json!({}))));
    assert_eq!(
        (world.writes(), world.profiles()[0]["tags"].as_object().unwrap().len()),
        (vec!["UntagResource".into()], 3)
    );
}

#[test]
fn a_failed_profile_gives_its_reason_and_is_replaced() {
    let world = World::new();
    world.cloud().doom(Doom::ProfileCreate);
    let error = world.failure(&several(1), Goal::Apply);
    assert_contains(error, &[world.profiles()[0]["health"]["issues"][0]["code"].as_str().unwrap()]);
    world.apply(&several(1));
    assert_eq!(world.profiles().len(), 1);
}

#[test]
fn more_selectors_than_the_default_quota_are_a_warning() {
    let selectors: Vec<_> = (0..6).map(|n| json!({ "namespace": format!("n{n}") })).collect();
    let wide = only(profile(json!({ "selectors": selectors })));
    let world = World::new();
    assert_contains(&world.decision(&wide).warnings[0], &["6 selectors", "quota"]);
    world.cloud().settings_mut().quotas.set("selectors", 6).unwrap();
    world.apply(&wide);
}
