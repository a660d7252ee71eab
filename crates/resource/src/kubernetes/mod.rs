//! Talking to a Kubernetes API server. The host knows where that is, and authenticates.

mod refusal;

use ekstep_machine::{Io, Request, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::refusal::classify;
pub use self::refusal::{Refusal, immutable_fields, is_taken, says_of_a_field};
use crate::aws::paging::{Page, all_pages};
use crate::aws::{Retry, encode, exchange_with, optional};
use crate::error::{Code, Error, Result};
use crate::json::{items, text};
use crate::props::Problems;
use crate::syntax::check_name;

/// The second part of the media type of a merge patch.
pub const MERGE_PATCH: &str = "merge-patch+json";
/// What ends the query of a write that the server only tries.
pub const DRY_RUN: &str = "&dryRun=All";
/// Where a host says which namespace a kubeconfig's context has.
const NAMESPACE_HEADER: &str = "ekstep-namespace";
/// Pods and nodes are large, and a reply must stay within the host's limit.
const PAGE_SIZE: usize = 100;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "each prop that holds one describes it")]
pub struct Connection {
    /// The name of an EKS cluster. Give this or `context`.
    pub eks: Option<String>,
    /// The name of a context in the kubeconfig.
    #[schemars(length(min = 1))]
    pub context: Option<String>,
    /// The type of a Service with `external: true`. Default: NodePort.
    #[schemars(extend("enum" = ["NodePort", "LoadBalancer"]))]
    pub external_service_type: Option<ServiceType>,
    /// The addresses at which the cluster's node ports can be reached.
    pub node_addresses: Option<Vec<String>>,
    /// The cluster's DNS domain. Default: cluster.local.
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

/// What the server answered.
pub struct Reply {
    /// Its body.
    pub json: Value,
    /// The size of that.
    pub bytes: usize,
    /// The namespace of the kubeconfig's context, if the host names one.
    pub namespace: Option<String>,
}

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
        self.ask(method, path, body).await.map(|reply| reply.json)
    }

    /// The same, with what the host and the transport say about the reply.
    pub async fn ask(self, method: &str, path: &str, body: Option<Body<'_>>) -> Result<Reply> {
        self.exchange(method, path, body, "kind").await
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
            let Reply { json: reply, bytes, .. } =
                self.exchange("GET", &whole, None, "items").await?;
            let decoded: serde_json::Result<_> = items(&reply["items"]).map(decode).collect();
            let next = reply["metadata"]["continue"].as_str().map(String::from);
            Ok(Page { items: decoded.map_err(|_| malformed(path))?, next, bytes })
        };
        optional(all_pages(&format!("GET {path}"), page).await)
    }

    /// The issuer of the cluster's service account tokens.
    pub async fn issuer(self) -> Result<String> {
        let path = "/.well-known/openid-configuration";
        Ok(text(&self.exchange("GET", path, None, "issuer").await?.json["issuer"]).into())
    }

    /// Gives the reply, which must have the member `proof`.
    async fn exchange(
        self,
        method: &str,
        path: &str,
        body: Option<Body<'_>>,
        proof: &str,
    ) -> Result<Reply> {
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
            let json: Value = serde_json::from_slice(&response.body).ok()?;
            let namespace = response.header(NAMESPACE_HEADER).map(String::from);
            (!json[proof].is_null()).then_some(Reply {
                json,
                bytes: response.body.len(),
                namespace,
            })
        };
        let action = format!("{method} {}", path.split('?').next().unwrap_or_default());
        // A plan can do without a dry run, and should not wait for a webhook that is down.
        let retry = if path.ends_with(DRY_RUN) { Retry::UnlessInDoubt } else { Retry::Always };
        exchange_with(self.io, &action, request, &decode, classify, retry).await
    }
}

/// For a reply that does not fit its type. The parser's own message is left out, because it may
/// quote a value of a Secret.
pub fn malformed(path: &str) -> Error {
    Error::new(Code::Unavailable, format!("the reply to GET {path} is not that of an API server"))
        .hint("check the cluster and any proxy in between, then run again")
}
