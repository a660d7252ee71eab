//! The example of each kind, which its reference page shows. `tests/infra/examples.rs` and
//! `tests/kubernetes/examples.rs` apply those that the simulator does not model.

use crate::support::binary::User;
use crate::support::*;

/// The AWS kinds that the simulator does not model.
pub const NEEDING_MOTO: [&str; 5] = [
    "AWS.AutoScaling.Group",
    "AWS.EC2.BootstrapData",
    "AWS.EC2.Instance",
    "AWS.ELB.LoadBalancer",
    "AWS.S3.Bucket",
];

pub fn kinds() -> Vec<String> {
    world::COMPONENT.manifest().unwrap()["kinds"].as_object().unwrap().keys().cloned().collect()
}

pub fn example(kind: &str) -> String {
    let path = format!("examples/kinds/{kind}.yaml");
    std::fs::read_to_string(root().join(&path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

pub fn is_simulated(kind: &str) -> bool {
    kind.starts_with("AWS.") && !NEEDING_MOTO.contains(&kind)
}

/// The file has its kind's name, so that an error says which example failed.
fn user_of(kind: &str) -> User {
    let mut user = User::new();
    user.set("DB_PASSWORD", "dummy-password");
    user.write(&format!("{kind}.yaml"), example(kind));
    user
}

#[test]
fn every_kind_has_a_valid_example_that_uses_it() {
    for kind in kinds() {
        assert_contains(example(&kind), &[format!("type: {kind}\n").as_str()]);
        user_of(&kind).ok(&format!("check -f {kind}.yaml"));
    }
    let files = std::fs::read_dir(root().join("examples/kinds")).unwrap().count();
    assert_eq!(files, kinds().len(), "examples/kinds has a file that belongs to no kind");
}

#[test]
fn the_simulated_ones_apply_converge_and_are_destroyed() {
    for kind in kinds().iter().filter(|kind| is_simulated(kind)) {
        let user = user_of(kind);
        user.ok(&format!("apply -f {kind}.yaml --simulate --yes"));
        user.ok(&format!("plan -f {kind}.yaml --simulate --detailed-exitcode"));
        user.ok(&format!("destroy -f {kind}.yaml --simulate --yes"));
    }
}

/// Each page says whether its example runs in the simulator.
#[test]
fn the_simulator_refuses_the_others() {
    for kind in kinds().iter().filter(|kind| !is_simulated(kind)) {
        let error = user_of(kind).fails(&format!("plan -f {kind}.yaml --simulate"));
        assert_contains(error, &[format!("does not model {kind}").as_str()]);
    }
}
