//! Drawing a sequence of valid stacks of a cluster with one resource of each other kind in it.

use fastrand::Rng;

use super::draw::{pairs, pick};
use crate::support::*;

pub fn first(rng: &mut Rng) -> Value {
    let mut stack = following("1.30");
    let resources = &mut stack["resources"];
    resources["C"]["props"]["name"] = json!(rng.bool().then_some("main"));
    (resources["E"], resources["I"]) = (inside(entry(json!({}))), inside(identity(json!({}))));
    for resource in resources.as_object_mut().unwrap().values_mut() {
        resource["timeout"] = json!("10m");
    }
    stack
}

/// Edits `stack` a little, and returns it with a resource left out now and then.
pub fn next(rng: &mut Rng, stack: &mut Value) -> Value {
    let other = "arn:aws:iam::123456789012:role/other";
    for _ in 0..rng.usize(..5) {
        let minor: u32 =
            stack["resources"]["C"]["props"]["version"].as_str().unwrap()[2..].parse().unwrap();
        let (id, key, value) = match rng.u8(..12) {
            0..3 => ("C", "version", json!(format!("1.{}", (minor + rng.u32(1..3)).min(34)))),
            3 => (
                "C",
                "upgradePolicy",
                json!({ "supportType": pick(rng, &["STANDARD", "EXTENDED"]) }),
            ),
            4 => (pick(rng, &["C", "Cni", "E", "I"]), "tags", pairs(rng)),
            5 => (
                "Cni",
                "configurationValues",
                json!({ "env": { "WARM_IP_TARGET": pick(rng, &["1", "2"]) } }),
            ),
            6 => ("Cni", "serviceAccountRoleArn", json!(pick(rng, &[ROLE, other]))),
            7 => (
                "E",
                "accessPolicies",
                json!(
                    [policy("View", &[]), policy("Edit", pick(rng, &[&["a"], &["b"]]))]
                        [rng.usize(..3)..]
                ),
            ),
            8 => ("E", "kubernetesGroups", json!(["a", "b"][rng.usize(..3)..])),
            9 => ("I", "roleArn", json!(pick(rng, &[ROLE, other]))),
            10 => ("I", "namespace", json!(pick(rng, &["a", "b"]))),
            _ => ("G", "labels", pairs(rng)),
        };
        stack["resources"][id]["props"][key] = value;
    }
    let mut drawn = stack.clone();
    drawn["resources"].as_object_mut().unwrap().remove(pick(rng, &["E", "I", "Proxy", "", "", ""]));
    drawn
}
