//! A client that one cluster lets in.

use std::error::Error;
use std::future::ready;
use std::io::IsTerminal;
use std::time::{Duration, SystemTime};

use ekstep_signing::scrub::{scrub, spellings};
use http::header::{ACCEPT, AUTHORIZATION, USER_AGENT};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::client::middleware::AuthLayer;
use kube::client::{AuthError, Body, ConfigExt};
use kube::config::{AuthInfo, ExecInteractiveMode};
use kube::{Client, Config};
use rlsp_yaml_parser::encoding::decode;
use tower::{BoxError, Layer, ServiceExt, service_fn};

use crate::aws::http::{self as ours, CONNECT_TIMEOUT, LARGEST_REPLY, REQUEST_TIMEOUT};
use crate::error::chain;
use crate::{BoxFuture, Reply, Request, Response, TransportError};

/// How soon the files, or an EKS cluster's endpoint, are looked at again.
const LIFE: Duration = Duration::from_secs(600);

pub(super) struct Login {
    client: Client,
    /// It adds the `authorization` header, and has a plugin renew its token in time.
    credentials: Option<AuthLayer>,
    /// For messages.
    server: String,
    plugin: String,
    pub expiry: Option<SystemTime>,
}

impl Login {
    /// An exec plugin may wait for a person, or for ever. So it gets a thread of its own, which no
    /// runtime waits for when it shuts down.
    pub async fn new(config: Config) -> Result<Self, String> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let runtime = tokio::runtime::Handle::current();
        std::thread::spawn(move || {
            let _entered = runtime.enter();
            drop(sender.send(Login::blocking(config)));
        });
        receiver.await.map_err(|_| "the credentials cannot be sent in a header")?
    }

    fn blocking(mut config: Config) -> Result<Self, String> {
        // Retrying is the component's decision, so that it replays.
        config.default_retry = false;
        let plugin = prepare(&mut config)?;
        let failure = |error: kube::Error| describe(&error, &plugin);
        let credentials = config.auth_layer().map_err(failure)?;
        // A plugin that may prompt is not asked again before its credential expires.
        let expiry = config.auth_info.exec.is_none().then(|| SystemTime::now() + LIFE);
        // Making the client would run the plugin three more times.
        if credentials.is_some() {
            let user = &mut config.auth_info;
            (user.exec, user.auth_provider, user.token, user.username) = (None, None, None, None);
        }
        let url = &config.cluster_url;
        let host =
            url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{host}", url.scheme_str().unwrap_or_default());
        let client = Client::try_from(config).map_err(failure)?;
        let expiry = client.valid_until().map(SystemTime::from).or(expiry);
        Ok(Login { client, credentials, server, plugin, expiry })
    }

    /// For a token that expires sooner than usual.
    pub fn until(self, expiry: SystemTime) -> Self {
        Login { expiry: self.expiry.into_iter().chain([expiry]).min(), ..self }
    }

    /// That of the kubeconfig's context, or of the pod.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub async fn send(&self, request: &Request) -> Reply {
        let request = self.authorize(request).await.map_err(TransportError::Refused)?;
        let header = request.headers().get(AUTHORIZATION).and_then(|it| it.to_str().ok());
        let tokens = spellings(header.and_then(|it| it.split(' ').next_back()));
        let silence = || TransportError::NoReply(format!("{}: operation timed out", self.server));
        let reply = tokio::time::timeout(REQUEST_TIMEOUT, self.exchange(request)).await;
        let mut response = reply.map_err(|_| silence())??;
        // A Secret may well hold the very token, and the vault hides that.
        if response.status >= 300 {
            scrub(&mut response.headers, &mut response.body, &tokens);
        }
        Ok(response)
    }

    async fn authorize(&self, request: &Request) -> Result<http::Request<Body>, String> {
        let builder = http::Request::builder().method(&*request.method).uri(&request.path);
        let builder =
            builder.header(ACCEPT, "application/json").header(USER_AGENT, ours::USER_AGENT);
        let builder =
            request.headers.iter().fold(builder, |it, (name, value)| it.header(name, value));
        let request =
            builder.body(Body::from(request.body.clone())).map_err(|it| it.to_string())?;
        let Some(credentials) = &self.credentials else { return Ok(request) };
        let give_back =
            service_fn(|request| ready(Ok::<_, BoxError>(http::Response::new(request))));
        let authorizing: BoxFuture<_> = Box::pin(credentials.layer(give_back).oneshot(request));
        match authorizing.await {
            Ok(authorized) => Ok(authorized.into_body()),
            Err(error) => Err(match error.downcast::<AuthError>() {
                Ok(error) => describe(&kube::Error::Auth(*error), &self.plugin),
                Err(other) => other.to_string(),
            }),
        }
    }

    async fn exchange(&self, request: http::Request<Body>) -> Reply {
        let sent = self.client.send(request).await;
        let (head, body) = sent.map_err(|error| self.failure(&error))?.into_parts();
        let body = Limited::new(body, LARGEST_REPLY).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() {
                ours::too_large(LARGEST_REPLY)
            } else {
                self.failure(&*error)
            }
        })?;
        let (status, headers) = (head.status.as_u16(), ours::as_text(&head.headers));
        Ok(Response { status, headers, body: body.to_bytes().into() })
    }

    fn failure(&self, error: &(dyn Error + 'static)) -> TransportError {
        let causes = || std::iter::successors(Some(error), |&it| it.source());
        let why = format!("{}: {}", self.server, causes().last().unwrap_or(error));
        let mut of_the_client =
            causes().filter_map(|it| it.downcast_ref::<hyper_util::client::legacy::Error>());
        if of_the_client.any(|it| it.is_connect()) {
            TransportError::NotSent(why)
        } else {
            TransportError::NoReply(why)
        }
    }
}

