//! Reading a public parameter from Systems Manager.

use ekstep_machine::{Io, Request, Response};
use serde_json::{Value, json};

use super::exchange;
use crate::error::Result;

pub(crate) async fn parameter(io: &Io, name: &str) -> Result<String> {
    let request = Request {
        service: "ssm".into(),
        method: "POST".into(),
        path: "/".into(),
        headers: vec![
            ("content-type".into(), "application/x-amz-json-1.1".into()),
            ("x-amz-target".into(), "AmazonSSM.GetParameter".into()),
        ],
        body: json!({ "Name": name }).to_string().into_bytes(),
        ..Request::default()
    };
    let decode = |response: &Response| {
        let reply: Value = serde_json::from_slice(&response.body).ok()?;
        reply["Parameter"]["Value"].as_str().map(String::from)
    };
    exchange(io, &format!("GetParameter {name}"), request, &decode).await
}
