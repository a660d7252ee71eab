use serde_json::json;

use crate::client::*;

#[test]
fn a_cluster_holds_groups_only_while_active_and_goes_only_when_empty() {
    let mut client = Client::new();
    client.cloud.remove_cluster("demo");
    assert_eq!(client.create(json!({})), refused(NOT_FOUND));
    let network = json!({ "subnetIds": ["subnet-0a", "subnet-0b"] });
    let input = json!({ "name": "demo", "roleArn": ROLE, "resourcesVpcConfig": network });
    client.call("POST", "/clusters", input).unwrap();
    assert_eq!(client.create(json!({})), refused("InvalidRequestException"));
    client.wait(9);
    let cluster = client.get("/clusters/demo").unwrap();
    assert!(cluster["cluster"]["endpoint"].as_str().unwrap().ends_with(".invalid"));

    client.create(json!({})).unwrap();
    assert_eq!(client.delete("/clusters/demo"), refused(IN_USE));
    client.delete(GROUP).unwrap();
    client.wait(4);
    client.delete("/clusters/demo").unwrap();
    client.wait(3);
    assert_eq!(client.get("/clusters"), Ok(json!({ "clusters": [] })));
}
