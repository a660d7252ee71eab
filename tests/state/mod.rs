//! The stores of a state, the lease in S3, and the commands that a team uses on them.

mod command;
mod garage;
mod leases;
mod secrets;
mod stores;

use std::sync::Arc;

use ekstep_host::VirtualClock;
use ekstep_state::{Edit, Instance, Phase, Run, Settings, State, Store};

use crate::support::json;

fn save(id: &str, instance_id: &str, phase: Phase) -> Edit {
    Edit::save(Instance {
        id: id.into(),
        instance_id: instance_id.into(),
        kind: "Kind".into(),
        phase,
        props: Some(json!({ "size": 1, "padding": "x".repeat(1000) }).into()),
        attributes: None,
        replaces: None,
        settings: Settings { protect: true, ..Settings::default() },
    })
}

async fn lease(store: &Arc<dyn Store>, by: &str) -> Result<State, ekstep_state::Error> {
    State::lease(store.clone(), &Run::new("apply", by)).await
}

fn in_virtual_time(test: impl AsyncFnOnce(&VirtualClock)) {
    let clock = VirtualClock::new(1_750_000_000_000);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(tokio::task::unconstrained(clock.run(test(&clock))));
}
