use ekstep_sim::{Cloud, Doom};
use serde_json::{Value, json};

use crate::client::*;

const CONFIG: &str = "/clusters/demo/update-config";
const UPDATES: &str = "/clusters/demo/updates";

fn cluster(client: &mut Client) -> Value {
    client.cloud.clusters(client.now).remove(0)
}

fn auto_mode(enabled: bool) -> Value {
    let switch = json!({ "enabled": enabled });
    json!({
        "computeConfig": switch,
        "storageConfig": { "blockStorage": switch },
        "kubernetesNetworkConfig": { "elasticLoadBalancing": switch },
    })
}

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

#[test]
fn a_new_cluster_reads_back_with_defaults() {
    let logging = json!({ "clusterLogging": [{ "types": ["audit", "api"], "enabled": true }] });
    let cluster = cluster(&mut Client::with_cluster(json!({ "logging": logging })));
    assert_eq!(
        cluster["logging"]["clusterLogging"],
        json!([
            { "types": ["api", "audit"], "enabled": true },
            { "types": ["authenticator", "controllerManager", "scheduler"], "enabled": false },
        ])
    );
    assert_eq!(cluster["accessConfig"], json!({ "authenticationMode": "CONFIG_MAP" }));
    assert_eq!(cluster["upgradePolicy"]["supportType"], "EXTENDED");
    assert_eq!(cluster["kubernetesNetworkConfig"]["serviceIpv4Cidr"], "10.100.0.0/16");
    assert_eq!(cluster["resourcesVpcConfig"]["publicAccessCidrs"], json!(["0.0.0.0/0"]));
}

#[test]
fn a_config_call_changes_exactly_one_thing() {
    let mut client = Client::with_cluster(json!({}));
    let vpc = |members: Value| json!({ "resourcesVpcConfig": members });
    let mode = |mode: &str| json!({ "accessConfig": { "authenticationMode": mode } });
    for body in [
        json!({}),
        json!({ "deletionProtection": false }),
        json!({ "deletionProtection": true, "upgradePolicy": { "supportType": "EXTENDED" } }),
        vpc(json!({ "subnetIds": ["subnet-0b", "subnet-0a"] })),
        vpc(json!({ "subnetIds": ["subnet-0b", "subnet-0c"], "securityGroupIds": ["sg-1"] })),
        vpc(json!({ "endpointPublicAccess": false })),
        vpc(json!({ "publicAccessCidrs": ["198.51.100.0/33"] })),
        mode("API"),
        auto_mode(false),
        auto_mode(true),
    ] {
        assert_eq!(client.post(CONFIG, body.clone()), refused(INVALID), "{body}");
    }
    client.post(CONFIG, mode("API_AND_CONFIG_MAP")).unwrap();
    assert_eq!(client.post(CONFIG, mode("API")), refused(IN_USE));
    client.wait(3);
    assert_eq!(client.post(CONFIG, mode("CONFIG_MAP")), refused(INVALID));
    assert_eq!(client.cloud.access_entries(client.now).len(), 1, "the creator's entry");
    assert_eq!(
        client.post(CONFIG, json!({ "computeConfig": { "enabled": true } })),
        refused(INVALID)
    );
    client.post(CONFIG, auto_mode(true)).unwrap();
    client.wait(3);
    assert_eq!(cluster(&mut client)["storageConfig"]["blockStorage"]["enabled"], true);
}

#[test]
fn an_upgrade_goes_one_minor_up_and_leaves_no_group_too_far_behind() {
    let mut client = Client::with_cluster(json!({ "version": "1.28" }));
    client.create(json!({})).unwrap();
    for version in ["1.28", "1.30"] {
        assert_eq!(client.post(UPDATES, json!({ "version": version })), refused(INVALID));
    }
    for version in ["1.29", "1.30", "1.31"] {
        client.post(UPDATES, json!({ "version": version })).unwrap();
        assert_eq!(cluster(&mut client)["status"], "UPDATING");
        client.wait(10);
        assert_eq!(cluster(&mut client)["version"], version);
    }
    assert_eq!(client.post(UPDATES, json!({ "version": "1.32" })), refused(INVALID));
    let default = client.get("/cluster-versions?defaultOnly=true").unwrap();
    assert_eq!(default["clusterVersions"][0]["clusterVersion"], "1.36");
}

#[test]
fn encryption_is_added_once_and_protection_stops_a_delete() {
    let mut client = Client::with_cluster(json!({ "deletionProtection": true }));
    let provider = json!({ "keyArn": "arn:aws:kms:us-east-1:123456789012:key/k" });
    let config = json!([{ "resources": ["secrets"], "provider": provider }]);
    let (path, body) =
        ("/clusters/demo/encryption-config/associate", json!({ "encryptionConfig": config }));
    client.post(path, body.clone()).unwrap();
    client.wait(3);
    assert_eq!(cluster(&mut client)["encryptionConfig"], config);
    assert_eq!(client.post(path, body), refused(INVALID));
    assert_eq!(client.delete("/clusters/demo"), refused(INVALID_REQUEST));
}

#[test]
fn doomed_cluster_work_fails_later() {
    let mut client = Client::new();
    client.cloud.doom(Doom::ClusterUpdate);
    client.cloud.doom(Doom::ClusterCreate);
    let begun = client.post(UPDATES, json!({ "version": "1.32" })).unwrap();
    client.post("/clusters", cluster_input(json!({ "name": "other" }))).unwrap();
    client.wait(10);
    let path = format!("{UPDATES}/{}", begun["update"]["id"].as_str().unwrap());
    assert_eq!(client.get(&path).unwrap()["update"]["status"], "Failed");
    assert_eq!(cluster(&mut client)["version"], "1.31");
    assert_eq!(client.cloud.clusters(client.now)[1]["status"], "FAILED");
    client.delete("/clusters/other").unwrap();
}

#[test]
fn a_stored_cluster_with_only_the_required_members_loads() {
    let mut client = Client::new();
    let mut stored = json!(client.cloud);
    let demo = stored["eks"]["clusters"]["demo"].as_object_mut().unwrap();
    for member in ["addons", "entries", "associations", "config", "work"] {
        demo.remove(member).unwrap();
    }
    stored["world"].as_object_mut().unwrap().remove("published").unwrap();
    let mut loaded: Cloud = serde_json::from_value(stored).unwrap();
    assert_eq!(loaded.clusters(0), client.cloud.clusters(0));
    assert!(loaded.runs_software(0, "demo", "vpc-cni"));
}
