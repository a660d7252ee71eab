//! Several processes: leaders that die or stall, and shards.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ekstep_state::{Layout, Namespace, RealTimer, Run, StateName, Storage, Term};

use super::lab::*;
use crate::support::*;

const KILLS: usize = 100;

/// A stack's resources differ from round to round, so that every round creates, replaces and deletes.
fn of_round(name: &str, round: usize) -> Value {
    let size = ["m6i.large", "m6i.xlarge", "m6i.2xlarge"][round % 3];
    let principal = json!({ "principalArn": format!("{ROLE}-{name}-{round}") });
    stack(json!({
        "Group": group(json!({ "instanceTypes": [size], "labels": { "round": round.to_string() } })),
        format!("Entry{round}"): entry(principal),
    }))
}

fn is_applying(operator: &Operator) -> bool {
    let log = operator.log();
    let times = |words: [&str; 3]| -> usize {
        words.iter().map(|word| log.matches(&format!(r#""message":"{word}""#)).count()).sum()
    };
    times(["creating", "replacing", "deleting"]) > times(["created", "replaced", "deleted"])
}

#[test]
fn killing_the_leader_and_the_api_server_leaves_nothing_doubled_orphaned_or_locked() {
    let Some(mut lab) = Lab::start() else { return };
    let mut random = fastrand::Rng::with_seed(18);
    let names = ["a", "b", "c"];
    let mut rounds = [0; 3];
    let put = |lab: &Lab, name, round| {
        lab.put(&format!("default/{name}"), of_round(name, round), json!({ "approval": "auto" }));
    };
    let mut replicas = vec![lab.operator("--lease-seconds 1"), lab.operator("--lease-seconds 1")];
    let mut kills_during_an_apply = 0;
    for kill in 0..KILLS {
        for (name, round) in names.into_iter().zip(&mut rounds) {
            let status = lab.get(&format!("default/{name}"))["status"].take();
            // Now and then a stack is edited while it is still being applied.
            if status.is_null()
                || status["conditions"][0]["status"] == "True"
                || random.u8(..10) == 0
            {
                *round += 1;
                put(&lab, name, *round);
            }
        }
        let mut leader = None;
        until(|| {
            leader = replicas.iter().position(Operator::leads);
            leader.is_some()
        });
        // How often chance meets an apply depends on the machine, so every other kill waits for one.
        if kill % 2 == 0 {
            for _ in (0..300).take_while(|_| !is_applying(&replicas[leader.unwrap()])) {
                std::thread::sleep(Duration::from_millis(10));
            }
        } else {
            std::thread::sleep(Duration::from_millis(random.u64(..900)));
        }
        if kill % 40 == 20 {
            lab.server.restart();
        }
        let mut killed = replicas.swap_remove(leader.unwrap());
        killed.process.0.kill().unwrap();
        replicas.push(lab.operator("--lease-seconds 1"));
        kills_during_an_apply += usize::from(is_applying(&killed));
    }
    assert!(kills_during_an_apply >= KILLS / 4, "only {kills_during_an_apply} kills met an apply");

    drop(replicas);
    let _last = lab.operator("");
    let mut wanted = BTreeSet::new();
    for (name, round) in names.into_iter().zip(rounds) {
        let key = format!("default/{name}");
        lab.request(&key);
        assert_eq!(lab.await_reason(&key, "Reconciled").get("warnings"), None);
        wanted.extend([format!("{key} Group {round}"), format!("{key} Entry{round} ")]);
        let state = format!("--state kubernetes://ekstep --stack {key}");
        assert_contains(lab.server.user.ok(&format!("state unlock {state}")), &["is not locked"]);
        let instances = lab.server.user.json(&format!("state list {state}"));
        assert_eq!(
            instances.as_array().unwrap().iter().map(|it| &it["phase"]).collect::<Vec<_>>(),
            ["ready"; 2]
        );
    }
    let objects = [lab.groups(), lab.cloud.with(|cloud, now| cloud.access_entries(now))].concat();
    let describe = |it: &Value| {
        let parts =
            [&it["tags"]["ekstep::stack"], &it["tags"]["ekstep::id"], &it["labels"]["round"]];
        parts.map(|part| part.as_str().unwrap_or_default()).join(" ")
    };
    // EKS makes an entry of its own for the nodes' role.
    let mut held: Vec<_> =
        objects.iter().filter(|it| it["principalArn"] != ROLE).map(describe).collect();
    held.sort();
    assert_eq!(held, Vec::from_iter(wanted));
    assert_eq!(lab.states().len(), names.len());
}

#[test]
fn a_leader_that_wakes_up_deposed_writes_nothing() {
    let Some(lab) = Lab::start() else { return };
    let deposed = lab.operator("--lease-seconds 5");
    lab.establish(SHOP, sized("large"), json!({}));
    let successor = lab.operator("--lease-seconds 30");
    // It is paused while it waits for the new group, and would delete the old one next.
    lab.cloud.with(|cloud, now| cloud.occupy_cluster(now, "demo", 5 * MINUTE));
    lab.put(SHOP, sized("xlarge"), json!({ "approval": "auto" }));
    until(|| lab.cloud.writes().len() >= 2);
    deposed.signal("STOP");
    until(|| successor.leads());
    lab.establish(SHOP, sized("large"), json!({ "approval": "auto", "interval": "30d" }));

    let before = (lab.cloud.writes(), lab.states(), lab.get(SHOP));
    deposed.signal("CONT");
    until(|| !deposed.leads() && !deposed.metrics().contains(r#"name="shop""#));
    assert_eq!((lab.cloud.writes(), lab.states(), lab.get(SHOP)), before);
    assert_eq!(lab.group()["instanceTypes"], json!(["m6i.large"]));
}

#[test]
fn a_leader_that_is_asked_to_stop_hands_its_states_and_its_lease_back() {
    let Some((lab, mut operator)) = Lab::running() else { return };
    lab.establish(SHOP, slow_to_roll("1.31.0-20240928"), json!({}));
    lab.put(SHOP, slow_to_roll("1.31.3-20250103"), json!({ "approval": "auto" }));
    until(|| lab.group()["status"] == "UPDATING");
    assert!(lab.lease()["spec"]["holderIdentity"].is_string());
    operator.signal("TERM");
    assert!(operator.process.0.wait().unwrap().success());
    assert_eq!(lab.lease()["spec"].get("holderIdentity"), None);
    assert_contains(
        lab.server.user.ok("state unlock --state kubernetes://ekstep"),
        &["is not locked"],
    );
}

#[test]
fn two_shards_split_the_stacks_and_one_moves_between_them_with_no_change_in_the_cloud() {
    let Some((lab, usual)) = Lab::running() else { return };
    let east = lab.operator("--shard east");
    let serves =
        |operator: &Operator, name: &str| operator.metrics().contains(&format!(r#"name="{name}""#));
    lab.establish(SHOP, sized("large"), json!({}));
    lab.establish("default/door", only(entry(json!({}))), json!({}));
    assert!(serves(&usual, "shop") && !serves(&east, "shop"));

    let writes = lab.cloud.writes();
    lab.patch(SHOP, json!({ "metadata": { "labels": { "ekstep.dev/shard": "east" } } }));
    until(|| serves(&east, "shop") && !serves(&usual, "shop"));
    assert_eq!(lab.cloud.writes(), writes);
    lab.retag("team", "other");
    until(|| lab.group()["tags"]["team"] == "shop");
    assert_eq!(east.metric(r#"ekstep_cloud_requests_total{access="write""#), 1.0);
    assert!(serves(&usual, "door") && !serves(&east, "door"));
}

#[test]
fn the_lease_of_a_leader_that_died_with_its_work_done_is_ended_by_the_next() {
    let Some((lab, mut first)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    first.signal("TERM");
    first.process.0.wait().unwrap();
    let term =
        Term { election: lab.lease()["metadata"]["uid"].as_str().unwrap().into(), number: 0 };
    lab.runtime.block_on(async {
        let namespace = Namespace { name: "ekstep".into(), context: None };
        let (client, timer) = (lab.server.client(), Arc::new(RealTimer::default()));
        let name = StateName { stack: SHOP.into(), stage: "dev".into() };
        let store =
            Storage::Kubernetes { namespace, client, timer }.store(&name, Layout::Shared).await;
        store
            .unwrap()
            .lease(&Run { term: Some(term), ..Run::new("operator", "gone") })
            .await
            .unwrap();
    });
    lab.operator("").await_passes(1);
    assert_contains(
        lab.server.user.ok("state unlock --state kubernetes://ekstep"),
        &["is not locked"],
    );
}
