//! Two states for one stack: a second laptop, a fresh CI runner, or a restored backup.

use std::mem::swap;
use std::sync::Arc;

use futures_util::future::join_all;

use crate::support::world::leased;
use crate::support::*;

fn with_disk(size: u32) -> Value {
    workers(json!({ "diskSize": size }))
}

#[test]
fn a_successor_that_another_state_made_is_taken_up() {
    let mut world = World::with(&with_disk(20));
    let mut other = Arc::default();
    swap(&mut world.state, &mut other);
    world.apply(&with_disk(50));
    let successor = world.group_name();

    swap(&mut world.state, &mut other);
    world.apply(&with_disk(50));
    assert_eq!(world.writes(), [""; 0]);
    assert_eq!(world.group_name(), successor);
    world.plan(&with_disk(50));
    assert_eq!(world.calls().len(), 1, "the state now knows the successor");
}

#[test]
fn a_stale_file_replaces_the_successor_and_leaves_one_group() {
    let mut world = World::with(&with_disk(20));
    let stale = world.copy_of_state();
    world.apply(&with_disk(50));
    world.autoscale(2);
    world.state = stale;
    assert_eq!(world.decision(&with_disk(20)).action, Action::Replace);
    world.apply(&with_disk(20));
    assert_eq!(world.group()["diskSize"], 20);
}

#[test]
fn one_replacement_from_two_states_at_once_leaves_one_group_or_a_reported_double() {
    for head_start in [0, 1_000, MINUTE, 3 * MINUTE] {
        let mut world = World::with(&with_disk(20));
        let states = [world.state.clone(), world.copy_of_state()];
        let apply = async |(state, delay)| {
            ekstep_host::Clock::sleep(&world.wire.clock, delay).await;
            let workspace = world.workspace(&with_disk(50), leased(state).await, Arc::new(|_| {}));
            let plan = workspace.plan(Goal::Apply).await.unwrap();
            workspace.apply(plan, Approval::Unattended).await.unwrap()
        };
        world.drive(join_all(states.iter().zip([0, head_start]).map(apply)));

        let doubles = world.groups().len() - 1;
        let mut reported = 0;
        for state in &states {
            world.state = state.clone();
            let plan = world.plan(&with_disk(50));
            reported += plan.strays.iter().filter(|stray| stray.is_double).count();
        }
        assert_eq!(reported > 0, doubles > 0, "with a head start of {head_start} ms");

        world.request.borrow_mut().prune = true;
        for state in states {
            world.state = state;
            world.apply(&with_disk(50));
            assert_eq!(world.group()["diskSize"], 50);
        }
    }
}

fn of_every_kind() -> Value {
    stack(json!({
        "C": cluster(json!({})),
        "Nodes": inside(group(json!({}))),
        "Pods": inside(profile(json!({}))),
        "Cni": inside(addon("vpc-cni", json!({}))),
        "Shared": group(json!({})),
        "Access": entry(json!({})),
        "Identity": identity(json!({})),
    }))
}

#[track_caller]
fn assert_nothing_is_left(world: &World) {
    assert_eq!(crate::faults::invariants::ours(world), Vec::<Value>::new());
}

#[test]
fn a_destroy_without_a_state_finds_everything() {
    let mut world = World::brisk();
    world.apply(&of_every_kind());
    world.state = Arc::default();
    world.destroy(&of_every_kind());
    assert_nothing_is_left(&world);
}

#[test]
fn a_destroy_from_a_backup_finds_what_was_made_or_replaced_since() {
    let mut world = World::brisk();
    world.apply(&stack(json!({ "Shared": group(json!({ "diskSize": 99 })) })));
    let backup = world.copy_of_state();
    world.apply(&of_every_kind());
    world.state = backup;
    world.destroy(&of_every_kind());
    assert_nothing_is_left(&world);
}

