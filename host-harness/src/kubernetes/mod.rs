//! The transport to Kubernetes clusters. A request's scope says which: `eks:NAME` or `context:NAME`.

mod config;
mod login;
mod pods;
pub(crate) mod route;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::config::Entry;
use self::login::Login;
use crate::aws::http::{LARGEST_REPLY, execute};
use crate::transport::json_or_null;
use crate::{Aws, BoxFuture, Reply, Request, Response, Transport, TransportError};

/// Sends requests for the service `kubernetes` to their cluster, and any other to AWS.
///
/// It does the TLS and the authentication: an EKS token, a bearer token, a client certificate or
/// an exec plugin. A component sees none of that.
pub struct Kubernetes {
    aws: Option<Arc<Aws>>,
    files: Vec<PathBuf>,
    logins: Mutex<HashMap<String, Arc<Login>>>,
}

impl Kubernetes {
    /// Takes contexts from `KUBECONFIG`, or else `~/.kube/config`. Without `aws`, only those work.
    pub fn from_env(aws: Option<Arc<Aws>>) -> Self {
        Self::with_kubeconfig(aws, config::default_files())
    }

    /// Takes contexts from `files`.
    pub fn with_kubeconfig(aws: Option<Arc<Aws>>, files: Vec<PathBuf>) -> Self {
        Kubernetes { aws, files, logins: Mutex::default() }
    }

    fn aws(&self) -> Result<&Aws, TransportError> {
        self.aws
            .as_deref()
            .ok_or_else(|| TransportError::Refused("this host has no connection to AWS".into()))
    }

    /// Gives nothing if there is no such EKS cluster.
    async fn login(&self, scope: &str) -> Result<Option<Arc<Login>>, TransportError> {
        let mut logins = self.logins.lock().await;
        if let Some(login) = logins.get(scope).filter(|login| login.expiry > SystemTime::now()) {
            return Ok(Some(login.clone()));
        }
        let refused = |why: String| TransportError::Refused(format!("{scope}: {why}"));
        let (cluster, user) = match scope.split_once(':') {
            Some(("context", name)) => config::context(&self.files, name).map_err(refused)?,
            Some(("eks", name)) => match self.eks(name).await? {
                Some(entries) => entries,
                None => return Ok(None),
            },
            _ => return Err(refused("expected eks:NAME or context:NAME".into())),
        };
        let login = tokio::task::spawn_blocking(move || Login::new(&cluster, &user)).await;
        let login = Arc::new(login.map_err(|error| refused(error.to_string()))?.map_err(refused)?);

        logins.insert(scope.into(), login.clone());
        Ok(Some(login))
    }

    /// What a kubeconfig would say about an EKS cluster.
    async fn eks(&self, name: &str) -> Result<Option<(Entry, Entry)>, TransportError> {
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
            404 if reply.is_error_named(&["ResourceNotFoundException"]) => return Ok(None),
            200 if cluster["status"].is_string()
                && (cluster["endpoint"].is_null() || cluster["status"] == "DELETING") =>
            {
                return Ok(None);
            }
            200 if cluster["endpoint"].is_string() => {}
            400..429 => return Err(TransportError::Refused(why)),
            _ => return Err(TransportError::NotSent(why)),
        }
        let (token, _) = aws
            .cluster_token(name)
            .await
            .map_err(|error| TransportError::NotSent(error.message))?;
        let entry = |settings| Entry { settings, folder: PathBuf::new() };
        let place = json!({ "server": cluster["endpoint"], "certificate-authority-data": cluster["certificateAuthority"]["data"] });
        Ok(Some((entry(place), entry(json!({ "token": token })))))
    }

    async fn carry(&self, request: &Request) -> Reply {
        if request.service != "kubernetes" {
            return self.aws()?.send(request).await;
        }
        let scope = request.scope.as_deref().filter(|_| request.path.starts_with('/'));
        let scope = scope.ok_or_else(|| {
            TransportError::Refused("it needs a scope, and a path that starts with `/`".into())
        })?;
        let Some(login) = self.login(scope).await? else {
            let status = json!({ "kind": "Status", "reason": "NotFound", "message": format!("there is no cluster at {scope}") });
            return Ok(Response {
                status: 404,
                headers: Vec::new(),
                body: status.to_string().into_bytes(),
            });
        };
        let builder = http::Request::builder()
            .method(request.method.as_str())
            .uri(format!("{}{}", login.server, request.path));
        let bearer = login
            .token
            .as_ref()
            .map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
        let builder = request
            .headers
            .iter()
            .chain(&bearer)
            .fold(builder, |builder, (name, value)| builder.header(name, value));
        let sending = builder.header("accept", "application/json").body(request.body.clone());
        let mut reply = execute(
            &login.client,
            sending.map_err(|error| TransportError::Refused(error.to_string()))?,
            LARGEST_REPLY,
        )
        .await;
        // The token may have expired, or the cluster moved. The next try then logs in afresh.
        if !reply.as_ref().is_ok_and(|response| response.status != 401) {
            self.logins.lock().await.remove(scope);
        }
        let tokens: Vec<_> =
            login.token.iter().filter(|token| token.len() >= 16).cloned().collect();
        // A Secret may well hold the very token, and the vault hides that.
        if let Ok(response) = &mut reply
            && response.status >= 300
        {
            crate::aws::scrub::scrub(response, &tokens);
        }
        reply
    }
}

impl Transport for Kubernetes {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(self.carry(request))
    }
}
