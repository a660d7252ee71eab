//! The kinds that a cluster stands on, under random faults and under a crash at every write.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::chaos::{Chaos, Past, STALE};
use super::draw::pick;
use super::seeded::for_seeds;
use crate::account::{foundations, inventory, resource, role};
use crate::support::*;

fn in_the_cluster(n: usize) -> Value {
    let tags = json!({ n.to_string(): "x" });
    json!({
        "Kro": capability(json!({ "roleArn": format!("{ROLE}{n}"), "tags": tags })),
        "Login": delete_first(identity_provider(json!({ "clientId": format!("c{}", n / 3), "tags": tags }))),
    })
}

fn in_ec2(rng: &mut Rng) -> Value {
    let network = json!({
        "zoneCount": rng.usize(1..3),
        "natGateways": pick(rng, &["none", "single", "perZone"]),
        "s3Endpoint": rng.bool(),
        "interfaceEndpoints": Vec::from_iter(rng.bool().then_some("sts")),
    });
    let groups =
        json!({ "node": { "ingress": [{ "port": rng.u16(1..3), "cidrs": ["10.0.0.0/8"] }] } });
    json!({
        "Net": resource("EC2.Network", network),
        "Groups": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": groups })),
        "Template": resource("EC2.LaunchTemplate", json!({ "nodeSettings": { "kubeletConfig": { "maxPods": rng.u8(1..3) } } })),
    })
}

fn draw(rng: &mut Rng) -> Value {
    let mut all =
        with(with(foundations(rng.usize(1..5)), in_the_cluster(rng.usize(1..5))), in_ec2(rng));
    for id in ["Oidc", "Logs", "Queue", "Kro", "Login", "Role", "Groups", "Template"] {
        if rng.u8(..4) == 0 {
            all.as_object_mut().unwrap().remove(id);
        }
    }
    stack(all)
}

/// How many things of each type there are.
fn census(world: &World) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for name in inventory(world) {
        let sort = match name.splitn(6, ':').collect::<Vec<_>>()[..] {
            [_, _, "iam" | "kms", _, _, resource] => resource.split('/').next().unwrap(),
            [_, _, service, ..] => service,
            _ => name.rsplit_once('-').unwrap().0,
        };
        *counts.entry(sort.to_owned()).or_default() += 1;
    }
    let (mut cloud, now) = (world.cloud(), world.now());
    counts.insert("capability".into(), cloud.capabilities(now).len());
    counts.insert("identity provider".into(), cloud.identity_providers(now).len());
    counts
}

/// A world in which another stack has things that look like ours.
fn beside_others() -> World {
    let mut world = World::brisk();
    let theirs =
        json!({ "Role": role(json!({ "preset": "node" })), "Key": resource("KMS.Key", json!({})) });
    world.apply(&with(stack(theirs), json!({ "stack": "other" })));
    world.state = Default::default();
    world
}

/// The cloud ends as if nothing had gone wrong, and a destroy leaves exactly what was there before.
#[track_caller]
fn assert_recovers(
    world: &World,
    stack: &Value,
    before: &[String],
    wanted: &BTreeMap<String, usize>,
) {
    world.apply(stack);
    assert_eq!(&census(world), wanted);
    world.destroy(stack);
    assert_eq!(inventory(world), before);
}

fn calm_census(stack: &Value) -> BTreeMap<String, usize> {
    let world = beside_others();
    world.apply(stack);
    census(&world)
}

#[test]
fn seeded() {
    for_seeds("account", 0..25, |rng| {
        let mut world = beside_others();
        world.host = world.host.with_seed(rng.u64(2..));
        let (before, past) = (inventory(&world), Arc::<Mutex<Past>>::default());
        let mut stack = Value::Null;
        for _ in 0..rng.usize(2..5) {
            stack = draw(rng);
            let (mut chaos, past) = (Chaos::new(rng, &world), past.clone());
            world.intercept(move |call, cloud| chaos.twist(call, cloud, &mut past.lock().unwrap()));
            let has_crashed = world.attempt(&stack, Goal::Apply).is_none();
            world.calm();
            // After a crash the next run starts at once, into whatever reads are still stale.
            if !has_crashed {
                world.wait(STALE + 1);
            }
        }
        // An update that an earlier run began may land after the plan, which then asks for another run.
        let report = world.attempt(&stack, Goal::Apply).unwrap().unwrap();
        for error in report.outcomes.iter().filter_map(|outcome| outcome.error.as_ref()) {
            assert!(error.code == "plan-changed" || error.code == "skipped", "{error}");
        }
        assert_recovers(&world, &stack, &before, &calm_census(&stack));
    });
}

#[test]
fn the_next_run_finishes_the_work_after_a_crash_at_any_write() {
    let version = |n| stack(with(foundations(n), in_the_cluster(n)));
    let changes = [
        (None, 1, Goal::Apply),
        (Some(1), 2, Goal::Apply),
        (Some(1), 3, Goal::Apply),
        (Some(1), 1, Goal::Destroy),
    ];
    for (from, to, goal) in changes {
        let wanted = calm_census(&version(to));
        for write in 0.. {
            let world = beside_others();
            let before = inventory(&world);
            from.inspect(|n| drop(world.apply(&version(*n))));
            let mut writes = 0..;
            world.intercept(move |call, _| {
                let is_due = call.is_write() && writes.next() == Some(write);
                if is_due { Twist::Crash { delivered: true } } else { Twist::Pass }
            });
            if world.attempt(&version(to), goal).is_some() {
                assert!(write > 10);
                break;
            }
            println!("{from:?} to {to}, {goal:?}: crashed at {}", world.calls().last().unwrap());
            world.calm();
            if goal == Goal::Destroy {
                world.destroy(&version(to));
                assert_eq!(inventory(&world), before);
            }
            assert_recovers(&world, &version(to), &before, &wanted);
        }
    }
}
