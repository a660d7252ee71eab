//! Several runs at once on one state in ministack's S3, each of which may be killed or paused.

use std::collections::HashMap;
use std::sync::Arc;

use ekstep_engine::{Cloud, Report, RunOptions, Workspace};
use ekstep_host::{Clock, Grants, Host};
use ekstep_state::{Error, Run, State, Waiting};
use fastrand::Rng;
use futures_util::future::join_all;
use tokio::task::unconstrained;

use super::draw::Stacks;
use super::invariants::{assert_matches, assert_safe, id, name, ours};
use super::seeded::setting;
use super::teammate::{Fortune, Shared, Teammate};
use crate::support::bucket::Bucket;
use crate::support::world::{COMPONENT, KINDS};
use crate::support::*;

/// One run of the command. It gives no report if its plan was refused or its state failed it.
async fn work(
    world: &World,
    mate: &Arc<Teammate>,
    stack: &Value,
    goal: Goal,
) -> Result<Option<Report>, Error> {
    let waiting = Waiting { timeout_ms: 60 * MINUTE, timer: &*mate.watch, on_holder: &|_| {} };
    let state = State::await_lease(mate.store(), &Run::new("apply", &mate.name), waiting).await?;
    let state = Arc::new(state);
    let host = Host::new(COMPONENT.clone(), mate.clone(), world.wire.clone());
    let client =
        KINDS.on(host.with_grants(Grants::as_requested().allow_iam("/")).with_seed(mate.seed));
    let cloud = Cloud { client, account: "123456789012".into(), region: "us-east-1".into() };
    let parsed = world.parse(&stack.to_string()).unwrap();
    let workspace = Workspace::open(parsed, state.clone(), cloud, RunOptions::default()).unwrap();
    let applied = state.while_leased(async {
        workspace.apply(workspace.plan(goal).await.ok()?, Approval::Reviewed).await.ok()
    });
    let report = applied.await;
    if goal == Goal::Apply
        && mate.is_the_holder()
        && matches!(&report, Ok(Some(report)) if report.succeeded())
    {
        assert_matches(world, stack);
    }
    state.close("done").await.and(report)
}

/// A later search by tags would mend a lost record, and so hide its loss.
fn assert_nothing_is_lost(world: &World, bucket: &Bucket, prefix: &str) {
    let stored = world.drive(bucket.store(prefix, &world.wire.clock).load()).unwrap().unwrap();
    for object in ours(world).iter().filter(|it| it["status"] != "DELETING") {
        let is_its_record = |instance: &ekstep_state::Instance| {
            instance.attributes.as_ref().is_none_or(|it| name(&it.to_value()) == name(object))
        };
        let records = stored.instances(id(object).unwrap());
        assert!(records.iter().any(is_its_record), "{} is not in {records:#?}", name(object));
    }
}

pub fn run(rng: &mut Rng, bucket: &Bucket) {
    // Its first use starts a runtime, which cannot be done from within the runs' own.
    std::sync::LazyLock::force(&KINDS);
    let (world, prefix) = (setting(rng), rng.u64(..).to_string());
    let shared = Shared::new(bucket, &prefix, &world);
    let mut stacks = Stacks::new(rng);
    // An output this large makes the state span several objects.
    let outputs = json!({ "filler": "x".repeat(if rng.u8(..20) == 0 { 300_000 } else { 1 }) });
    let mut draw = |rng: &mut Rng| with(stacks.next(rng), json!({ "outputs": outputs }));

    let (mut runs, mut stack) = (Vec::new(), draw(rng));
    for number in 0..rng.usize(2..5) {
        if rng.bool() {
            stack = draw(rng);
        }
        let fortune = Fortune::draw(rng);
        runs.push((Teammate::new(&format!("run {number}"), &shared, fortune, rng), stack.clone()));
    }
    let mut wanted: HashMap<_, _> =
        runs.iter().map(|(mate, stack)| (mate.name.clone(), stack.clone())).collect();
    wanted.extend([("last".into(), stack.clone()), ("destroy".into(), self::stack(json!({})))]);
    let bucket_side = shared.clone();
    world.intercept(move |call, cloud| {
        if call.is_write() {
            assert_safe(call, cloud, &wanted[&bucket_side.holder().unwrap()], false);
        }
        Twist::Pass
    });

    let storm = runs.iter().map(|(mate, stack)| {
        let (world, delay_ms) = (&world, super::draw::pick(rng, &[0, 0, 40, 3_000, 15_000]));
        async move {
            world.wire.clock.sleep(delay_ms).await;
            match mate.live(work(world, mate, stack, Goal::Apply)).await {
                None | Some(Ok(_)) => {}
                Some(Err(Error::LeaseLost { .. } | Error::Unusable { .. }))
                    if mate.is_unlucky() => {}
                Some(Err(error)) => panic!("{}: {error}", mate.name),
            }
        }
    });
    world.drive(unconstrained(join_all(storm))).unwrap();
    assert_nothing_is_lost(&world, bucket, &prefix);

    let mut calmly = |name, goal| {
        let mate = Teammate::new(name, &shared, Fortune::default(), rng);
        let report = world.drive(unconstrained(work(&world, &mate, &stack, goal))).unwrap();
        report.unwrap().filter(Report::succeeded)
    };
    // Work that a killed run began may still be in the way of the first try.
    assert!((0..2).any(|_| calmly("last", Goal::Apply).is_some()), "it does not converge");
    assert_eq!(calmly("last", Goal::Apply).unwrap().outcomes, []);
    assert_nothing_is_lost(&world, bucket, &prefix);
    calmly("destroy", Goal::Destroy).unwrap();
    assert_eq!(ours(&world), [Value::Null; 0], "orphaned");
    for key in bucket.keys(&prefix) {
        bucket.send("DELETE", &key, "");
    }
}
