//! The chart holds what `ekstep-operator crds` prints. The other tests of the operator are in
//! `tests/operator`, and use the binary that Cargo builds for this one.

use std::path::Path;
use std::process::Command;

#[test]
fn the_charts_definitions_are_current() {
    let printed = Command::new(env!("CARGO_BIN_EXE_ekstep-operator")).arg("crds").output().unwrap();
    assert!(printed.status.success());
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../charts/ekstep-operator/crds/ekstep.yaml");
    if std::env::var_os("EKSTEP_BLESS").is_some() {
        std::fs::write(&file, &printed.stdout).unwrap();
    }
    assert!(std::fs::read(file).unwrap() == printed.stdout, "they are stale: run ./x bless");
}
