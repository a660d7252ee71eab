//! One suite for every store.

use std::sync::Arc;

use ekstep_state::{
    Durability, Edit, Error, Identity, Instance, Memory, Phase, Settings, Snapshot, Sqlite, State,
    Store,
};
use futures_util::FutureExt;
use serde_json::json;

/// Runs `test` with two handles on each empty store, as two runs would have.
fn for_each_store(test: impl AsyncFn(Arc<dyn Store>, Arc<dyn Store>)) {
    let memory = Arc::new(Memory::default());
    test(memory.clone(), memory).now_or_never().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let sqlite = || Arc::new(Sqlite::new(&folder.path().join("a b?/c"), Durability::PowerCut));
    test(sqlite(), sqlite()).now_or_never().unwrap();
}

fn save(id: &str, instance_id: &str, phase: Phase) -> Edit {
    Edit::save(Instance {
        id: id.into(),
        instance_id: instance_id.into(),
        kind: "Kind".into(),
        phase,
        props: Some(json!({ "size": 1 })),
        attributes: None,
        replaces: None,
        settings: Settings { protect: true, ..Settings::default() },
    })
}

#[test]
fn what_is_committed_is_loaded_whole_with_the_newest_instance_first() {
    for_each_store(async |one, other| {
        assert_eq!(other.load().await.unwrap(), Snapshot::default());
        let state = State::lease(one).await.unwrap();
        let [stack, stage, account, region] = ["shop", "dev", "1", "r"].map(String::from);
        let first = vec![
            Edit::Lineage("lineage".into()),
            Edit::Identity(Identity { stack, stage, account, region }),
            Edit::Salt("salt".into()),
            Edit::Outputs(json!({ "a": [1] }).as_object().unwrap().clone()),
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
    });
}

#[test]
fn a_commit_on_an_old_serial_changes_nothing() {
    for_each_store(async |one, other| {
        one.commit(0, &[save("A", "1", Phase::Ready)]).await.unwrap();
        let before = one.load().await.unwrap();
        let late = other.commit(0, &[save("B", "2", Phase::Ready)]).await;
        assert!(matches!(late, Err(Error::Overtaken { .. })), "{late:?}");
        assert_eq!(one.load().await.unwrap(), before);
    });
}

#[test]
fn a_lease_keeps_out_writers_but_not_readers_until_it_is_dropped() {
    for_each_store(async |one, other| {
        let holder = State::lease(one).await.unwrap();
        assert!(matches!(other.lease().await, Err(Error::Locked { .. })));
        let reader = State::read(other.clone()).await.unwrap();
        let written = reader.commit(vec![Edit::Salt("salt".into())]).await;
        assert!(matches!(written, Err(Error::NotLeased { .. })), "{written:?}");
        drop(holder);
        assert!(other.lease().await.is_ok());
    });
}
