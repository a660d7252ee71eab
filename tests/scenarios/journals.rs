//! Recorded runs as regression tests: any change to what the component sends or says shows up as a
//! difference here. `./x bless` records them again.

use std::sync::Arc;

use ekstep_host::{Journal, Replay};

use crate::faults::lifecycles;
use crate::support::world::COMPONENT;
use crate::support::*;

#[test]
fn the_journals_are_current() {
    for lifecycle in lifecycles::all() {
        let path = root().join(format!("tests/journals/{}.jsonl", lifecycle.name));
        if blessing() {
            let mut world = lifecycle.start();
            world.host =
                world.host.with_journal(Arc::new(Journal::create(&path, &COMPONENT).unwrap()));
            assert!(world.attempt(&lifecycle.after, lifecycle.goal).unwrap().unwrap().succeeded());
        }
        let replay = Replay::run(&COMPONENT, &std::fs::read(path).unwrap()[..]).unwrap();
        replay.assert_same();
        assert!(!replay.cut && replay.steps > 5, "{}", lifecycle.name);
    }
}