#[test]
fn a_destroy_without_a_state_still_heeds_the_files_guards() {
    let guarded = |guard: &str| only(with(group(json!({})), json!({ guard: true })));
    let mut world = World::with(&guarded("protect"));
    world.state = Arc::default();
    assert_eq!(world.refusal(&guarded("protect"), Goal::Destroy).code, "protected");
    world.destroy(&guarded("retain"));
    assert_eq!(world.groups().len(), 1);
}

#[test]
fn an_ordinary_plan_costs_one_call_for_each_group_and_one_without_a_state_is_linear() {
    let calls = |count: usize| {
        let names: Vec<_> = (0..count).map(|index| format!("n{index}")).collect();
        let many = only(with(group(json!({})), json!({ "forEach": names })));
        let mut world = World::brisk();
        world.cloud().settings_mut().quotas.set("nodegroups-per-cluster", 200).unwrap();
        world.apply(&many);
        world.plan(&many);
        assert_eq!(world.calls().len(), count);
        world.state = Arc::default();
        assert!(!world.plan(&many).has_changes());
        world.calls().len()
    };
    let (few, many) = (calls(20), calls(80));
    assert!(many - few <= 2 * 60, "{few} calls for 20 groups, and {many} for 80");
}

fn colour(name: &str) -> Value {
    stack(json!({ "C": cluster(json!({ "name": name })), "Nodes": inside(group(json!({}))) }))
}

#[test]
fn what_has_the_same_id_in_another_place_goes_only_with_prune() {
    let mut world = World::brisk();
    world.apply(&colour("blue"));
    world.state = Arc::default();
    let leaves_blue_alone = |goal| {
        let report = world.attempt(&colour("green"), goal).unwrap().unwrap();
        assert!(world.groups().iter().any(|group| group["clusterName"] == "blue"));
        (report.succeeded(), world.writes())
    };
    assert_eq!(leaves_blue_alone(Goal::Destroy), (false, Vec::new()));
    assert_eq!(leaves_blue_alone(Goal::Apply).1, ["CreateCluster", "CreateNodegroup"]);
    assert_eq!(leaves_blue_alone(Goal::Destroy).1, ["DeleteNodegroup", "DeleteCluster"]);
    world.request.borrow_mut().prune = true;
    world.destroy(&colour("green"));
    assert_nothing_is_left(&world);
}

#[test]
fn a_stale_state_does_not_delete_what_another_has_retained() {
    let rest = only(entry(json!({})));
    let beside = |group| stack(json!({ "It": entry(json!({})), "Kept": group }));
    let changed = beside(group(json!({ "diskSize": 50 })));
    for (next, goal) in [(&rest, Goal::Apply), (&rest, Goal::Destroy), (&changed, Goal::Apply)] {
        let mut world = World::with(&beside(group(json!({}))));
        let stale = world.copy_of_state();
        world.apply(&beside(with(group(json!({})), json!({ "retain": true }))));
        world.apply(&rest);
        world.state = stale;
        let warnings: Vec<_> =
            world.plan(next).decisions.into_iter().map(|it| it.warnings).collect();
        assert_contains(json!(warnings), &["another state has retained demo/"]);
        assert!(world.attempt(next, goal).unwrap().unwrap().succeeded());
        assert!(!world.writes().contains(&"DeleteNodegroup".into()), "{:?}", world.writes());
    }
}

#[test]
fn a_reviewed_plan_does_not_make_what_another_state_has_made_since() {
    let mut world = World::brisk();
    let plan = world.plan(&with_disk(20));
    world.apply(&with_disk(20));
    world.state = Arc::default();
    let report = world.open(&with_disk(20), async |it| it.apply(plan, Approval::Reviewed).await);
    let error = report.unwrap().unwrap().outcomes.remove(0).error.unwrap();
    assert_contains(json!(error), &["plan-changed", "another run has made demo/shop-It-dev-"]);
    assert_eq!(world.writes(), [""; 0]);
    assert!(!world.plan(&with_disk(20)).has_changes());
}
