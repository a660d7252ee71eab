//! From an empty account: the kinds that a cluster stands on, in the simulator.

mod capabilities;
mod cluster_settings;
mod connections;
mod eksctl;
mod grants;
mod keys;
mod logs_and_queues;
mod networks;
mod node_settings;
mod policies;
mod real_eks;
mod roles;
mod whole;

use std::collections::BTreeMap;

use crate::support::wire::Call;
use crate::support::*;

pub use crate::infra::resource;

pub const ACCOUNT: &str = "123456789012";

pub fn role(props: Value) -> Value {
    resource("IAM.Role", props)
}

/// A policy that allows these actions on everything.
pub fn allowing(actions: Value) -> Value {
    json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Action": actions, "Resource": "*" }] })
}

/// The attributes of each resource of an applied stack, by id.
#[track_caller]
pub fn attributes(world: &World, stack: &Value) -> Value {
    // A plan reads them afresh, but keeps them only where something refers to the resource.
    let ids: Vec<_> = stack["resources"].as_object().unwrap().keys().collect();
    let mut referring = stack.clone();
    referring["resources"]["Reader"] =
        json!({ "type": "AWS.Logs.LogGroup", "dependsOn": ids, "props": { "name": "reader" } });
    world.plan(&referring).decisions.into_iter().map(|it| (it.id, it.attributes)).collect()
}

pub fn inventory(world: &World) -> Vec<String> {
    world.cloud().inventory(world.now())
}

/// The parameters of each accepted call of one action of a query API.
pub fn forms(world: &World, action: &str) -> Vec<BTreeMap<String, String>> {
    let form = |call: Call| {
        let url = reqwest::Url::parse(&format!("x:?{}", crate::infra::form(&call))).unwrap();
        url.query_pairs().into_owned().collect()
    };
    world.calls().into_iter().filter(|it| it.action == action && it.accepted()).map(form).collect()
}

fn ask(world: &World, service: &str, headers: Vec<(String, String)>, body: String) -> String {
    let request = ekstep_sim::Request {
        service: service.into(),
        method: "POST".into(),
        path: "/".into(),
        headers,
        body: body.into(),
    };
    let response = world.cloud().handle(world.now(), &request);
    let text = String::from_utf8(response.body).unwrap();
    assert_eq!(response.status, 200, "{text}");
    // What another tool has written takes a moment to show.
    world.wait(10_000);
    text
}

/// Calls IAM or EC2 as some other tool would, and gives the reply's XML.
#[track_caller]
pub fn query(world: &World, action: &str, parameters: &[(&str, &str)]) -> String {
    let (service, action) = action.split_once(':').unwrap();
    let version = if service == "iam" { "2010-05-08" } else { "2016-11-15" };
    let pairs = [&[("Action", action), ("Version", version)], parameters].concat();
    let url = reqwest::Url::parse_with_params("x:", pairs).unwrap();
    let headers = vec![("content-type".into(), "application/x-www-form-urlencoded".into())];
    ask(world, service, headers, url.query().unwrap().replace('+', "%20"))
}

/// The same for KMS or CloudWatch Logs.
#[track_caller]
pub fn call(world: &World, action: &str, body: Value) -> Value {
    let (service, action) = action.split_once(':').unwrap();
    let prefix = if service == "kms" { "TrentService" } else { "Logs_20140328" };
    let headers = vec![
        ("content-type".into(), "application/x-amz-json-1.1".into()),
        ("x-amz-target".into(), format!("{prefix}.{action}")),
    ];
    ask(world, service, headers, body.to_string()).parse().unwrap_or_default()
}

/// The text of the first element of that name.
pub fn element(xml: &str, name: &str) -> String {
    xml.split(&format!("<{name}>")).nth(1).expect(xml).split('<').next().unwrap().to_owned()
}

/// Everything that `check` has to say against a stack.
#[track_caller]
pub fn problems(stack: &Value) -> String {
    let all = World::new().parse(&stack.to_string()).err().expect("a problem");
    all.iter().map(|it| format!("{it}\n")).collect()
}

/// One of each kind outside EKS, in one of several versions. Later versions replace the role.
pub fn foundations(n: usize) -> Value {
    let tags = json!({ n.to_string(): "x" });
    let log_key = n.is_multiple_of(2).then_some("${Key.arn}");
    json!({
        "Policy": resource("IAM.Policy", json!({ "document": allowing(json!(format!("s3:Get{n}"))), "tags": tags })),
        "Role": role(json!({
            "preset": "node",
            "path": if n < 3 { "/" } else { "/moved/" },
            "instanceProfile": n != 2,
            "managedPolicyArns": ["${Policy.arn}"],
            "inlinePolicies": { format!("p{n}"): allowing(json!("sqs:*")) },
            "maxSessionDuration": 3600 * n,
            "tags": tags,
        })),
        "Oidc": resource("IAM.OpenIDConnectProvider", json!({ "url": "https://issuer.example.com/a", "clientIds": [format!("c{n}")], "tags": tags })),
        "Key": resource("KMS.Key", json!({ "alias": format!("alias/k{n}"), "rotationDays": 90 + n, "policy": key_policy(), "tags": tags })),
        "Logs": resource("Logs.LogGroup", json!({ "retentionInDays": ([1, 3, 5, 7][n - 1]), "kmsKeyId": log_key, "tags": tags })),
        "Queue": resource("EKS.InterruptionQueue", json!({ "tags": tags })),
    })
}

/// It lets the account and CloudWatch Logs use a key.
pub fn key_policy() -> Value {
    let principal = json!({ "AWS": format!("arn:aws:iam::{ACCOUNT}:root"), "Service": "logs.us-east-1.amazonaws.com" });
    json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Principal": principal, "Action": "kms:*", "Resource": "*" }] })
}
