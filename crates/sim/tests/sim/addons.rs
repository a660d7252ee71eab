use ekstep_sim::Doom;
use serde_json::{Value, json};

use crate::client::*;

const ADDONS: &str = "/clusters/demo/addons";
const IMAGE: &str = ".spec.template.spec.containers[name=\"aws-node\"].image";

/// Creates an add-on and waits for the outcome.
fn install(client: &mut Client, name: &str, extra: Value) -> Answer {
    client.post(ADDONS, merged(json!({ "addonName": name }), extra))?;
    client.wait(1);
    Ok(addon(client, name))
}

/// Updates an add-on and gives the update as it ends.
fn update(client: &mut Client, name: &str, body: Value) -> Answer {
    let begun = client.post(&format!("{ADDONS}/{name}/update"), body)?;
    client.wait(1);
    let id = begun["update"]["id"].as_str().unwrap();
    Ok(client.get(&format!("/clusters/demo/updates/{id}?addonName={name}"))?["update"].take())
}

fn addon(client: &mut Client, name: &str) -> Value {
    client.get(&format!("{ADDONS}/{name}")).unwrap()["addon"].take()
}

fn values(text: &str) -> Value {
    json!({ "configurationValues": text })
}

#[test]
fn the_catalogue_has_one_default_and_is_paged() {
    let mut client = Client::new();
    client.cloud.settings_mut().page_size = 4;
    let page = client.get("/addons/supported-versions?kubernetesVersion=1.31").unwrap();
    assert!(page["nextToken"].is_string());
    for listed in page["addons"].as_array().unwrap() {
        let versions = listed["addonVersions"].as_array().unwrap().iter();
        let defaults: Vec<_> =
            versions.filter(|it| it["compatibilities"][0]["defaultVersion"] == true).collect();
        let name = listed["addonName"].as_str().unwrap();
        let version = install(&mut client, name, json!({})).unwrap()["addonVersion"].take();
        assert_eq!((defaults.len(), &defaults[0]["addonVersion"]), (1, &version));
        let query = format!("addonName={name}&addonVersion={}", version.as_str().unwrap());
        let reply = client.get(&format!("/addons/configuration-schemas?{query}")).unwrap();
        assert!(reply["configurationSchema"].as_str().unwrap().contains("definitions"));
    }
}

#[test]
fn kube_proxy_never_leads_and_the_cni_never_skips() {
    let mut client = Client::new();
    let at = |version: &str| json!({ "addonVersion": format!("v1.{version}.0-eksbuild.1") });
    assert_eq!(install(&mut client, "kube-proxy", at("32")), refused(INVALID));
    install(&mut client, "vpc-cni", at("17")).unwrap();
    assert_eq!(update(&mut client, "vpc-cni", at("19")), refused(INVALID));
    assert_eq!(update(&mut client, "vpc-cni", at("18")).unwrap()["status"], "Successful");
}

#[test]
fn each_omitted_member_of_an_update_means_something_else() {
    let mut client = Client::new();
    let all = json!({
        "serviceAccountRoleArn": ROLE,
        "configurationValues": "env:\n  WARM_IP_TARGET: '2'\n",
        "podIdentityAssociations": [{ "serviceAccount": "aws-node", "roleArn": ROLE }],
    });
    let before = install(&mut client, "vpc-cni", all).unwrap();
    let owned = client.cloud.pod_identity_associations(client.now).remove(0);
    assert_eq!(owned["ownerArn"], before["addonArn"]);
    let id = owned["associationId"].as_str().unwrap();
    let direct = client.delete(&format!("/clusters/demo/pod-identity-associations/{id}"));
    assert_eq!(direct, refused(INVALID_REQUEST));

    let empty_role = update(&mut client, "vpc-cni", json!({ "serviceAccountRoleArn": "" }));
    assert_eq!(empty_role, refused("AccessDeniedException"));
    update(&mut client, "vpc-cni", json!({})).unwrap();
    let after = addon(&mut client, "vpc-cni");
    assert_eq!(after.get("serviceAccountRoleArn"), None);
    assert_eq!(after["configurationValues"], "env:\n  WARM_IP_TARGET: '2'");
    assert_eq!(after["podIdentityAssociations"], json!([owned["associationArn"]]));

    let clear = json!({ "configurationValues": "{}", "podIdentityAssociations": [] });
    update(&mut client, "vpc-cni", clear).unwrap();
    assert_eq!(addon(&mut client, "vpc-cni").get("configurationValues"), None);
    assert!(client.cloud.pod_identity_associations(client.now).is_empty());
}

