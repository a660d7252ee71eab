//! The main things that happen to a stack, for the crash tests and the journals.

use crate::support::*;

#[derive(Clone)]
pub struct Lifecycle {
    pub name: &'static str,
    pub before: Option<Value>,
    pub after: Value,
    pub goal: Goal,
    /// Whether going back to `before` is possible. A version cannot be undone.
    pub reversible: bool,
}

impl Lifecycle {
    pub fn start(&self) -> World {
        let world = World::brisk();
        if let Some(before) = &self.before {
            world.apply(before);
        }
        world
    }
}

fn pair(group_props: Value, profile_props: Value) -> Value {
    let mut both = stack(json!({ "G": group(group_props), "P": profile(profile_props) }));
    for resource in both["resources"].as_object_mut().unwrap().values_mut() {
        let props = &resource["props"];
        resource["deleteBeforeReplace"] =
            json!(props["nodegroupName"].is_string() || props["fargateProfileName"].is_string());
    }
    both
}

/// A cluster with one of each kind that needs no nodes, in one of two versions.
fn furnished(n: usize) -> Value {
    let role = format!("{ROLE}{n}");
    let cni = json!({
    "preserveOnDelete": false,
        "configurationValues": { "env": { "WARM_IP_TARGET": n.to_string() } },
        "podIdentityAssociations": [{ "serviceAccount": "aws-node", "roleArn": role }],
    });
    stack(json!({
        "C": cluster(json!({ "upgradePolicy": { "supportType": (["STANDARD", "EXTENDED"][n - 1]) } })),
        "A": inside(addon("vpc-cni", cni)),
        "E": inside(entry(json!({ "kubernetesGroups": [n.to_string()], "accessPolicies": [policy(["View", "Edit"][n - 1], &[])] }))),
        "I": inside(identity(json!({ "roleArn": role }))),
    }))
}

pub fn all() -> Vec<Lifecycle> {
    let change = |name, before, after| Lifecycle {
        name,
        before: Some(before),
        after,
        goal: Goal::Apply,
        reversible: true,
    };
    let plain = pair(json!({}), json!({ "tags": { "group": "${G.nodegroupName}" } }));
    let config = |n: u32| {
        let tags = json!({ n.to_string(): "x" });
        let taint =
            json!({ "key": "a", "effect": if n == 1 { "NO_SCHEDULE" } else { "NO_EXECUTE" } });
        pair(
            json!({ "labels": tags, "tags": tags, "taints": [taint], "scalingConfig": sizes(1, n, 5) }),
            json!({ "tags": tags }),
        )
    };
    let release = |release, size| {
        workers(json!({ "releaseVersion": release, "scalingConfig": sizes(1, size, 5) }))
    };
    let immutable = |n: u32, name: Value| {
        let selectors = json!([{ "namespace": format!("n{n}") }]);
        pair(
            json!({ "nodegroupName": name, "diskSize": 20 * n }),
            json!({ "fargateProfileName": name, "selectors": selectors }),
        )
    };
    vec![
        Lifecycle { before: None, ..change("create", Value::Null, plain.clone()) },
        change("update", config(1), config(2)),
        Lifecycle {
            reversible: false,
            ..change("roll", release("1.31.0-20240928", 1), release("1.31.3-20250103", 2))
        },
        change("replace", immutable(1, Value::Null), immutable(2, Value::Null)),
        change(
            "replace-deleting-first",
            immutable(1, json!("fixed")),
            immutable(2, json!("fixed")),
        ),
        Lifecycle { before: None, ..change("create-cluster", Value::Null, furnished(1)) },
        change("update-cluster", furnished(1), furnished(2)),
        Lifecycle {
            reversible: false,
            ..change("upgrade-cluster", following("1.31"), following("1.33"))
        },
        Lifecycle { goal: Goal::Destroy, ..change("destroy-cluster", furnished(1), furnished(1)) },
        change("remove", plain.clone(), workers(json!({}))),
        Lifecycle { goal: Goal::Destroy, ..change("destroy", plain.clone(), plain) },
    ]
}
