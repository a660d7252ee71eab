//! A crash at every step of every lifecycle.
//!
//! The engine touches its state only between requests. So dying just before each request, and just
//! after it took effect, leaves every combination of state and cloud that a kill can.

use super::invariants::{assert_converges, assert_destroys, assert_in_step};
use super::lifecycles::{self, Lifecycle};
use crate::support::*;

/// Gives nothing once `step` is past the end of the lifecycle.
fn crash_at(lifecycle: &Lifecycle, step: usize, delivered: bool) -> Option<World> {
    let (world, mut calls) = (lifecycle.start(), 0..);
    world.intercept(move |_, _| {
        if calls.next() == Some(step) { Twist::Crash { delivered } } else { Twist::Pass }
    });
    let crashed = world.attempt(&lifecycle.after, lifecycle.goal).is_none();
    world.intercept(|call, cloud| {
        assert_in_step(call, cloud);
        Twist::Pass
    });
    crashed.then_some(world)
}

fn after_every_crash(then: impl Fn(&Lifecycle, &World)) {
    for lifecycle in lifecycles::all() {
        for delivered in [false, true] {
            let mut step = 0;
            while let Some(world) = crash_at(&lifecycle, step, delivered) {
                println!("{}, crashed at request {step}, delivered: {delivered}", lifecycle.name);
                then(&lifecycle, &world);
                step += 1;
            }
            assert!(step > 5);
        }
    }
}

#[test]
fn the_next_run_finishes_the_work() {
    after_every_crash(|lifecycle, world| match lifecycle.goal {
        Goal::Apply => assert_converges(world, &lifecycle.after, 1),
        Goal::Destroy => assert_destroys(world, &lifecycle.after),
    });
}

#[test]
fn the_next_run_can_go_back_or_destroy_instead() {
    after_every_crash(|lifecycle, world| {
        if let Some(before) = lifecycle.before.as_ref().filter(|_| lifecycle.reversible) {
            assert_converges(world, before, 1);
        }
        assert_destroys(world, &lifecycle.after);
    });
}

#[test]
fn a_replacement_never_forgets_the_autoscalers_size() {
    let replacements = lifecycles::all().into_iter().filter(|it| it.name.starts_with("replace"));
    for (lifecycle, step) in replacements.flat_map(|it| (0..40).map(move |step| (it.clone(), step)))
    {
        let (world, mut calls) = (lifecycle.start(), 0..);
        world.autoscale(1);
        world.intercept(move |_, _| {
            if calls.next() == Some(step) { Twist::Crash { delivered: true } } else { Twist::Pass }
        });
        world.attempt(&lifecycle.after, Goal::Apply);
        world.calm();
        world.apply(&lifecycle.after);
        assert_eq!(
            world.group()["scalingConfig"]["desiredSize"],
            1,
            "{} at {step}",
            lifecycle.name
        );
    }
}
