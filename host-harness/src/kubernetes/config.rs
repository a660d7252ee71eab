//! Where a cluster is and who logs in to it. `kube` reads the kubeconfig, by kubectl's rules.

use std::path::PathBuf;

use kube::Config;
use kube::config::{
    AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError, NamedCluster, NamedContext,
};
use secrecy::ExposeSecret;

/// The context that stands for the cluster in which the process runs, unless a file defines it.
const IN_CLUSTER: &str = "in-cluster";

/// Where contexts come from.
#[derive(Clone)]
pub(super) struct Sources {
    /// The first file to define a name wins.
    pub files: Vec<PathBuf>,
    /// Whether the pod's service account may be used.
    pub in_cluster: bool,
}

impl Sources {
    /// The files of `KUBECONFIG`, or else `~/.kube/config`.
    pub fn from_env() -> Self {
        let files = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => std::env::split_paths(&list).collect(),
            None => std::env::home_dir().into_iter().map(|it| it.join(".kube/config")).collect(),
        };
        Sources { files, in_cluster: true }
    }

    pub fn context(&self, name: &str) -> Result<Config, String> {
        let mut merged = Kubeconfig::default();
        for file in self.files.iter().filter(|file| file.is_file()) {
            let read = Kubeconfig::read_from(file).and_then(|next| merged.merge(next));
            merged = read.map_err(|error| format!("{}: {}", file.display(), describe(&error)))?;
        }
        let Some(named) = merged.contexts.iter().find(|context| context.name == name) else {
            if self.in_cluster && name == IN_CLUSTER {
                return Config::incluster().map_err(|error| format!("this is not a pod: {error}"));
            }
            return Err(lacks("context", name, merged.contexts.iter().map(|it| &it.name)));
        };
        // `kube` would go on as nobody, and the server's 403 would hide the cause.
        let user = named.context.as_ref().and_then(|context| context.user.as_ref());
        if let Some(user) = user.filter(|user| !user.is_empty())
            && !merged.auth_infos.iter().any(|known| known.name == *user)
        {
            return Err(lacks("user", user, merged.auth_infos.iter().map(|it| &it.name)));
        }
        merged.current_context = Some(name.into());
        load(merged)
    }
}

/// What a kubeconfig would say about an EKS cluster. `authority` is in base64.
pub(super) fn of_eks(
    server: &str,
    authority: Option<&str>,
    token: String,
) -> Result<Config, String> {
    let name = String::from("eks");
    let cluster = Cluster {
        server: Some(server.into()),
        certificate_authority_data: authority.map(String::from),
        ..Cluster::default()
    };
    let context = Context { cluster: name.clone(), ..Context::default() };
    let mut config = load(Kubeconfig {
        clusters: vec![NamedCluster {
            name: name.clone(),
            cluster: Some(cluster),
            ..Default::default()
        }],
        contexts: vec![NamedContext {
            name: name.clone(),
            context: Some(context),
            ..Default::default()
        }],
        current_context: Some(name),
        ..Kubeconfig::default()
    })?;
    config.auth_info = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
    Ok(config)
}

/// kubectl takes base64 that is wrapped into lines, and `kube` does not.
fn load(mut kubeconfig: Kubeconfig) -> Result<Config, String> {
    let unwrap = |text: &str| text.split_whitespace().collect::<String>();
    for cluster in kubeconfig.clusters.iter_mut().filter_map(|it| it.cluster.as_mut()) {
        cluster.certificate_authority_data =
            cluster.certificate_authority_data.as_deref().map(unwrap);
    }
    for user in kubeconfig.auth_infos.iter_mut().filter_map(|it| it.auth_info.as_mut()) {
        user.client_certificate_data = user.client_certificate_data.as_deref().map(unwrap);
        user.client_key_data =
            user.client_key_data.as_ref().map(|it| unwrap(it.expose_secret()).into());
    }
    Config::try_from(kubeconfig).map_err(|error| describe(&error))
}

fn lacks<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> String {
    let known: Vec<_> = known.map(String::as_str).collect();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    format!("the kubeconfig has no {what} `{name}`; it has {known}")
}

/// The parser's message would quote the line, which may hold a key.
fn describe(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!("line {} is not that of a kubeconfig", place.line()),
            None => "this is not a kubeconfig".into(),
        },
        other => other.to_string(),
    }
}
