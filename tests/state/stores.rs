//! One suite for every store.

use std::sync::Arc;

use ekstep_state::{
    Durability, Edit, Error, Identity, Layout, Memory, Namespace, Phase, RealTimer, Released, Run,
    Snapshot, Sqlite, State, StateName, Storage, Store, Term,
};
use futures_util::future::try_join_all;

use super::{in_virtual_time, lease, save};
use crate::support::apiserver::ApiServer;
use crate::support::bucket::Bucket;
use crate::support::json;

/// Runs `test` with two handles on each empty store, as two runs would have.
fn for_each_store(test: impl AsyncFn(Arc<dyn Store>, Arc<dyn Store>)) {
    let folder = tempfile::tempdir().unwrap();
    in_virtual_time(async |_| {
        let memory = Arc::new(Memory::default());
        test(memory.clone(), memory).await;
        let sqlite = || Arc::new(Sqlite::new(&folder.path().join("a b?/c"), Durability::PowerCut));
        test(sqlite(), sqlite()).await;
    });
    for_each_shared_store(test);
}

/// The same for the stores on a server.
fn for_each_shared_store(test: impl AsyncFn(Arc<dyn Store>, Arc<dyn Store>)) {
    let bucket = Bucket::start();
    in_virtual_time(async |clock| {
        test(bucket.store("a b/é", clock), bucket.store("a b/é", clock)).await
    });
    in_kubernetes(async |_, one, other| test(one, other).await);
}

pub fn in_kubernetes(test: impl AsyncFnOnce(&ApiServer, Arc<dyn Store>, Arc<dyn Store>)) {
    let Some(server) = ApiServer::start(None) else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let storage = Storage::Kubernetes {
            namespace: Namespace { name: "default".into(), context: None },
            client: server.client(),
            timer: Arc::new(RealTimer::default()),
        };
        let name = StateName { stack: "a b/É?".into(), stage: "dev".into() };
        let store = async || storage.store(&name, Layout::Shared).await.unwrap();
        test(&server, store().await, store().await).await;
    });
}

#[test]
fn what_is_committed_is_loaded_whole_with_the_newest_instance_first() {
    for_each_store(async |one, other| {
        assert_eq!(other.load().await.unwrap(), Snapshot::default());
        let state = lease(&one, "ana").await.unwrap();
        let [stack, stage, account, region] = ["shop", "dev", "1", "r"].map(String::from);
        let first = vec![
            Edit::Lineage("lineage".into()),
            Edit::Identity(Identity { stack, stage, account, region }),
            Edit::Salt("salt".into()),
            Edit::Outputs(json!({ "a": [1] }).as_object().unwrap().clone()),
            Edit::Release(Released { kind: "Kind".into(), marks: "marks".into() }),
            Edit::Incomplete(true),
            Edit::Upgrade(Some(ekstep_state::Upgrade {
                waves: vec![Vec::new(); 2],
                done: 1,
                is_waiting: true,
                is_rollback: false,
            })),
            save("A", "1", Phase::Ready),
            save("A", "2", Phase::Creating),
            save("B", "3", Phase::Ready),
        ];
        state.commit(first).await.unwrap();
        let forget = Edit::Forget { id: "B".into(), instance_id: "3".into() };
        state.commit(vec![save("A", "1", Phase::Deleting), forget]).await.unwrap();

        let loaded = other.load().await.unwrap();
        assert_eq!(loaded, *state.snapshot());
        let phases: Vec<_> = loaded.instances("A").iter().map(|it| it.phase).collect();
        assert_eq!(phases, [Phase::Deleting, Phase::Creating]);
        assert_eq!((loaded.version.serial, loaded.resources.len()), (2, 1));

        state.close("done").await.unwrap();
        assert_eq!(other.load().await.unwrap(), *state.snapshot());
    });
}

