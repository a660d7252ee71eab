//! A whole engine: makes one Fargate profile and prints its attributes.
//!
//! It uses the AWS environment, so point `AWS_ENDPOINT_URL` at `ekstep sim` to try it.

use std::sync::Arc;

use ekstep_host::{Aws, Component, Error, Grants, Host, RealClock, Subject, Verb};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let component = Component::load(ekstep_embedded::COMPONENT)?;
    let aws = Aws::from_env(None).await?;
    let host = Host::new(component, Arc::new(aws), Arc::new(RealClock::default()))
        .with_grants(Grants::as_requested());
    let subject = Subject {
        kind: "AWS.EKS.FargateProfile".into(),
        stack: "shop".into(),
        stage: "dev".into(),
        id: "Batch".into(),
        instance_id: host.unique(), // A real engine stores this before the call.
    };
    let props = json!({
        "clusterName": "demo",
        "podExecutionRoleArn": "arn:aws:iam::123456789012:role/pods",
        "selectors": [{ "namespace": "batch" }],
    });
    let show = |note: ekstep_host::Note| eprintln!("{}", note.text);
    println!("{:#}", host.run(Verb::Reconcile, &subject, json!({ "props": props }), show).await?);
    Ok(())
}
