//! Generated names and ownership, against results of Alchemy's own functions.

use ekstep_host::Subject;

use crate::support::world::subject;
use crate::support::*;

fn vectors(key: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(include_str!("../vectors/alchemy.json")).unwrap()[key]
        .as_array()
        .unwrap()
        .clone()
}

fn about(kind: &str, vector: &Value) -> Subject {
    let base = subject(kind);
    let text = |key: &str, default: &str| vector[key].as_str().unwrap_or(default).to_owned();
    let instance_id = text("instanceId", &base.instance_id);
    Subject {
        stack: text("stack", "app"),
        stage: text("stage", "prod"),
        id: text("id", "It"),
        instance_id,
        ..base
    }
}

fn create(resource: &Value, vector: &Value) -> Value {
    let (world, subject) = (World::new(), about(resource["type"].as_str().unwrap(), vector));
    world
        .drive(world.host.run(
            Verb::Reconcile,
            &subject,
            json!({ "props": resource["props"] }),
            drop,
        ))
        .unwrap()
        .unwrap()
}

#[test]
fn names_equal_alchemys() {
    for vector in vectors("names") {
        assert_eq!(create(&group(json!({})), &vector)["nodegroupName"], vector["name"]);
        assert_eq!(create(&profile(json!({})), &vector)["fargateProfileName"], vector["name"]);
    }
}

#[test]
fn ownership_equals_alchemys() {
    for vector in vectors("ownership") {
        let (world, props) = (World::new(), group(json!({ "nodegroupName": "w" }))["props"].take());
        world.outside(
            "POST",
            "/clusters/demo/node-groups",
            json!({ "nodegroupName": "w", "nodeRole": ROLE, "subnets": ["subnet-0a"] }),
        );
        vector["tags"]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| world.force_tag(key, value.as_str()));
        let input = json!({ "props": props, "options": { "tagPrefix": "alchemy" } });
        let reading = world
            .drive(world.host.run(Verb::Read, &about(NODEGROUP, &vector), input, drop))
            .unwrap()
            .unwrap();
        assert_eq!(reading["state"] == "owned", vector["output"], "{vector}");
    }
}

#[test]
fn a_generated_name_is_always_legal() {
    let (eks, dash) = (json!({ "stack": "eks" }), json!({ "stack": "_app", "id": "x".repeat(80) }));
    assert_eq!(
        create(&profile(json!({})), &eks)["fargateProfileName"],
        "x-eks-It-prod-aerukz4jvpg66ajd"
    );
    assert_eq!(create(&group(json!({})), &eks)["nodegroupName"], "eks-It-prod-aerukz4jvpg66ajd");
    let name = create(&group(json!({})), &dash)["nodegroupName"].as_str().unwrap().to_owned();
    assert!(name.starts_with("x--app-") && name.len() == 63);
}
