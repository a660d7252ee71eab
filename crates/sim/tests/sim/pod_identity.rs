use serde_json::json;

use crate::client::*;

const ASSOCIATIONS: &str = "/clusters/demo/pod-identity-associations";

#[test]
fn a_service_account_has_one_association() {
    let mut client = Client::new();
    let input =
        |namespace| json!({ "namespace": namespace, "serviceAccount": "s", "roleArn": ROLE });
    let made = client.post(ASSOCIATIONS, input("a")).unwrap()["association"].take();
    client.post(ASSOCIATIONS, input("b")).unwrap();
    assert_eq!(client.post(ASSOCIATIONS, input("a")), refused(IN_USE));
    let listed = client.get(&format!("{ASSOCIATIONS}?namespace=a&maxResults=1")).unwrap();
    assert_eq!(listed["associations"][0]["associationId"], made["associationId"]);
    assert_eq!(listed.get("nextToken"), None);
    assert!(client.cloud.force_tag(made["associationArn"].as_str().unwrap(), "k", Some("v")));

    let path = format!("{ASSOCIATIONS}/{}", made["associationId"].as_str().unwrap());
    assert_eq!(client.post(&path, json!({})), refused(INVALID));
    assert_eq!(client.post(&path, json!({ "policy": "{}" })), refused(INVALID));
    client.post(&path, json!({ "targetRoleArn": "arn:aws:iam::210987654321:role/t" })).unwrap();
    let cleared = client.post(&path, json!({ "targetRoleArn": "" })).unwrap();
    assert_eq!(cleared["association"].get("targetRoleArn"), None);
    client.delete(&path).unwrap();
    assert_eq!(client.get(&path), refused(NOT_FOUND));
}

#[test]
fn a_preserving_delete_leaves_an_association_that_no_addon_can_take_over() {
    let mut client = Client::new();
    let bindings = json!([{ "serviceAccount": "aws-node", "roleArn": ROLE }]);
    let input = json!({ "addonName": "vpc-cni", "podIdentityAssociations": bindings });
    let made = client.post("/clusters/demo/addons", input.clone()).unwrap();
    assert!(client.cloud.force_tag(made["addon"]["addonArn"].as_str().unwrap(), "k", Some("v")));
    client.delete("/clusters/demo/addons/vpc-cni?preserve=true").unwrap();
    client.wait(1);
    assert_eq!(client.cloud.pod_identity_associations(client.now)[0].get("ownerArn"), None);
    assert_eq!(client.post("/clusters/demo/addons", input), refused(IN_USE));
}