#[test]
fn a_large_state_is_loaded_whole_during_its_run_and_after_it() {
    for_each_store(async |one, other| {
        let state = lease(&one, "ana").await.unwrap();
        for batch in 0..8 {
            let ids = (0..100).map(|n| format!("R{batch}-{n}"));
            let edits = ids.map(|id| save(&id, &id, Phase::Ready));
            try_join_all(edits.map(|edit| state.commit(vec![edit]))).await.unwrap();
        }
        let loaded = other.load().await.unwrap();
        assert!(loaded.resources.len() == 800 && loaded == *state.snapshot());
        state.close("done").await.unwrap();
        assert!(other.load().await.unwrap() == *state.snapshot());
    });
}

#[test]
fn a_commit_on_an_old_serial_changes_nothing() {
    for_each_store(async |one, other| {
        let held = one.lease(&Run::new("apply", "ana")).await.unwrap();
        held.commit(0, &[save("A", "1", Phase::Ready)]).await.unwrap();
        let before = other.load().await.unwrap();
        let late = held.commit(0, &[save("B", "2", Phase::Ready)]).await;
        assert!(matches!(late, Err(Error::Overtaken { .. })), "{late:?}");
        assert_eq!(other.load().await.unwrap(), before);
    });
}

#[test]
fn a_lease_keeps_out_writers_but_not_readers_and_names_its_holder() {
    for_each_store(async |one, other| {
        let holder = lease(&one, "ana").await.unwrap();
        let refused = lease(&other, "ben").await.err().unwrap();
        // A folder is on this machine, where the process says more than the name.
        let names = ["ana".into(), format!("process {}", std::process::id())];
        assert!(
            matches!(&refused, Error::Locked { holder, .. } if names.iter().any(|it| holder.contains(it))),
            "{refused}"
        );
        let reader = State::read(other.clone()).await.unwrap();
        let written = reader.commit(vec![Edit::Salt("salt".into())]).await;
        assert!(matches!(written, Err(Error::NotLeased { .. })), "{written:?}");
        holder.close("done").await.unwrap();
        drop(holder);
        assert_eq!(other.unlock().await, Ok(None));
        assert!(lease(&other, "ben").await.is_ok());
    });
}

#[test]
fn the_history_holds_each_run_that_changed_the_state() {
    for_each_store(async |one, other| {
        for (by, edits) in [("ana", vec![Edit::Salt("salt".into())]), ("ben", Vec::new())] {
            let state = lease(&one, by).await.unwrap();
            state.commit(edits).await.unwrap();
            state.close("done").await.unwrap();
        }
        let unfinished = lease(&one, "cai").await.unwrap();
        unfinished.commit(vec![save("A", "1", Phase::Creating)]).await.unwrap();
        let history = other.load().await.unwrap().history;
        let runs: Vec<_> = history.iter().map(|it| (&*it.run.by, it.result.as_deref())).collect();
        assert_eq!(runs, [("ana", Some("done")), ("cai", None)]);
    });
}

#[test]
fn a_later_leader_takes_the_lease_at_once_and_the_earlier_can_commit_nothing_more() {
    for_each_shared_store(async |one, other| {
        let run = |election: &str, number, by| Run {
            term: Some(Term { election: election.into(), number }),
            ..Run::new("operator", by)
        };
        let deposed = State::lease(one, &run("a", 5, "shop")).await.unwrap();
        for rival in [
            run("a", 4, "shop"),
            run("a", 5, "blog"),
            run("b", 6, "shop"),
            Run::new("apply", "shop"),
        ] {
            let refused = State::lease(other.clone(), &rival).await.err();
            assert!(matches!(refused, Some(Error::Locked { .. })), "{rival:?}");
        }
        let _successor = State::lease(other.clone(), &run("a", 6, "shop")).await.unwrap();
        let late = deposed.commit(vec![save("A", "1", Phase::Ready)]).await;
        assert!(matches!(late, Err(Error::LeaseLost { .. })), "{late:?}");
        assert_eq!(other.load().await.unwrap(), Snapshot::default());
    });
}
