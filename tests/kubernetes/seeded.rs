//! Random edits to a stack of namespaces, a definition and the objects in them. After each run the
//! API server itself is asked about two invariants:
//!
//! - Nothing that is protected or retained is lost, directly or with what holds it.
//! - Nothing that is declared loses what holds it.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::draw::{Draft, Target};
use super::*;
use crate::support::binary::User;

const STEPS: usize = 14;
/// A seed spends most of its time waiting for the namespace controller, so several run at once.
const AT_ONCE: usize = 6;

/// How often each of the cases came up that the invariants are about.
#[derive(Debug, Default)]
struct Seen {
    refusals: usize,
    failures_half_way: usize,
    holders_deleted: usize,
    guarded_objects_checked: usize,
}

#[test]
fn nothing_guarded_is_lost_and_nothing_declared_loses_what_holds_it() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers = server.start_controllers();
    refuse_writes_that_are_labelled_to_fail(&server);
    let seeds: Vec<_> = crate::faults::seeded::seeds(0..AT_ONCE as u64).collect();
    let mut all = Vec::new();
    for batch in seeds.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let server = &server;
            let runs: Vec<_> =
                batch.iter().map(|&it| scope.spawn(move || run(server, it))).collect();
            all.extend(runs.into_iter().map(|run| run.join().expect("a seed failed")));
        });
    }
    println!("{all:?}");
    if seeds.len() >= AT_ONCE {
        assert!(all.iter().any(|seen| seen.refusals > 0), "{all:?}");
        assert!(all.iter().any(|seen| seen.failures_half_way > 0), "{all:?}");
        assert!(all.iter().any(|seen| seen.holders_deleted > 0), "{all:?}");
        assert!(all.iter().any(|seen| seen.guarded_objects_checked > 0), "{all:?}");
    }
}

/// A dry run passes, so that the failure comes in the middle of an apply.
fn refuse_writes_that_are_labelled_to_fail(server: &ApiServer) {
    let rule = json!({ "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"] });
    let constraints =
        json!({ "resourceRules": [rule], "objectSelector": { "matchLabels": { "fails": "yes" } } });
    let policy = json!({ "matchConstraints": constraints, "validations": [{ "expression": "request.dryRun" }] });
    server.enforce("fails", policy);
}

/// The uid of each object of a seed that exists and is not being deleted.
type Uids = BTreeMap<Target, String>;

fn uids(server: &ApiServer, draft: &Draft) -> Uids {
    let mut uids = Uids::new();
    for collection in draft.collections() {
        for item in server.get(&collection)["items"].as_array().into_iter().flatten() {
            let metadata = &item["metadata"];
            if let Some(target) = draft.target_of(&collection, metadata)
                && metadata["deletionTimestamp"].is_null()
            {
                uids.insert(target, metadata["uid"].as_str().unwrap().to_owned());
            }
        }
    }
    // The contents of a namespace that is being deleted are lost already.
    let all = uids.clone();
    uids.retain(|target, _| target.holders().iter().all(|holder| all.contains_key(holder)));
    uids
}

/// A resource that the state is sure to know.
struct Applied {
    target: Target,
    is_guarded: bool,
}

fn run(server: &ApiServer, seed: u64) -> Seen {
    let (mut rng, mut seen, mut user) = (Rng::with_seed(seed), Seen::default(), User::new());
    user.set("KUBECONFIG", server.user.path("kubeconfig").to_str().unwrap());
    let mut accepted = Draft::new(seed, &mut rng);
    let mut applied = BTreeMap::<String, Applied>::new();
    let mut before = Uids::new();
    let mut story = format!("to see this again: ./x soak {seed} objects");
    for step in 0..STEPS {
        let draft = if step == 0 { accepted.clone() } else { accepted.edited(&mut rng) };
        let command = if step > 0 && rng.u8(..7) == 0 { "destroy" } else { "apply" };
        let file = in_cluster(draft.resources()).to_string();
        user.write("s.yaml", &file);
        let ran = user.run(&format!("{command} -f s.yaml --yes --adopt --json --time-scale 10"));
        story += &format!("\n\n{command} {file}\nexit {}: {}", ran.code, ran.err);
        let result: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{story}"));
        let after = uids(server, &draft);
        let is_lost =
            |target: &Target| before.get(target).is_some_and(|uid| after.get(target) != Some(uid));

        // A guard in the file counts at once, and that of a removed resource as it was applied.
        for (id, known) in &applied {
            if draft.find(id).map_or(known.is_guarded, |it| it.guard.is_some()) {
                assert!(!is_lost(&known.target), "`{id}` was guarded, and is lost; {story}");
                seen.guarded_objects_checked += usize::from(before.contains_key(&known.target));
            }
        }
        for it in draft.declared().filter(|it| command == "apply" && it.mode != "absent") {
            for needed in it.target.holders().iter().chain([&it.target]) {
                assert!(!is_lost(needed), "`{}` is declared, and lost {needed:?}; {story}", it.id);
            }
        }
        seen.holders_deleted += before.keys().filter(|it| it.is_holder() && is_lost(it)).count();

        if result["outcomes"].is_null() {
            assert_eq!(after, before, "a refused run changed something; {story}");
            assert!(step > 0, "{story}");
            seen.refusals += usize::from(result["errors"][0]["code"] == "protected");
            continue;
        }
        if ran.code != 0 {
            seen.failures_half_way += 1;
            applied.retain(|id, known| {
                let same = draft.find(id).filter(|it| it.target == known.target);
                known.is_guarded &= same.is_some_and(|it| it.guard.is_some());
                command == "apply" && same.is_some() && !is_lost(&known.target)
            });
        } else {
            applied.clear();
            for it in draft.declared().filter(|_| command == "apply") {
                let exists = after.contains_key(&it.target);
                assert_eq!(exists, it.mode != "absent", "`{}` is not as declared; {story}", it.id);
                if exists {
                    let known =
                        Applied { target: it.target.clone(), is_guarded: it.guard.is_some() };
                    applied.insert(it.id.clone(), known);
                }
            }
        }
        accepted = if command == "destroy" { draft.restored() } else { draft };
        before = after;
    }
    seen
}
