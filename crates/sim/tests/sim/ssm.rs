use ekstep_sim::Request;
use serde_json::{Value, json};

use crate::client::*;

/// A parameter's value, or the code of the refusal.
fn parameter(client: &mut Client, name: &str) -> Value {
    let response = client.send(&Request {
        service: "ssm".into(),
        headers: vec![
            ("X-Amz-Target".into(), "AmazonSSM.GetParameter".into()),
            ("Content-Type".into(), "application/x-amz-json-1.1".into()),
        ],
        ..request("POST", "/", json!({ "Name": format!("/aws/service/{name}") }))
    });
    let body: Value = serde_json::from_slice(&response.body).unwrap();
    body.get("__type").unwrap_or(&body["Parameter"]["Value"]).clone()
}

fn linux(image: &str) -> String {
    format!("eks/optimized-ami/{image}/recommended/release_version")
}

#[test]
fn only_images_that_exist_have_a_parameter() {
    let mut client = Client::new();
    let bottlerocket = "bottlerocket/aws-k8s-1.31-nvidia-fips/arm64/latest/image_version";
    assert_eq!(parameter(&mut client, bottlerocket), "1.40.0-807acc8b");
    assert_eq!(parameter(&mut client, &linux("1.32/amazon-linux-2-gpu")), "1.32.7-20250519");
    for image in ["1.33/amazon-linux-2", "1.31/amazon-linux-2023", "1.99/amazon-linux-2"] {
        assert_eq!(parameter(&mut client, &linux(image)), "ParameterNotFound");
    }
}

#[test]
fn a_published_release_becomes_the_newest() {
    let mut client = Client::with_group(json!({}));
    let release = client.cloud.publish_release("1.31");
    assert_eq!(parameter(&mut client, &linux("1.31/amazon-linux-2023/x86_64/standard")), release);
    client.roll(json!({ "releaseVersion": release })).unwrap();
    client.wait(11);
    assert_eq!(client.group()["releaseVersion"], release);
}
