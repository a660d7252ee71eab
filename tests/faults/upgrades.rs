//! Upgrades that are paused, fail and are rolled back, under the usual faults.

use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::chaos::{STALE, meddle};
use super::draw::pick;
use super::invariants::{assert_converges, assert_destroys, assert_within_skew, minor};
use super::seeded::{setting, stormy_apply};
use crate::support::*;

/// How many applies have ended in each way, over all seeds.
#[derive(Debug, Default)]
pub struct Seen {
    pub paused: usize,
    pub failed: usize,
    pub rolled_back: usize,
}

fn draw(rng: &mut Rng, minor: u32, upgrades: &Value) -> Value {
    let mut stack = with(following(&format!("1.{minor}")), json!({ "upgrades": upgrades }));
    stack["resources"]["First"] = stack["resources"]["G"].clone();
    // Now and then a group is replaced on the way.
    if rng.u8(..6) == 0 {
        stack["resources"][pick(rng, &["G", "First"])]["props"]["diskSize"] = json!(30);
    }
    for resource in stack["resources"].as_object_mut().unwrap().values_mut() {
        resource["timeout"] = json!("10m");
    }
    stack
}

fn control_plane(world: &World) -> u32 {
    let clusters = world.cloud().clusters(world.now());
    minor(&clusters.iter().find(|it| it["name"] == "main").unwrap()["version"])
}

/// Stops an apply just after one of its writes, so that the next finds that work under way.
fn interrupt(world: &World, stack: &Value, mut writes_before: u32) {
    world.intercept(move |call, cloud| {
        assert_within_skew(call, cloud);
        match writes_before.checked_sub(call.is_write().into()) {
            Some(left) => writes_before = left,
            None => return Twist::Crash { delivered: true },
        }
        Twist::Pass
    });
    world.attempt(stack, Goal::Apply);
    world.calm();
    world.durations.take();
}

pub fn run(rng: &mut Rng, seen: &Mutex<Seen>) {
    let (world, past) = (setting(rng), Arc::default());
    // A roll outlasts the work on the control plane and the add-ons, as it does in AWS.
    world.cloud().settings_mut().durations.roll_base = 30_000;
    let upgrades = json!({
        "pause": pick(rng, &["none", "manual", "20s"]),
        "canary": pick(rng, &[&[][..], &["First"]]),
        "rollNodes": pick(rng, &["eachMinor", "once"]),
    });
    let mut stack = draw(rng, 30, &upgrades);
    world.apply(&stack);
    let mut regrets = false;
    for _ in 0..rng.usize(3..7) {
        let present = control_plane(&world);
        let (goal, rollback) = match rng.u8(..7) {
            _ if std::mem::take(&mut regrets) => (Some(present - 1), true),
            0..3 => (Some((present + rng.u32(1..5)).min(36)), false),
            3 | 4 => (Some(present - 1), true),
            _ => (None, world.request.borrow().rollback),
        };
        if let Some(minor) = goal {
            stack = draw(rng, minor, &upgrades);
        }
        world.request.borrow_mut().rollback = rollback;
        world.until_wave.set((rng.u8(..4) == 0).then(|| rng.usize(1..4)));
        if rng.u8(..8) == 0 {
            meddle(rng, &mut world.cloud(), world.now());
            world.wait(STALE + 1);
        }
        if rng.u8(..4) == 0 {
            interrupt(&world, &stack, rng.u32(..8));
            // Whoever interrupts an upgrade often wants to go back.
            regrets = rng.bool();
            continue;
        }
        let report = stormy_apply(rng, &world, &stack, &past);
        let mut seen = seen.lock().unwrap();
        seen.paused += usize::from(report.as_ref().is_some_and(|it| it.stop.is_some()));
        seen.failed += usize::from(report.is_some_and(|it| !it.succeeded()));
        seen.rolled_back += usize::from(control_plane(&world) < present);
    }

    // Wherever that has left the cluster, the rest can catch up with it.
    world.cloud().clear_dooms();
    world.wait(10 * MINUTE);
    world.intercept(|call, cloud| {
        assert_within_skew(call, cloud);
        Twist::Pass
    });
    world.until_wave.set(None);
    world.request.borrow_mut().rollback = false;
    let stack = draw(rng, control_plane(&world), &with(upgrades, json!({ "pause": "none" })));
    assert_converges(&world, &stack, 2);
    assert_eq!(world.state.snapshot().upgrade, None);
    assert_destroys(&world, &stack);
}
