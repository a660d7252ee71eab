//! Insights, and going back by one minor.

use serde_json::{Value, json};

use crate::client::*;

const UPDATES: &str = "/clusters/demo/updates";
const INSIGHTS: &str = "/clusters/demo/insights";
const BLOCKED: &str = "InvalidStateException";
const WEEK: u64 = 7 * 24 * 60;

fn go_to(client: &mut Client, version: &str, force: bool) -> Answer {
    let answer = client.post(UPDATES, json!({ "version": version, "force": force }))?;
    client.wait(10);
    Ok(answer["update"]["type"].clone())
}

fn roll_to(client: &mut Client, version: &str) -> Answer {
    let answer = client.post(&format!("{GROUP}/update-version"), json!({ "version": version }))?;
    client.wait(11);
    Ok(answer)
}

#[test]
fn a_cluster_goes_back_once_and_for_seven_days() {
    let mut client = Client::new();
    assert_eq!(go_to(&mut client, "1.30", true), Err(INVALID.into()));
    go_to(&mut client, "1.32", false).unwrap();
    go_to(&mut client, "1.33", false).unwrap();
    assert_eq!(go_to(&mut client, "1.31", true), Err(INVALID.into()));
    let too_short = json!({ "version": "1.32", "rollbackConfig": { "timeoutMinutes": 119 } });
    assert_eq!(client.post(UPDATES, too_short), Err(INVALID.into()));
    client.wait(WEEK - 1);
    assert_eq!(go_to(&mut client, "1.32", false), Ok(json!("VersionRollback")));
    assert_eq!(go_to(&mut client, "1.31", true), Err(INVALID.into()));
    assert_eq!(go_to(&mut client, "1.33", false), Ok(json!("VersionUpdate")));
    client.wait(WEEK);
    assert_eq!(go_to(&mut client, "1.32", true), Err(INVALID.into()));
}

#[test]
fn going_back_into_extended_support_needs_that_policy() {
    let mut client = Client::with_cluster(
        json!({ "version": "1.34", "upgradePolicy": { "supportType": "STANDARD" } }),
    );
    go_to(&mut client, "1.35", false).unwrap();
    assert_eq!(go_to(&mut client, "1.34", true), Err(INVALID.into()));
}

#[test]
fn nodes_that_would_lead_block_a_rollback_and_may_go_back_while_it_is_open() {
    let mut client = Client::with_group(json!({}));
    go_to(&mut client, "1.32", false).unwrap();
    roll_to(&mut client, "1.32").unwrap();
    assert_eq!(go_to(&mut client, "1.31", false), Err(BLOCKED.into()));
    assert_eq!(roll_to(&mut client, "1.30"), Err(INVALID.into()));
    roll_to(&mut client, "1.31").unwrap();
    roll_to(&mut client, "1.32").unwrap();
    go_to(&mut client, "1.31", true).unwrap();
    roll_to(&mut client, "1.31").unwrap();

    go_to(&mut client, "1.32", false).unwrap();
    roll_to(&mut client, "1.32").unwrap();
    client.wait(WEEK);
    assert_eq!(roll_to(&mut client, "1.31"), Err(INVALID.into()));
}

#[test]
fn a_deprecated_call_blocks_its_version_for_thirty_days_unless_it_is_forced() {
    let mut client = Client::new();
    client.cloud.call_deprecated_api(client.now, "demo", "/apis/old", "helm/v2", "1.32");
    let failing = json!({ "filter": { "statuses": ["ERROR"] } });
    let listed = client.post(INSIGHTS, failing.clone()).unwrap()["insights"].take();
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[0]["categorySpecificSummary"]),
        (1, &Value::Null)
    );
    let detail = client.get(&format!("{INSIGHTS}/{}", listed[0]["id"].as_str().unwrap())).unwrap();
    let api = &detail["insight"]["categorySpecificSummary"]["deprecationDetails"][0];
    assert_eq!([&api["usage"], &api["clientStats"][0]["userAgent"]], ["/apis/old", "helm/v2"]);
    assert_eq!(
        client.post(INSIGHTS, json!({ "filter": { "statuses": ["BAD"] } })),
        Err(INVALID.into())
    );

    assert_eq!(go_to(&mut client, "1.32", false), Err(BLOCKED.into()));
    go_to(&mut client, "1.32", true).unwrap();
    client.wait(30 * 24 * 60);
    assert_eq!(client.post(INSIGHTS, failing).unwrap()["insights"], json!([]));
}
