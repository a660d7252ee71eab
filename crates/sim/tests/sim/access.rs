use serde_json::{Value, json};

use crate::client::*;

const ENTRIES: &str = "/clusters/demo/access-entries";
const VIEW: &str = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy";

fn create(client: &mut Client, extra: Value) -> Answer {
    Ok(client.post(ENTRIES, merged(json!({ "principalArn": ROLE }), extra))?["accessEntry"].take())
}

fn associate(client: &mut Client, scope: Value) -> Answer {
    let path = format!("{ENTRIES}/{}/access-policies", encode(ROLE));
    client.post(&path, json!({ "policyArn": VIEW, "accessScope": scope }))
}

#[test]
fn an_entry_needs_the_access_api_and_a_principal_that_has_propagated() {
    assert_eq!(create(&mut Client::with_cluster(json!({})), json!({})), refused(INVALID_REQUEST));
    let mut client = Client::new();
    client.cloud.new_role(ROLE, client.now + MINUTE);
    assert_eq!(create(&mut client, json!({})), refused(INVALID));
    client.wait(1);
    let entry = create(&mut client, json!({ "kubernetesGroups": ["a"] })).unwrap();
    assert_eq!(entry["username"], "arn:aws:sts::123456789012:assumed-role/node/{{SessionName}}");
    assert_eq!(create(&mut client, json!({})), refused(IN_USE));
    assert!(client.cloud.force_tag(entry["accessEntryArn"].as_str().unwrap(), "k", Some("v")));

    let path = format!("{ENTRIES}/{}", encode(ROLE));
    let entry = client.post(&path, json!({ "username": "u" })).unwrap()["accessEntry"].take();
    assert_eq!((&entry["kubernetesGroups"], &entry["tags"]["k"]), (&json!([]), &json!("v")));
    client.delete(&path).unwrap();
    assert_eq!(client.get(&path), refused(NOT_FOUND));
}

#[test]
fn an_entry_for_nodes_takes_no_names_and_no_policies() {
    let mut client = Client::new();
    for extra in [
        json!({ "type": "EC2_LINUX", "username": "u" }),
        json!({ "type": "EC2_LINUX", "principalArn": "arn:aws:iam::123456789012:user/u" }),
        json!({ "type": "LINUX" }),
        json!({ "kubernetesGroups": ["system:masters"] }),
    ] {
        assert_eq!(create(&mut client, extra), refused(INVALID));
    }
    let entry = create(&mut client, json!({ "type": "EC2_LINUX" })).unwrap();
    assert_eq!(entry["kubernetesGroups"], json!(["system:nodes"]));
    assert_eq!(associate(&mut client, json!({ "type": "cluster" })), refused(INVALID));
}

#[test]
fn associating_a_policy_again_replaces_its_scope() {
    let mut client = Client::new();
    create(&mut client, json!({})).unwrap();
    assert_eq!(associate(&mut client, json!({ "type": "namespace" })), refused(INVALID));
    associate(&mut client, json!({ "type": "cluster" })).unwrap();
    let scope = json!({ "type": "namespace", "namespaces": ["a"] });
    associate(&mut client, scope.clone()).unwrap();
    let path = format!("{ENTRIES}/{}/access-policies", encode(ROLE));
    let listed = client.get(&path).unwrap()["associatedAccessPolicies"].take();
    assert_eq!(listed[0]["accessScope"], scope);
    assert_eq!(client.cloud.access_entries(client.now)[0]["accessPolicies"], listed);
    client.delete(&format!("{path}/{}", encode(VIEW))).unwrap();
    assert_eq!(client.delete(&format!("{path}/{}", encode(VIEW))), refused(NOT_FOUND));
}
