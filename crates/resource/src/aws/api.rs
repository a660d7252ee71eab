//! A call to any service but EKS: an action and its parameters, as JSON whatever the protocol.

use ekstep_machine::{Io, Request, Response};
use serde_json::{Value, json};

use super::paging::{Page, all_pages};
use super::rest::drop_nulls;
use super::{Retry, exchange_with, fault, optional, query, s3};
use crate::error::Result;
use crate::json::items;

/// An AWS service, and how to talk to it.
pub struct Service {
    name: &'static str,
    protocol: Protocol,
    /// What holds the next page's token, in a reply and in a request.
    paging: (&'static str, &'static str),
}

enum Protocol {
    /// With the API's version, and what comes between a list's name and its indexes.
    Query(&'static str, &'static str),
    /// With the prefix of its targets, and the version of the protocol.
    Json(&'static str, &'static str),
    S3,
}

const fn service(name: &'static str, protocol: Protocol, token: &'static str) -> Service {
    Service { name, protocol, paging: (token, "NextToken") }
}

const fn balancing(version: &'static str) -> Service {
    let protocol = Protocol::Query(version, ".member");
    Service { name: "elasticloadbalancing", protocol, paging: ("NextMarker", "Marker") }
}

/// Amazon EC2, with its networks.
pub const EC2: &Service = &service("ec2", Protocol::Query("2016-11-15", ""), "nextToken");
/// EC2 Auto Scaling.
pub const AUTO_SCALING: &Service =
    &service("autoscaling", Protocol::Query("2011-01-01", ".member"), "NextToken");
/// Classic Load Balancers.
pub const CLASSIC_ELB: &Service = &balancing("2012-06-01");
/// Application and Network Load Balancers.
pub const ELB: &Service = &balancing("2015-12-01");
/// Systems Manager, for its parameters.
pub const SSM: &Service = &service("ssm", Protocol::Json("AmazonSSM", "1.1"), "NextToken");
/// Secrets Manager.
pub const SECRETS: &Service =
    &service("secretsmanager", Protocol::Json("secretsmanager", "1.1"), "NextToken");
/// Identity and Access Management.
pub const IAM: &Service = &Service {
    name: "iam",
    protocol: Protocol::Query("2010-05-08", ".member"),
    paging: ("Marker", "Marker"),
};
/// Key Management Service.
pub const KMS: &Service = &Service {
    name: "kms",
    protocol: Protocol::Json("TrentService", "1.1"),
    paging: ("NextMarker", "Marker"),
};
/// CloudWatch Logs.
pub const LOGS: &Service = &Service {
    name: "logs",
    protocol: Protocol::Json("Logs_20140328", "1.1"),
    paging: ("nextToken", "nextToken"),
};
/// Simple Queue Service.
pub const SQS: &Service = &service("sqs", Protocol::Json("AmazonSQS", "1.0"), "NextToken");
/// EventBridge.
pub const EVENTS: &Service = &service("events", Protocol::Json("AWSEvents", "1.1"), "NextToken");
/// Amazon S3.
pub const S3: &Service = &service("s3", Protocol::S3, "ContinuationToken");
/// The host's own service, which answers with a URL and sends nothing.
pub const PRESIGN: &Service = &service("s3-presign", Protocol::S3, "");

/// One call to a service, which has not been sent yet.
#[derive(Clone)]
pub struct ApiRequest {
    service: &'static Service,
    /// The name of the API's action, such as `DescribeSubnets`.
    pub action: &'static str,
    /// Its parameters. Null members are left out.
    pub parameters: Value,
    sensitive: bool,
}

impl Service {
    /// Prepares a call. `parameters` are spelt as in the service's API model.
    pub fn request(&'static self, action: &'static str, parameters: Value) -> ApiRequest {
        ApiRequest { service: self, action, parameters, sensitive: false }
    }
}

impl ApiRequest {
    /// Says that the request or its reply holds a secret, which keeps both out of journals.
    pub fn sensitive(self) -> Self {
        ApiRequest { sensitive: true, ..self }
    }

    /// Sends a read, or a write that is safe to send twice, and gives the reply.
    pub async fn fetch(&self, io: &Io) -> Result<Value> {
        self.send(io, Retry::Always).await
    }

    /// Like [`ApiRequest::fetch`], but gives null for "not found".
    pub async fn find(&self, io: &Io) -> Result<Value> {
        optional(self.fetch(io).await).map(Option::unwrap_or_default)
    }

    /// The items under `key` of every page. "Not found" gives none.
    pub async fn pages(&self, io: &Io, key: &str) -> Result<Value> {
        let (theirs, ours) = self.service.paging;
        let page = async |token: Option<String>| {
            let mut request = self.clone();
            request.parameters[ours] = token.into();
            let reply = optional(request.exchange(io, Retry::Always).await)?;
            let (reply, bytes) = reply.unwrap_or_default();
            let next = reply[theirs].as_str().map(String::from);
            Ok(Page { items: items(&reply[key]).cloned().collect(), next, bytes })
        };
        all_pages(self.action, page).await.map(Value::Array)
    }

    /// Sends it, again after a passing fault as far as `retry` allows.
    pub async fn send(&self, io: &Io, retry: Retry) -> Result<Value> {
        self.exchange(io, retry).await.map(|(reply, _)| reply)
    }

    /// Gives the reply, and its size in bytes.
    async fn exchange(&self, io: &Io, retry: Retry) -> Result<(Value, usize)> {
        let decode = |response: &Response| match self.service.protocol {
            Protocol::Query(..) => query::reply(self.action, &response.body),
            // An action that has no result may be answered with no body.
            Protocol::Json(..) if response.body.is_empty() && !self.only_reads() => Some(json!({})),
            Protocol::Json(..) => {
                serde_json::from_slice(&response.body).ok().filter(Value::is_object)
            }
            Protocol::S3 => s3::reply(self.action, &response.body),
        };
        let decode = |response: &Response| Some((decode(response)?, response.body.len()));
        exchange_with(io, self.action, self.encode(), &decode, fault::classify, retry).await
    }

    fn only_reads(&self) -> bool {
        ["Describe", "Get", "List"].iter().any(|verb| self.action.starts_with(verb))
    }

    fn encode(&self) -> Request {
        let mut parameters = self.parameters.clone();
        drop_nulls(&mut parameters);
        let post = |media: &str, body: String| Request {
            method: "POST".into(),
            path: "/".into(),
            headers: vec![("content-type".into(), media.into())],
            body: body.into_bytes(),
            ..Request::default()
        };
        let request = match self.service.protocol {
            Protocol::Query(version, joint) => {
                let mut form = format!("Action={}&Version={version}", self.action);
                query::flatten("", &parameters, joint, &mut form);
                post("application/x-www-form-urlencoded", form)
            }
            Protocol::Json(prefix, version) => {
                let media = format!("application/x-amz-json-{version}");
                let mut request = post(&media, parameters.to_string());
                request.headers.push(("x-amz-target".into(), format!("{prefix}.{}", self.action)));
                request
            }
            Protocol::S3 => s3::request(self.action, &parameters),
        };
        Request { service: self.service.name.into(), sensitive: self.sensitive, ..request }
    }
}

/// The value of a parameter in Systems Manager.
pub async fn parameter(io: &Io, name: &str) -> Result<String> {
    let request = SSM.request("GetParameter", json!({ "Name": name }));
    let decode = |response: &Response| {
        let reply: Value = serde_json::from_slice(&response.body).ok()?;
        reply["Parameter"]["Value"].as_str().map(String::from)
    };
    super::exchange(io, &format!("GetParameter {name}"), request.encode(), &decode).await
}
