//! Drawing a sequence of valid stacks of node groups and profiles.

use fastrand::Rng;

use crate::support::*;

/// The `timeout` of every drawn resource.
pub const TIMEOUT: u64 = 10 * MINUTE;
const RELEASES: [&str; 3] = ["1.31.0-20240928", "1.31.3-20250103", "1.31.7-20250519"];

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn pairs(rng: &mut Rng) -> Value {
    ["a", "b", "c"]
        .into_iter()
        .filter_map(|key| if rng.bool() { Some((key, pick(rng, &["1", "2"]))) } else { None })
        .collect()
}

pub struct Stacks {
    resources: serde_json::Map<String, Value>,
}

impl Stacks {
    pub fn new(rng: &mut Rng) -> Self {
        let mut resources = serde_json::Map::new();
        for id in pick(
            rng,
            &[&["A"][..], &["A"], &["A", "P"], &["A", "B"], &["P", "Q"], &["A", "B", "P"]],
        ) {
            // A fixed name is always replaced by deleting first.
            let name = (rng.u8(..3) == 0).then(|| format!("fixed-{id}"));
            let mut resource = match (*id, rng.bool()) {
                ("P" | "Q", _) => profile(json!({ "fargateProfileName": name })),
                (_, true) => group(
                    json!({ "nodegroupName": name, "diskSize": 20, "releaseVersion": RELEASES[0] }),
                ),
                (_, false) => group(
                    json!({ "nodegroupName": name, "launchTemplate": { "name": "base", "version": "1" } }),
                ),
            };
            (resource["timeout"], resource["deleteBeforeReplace"]) =
                (json!("10m"), json!(name.is_some()));
            resources.insert(id.to_string(), resource);
        }
        Stacks { resources }
    }

    /// Edits every resource a little, and leaves one out now and then.
    pub fn next(&mut self, rng: &mut Rng) -> Value {
        for resource in self.resources.values_mut() {
            let edit = if resource["type"] == NODEGROUP { edit_group } else { edit_profile };
            (0..rng.usize(..4)).for_each(|_| edit(rng, &mut resource["props"]));
        }
        let mut resources = self.resources.clone();
        if resources.len() > 1 && rng.u8(..4) == 0 {
            resources.remove(pick(rng, &self.resources.keys().collect::<Vec<_>>()));
        }
        if resources.contains_key("A")
            && let Some(follower) = resources.get_mut("P")
            && rng.bool()
        {
            follower["props"]["tags"]["group"] = json!("${A.nodegroupName}");
        }
        stack(resources.into())
    }
}

fn edit_group(rng: &mut Rng, props: &mut Value) {
    let templated = props.get("launchTemplate").is_some();
    let (key, value) = match rng.u8(..11) {
        0 => ("labels", pairs(rng)),
        1 => ("tags", pairs(rng)),
        2 => {
            let mut taint = |(key, value)| json!({ "key": key, "value": value, "effect": pick(&mut rng.fork(), &["NO_SCHEDULE", "NO_EXECUTE"]) });
            let taints = [("a", "1"), ("b", "2")].map(&mut taint);
            ("taints", json!(taints[..rng.usize(..3)]))
        }
        3 | 4 => {
            let (min, spread) = (rng.u32(0..3), rng.u32(1..4));
            ("scalingConfig", sizes(min, min + rng.u32(0..=spread), min + spread))
        }
        5 => ("desiredSizePolicy", json!(pick(rng, &["onChange", "enforce", "initial"]))),
        6 => ("nodeRepairConfig", json!({ "enabled": rng.bool() })),
        7 | 8 if templated => {
            ("launchTemplate", json!({ "name": "base", "version": pick(rng, &["1", "2"]) }))
        }
        7 | 8 => {
            let later = RELEASES
                .iter()
                .find(|release| **release > props["releaseVersion"].as_str().unwrap());
            ("releaseVersion", json!(later.unwrap_or(&RELEASES[2])))
        }
        9 if !templated => ("diskSize", json!(pick(rng, &[20, 30]))),
        _ => ("subnets", pick(rng, &[json!(["subnet-0a", "subnet-0b"]), json!(["subnet-0c"])])),
    };
    props[key] = value;
}

fn edit_profile(rng: &mut Rng, props: &mut Value) {
    match rng.bool() {
        true => props["tags"] = pairs(rng),
        false => props["selectors"] = json!([{ "namespace": pick(rng, &["a", "b"]) }]),
    }
}
