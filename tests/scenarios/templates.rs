//! Launch templates and custom AMIs.

use crate::support::*;

fn world_with(versions: &[TemplateData]) -> World {
    let world = World::new();
    for data in versions {
        world.cloud().add_launch_template("base", data.clone());
    }
    world
}

fn image(id: &str) -> TemplateData {
    TemplateData { image_id: Some(id.into()), ..TemplateData::default() }
}

fn on(version: &str, extra: Value) -> Value {
    workers(with(json!({ "launchTemplate": { "name": "base", "version": version } }), extra))
}

#[test]
fn latest_settles_and_follows_new_versions() {
    let world = world_with(&[TemplateData::default(), TemplateData::default()]);
    let stack = on("$Latest", json!({}));
    world.apply(&stack);
    assert_eq!(world.group()["launchTemplate"]["version"], "2");
    world.apply(&stack);
    assert_eq!(world.writes(), [""; 0]);

    world.cloud().add_launch_template("base", TemplateData::default());
    let change = world.decision(&stack).changes.remove(0);
    assert_eq!(
        (&*change.path, change.from, change.to),
        ("/launchTemplate/version", json!("2"), json!("3"))
    );
    world.apply(&stack);
    assert_eq!(world.group()["launchTemplate"]["version"], "3");

    // A host that does not pin the alias at plan time gets the same result.
    world.cloud().add_launch_template("base", TemplateData::default());
    let stored = json!({ "attributes": world.group() });
    assert_eq!(
        world.reconcile(&stack["resources"]["It"], stored).unwrap()["launchTemplate"]["version"],
        "4"
    );
}

#[test]
fn a_version_and_a_config_change_ship_in_one_run() {
    let world = world_with(&[TemplateData::default(), TemplateData::default()]);
    world.apply(&on("1", json!({})));
    world.cloud().add_cluster("demo", "1.32");
    world.apply(&on("2", json!({ "labels": { "a": "b" } })));
    assert_eq!(world.writes(), ["UpdateNodegroupConfig", "UpdateNodegroupVersion"]);
    assert!(world.calls().iter().all(|call| call.accepted()));
    assert_eq!(world.group()["version"], "1.31", "a template bump upgrades nothing else");
}

#[test]
fn a_custom_ami_is_rolled_by_its_template_alone() {
    let world = world_with(&[image("ami-01"), image("ami-02")]);
    world.apply(&on("1", json!({ "amiType": "CUSTOM" })));
    world.apply(&on("2", json!({})));
    let id = &world.group()["launchTemplate"]["id"];
    assert_eq!(
        world.sent("UpdateNodegroupVersion"),
        [json!({ "launchTemplate": { "id": id, "version": "2" } })]
    );
    assert_eq!(world.group()["releaseVersion"], "ami-02");
    assert_contains(
        world.refusal(&on("2", json!({ "version": "1.31" })), Goal::Apply),
        &["custom AMI"],
    );
}

#[test]
fn an_id_and_a_name_of_one_template_are_the_same_and_another_replaces() {
    let world = world_with(&[TemplateData::default()]);
    world.apply(&on("1", json!({})));
    let by_id = |id: &Value| workers(json!({ "launchTemplate": { "id": id } }));
    assert!(!world.plan(&by_id(&world.group()["launchTemplate"]["id"])).has_changes());
    let (other, _) = world.cloud().add_launch_template("other", TemplateData::default());
    assert_eq!(world.decision(&by_id(&json!(other))).action, Action::Replace);
    assert_eq!(
        world.decision(&workers(json!({ "launchTemplate": { "name": "other" } }))).action,
        Action::Replace
    );
}

#[test]
fn a_template_that_eks_would_refuse_is_refused_at_plan_time() {
    let plain = TemplateData::default;
    let cases = [
        (image("ami-01"), json!({ "amiType": "AL2_x86_64" }), "custom AMI"),
        (plain(), json!({ "amiType": "CUSTOM" }), "names no AMI"),
        (
            TemplateData { instance_type: Some("m5.large".into()), ..plain() },
            json!({ "instanceTypes": ["t3.large"] }),
            "instance type",
        ),
        (
            TemplateData { instance_profile: Some("p".into()), ..plain() },
            json!({}),
            "instance profile",
        ),
        (TemplateData { spot: true, ..plain() }, json!({}), "spot request"),
    ];
    for (data, props, reason) in cases {
        assert_contains(world_with(&[data]).refusal(&on("1", props), Goal::Apply), &[reason]);
    }
}

#[test]
fn dropping_the_default_instance_type_beside_a_template_changes_nothing() {
    let world = world_with(&[TemplateData::default()]);
    world.apply(&on("1", json!({ "instanceTypes": ["t3.medium"] })));
    assert!(!world.plan(&on("1", json!({}))).has_changes());
}
