//! The commands about one cluster: import, kubeconfig and token.

use std::path::Path;

use ekstep_host::{Aws, Code, Error};
use ekstep_protocol::{Input, Options};
use serde_json::{Value, json};

use super::{Done, SUCCESS};
use crate::args::{Cluster, Shared};
use crate::session::Session;
use crate::{files, view};

pub async fn kubeconfig(session: &Session<'_>, cluster: &Cluster, out: Option<&Path>) -> Done {
    let connection = session.connect(cluster.region.as_deref(), None).await?;
    connection.account(None).await?;
    let name = &cluster.cluster;
    let client = session.offline.on(connection.host.clone());
    let options = Options { cluster: Some(name.clone()), ..Options::default() };
    let input = Input { options, ..Input::default() };
    let clusters = connection.run(client.list("AWS.EKS.Cluster", &input, view::note)).await?;
    let found = clusters.first().unwrap_or(&Value::Null);
    if found["endpoint"].is_null() {
        let message = match found["status"].as_str() {
            Some(status) => format!("cluster {name} is {status}, and has no endpoint"),
            None => format!("there is no cluster {name} in {}", connection.region),
        };
        return Err(Error::of(Code::NotFound, message).into());
    }
    let profile = std::env::var("AWS_PROFILE")
        .ok()
        .map(|value| json!([{ "name": "AWS_PROFILE", "value": value }]));
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "ekstep",
        "args": ["token", "--cluster", name, "--region", connection.region],
        "env": profile,
        "interactiveMode": "Never",
    });
    // The AWS CLI names all three after the ARN too, so either tool's entry replaces the other's.
    let arn = &found["arn"];
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": arn,
        "clusters": [{
            "name": arn,
            "cluster": { "server": found["endpoint"], "certificate-authority-data": found["certificateAuthorityData"] },
        }],
        "contexts": [{ "name": arn, "context": { "cluster": arn, "user": arn } }],
        "users": [{ "name": arn, "user": { "exec": exec } }],
    });
    deliver(session.shared, &view::json_text(&config), out)
}

pub async fn token(shared: &Shared, cluster: &Cluster) -> Done {
    if shared.simulate {
        return Err(Error::of(
            Code::Usage,
            "a token is signed with real credentials, which --simulate never reads",
        )
        .into());
    }
    let (token, expiry) =
        Aws::from_env(cluster.region.as_deref()).await?.cluster_token(&cluster.cluster).await?;
    view::json(&json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": { "token": token, "expirationTimestamp": humantime::format_rfc3339_seconds(expiry).to_string() },
    }));
    SUCCESS
}

/// To standard output, or to a file that does not exist yet.
pub(super) fn deliver(shared: &Shared, text: &str, out: Option<&Path>) -> Done {
    let text = text.trim_end_matches('\n');
    match out {
        None => view::out_document(text),
        Some(path) => {
            files::require_outside_state(path, shared)?;
            files::write_new(path, &format!("{text}\n"))?;
        }
    }
    SUCCESS
}
