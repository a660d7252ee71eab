use ekstep_sim::{Doom, TemplateData};
use serde_json::json;

use crate::client::*;

fn image(id: &str) -> TemplateData {
    TemplateData { image_id: Some(id.into()), ..TemplateData::default() }
}

#[test]
fn a_roll_surges_takes_time_per_node_and_defaults_to_the_clusters_version() {
    let mut client = Client::with_group(json!({ "scalingConfig": sizes(1, 3, 3) }));
    client.cloud.add_cluster("demo", "1.32");
    client.roll(json!({})).unwrap();
    client.wait(15);
    assert_eq!(client.group()["scalingConfig"], sizes(1, 7, 7));
    assert_eq!(client.group()["version"], "1.31");
    client.wait(1);
    assert_eq!(client.group()["scalingConfig"], sizes(1, 3, 3));
    assert_eq!(client.group()["releaseVersion"], "1.32.7-20250519");
}

#[test]
fn versions_go_neither_back_nor_past_the_cluster() {
    let mut client = Client::with_group(json!({ "releaseVersion": "1.31.3-20250103" }));
    for body in [
        json!({ "version": "1.30" }),
        json!({ "version": "1.32" }),
        json!({ "releaseVersion": "1.31.0-20240928" }),
        json!({ "version": "1.31", "releaseVersion": "1.32.7-20250519" }),
    ] {
        assert_eq!(client.roll(body.clone()), refused(INVALID), "{body}");
    }
}

#[test]
fn a_blocked_eviction_shows_only_in_the_update_and_force_gets_past_it() {
    let mut client = Client::with_group(json!({}));
    client.cloud.add_cluster("demo", "1.32");
    client.cloud.doom(Doom::VersionUpdate);
    let forced = client.roll(json!({ "version": "1.31", "force": true })).unwrap();
    client.wait(60);
    assert_eq!(client.update(&forced)["status"], "Successful");
    let gentle = client.roll(json!({ "version": "1.32" })).unwrap();
    client.wait(16);
    assert_eq!(client.update(&gentle)["status"], "Failed");
    assert_eq!(client.update(&gentle)["errors"][0]["errorCode"], "PodEvictionFailure");
    assert_eq!(client.group()["status"], "ACTIVE");
    assert_eq!(client.group()["version"], "1.31");
}

#[test]
fn a_custom_ami_moves_only_with_its_template() {
    let mut client = Client::new();
    let (id, _) = client.cloud.add_launch_template("t", image("ami-1"));
    client.cloud.add_launch_template("other", image("ami-9"));
    client.create(json!({ "launchTemplate": { "name": "t", "version": "$Latest" } })).unwrap();
    client.wait(2);
    let group = client.group();
    assert_eq!(group["launchTemplate"], json!({ "id": id, "name": "t", "version": "1" }));
    assert_eq!((&group["amiType"], group.get("diskSize")), (&json!("CUSTOM"), None));

    client.cloud.add_launch_template("t", image("ami-2"));
    client.cloud.add_launch_template("t", TemplateData::default());
    for body in [
        json!({}),
        json!({ "launchTemplate": group["launchTemplate"] }),
        json!({ "launchTemplate": { "name": "other" } }),
        json!({ "launchTemplate": { "id": id, "version": "2" }, "version": "1.31" }),
        json!({ "launchTemplate": { "id": id, "version": "3" } }),
        json!({ "launchTemplate": { "id": id, "version": "4" } }),
    ] {
        assert_eq!(client.roll(body.clone()), refused(INVALID), "{body}");
    }
    client.roll(json!({ "launchTemplate": { "id": id, "version": "2" } })).unwrap();
    client.wait(11);
    assert_eq!(client.group()["releaseVersion"], "ami-2");
}

#[test]
fn a_template_excludes_what_it_decides_and_may_not_decide_everything() {
    let plain = TemplateData::default;
    let typed = TemplateData { instance_type: Some("m5.large".into()), ..plain() };
    for (data, extra) in [
        (plain(), json!({ "diskSize": 20 })),
        (plain(), json!({ "remoteAccess": { "ec2SshKey": "key" } })),
        (typed, json!({ "instanceTypes": ["m5.large"] })),
        (image("ami-1"), json!({ "amiType": "AL2_x86_64" })),
        (TemplateData { spot: true, ..plain() }, json!({})),
        (TemplateData { instance_profile: Some("p".into()), ..plain() }, json!({})),
    ] {
        let mut client = Client::new();
        client.cloud.add_launch_template("t", data.clone());
        let input = merged(json!({ "launchTemplate": { "name": "t" } }), extra.clone());
        assert_eq!(client.create(input), refused(INVALID), "{data:?} {extra}");
    }
}
