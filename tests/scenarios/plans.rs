//! A plan is data: it can be stored and applied later, but only to what it was made from.

use ekstep_engine::{Plan, Report};
use ekstep_host::Error;

use crate::support::*;

fn apply(world: &World, stack: &Value, plan: Plan) -> Result<Report, Error> {
    world.open(stack, async |workspace| workspace.apply(plan, Approval::Reviewed).await).unwrap()
}

#[test]
fn a_plan_that_went_through_json_is_the_same_and_can_be_applied_by_another_run() {
    let mut before = following("1.31");
    before["resources"]["Dropped"] = inside(profile(json!({})));
    let world = World::with(&before);
    let mut next = following("1.33");
    next["resources"]["G"]["props"]["diskSize"] = json!(50);
    next["resources"]["New"] = inside(entry(json!({})));
    let plan = world.plan(&next);
    let stored: Plan = serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap();
    assert_eq!(stored, plan);
    assert!(apply(&world, &next, stored).unwrap().succeeded());
    assert!(!world.plan(&next).has_changes());
}

#[test]
fn a_plan_is_refused_once_the_state_has_moved_on() {
    let world = World::new();
    let plan = world.plan(&workers(json!({})));
    world.apply(&workers(json!({})));
    assert_contains(
        apply(&world, &workers(json!({})), plan).unwrap_err(),
        &["the state has changed"],
    );
    assert_eq!(world.groups().len(), 1);
}

#[test]
fn a_plan_is_refused_under_another_component() {
    let world = World::new();
    let mut plan = world.plan(&workers(json!({})));
    plan.component = "sha256:0".into();
    assert_contains(apply(&world, &workers(json!({})), plan).unwrap_err(), &["the component has"]);
    assert_eq!(world.groups().len(), 0);
}

#[test]
fn a_plan_whose_operations_wait_for_each_other_does_not_report_success() {
    let world = World::new();
    let mut plan = world.plan(&workers(json!({})));
    let edge = plan.graph.edges[0];
    plan.graph.edges.push(ekstep_engine::Edge { first: edge.then, then: edge.first, ..edge });
    assert!(!apply(&world, &workers(json!({})), plan).unwrap().succeeded());
}

#[test]
fn one_resource_at_a_time_replaces_each_before_it_deletes_the_next() {
    let both = |disk| {
        let fixed = |name| delete_first(group(json!({ "nodegroupName": name, "diskSize": disk })));
        stack(json!({ "A": fixed("a"), "B": fixed("b") }))
    };
    let mut world = World::with(&both(20));
    world.parallel = 1;
    world.apply(&both(30));
    assert_eq!(world.writes(), ["DeleteNodegroup", "CreateNodegroup"].repeat(2));
}

#[test]
fn an_upgrade_that_eks_finishes_while_the_question_waits_is_carried_on() {
    let world = World::with(&following("1.30"));
    world.twist("UpdateClusterVersion", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&following("1.33"), Goal::Apply).is_none());
    let plan = world.plan(&following("1.33"));
    world.wait(60 * MINUTE);
    let report = apply(&world, &following("1.33"), plan).unwrap();
    assert!(report.succeeded(), "{report:#?}");
    assert_eq!(world.group()["version"], "1.33");
}

#[test]
fn an_upgrade_that_somebody_takes_past_the_first_wave_while_the_question_waits_is_carried_on() {
    let world = World::with(&following("1.30"));
    let plan = world.plan(&following("1.33"));
    for version in ["1.31", "1.32"] {
        world.outside("POST", "/clusters/main/updates", json!({ "version": version }));
        world.wait(60 * MINUTE);
    }
    let report = apply(&world, &following("1.33"), plan).unwrap();
    assert!(report.succeeded(), "{report:#?}");
    assert_eq!(world.group()["version"], "1.33");
}