#[test]
fn configuration_has_to_fit_the_schema() {
    let mut client = Client::new();
    let deep = format!("affinity:\n  a:\n   {}x", " -".repeat(10_000));
    let doubling = (0..40).map(|n| format!("  k{}: &a{0} [*a{n}, *a{n}]\n", n + 1));
    let doubling = format!("affinity:\n  k0: &a0 x\n{}", doubling.collect::<String>());
    for text in [
        "replicas: 2",
        "replicaCount: '2'",
        "replicaCount: -1",
        "tolerations: [{effect: NO_SCHEDULE}]",
        "podLabels: {a: 1}",
        "resources: null",
        "corefile: a\ncorefile: b",
        "{",
        "[]",
        &deep,
        &doubling,
    ] {
        assert_eq!(install(&mut client, "coredns", values(text)), refused(INVALID), "{text}");
    }
    let made = install(&mut client, "coredns", values(r#"{"affinity":null}"#)).unwrap();
    assert_eq!(made["configurationValues"], "{\"affinity\":null}\n");
    update(&mut client, "coredns", values("podLabels: &a {b: c}\nnodeSelector: *a")).unwrap();
}

#[test]
fn a_field_edited_by_hand_conflicts_later() {
    let mut client = Client::new();
    let mode = |mode: &str| json!({ "resolveConflicts": mode });
    client.cloud.edit_addon_field("demo", "vpc-cni", IMAGE);
    let failed = install(&mut client, "vpc-cni", mode("PRESERVE")).unwrap();
    assert_eq!(failed["status"], "CREATE_FAILED");
    assert!(failed["health"]["issues"][0]["message"].as_str().unwrap().contains(IMAGE));

    let ended = update(&mut client, "vpc-cni", json!({})).unwrap();
    assert_eq!(ended["errors"][0]["errorCode"], "ConfigurationConflict");
    assert_eq!(addon(&mut client, "vpc-cni")["status"], "UPDATE_FAILED");
    update(&mut client, "vpc-cni", mode("PRESERVE")).unwrap();
    assert_eq!(addon(&mut client, "vpc-cni")["status"], "ACTIVE");
    assert_eq!(client.cloud.edited_addon_fields("demo", "vpc-cni"), [IMAGE]);
    update(&mut client, "vpc-cni", mode("OVERWRITE")).unwrap();
    assert!(client.cloud.edited_addon_fields("demo", "vpc-cni").is_empty());
}

#[test]
fn a_doomed_update_keeps_its_version_and_recovers() {
    let mut client = Client::new();
    install(&mut client, "vpc-cni", json!({})).unwrap();
    client.cloud.doom(Doom::AddonUpdate);
    let latest = json!({ "addonVersion": "v1.19.2-eksbuild.10" });
    assert_eq!(update(&mut client, "vpc-cni", latest.clone()).unwrap()["status"], "Failed");
    let after = addon(&mut client, "vpc-cni");
    assert_eq!(after["addonVersion"], latest["addonVersion"]);
    assert_eq!(after["status"], "DEGRADED");
    client.wait(1);
    assert_eq!(addon(&mut client, "vpc-cni")["status"], "ACTIVE");
}

#[test]
fn deployments_are_degraded_until_they_have_somewhere_to_run() {
    let mut client = Client::new();
    let statuses = |client: &mut Client| -> Value {
        client.cloud.addons(client.now).iter().map(|addon| addon["status"].clone()).collect()
    };
    install(&mut client, "aws-ebs-csi-driver", json!({})).unwrap();
    install(&mut client, "coredns", values("computeType: Fargate")).unwrap();
    assert_eq!(statuses(&mut client), json!(["DEGRADED", "DEGRADED"]));
    let selectors = json!([{ "namespace": "k?be-*", "labels": { "k8s-app": "kube-dns" } }]);
    let profile =
        json!({ "fargateProfileName": "p", "podExecutionRoleArn": ROLE, "selectors": selectors });
    client.post("/clusters/demo/fargate-profiles", profile).unwrap();
    client.wait(2);
    assert_eq!(statuses(&mut client), json!(["DEGRADED", "ACTIVE"]));
    client.create(json!({})).unwrap();
    client.wait(2);
    assert_eq!(statuses(&mut client), json!(["ACTIVE", "ACTIVE"]));
}

#[test]
fn nodes_join_only_while_the_cni_is_installed() {
    let mut client = Client::with_cluster(json!({ "bootstrapSelfManagedAddons": false }));
    client.create(json!({})).unwrap();
    client.wait(22);
    assert_eq!(client.group()["status"], "CREATE_FAILED");
    client.delete(GROUP).unwrap();
    for preserve in [false, true] {
        install(&mut client, "vpc-cni", json!({})).unwrap();
        client.delete(&format!("{ADDONS}/vpc-cni?preserve={preserve}")).unwrap();
        assert_eq!(addon(&mut client, "vpc-cni")["status"], "ACTIVE");
        client.wait(1);
        assert_eq!(client.cloud.runs_software(client.now, "demo", "vpc-cni"), preserve);
    }
    client.create(json!({})).unwrap();
    client.wait(2);
    assert_eq!(client.group()["status"], "ACTIVE");
}
