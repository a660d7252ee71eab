//! The one HTTP client, for our requests and for the credential chain's.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_types::os_shim_internal::{Env, Fs};
use reqwest::{Certificate, Client};

use crate::error::chain;
use crate::{Reply, Response, TransportError};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const USER_AGENT: &str = concat!("ekstep/", env!("CARGO_PKG_VERSION"));
pub(crate) const LARGEST_REPLY: usize = 16 << 20;

/// A client for `http` and one for `https`, each made on first use: reading the system's
/// certificates takes longer than all the rest of starting up.
#[derive(Debug, Clone)]
pub(super) struct Http {
    clients: Arc<[OnceLock<Result<Client, String>>; 2]>,
    ca_bundle: Option<CaBundle>,
}

/// A file of the certificates to trust in place of the system's.
#[derive(Debug, Clone)]
pub(super) struct CaBundle {
    /// What names it.
    setting: &'static str,
    path: PathBuf,
}

impl CaBundle {
    /// The environment's, or else that of the profile, which is `AWS_PROFILE` unless it is given.
    pub async fn of(profile: Option<&str>) -> Option<Self> {
        if let Some(path) = std::env::var_os("AWS_CA_BUNDLE").filter(|path| !path.is_empty()) {
            return Some(CaBundle { setting: "AWS_CA_BUNDLE", path: path.into() });
        }
        let (files, profile) = (Default::default(), profile.map(|it| it.to_owned().into()));
        // The credential chain reads the same files, and says what is wrong with them.
        let profiles =
            aws_config::profile::load(&Fs::real(), &Env::real(), &files, profile).await.ok()?;
        let path = profiles.get("ca_bundle").filter(|path| !path.is_empty())?;
        Some(CaBundle { setting: "the profile's ca_bundle", path: path.into() })
    }
}

impl Http {
    pub fn trusting(ca_bundle: Option<CaBundle>) -> Self {
        Http { clients: Arc::default(), ca_bundle }
    }

    pub async fn send(&self, request: http::Request<Vec<u8>>, largest_reply: usize) -> Reply {
        let secure = request.uri().scheme_str() == Some("https");
        let client = self.clients[usize::from(secure)]
            .get_or_init(|| build(secure, self.ca_bundle.as_ref()));
        let client = client.as_ref().map_err(|why| TransportError::Refused(why.clone()))?;
        execute(client, request, largest_reply).await
    }

    pub fn for_sdk(&self) -> SharedHttpClient {
        let http = self.clone();
        http_client_fn(move |settings, _| {
            let patience =
                settings.connect_timeout().zip(settings.read_timeout()).map(|(a, b)| a + b);
            SharedHttpConnector::new(SdkConnector { http: http.clone(), patience })
        })
    }
}

async fn execute(client: &Client, request: http::Request<Vec<u8>>, largest_reply: usize) -> Reply {
    let request =
        reqwest::Request::try_from(request).map_err(|e| TransportError::Refused(chain(&e)))?;
    let mut response = client.execute(request).await.map_err(failure)?;
    let headers = as_text(response.headers());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        body.extend_from_slice(&chunk);
        if body.len() > largest_reply {
            return Err(too_large(largest_reply));
        }
    }
    Ok(Response { status: response.status().as_u16(), headers, body })
}

pub(crate) fn as_text(headers: &http::HeaderMap) -> Vec<(String, String)> {
    let header = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    headers.iter().map(header).collect()
}

pub(crate) fn too_large(largest_reply: usize) -> TransportError {
    TransportError::NoReply(format!("the reply is larger than {} MiB", largest_reply >> 20))
}

/// A client that follows no redirect, retries nothing and gives up in time.
fn builder() -> reqwest::ClientBuilder {
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(REQUEST_TIMEOUT)
        .user_agent(USER_AGENT)
}

fn build(secure: bool, ca_bundle: Option<&CaBundle>) -> Result<Client, String> {
    let mut builder = builder();
    if !secure {
        builder = builder.tls_certs_only([]);
    } else if let Some(CaBundle { setting, path }) = ca_bundle {
        let bad = |why: String| format!("{setting} ({}) cannot be used: {why}", path.display());
        let pem = std::fs::read(path).map_err(|error| bad(error.to_string()))?;
        let certificates =
            Certificate::from_pem_bundle(&pem).map_err(|error| bad(chain(&error)))?;
        if certificates.is_empty() {
            return Err(bad("it holds no PEM certificate".into()));
        }
        builder = builder.tls_certs_only(certificates);
    }
    builder.build().map_err(|error| chain(&error))
}

fn failure(error: reqwest::Error) -> TransportError {
    let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let cause =
        std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source()).last();
    let why = format!("{origin}: {}", cause.map(ToString::to_string).unwrap_or_default());
    if error.is_connect() { TransportError::NotSent(why) } else { TransportError::NoReply(why) }
}

#[derive(Debug)]
struct SdkConnector {
    http: Http,
    /// The instance metadata client asks for little, so that it fails fast away from EC2.
    patience: Option<Duration>,
}

impl HttpConnector for SdkConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (http, patience) = (self.http.clone(), self.patience.unwrap_or(REQUEST_TIMEOUT));
        HttpConnectorFuture::new(async move {
            let request =
                request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
            let sending = http.send(request, LARGEST_REPLY);
            let reply = tokio::time::timeout(patience, sending).await;
            let reply = reply.map_err(|error| ConnectorError::timeout(error.into()))?;
            let reply = reply.map_err(|error| ConnectorError::io(error.why().into()))?;
            let status =
                reply.status.try_into().map_err(|error| ConnectorError::io(Box::new(error)))?;
            let mut response = HttpResponse::new(status, reply.body.into());
            for (name, value) in reply.headers {
                let _ = response.headers_mut().try_append(name, value);
            }
            Ok(response)
        })
    }
}
