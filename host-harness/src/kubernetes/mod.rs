//! The transport to Kubernetes clusters. A request's scope says which: `eks:NAME` or `context:NAME`.

mod config;
mod login;
mod pods;
pub(crate) mod route;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::config::Sources;
use self::login::Login;
use crate::transport::json_or_null;
use crate::{Aws, BoxFuture, Reply, Request, Response, Transport, TransportError};

/// The request by which a component learns which cluster it has reached.
pub(crate) const IDENTITY_PATH: &str = "/api/v1/namespaces/kube-system";
/// In the reply to that, this says which namespace the kubeconfig's context has.
const NAMESPACE_HEADER: &str = "ekstep-namespace";

/// One try at logging in, which all who wait for it share. There is no login to a missing EKS cluster.
type Attempt = OnceCell<Result<Option<Arc<Login>>, TransportError>>;

/// Sends requests for the service `kubernetes` to their cluster, and any other to AWS.
///
/// It does the TLS and the authentication: an EKS token, a bearer token, a client certificate or
/// an exec plugin. A component sees none of that.
pub struct Kubernetes {
    aws: Option<Arc<Aws>>,
    sources: Sources,
    /// By scope, so that a slow login holds up no other cluster.
    logins: Mutex<HashMap<String, Arc<Attempt>>>,
}

impl Kubernetes {
    /// Takes contexts from `KUBECONFIG`, or else `~/.kube/config`. Without `aws`, only those work.
    /// In a pod, the context `in-cluster` is the pod's own cluster and service account.
    pub fn from_env(aws: Option<Arc<Aws>>) -> Self {
        Kubernetes { aws, sources: Sources::from_env(), logins: Mutex::default() }
    }

    /// Takes contexts from `files` alone.
    pub fn with_kubeconfig(aws: Option<Arc<Aws>>, files: Vec<PathBuf>) -> Self {
        Kubernetes { aws, sources: Sources { files, in_cluster: false }, logins: Mutex::default() }
    }

    fn aws(&self) -> Result<&Aws, TransportError> {
        self.aws
            .as_deref()
            .ok_or_else(|| TransportError::Refused("this host has no connection to AWS".into()))
    }

    fn attempt(&self, scope: &str) -> Arc<Attempt> {
        let has_expired = |attempt: &Attempt| match attempt.get() {
            Some(Ok(Some(login))) => login.expiry.is_some_and(|expiry| expiry <= SystemTime::now()),
            _ => false,
        };
        let mut logins = self.logins.lock();
        let attempt = logins.entry(scope.into()).or_default();
        if has_expired(attempt) {
            *attempt = Arc::default();
        }
        attempt.clone()
    }

    /// Makes the next request log in afresh, unless another has already.
    fn forget(&self, attempt: &Arc<Attempt>) {
        self.logins.lock().retain(|_, known| !Arc::ptr_eq(known, attempt));
    }

    async fn log_in(&self, scope: &str) -> Result<Option<Arc<Login>>, TransportError> {
        let refused = |why: String| TransportError::Refused(format!("{scope}: {why}"));
        let login = match scope.split_once(':') {
            Some(("context", name)) => {
                Login::new(self.sources.context(name).map_err(refused)?).await
            }
            Some(("eks", name)) => {
                let Some(cluster) = self.describe(name).await? else { return Ok(None) };
                let token = self.aws()?.cluster_token(name).await;
                let (token, expiry) =
                    token.map_err(|error| TransportError::NotSent(error.message))?;
                let config = config::of_eks(&cluster, &token);
                Login::new(config.map_err(refused)?).await.map(|login| login.until(expiry))
            }
            _ => Err("expected eks:NAME or context:NAME".into()),
        };
        Ok(Some(Arc::new(login.map_err(refused)?)))
    }

    /// Gives nothing unless there is such an EKS cluster, with an endpoint.
    async fn describe(&self, name: &str) -> Result<Option<Value>, TransportError> {
        let aws = self.aws()?;
        let path = format!(
            "/clusters/{}",
            percent_encoding::utf8_percent_encode(name, crate::aws::ESCAPED)
        );
        let reply = aws
            .send(&Request {
                service: "eks".into(),
                method: "GET".into(),
                path,
                scope: None,
                headers: Vec::new(),
                body: Vec::new(),
                sensitive: false,
            })
            .await?;
        let described: Value = json_or_null(&reply.body);
        let cluster = &described["cluster"];
        let why = format!(
            "DescribeCluster for {name} got HTTP {}: {}",
            reply.status,
            described["message"].as_str().unwrap_or_default()
        );
        match reply.status {
            404 if reply.is_error_named(&["ResourceNotFoundException"]) => Ok(None),
            200 if cluster["status"].is_string()
                && (cluster["endpoint"].is_null() || cluster["status"] == "DELETING") =>
            {
                Ok(None)
            }
            200 if cluster["endpoint"].is_string() => Ok(Some(cluster.clone())),
            400..429 => Err(TransportError::Refused(why)),
            _ => Err(TransportError::NotSent(why)),
        }
    }

    async fn carry(&self, request: &Request) -> Reply {
        if request.service != "kubernetes" {
            return self.aws()?.send(request).await;
        }
        let scope = request.scope.as_deref().filter(|_| request.path.starts_with('/'));
        let scope = scope.ok_or_else(|| {
            TransportError::Refused("it needs a scope, and a path that starts with `/`".into())
        })?;
        let attempt = self.attempt(scope);
        let login = attempt.get_or_init(|| self.log_in(scope)).await.clone();
        if !matches!(login, Ok(Some(_))) {
            self.forget(&attempt);
        }
        let Some(login) = login? else {
            let status = json!({ "kind": "Status", "reason": "NotFound", "message": format!("there is no cluster at {scope}") });
            return Ok(Response {
                status: 404,
                headers: Vec::new(),
                body: status.to_string().into_bytes(),
            });
        };
        let mut reply = login.send(request).await;
        // The token may have expired, or the cluster moved. The next try then logs in afresh.
        if !reply.as_ref().is_ok_and(|response| response.status != 401) {
            self.forget(&attempt);
        }
        if let Ok(response) = &mut reply {
            response.headers.retain(|(name, _)| name != NAMESPACE_HEADER);
            if request.path == IDENTITY_PATH && login.namespace() != "default" {
                response.headers.push((NAMESPACE_HEADER.into(), login.namespace().into()));
            }
        }
        reply
    }
}

/// A client for a context of the kubeconfig, or for the current one. The error says why there is none.
pub fn cluster_client(context: Option<&str>) -> Result<kube::Client, String> {
    let sources = Sources::from_env();
    let name = context.map_or_else(|| sources.current_context(), |name| Ok(name.into()))?;
    login::plain_client(sources.context(&name)?)
}

impl Transport for Kubernetes {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(self.carry(request))
    }
}
