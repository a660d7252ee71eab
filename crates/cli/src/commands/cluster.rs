//! The commands about one cluster: import, kubeconfig and token.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ekstep_host::{Aws, Error, Subject, Verb};
use serde_json::json;

use super::{Done, SUCCESS};
use crate::args::{Cluster, Shared};
use crate::failure::about;
use crate::session::Session;
use crate::view;

pub async fn import(
    session: &Session<'_>,
    cluster: &Cluster,
    stack: Option<&str>,
    out: Option<&Path>,
) -> Done {
    let connection = session.connect(cluster.region.as_deref()).await?;
    connection.account(None).await?;
    let client = session.offline.on(connection.host.clone());
    let import = ekstep_engine::import(&client, &cluster.cluster, &connection.region, stack);
    deliver(&connection.run(import).await?, out)
}

pub async fn kubeconfig(session: &Session<'_>, cluster: &Cluster, out: Option<&Path>) -> Done {
    let connection = session.connect(cluster.region.as_deref()).await?;
    connection.account(None).await?;
    let (name, subject) = (&cluster.cluster, Subject::of_kind("AWS.EKS.Cluster"));
    let found =
        connection.host.run(Verb::List, &subject, json!({ "options": { "cluster": name } }), drop);
    let found = &connection.run(found).await?[0];
    if found["endpoint"].is_null() {
        let message = match found["status"].as_str() {
            Some(status) => format!("cluster {name} is {status}, and has no endpoint"),
            None => format!("there is no cluster {name} in {}", connection.region),
        };
        return Err(Error::new("not-found", message).into());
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
    deliver(&view::json_text(&config), out)
}

pub async fn token(shared: &Shared, cluster: &Cluster) -> Done {
    if shared.simulate {
        return Err(Error::new(
            "usage",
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
fn deliver(text: &str, out: Option<&Path>) -> Done {
    match out {
        None => view::out(text.trim_end()),
        Some(path) => File::create_new(path)
            .and_then(|mut file| writeln!(file, "{}", text.trim_end()))
            .map_err(about(path.display()))?,
    }
    SUCCESS
}
