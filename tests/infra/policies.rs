//! The policy of `iam-policy` against the actions and ARNs that requests really need.

use super::machines::{instance, scaling_group, template};
use super::{Lab, on_a_network, resource};
use crate::support::wire::Call;
use crate::support::world::KINDS;
use crate::support::*;

/// Some calls, and the statements that must allow them.
pub struct Run {
    pub statements: Vec<Value>,
    pub calls: Vec<Call>,
}

#[derive(PartialEq)]
pub enum Purpose {
    Plan,
    Apply,
}

impl Lab {
    pub fn policy(&self, stack: &Value, purpose: Purpose) -> Vec<Value> {
        let stack = self.world.parse(&stack.to_string()).unwrap();
        let client = KINDS.on(self.world.host.clone());
        let policy = stack
            .iam_policy(&client, &".ekstep".parse().unwrap(), purpose == Purpose::Plan)
            .unwrap();
        policy["Statement"].as_array().unwrap().clone()
    }

    /// A line for each action and ARN that IAM would deny.
    pub fn denied(&self, runs: &[Run]) -> String {
        let request = |Call { request, answer, .. }: &Call| {
            json!({
                "action": request.action(),
                "scope": request.scope,
                "path": request.path,
                "headers": request.headers,
                "body": String::from_utf8_lossy(&request.body),
                "status": answer.as_ref().map(|answer| answer.status),
            })
        };
        let run = |Run { statements, calls }: &Run| json!({ "statements": statements, "requests": calls.iter().map(request).collect::<Value>() });
        let input = runs.iter().map(run).collect::<Value>().to_string();
        let ran = moto::python(&self.user, include_str!("authorize.py"), &input);
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out
    }

    fn denied_to_a_plan(&self, stack: &Value) -> String {
        self.world.plan(stack);
        let calls = self.world.calls();
        self.denied(&[Run { statements: self.policy(stack, Purpose::Plan), calls }])
    }

    /// Plans, applies, plans and destroys, each within its own policy.
    #[track_caller]
    fn live_within_policy(&self, stack: &Value) {
        assert_eq!(self.denied_to_a_plan(stack), "");
        self.apply(stack);
        assert_eq!(self.denied_to_a_plan(stack), "");
        self.finish(stack);
    }
}

#[test]
fn the_policy_of_one_bucket_does_not_cover_another() {
    let lab = Lab::new();
    let bucket = |name: &str| only(resource("S3.Bucket", json!({ "name": name })));
    lab.apply(&bucket("ours"));
    let calls = lab.world.calls();
    let statements = lab.policy(&bucket("other"), Purpose::Apply);
    assert_contains(
        lab.denied(&[Run { statements, calls }]),
        &["s3:CreateBucket on arn:aws:s3:::ours\n", "s3:TagResource on arn:aws:s3:::ours\n"],
    );
}

#[test]
fn bootstrap_data_needs_only_its_own_store() {
    let lab = Lab::new();
    lab.boto("client('s3').create_bucket(Bucket='store')");
    for store in [
        json!({}),
        json!({ "store": "ssm", "name": "fixed" }),
        json!({ "store": "s3", "bucket": "store", "folder": "a/b" }),
    ] {
        let props = with(json!({ "content": "#!one" }), store);
        lab.live_within_policy(&only(resource("EC2.BootstrapData", props)));
    }
}

#[test]
fn a_generated_name_that_is_cut_short_is_covered() {
    let id = "AnIdSoLongThatTheGeneratedNameOfItsBucketMustBeCutShort";
    Lab::new().live_within_policy(&stack(json!({ id: resource("S3.Bucket", json!({})) })));
}

#[test]
fn one_version_of_an_ami_parameter_is_covered() {
    let lab = Lab::new();
    lab.boto(
        "client('ssm').put_parameter(Name='/images/node', Value='ami-12c6146b', Type='String')",
    );
    lab.live_within_policy(&only(template(json!({ "imageId": "ssm:/images/node:1" }))));
}

#[test]
fn machines_with_a_profile_and_bootstrap_data_are_covered() {
    let lab = Lab::new();
    lab.boto("client('iam').create_instance_profile(InstanceProfileName='node')");
    let booting =
        json!({ "userData": "${Data.userData}", "iamInstanceProfile": "node", "spot": true });
    lab.live_within_policy(&on_a_network(json!({
        "Data": resource("EC2.BootstrapData", json!({ "content": "#!one", "store": "ssm" })),
        "M": instance(booting),
        "T": template(json!({})),
        "It": scaling_group(json!({ "scalingConfig": sizes(0, 0, 1) })),
    })));
}
