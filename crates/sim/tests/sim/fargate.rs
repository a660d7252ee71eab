use ekstep_sim::Doom;
use serde_json::{Value, json};

use crate::client::*;

const PROFILES: &str = "/clusters/demo/fargate-profiles";

fn create(client: &mut Client, name: &str, extra: Value) -> Answer {
    let selectors = json!([{ "namespace": "batch-*", "labels": {} }]);
    let base =
        json!({ "fargateProfileName": name, "podExecutionRoleArn": ROLE, "selectors": selectors });
    client.call("POST", PROFILES, merged(base, extra))
}

fn delete(client: &mut Client, name: &str) -> Answer {
    client.delete(&format!("{PROFILES}/{name}"))
}

fn statuses(client: &mut Client) -> Value {
    client.cloud.fargate_profiles(client.now).iter().map(|it| it["status"].clone()).collect()
}

#[test]
fn siblings_take_turns() {
    let mut client = Client::new();
    let first = create(&mut client, "a", json!({})).unwrap()["fargateProfile"].take();
    assert_eq!(first["subnets"], json!(["subnet-0a", "subnet-0b", "subnet-0c"]));
    assert_eq!(first["selectors"], json!([{ "namespace": "batch-*" }]));
    assert_eq!(create(&mut client, "b", json!({})), refused(IN_USE));
    assert_eq!(delete(&mut client, "a"), refused(IN_USE));
    client.wait(2);
    create(&mut client, "b", json!({})).unwrap();
    client.wait(2);

    delete(&mut client, "a").unwrap();
    assert_eq!(statuses(&mut client), json!(["ACTIVE", "ACTIVE"]));
    assert_eq!(delete(&mut client, "b"), refused(IN_USE));
    assert_eq!(create(&mut client, "c", json!({})), refused(IN_USE));
    client.wait(1);
    assert_eq!(statuses(&mut client), json!(["DELETING", "ACTIVE"]));
    client.wait(3);
    assert_eq!(delete(&mut client, "a"), refused(NOT_FOUND));

    client.cloud.occupy_cluster(client.now, "demo", MINUTE);
    assert_eq!(delete(&mut client, "b"), refused(IN_USE));
    client.wait(1);
    delete(&mut client, "b").unwrap();
}

#[test]
fn invalid_profiles_are_refused() {
    assert_eq!(create(&mut Client::new(), "eks-a", json!({})), refused(INVALID));
    for selectors in [json!([]), json!([{}]), json!(vec![json!({ "namespace": "a" }); 6])] {
        let answer = create(&mut Client::new(), "a", json!({ "selectors": selectors }));
        assert_eq!(answer, refused(INVALID), "{selectors}");
    }
}

#[test]
fn failed_work_gives_up_its_turn() {
    let mut client = Client::new();
    client.cloud.doom(Doom::ProfileCreate);
    client.cloud.doom(Doom::ProfileDelete);
    create(&mut client, "a", json!({})).unwrap();
    client.wait(2);
    assert_eq!(statuses(&mut client), json!(["CREATE_FAILED"]));
    delete(&mut client, "a").unwrap();
    client.wait(4);
    create(&mut client, "b", json!({})).unwrap();
    client.wait(2);
    assert_eq!(statuses(&mut client), json!(["DELETE_FAILED", "ACTIVE"]));
}
