//! The Kubernetes API of one cluster. The host knows where that is, and authenticates.

use ekstep_machine::Pace;
use ekstep_resource::aws::{encode, optional};
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Untyped;
use ekstep_resource::kubernetes::{Body, DRY_RUN, Refusal, Reply, Server, malformed};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cluster, Live, WellKnown, access};

#[derive(Clone, Copy)]
pub struct Api<'a> {
    pub call: &'a Call,
    /// `eks:NAME` or `context:NAME`.
    pub connection: &'a str,
    /// For how long after the start of the call a denial may only mean that access is slow to come.
    access_lag_ms: u64,
}

#[derive(Deserialize)]
struct List {
    items: Vec<Live>,
}

impl<'a> Api<'a> {
    pub fn new(call: &'a Call, input: &Untyped, connection: &'a str) -> Self {
        Api { call, connection, access_lag_ms: access::lag_ms(call, input, connection) }
    }

    /// Learns which cluster this is. Gives nothing if there is no such EKS cluster.
    pub async fn identify(self) -> Result<Option<Cluster>> {
        let path = "/api/v1/namespaces/kube-system";
        let Some(reply) = optional(self.send("GET", path, None).await)? else { return Ok(None) };
        let id = reply.json["metadata"]["uid"].as_str().ok_or_else(|| malformed(path))?.into();
        let namespace = reply.namespace.filter(|name| !name.is_empty());
        Ok(Some(Cluster { connection: self.connection.into(), id, namespace }))
    }

    /// Every object of a kind that is in no namespace. There are none if the kind is not served.
    pub async fn list(self, kind: WellKnown) -> Result<Vec<Live>> {
        let path = format!("{}/{}", base_path(kind.api_version), kind.plural);
        Ok(self.get::<List>(&path).await?.map_or_else(Vec::new, |list| list.items))
    }

    /// A few of the pods that a label selector picks, without their containers.
    pub async fn pods(self, namespace: &str, selector: &str) -> Result<Value> {
        let (namespace, selector) = (encode(namespace), encode(selector));
        let path = format!("/api/v1/namespaces/{namespace}/pods?labelSelector={selector}&limit=50");
        Ok(self.server().send("GET", &path, None).await?["items"].take())
    }

    pub(super) async fn get<T: DeserializeOwned>(self, path: &str) -> Result<Option<T>> {
        let reply = optional(self.send("GET", path, None).await)?;
        reply
            .map(|reply| serde_json::from_value(reply.json).map_err(|_| malformed(path)))
            .transpose()
    }

    /// Waits out what mends itself: access that has just been granted, and a webhook that is starting.
    pub(super) async fn send(
        self,
        method: &str,
        path: &str,
        body: Option<Body<'_>>,
    ) -> Result<Reply> {
        let io = &self.call.io;
        let (mut pace, started_ms) = (Pace::polling(io, u64::MAX), io.elapsed_ms());
        loop {
            let error = match self.server().ask(method, path, body).await {
                Err(error) if !path.ends_with(DRY_RUN) => error,
                other => return other,
            };
            let (awaited, until_ms) = match Refusal::of(&error) {
                Refusal::WebhookDown => {
                    ("a webhook", started_ms.saturating_add(self.call.timeout_ms()))
                }
                _ if access::is_denial(&error) => ("access", self.access_lag_ms),
                _ => return Err(error),
            };
            let left_ms = until_ms.saturating_sub(io.elapsed_ms());
            if left_ms > 0 {
                io.progress(format!("waiting for {awaited}: {}", error.message));
            }
            if !pace.pause_at_most(left_ms).await {
                return Err(error);
            }
        }
    }

    fn server(self) -> Server<'a> {
        Server { io: &self.call.io, scope: self.connection }
    }
}

/// `/api/v1` for the core group, and `/apis/GROUP/VERSION` for any other.
pub(super) fn base_path(api_version: &str) -> String {
    let parts: Vec<_> = api_version.split('/').map(encode).collect();
    format!("/{}/{}", if parts.len() == 1 { "api" } else { "apis" }, parts.join("/"))
}
