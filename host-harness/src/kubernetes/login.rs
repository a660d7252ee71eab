//! From a kubeconfig's cluster and user to a client that is let in.

use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use aws_smithy_types::DateTime;
use aws_smithy_types::date_time::Format;
use reqwest::{Certificate, Client, Identity, Proxy};
use rlsp_yaml_parser::encoding::decode;
use serde_json::{Value, json};

use super::config::Entry;
use crate::error::chain;
use crate::transport::json_or_null;

/// How soon the files, or an EKS cluster's endpoint, are looked at again.
const LIFE: Duration = Duration::from_secs(600);

pub(super) struct Login {
    pub server: String,
    pub client: Client,
    pub token: Option<String>,
    pub expiry: SystemTime,
}

impl Login {
    /// Blocks while an exec plugin runs.
    pub fn new(cluster: &Entry, user: &Entry) -> Result<Self, String> {
        let unsupported = [
            (cluster, "tls-server-name"),
            (user, "auth-provider"),
            (user, "username"),
            (user, "as"),
        ];
        if let Some((_, key)) = unsupported
            .iter()
            .find(|(entry, key)| entry.settings.get(key).is_some_and(|it| !it.is_null()))
        {
            return Err(format!("the kubeconfig setting `{key}` is not supported"));
        }
        let server = cluster.settings["server"]
            .as_str()
            .ok_or("the cluster has no server")?
            .trim_end_matches('/');
        let granted = user
            .settings
            .get("exec")
            .filter(|it| it.is_object())
            .map(|it| exec(it, user, cluster))
            .transpose()?
            .unwrap_or_default();
        let pem = |field: &str, key| {
            Ok::<_, String>(granted[field].as_str().map(Vec::from).or(user.bytes(key)?))
        };

        let mut builder = crate::aws::http::builder();
        if let Some(authority) = cluster.bytes("certificate-authority")? {
            builder = builder.tls_certs_only(
                Certificate::from_pem_bundle(&authority).map_err(|error| chain(&error))?,
            );
        }
        if let Some((certificate, key)) = pem("clientCertificateData", "client-certificate")?
            .zip(pem("clientKeyData", "client-key")?)
        {
            builder = builder.identity(
                Identity::from_pem(&[certificate, key].join(&b'\n'))
                    .map_err(|error| chain(&error))?,
            );
        }
        if let Some(url) = cluster.settings["proxy-url"].as_str() {
            builder = builder.proxy(Proxy::all(url).map_err(|_| "proxy-url is not a URL")?);
        }
        builder = builder
            .tls_danger_accept_invalid_certs(cluster.settings["insecure-skip-tls-verify"] == true);

        let from_file = match user.bytes("tokenFile")? {
            Some(bytes) => Some(decode(&bytes).map_err(|_| "tokenFile is not text")?.trim().into()),
            None => None,
        };
        let token = granted["token"]
            .as_str()
            .or(user.settings["token"].as_str())
            .map(String::from)
            .or(from_file);
        let stated = granted["expirationTimestamp"]
            .as_str()
            .and_then(|it| DateTime::from_str(it, Format::DateTimeWithOffset).ok());
        let expiry = stated
            .and_then(|it| SystemTime::try_from(it).ok())
            .into_iter()
            .fold(SystemTime::now() + LIFE, SystemTime::min);
        Ok(Login {
            server: server.into(),
            client: builder.build().map_err(|error| chain(&error))?,
            token,
            expiry,
        })
    }
}

/// Runs a credential plugin, and returns the `status` that it prints.
fn exec(settings: &Value, user: &Entry, cluster: &Entry) -> Result<Value, String> {
    let name = settings["command"].as_str().ok_or("the exec plugin has no command")?;
    let list = |key: &str| settings[key].as_array().into_iter().flatten();
    let mut spec = json!({ "interactive": false });
    if settings["provideClusterInfo"] == true {
        spec["cluster"] = cluster.settings.clone();
    }
    let output = Command::new(if name.contains('/') {
        user.folder.join(name)
    } else {
        name.into()
    })
    .args(list("args").map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)))
    .envs(list("env").filter_map(|it| it["name"].as_str().zip(it["value"].as_str())))
    .env(
        "KUBERNETES_EXEC_INFO",
        json!({ "apiVersion": settings["apiVersion"], "kind": "ExecCredential", "spec": spec })
            .to_string(),
    )
    .stdin(Stdio::null())
    .output()
    .map_err(|error| format!("the exec plugin `{name}` cannot be run: {error}"))?;
    let mut credential: Value = json_or_null(&output.stdout);
    match credential.get_mut("status").filter(|_| output.status.success()) {
        Some(status) => Ok(status.take()),
        None => Err(format!(
            "the exec plugin `{name}` gave no credential: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )),
    }
}
