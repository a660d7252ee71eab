//! Talking to a Kubernetes API server. The host knows where that is, and authenticates.

use ekstep_machine::{Io, Request, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::aws::paging::{Page, all_pages};
use crate::aws::{Retry, encode, exchange_with, optional};
use crate::error::{Code, Error, Result};
use crate::json::{items, text};
use crate::props::Problems;
use crate::syntax::check_name;

/// The second part of the media type of a merge patch.
pub const MERGE_PATCH: &str = "merge-patch+json";
/// The server can quote a whole object in a message.
const LONGEST_MESSAGE: usize = 2000;
/// Pods and nodes are large, and a reply must stay within the host's limit.
const PAGE_SIZE: usize = 100;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "each prop that holds one describes it")]
pub struct Connection {
    /// The name of an EKS cluster. Give this or `context`.
    pub eks: Option<String>,
    /// A context of the kubeconfig.
    #[schemars(length(min = 1))]
    pub context: Option<String>,
    /// What an `external` Service is here. Default: NodePort.
    #[schemars(extend("enum" = ["NodePort", "LoadBalancer"]))]
    pub external_service_type: Option<ServiceType>,
    /// The addresses at which its node ports can be reached.
    pub node_addresses: Option<Vec<String>>,
    /// Its DNS domain. Default: cluster.local.
    pub domain: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "comments on the variants would make the schema a union")]
pub enum ServiceType {
    #[serde(rename = "ClusterIP")]
    ClusterIp,
    NodePort,
    LoadBalancer,
    ExternalName,
}

impl Connection {
    /// `eks:NAME` or `context:NAME`. Nothing while that is not yet known.
    pub fn scope(&self) -> Option<String> {
        let eks = self.eks.as_ref().map(|name| format!("eks:{name}"));
        eks.or_else(|| self.context.as_ref().map(|name| format!("context:{name}")))
    }

    /// `path` is where it stands in the props.
    pub fn check(&self, path: &str, problems: &mut Problems) {
        let has_one_route = self.eks.is_some() != self.context.is_some();
        problems.require(has_one_route, path, "give exactly one of eks and context");
        if let Some(name) = &self.eks {
            check_name(name, 100, &format!("{path}/eks"), problems);
        }
    }
}

/// The second part of a body's media type, and the body.
pub type Body<'a> = (&'a str, &'a Value);

/// The API server of one cluster.
#[derive(Clone, Copy)]
pub struct Server<'a> {
    /// The way out.
    pub io: &'a Io,
    /// `eks:NAME` or `context:NAME`.
    pub scope: &'a str,
}

impl Server<'_> {
    /// Sends a request that is safe to send twice. A disruption budget's refusal is a `conflict`.
    pub async fn send(self, method: &str, path: &str, body: Option<Body<'_>>) -> Result<Value> {
        self.exchange(method, path, body, "kind").await.map(|(reply, _)| reply)
    }

    /// The objects on every page of a list. Gives nothing if there is no such cluster.
    pub async fn list<T>(
        self,
        path: &str,
        decode: fn(&Value) -> serde_json::Result<T>,
    ) -> Result<Option<Vec<T>>> {
        let page = async |token: Option<String>| {
            let token = token.map(|token| format!("&continue={}", encode(&token)));
            let joint = if path.contains('?') { '&' } else { '?' };
            let whole = format!("{path}{joint}limit={PAGE_SIZE}{}", token.unwrap_or_default());
            let (reply, bytes) = self.exchange("GET", &whole, None, "items").await?;
            let decoded: serde_json::Result<_> = items(&reply["items"]).map(decode).collect();
            let next = reply["metadata"]["continue"].as_str().map(String::from);
            Ok(Page { items: decoded.map_err(|_| malformed(path))?, next, bytes })
        };
        optional(all_pages(&format!("GET {path}"), page).await)
    }

    /// The issuer of the cluster's service account tokens.
    pub async fn issuer(self) -> Result<String> {
        let path = "/.well-known/openid-configuration";
        let (reply, _) = self.exchange("GET", path, None, "issuer").await?;
        Ok(text(&reply["issuer"]).into())
    }

    /// Gives the reply, which must have the member `proof`, and its size in bytes.
    async fn exchange(
        self,
        method: &str,
        path: &str,
        body: Option<Body<'_>>,
        proof: &str,
    ) -> Result<(Value, usize)> {
        let content_type = |(subtype, _)| ("content-type".into(), format!("application/{subtype}"));
        let request = Request {
            service: "kubernetes".into(),
            scope: Some(self.scope.into()),
            method: method.into(),
            path: path.into(),
            headers: body.map(content_type).into_iter().collect(),
            body: body.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default(),
            sensitive: path.contains("/secrets/"),
        };
        let decode = |response: &Response| {
            let reply: Value = serde_json::from_slice(&response.body).ok()?;
            (!reply[proof].is_null()).then_some((reply, response.body.len()))
        };
        let action = format!("{method} {}", path.split('?').next().unwrap_or_default());
        exchange_with(self.io, &action, request, &decode, classify, Retry::Always).await
    }
}

/// For a reply that does not fit its type. The parser's own message is left out, because it may
/// quote a value of a Secret.
pub fn malformed(path: &str) -> Error {
    Error::new(Code::Unavailable, format!("the reply to GET {path} is not that of an API server"))
        .hint("check the cluster and any proxy in between, then run again")
}

fn classify(action: &str, response: &Response) -> Error {
    let status: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let shortened =
        |message: &Value| text(message).chars().take(LONGEST_MESSAGE).collect::<String>();
    let message = shortened(&status["message"]);
    // The server gives these two refusals of an eviction the statuses of a throttle and of a fault.
    if let Some(cause) =
        items(&status["details"]["causes"]).find(|it| it["reason"] == "DisruptionBudget")
    {
        return Error::new(Code::Conflict, shortened(&cause["message"]));
    }
    if message.contains("more than one PodDisruptionBudget") {
        return Error::new(Code::Conflict, message);
    }
    // For a group that it lacks, the API server itself answers in plain text.
    let is_server = status["kind"] == "Status" || response.body.starts_with(b"404 page not found");
    let (code, hint) = match response.status {
        429 => (Code::Throttled, "run again later"),
        401 => (Code::Credentials, "renew the credentials of this cluster"),
        403 if is_server => {
            (Code::AccessDenied, "allow this in the cluster's RBAC or access entries")
        }
        404 if is_server => (Code::NotFound, "check the name and the namespace"),
        409 if is_server => (Code::Busy, "run again"),
        400..500 if is_server => (Code::Rejected, "correct what the cluster names and run again"),
        _ => (Code::Unavailable, "check the cluster and any proxy in between, then run again"),
    };
    Error::new(code, format!("{action} got HTTP {}: {message}", response.status))
        .hint(hint)
        .with(|details| details.request_id = response.header("audit-id").map(String::from))
}