/// A client that logs in by itself, for requests that come from no component.
pub(super) fn plain_client(mut config: Config) -> Result<Client, String> {
    let plugin = prepare(&mut config)?;
    Client::try_from(config).map_err(|error| describe(&error, &plugin))
}

/// What every client needs done to its settings. Gives the name of the exec plugin.
fn prepare(config: &mut Config) -> Result<String, String> {
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    read_token_file(&mut config.auth_info)?;
    prepare_plugin(&mut config.auth_info)
}

/// kubectl trims the file, and `kube` would send its last line break.
fn read_token_file(user: &mut AuthInfo) -> Result<(), String> {
    if let Some(path) = user.token_file.take().filter(|_| user.token.is_none()) {
        let bytes = std::fs::read(&path).map_err(|error| format!("tokenFile {path}: {error}"))?;
        user.token = Some(decode(&bytes).map_err(|_| "tokenFile is not text")?.trim().into());
    }
    Ok(())
}

/// Lets a plugin prompt only where a person can answer, as kubectl does. Gives its name.
fn prepare_plugin(user: &mut AuthInfo) -> Result<String, String> {
    let Some(exec) = &mut user.exec else { return Ok(String::new()) };
    let name = exec.command.clone().unwrap_or_default();
    if !std::io::stdin().is_terminal() {
        if exec.interactive_mode == Some(ExecInteractiveMode::Always) {
            return Err(format!("the exec plugin `{name}` needs a terminal, and there is none"));
        }
        exec.interactive_mode = Some(ExecInteractiveMode::Never);
    }
    Ok(name)
}

/// `kube`'s own messages would quote what a plugin has printed, which may be a credential.
fn describe(error: &kube::Error, plugin: &str) -> String {
    let why = match error {
        kube::Error::Auth(AuthError::AuthExecStart(cause)) => {
            return format!("the exec plugin `{plugin}` cannot be run: {cause}");
        }
        kube::Error::Auth(AuthError::AuthExecRun { out, .. }) => {
            format!("{}: {}", out.status, String::from_utf8_lossy(&out.stderr).trim())
        }
        kube::Error::Auth(AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed) => {
            "it printed no ExecCredential".into()
        }
        other => return chain(other),
    };
    format!("the exec plugin `{plugin}` gave no credential: {}", why.trim_end_matches([':', ' ']))
}
