//! Random stacks under random faults. A seed fixes the whole run.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use ekstep_engine::Report;
use ekstep_sim::TokenReuse;
use fastrand::Rng;

use super::chaos::{Chaos, Past, STALE, doom, meddle};
use super::draw::{Stacks, TIMEOUT, pick};
use super::invariants::{assert_converges, assert_destroys, assert_matches, assert_safe, name};
use super::{draw_cluster, guarded, team, upgrades};
use crate::support::bucket::Bucket;
use crate::support::*;

/// `EKSTEP_SEEDS` is `A..B` or one seed.
pub fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("EKSTEP_SEEDS") else { return default };
    let number = |text: &str| text.parse::<u64>().expect("EKSTEP_SEEDS is A..B or one number");
    text.split_once("..")
        .map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

pub fn for_seeds(family: &str, default: Range<u64>, run: impl Fn(&mut Rng)) {
    let (seeds, mut failed) = (seeds(default), Vec::new());
    for seed in seeds.clone() {
        if catch_unwind(AssertUnwindSafe(|| run(&mut Rng::with_seed(seed)))).is_err() {
            eprintln!("seed {seed} failed; to see it again: ./x soak {seed} {family}");
            failed.push(seed);
            assert!(failed.len() < 10, "giving up after seeds {failed:?}");
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} failed");
    println!("{family}: seeds {seeds:?} passed");
}

pub fn setting(rng: &mut Rng) -> World {
    let mut world = World::brisk();
    world.host = world.host.with_seed(rng.u64(..));
    world.cloud().settings_mut().token_reuse = pick(rng, &[TokenReuse::Replay, TokenReuse::Reject]);
    (0..2).for_each(|_| drop(world.cloud().add_launch_template("base", TemplateData::default())));
    // It looks as much like ours as it can without being so.
    let tags = json!({ "ekstep::stack": "other", "ekstep::stage": "dev", "ekstep::id": "A" });
    let body = json!({ "nodegroupName": "shop-A-dev-bystanderaaaaaaa", "nodeRole": ROLE, "subnets": ["subnet-0a"], "tags": tags });
    world.outside("POST", "/clusters/demo/node-groups", body);
    world
}

/// Gives the report, unless the plan was refused or the host crashed.
pub fn stormy_apply(
    rng: &mut Rng,
    world: &World,
    stack: &Value,
    past: &Arc<Mutex<Past>>,
) -> Option<Report> {
    doom(rng, world);
    let (mut chaos, past, wanted) = (Chaos::new(rng, world), past.clone(), stack.clone());
    let meddling = chaos.meddling;
    world.intercept(move |call, cloud| {
        let twist = chaos.twist(call, cloud, &mut past.lock().unwrap());
        if call.is_write() {
            assert_safe(call, cloud, &wanted, meddling);
        }
        twist
    });
    let result = world.attempt(stack, Goal::Apply);
    world.calm();
    let report = result.clone().and_then(Result::ok);
    if !meddling && report.as_ref().is_some_and(|it| it.succeeded() && it.stop.is_none()) {
        assert_matches(world, stack);
    }
    for (id, took) in world.durations.take() {
        let turns = if ["P", "Q"].contains(&&*id) { 10 } else { 1 };
        assert!(took <= TIMEOUT * (1 + turns), "{id} took {took} ms");
    }
    // After a crash the next run starts at once, into whatever reads are still stale.
    if result.is_some() || meddling {
        world.wait(STALE + 1);
    }
    report
}

fn run(rng: &mut Rng, mut draw: impl FnMut(&mut Rng) -> Value) {
    let (world, past) = (setting(rng), Arc::default());
    let mut stack = draw(rng);
    for _ in 0..rng.usize(2..5) {
        if rng.u8(..5) > 0 {
            stack = draw(rng);
        }
        if rng.u8(..4) == 0 {
            meddle(rng, &mut world.cloud(), world.now());
            world.wait(STALE + 1);
        }
        stormy_apply(rng, &world, &stack, &past);
    }
    world.cloud().clear_dooms();
    for group in world.groups() {
        world.cloud().degrade(
            world.now(),
            group["clusterName"].as_str().unwrap(),
            name(&group),
            None,
        );
    }
    // Work that is already doomed may still fail the first try.
    assert_converges(&world, &stack, 2);
    assert_destroys(&world, &stack);
}

#[test]
fn compute() {
    for_seeds("compute", 0..400, |rng| {
        let mut stacks = Stacks::new(rng);
        run(rng, |rng| stacks.next(rng));
    });
}

#[test]
fn cluster() {
    for_seeds("cluster", 0..60, |rng| {
        let mut stack = draw_cluster::first(rng);
        run(rng, |rng| draw_cluster::next(rng, &mut stack));
    });
}

#[test]
fn upgrades() {
    let seen = Mutex::default();
    for_seeds("upgrades", 0..60, |rng| upgrades::run(rng, &seen));
    let seen = seen.into_inner().unwrap();
    println!("upgrades: {seen:?}");
    let is_thorough = seen.paused.min(seen.failed).min(seen.rolled_back) > 0;
    assert!(is_thorough || seeds(0..60).count() < 60, "{seen:?}");
}

#[test]
fn guards() {
    for_seeds("guards", 0..100, guarded::run);
}

#[test]
fn team() {
    let bucket = Bucket::start();
    for_seeds("team", 0..40, |rng| team::run(rng, &bucket));
}
