//! Where a cluster is and who logs in to it.
//!
//! `kube` says what the settings of a kubeconfig mean. It gets only the three entries of one context,
//! because it refuses a whole file for any entry that kubectl would pass over.

use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::Kubeconfig;
use rlsp_yaml_parser::encoding::decode;
use serde_json::{Value, json};

/// The context that stands for the cluster in which the process runs, unless a file defines it.
const IN_CLUSTER: &str = "in-cluster";
/// The settings that name a file, from the folder of their own.
const PATHS: [&str; 5] =
    ["/certificate-authority", "/client-certificate", "/client-key", "/tokenFile", "/exec/command"];

/// Where contexts come from.
pub(super) struct Sources {
    /// The first file to define a name wins.
    pub files: Vec<PathBuf>,
    /// Whether the pod's service account may be used.
    pub in_cluster: bool,
}

/// Each kubeconfig, with its folder.
struct Files<'a>(Vec<(Value, &'a Path)>);

impl Sources {
    /// The files of `KUBECONFIG`, or else `~/.kube/config`.
    pub fn from_env() -> Self {
        let files = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => std::env::split_paths(&list).collect(),
            None => std::env::home_dir().into_iter().map(|it| it.join(".kube/config")).collect(),
        };
        Sources { files, in_cluster: true }
    }

    fn read(&self) -> Result<Files<'_>, String> {
        let existing = self.files.iter().filter(|file| file.is_file());
        Ok(Files(existing.map(|file| read(file)).collect::<Result<_, _>>()?))
    }

    /// The name of the context that kubectl would use.
    pub fn current_context(&self) -> Result<String, String> {
        let Files(files) = self.read()?;
        let mut names = files.iter().filter_map(|(config, _)| config["current-context"].as_str());
        Ok(names.find(|name| !name.is_empty()).unwrap_or(IN_CLUSTER).into())
    }

    pub fn context(&self, name: &str) -> Result<Config, String> {
        let files = self.read()?;
        let context = match files.entry("context", name) {
            Err(_) if self.in_cluster && name == IN_CLUSTER => {
                return Config::incluster().map_err(|error| format!("this is not a pod: {error}"));
            }
            found => found?,
        };
        let cluster = files.entry("cluster", context["cluster"].as_str().unwrap_or_default())?;
        let user = context["user"].as_str().map(|name| files.entry("user", name)).transpose()?;
        load(cluster, user.unwrap_or(json!({})), &context["namespace"])
    }
}

/// What a kubeconfig would say about the cluster that EKS describes.
pub(super) fn of_eks(described: &Value, token: &str) -> Result<Config, String> {
    let authority = &described["certificateAuthority"]["data"];
    let cluster =
        json!({ "server": described["endpoint"], "certificate-authority-data": authority });
    load(cluster, json!({ "token": token }), &Value::Null)
}

fn read(file: &Path) -> Result<(Value, &Path), String> {
    let bytes = std::fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
    let text = decode(&bytes).map_err(|error| format!("{}: {error}", file.display()))?;
    // The parser's message would quote the line, which may hold a key.
    let config: Option<Value> = serde_saphyr::from_str(&text)
        .map_err(|_| format!("{} is not valid YAML", file.display()))?;
    Ok((config.unwrap_or_default(), file.parent().unwrap_or(Path::new(""))))
}

impl Files<'_> {
    /// The settings of the `context`, `cluster` or `user` that has this name.
    fn entry(&self, kind: &str, name: &str) -> Result<Value, String> {
        let all = || {
            self.0.iter().flat_map(|(config, folder)| {
                let entries = config[format!("{kind}s")].as_array().into_iter().flatten();
                entries.map(move |entry| (entry, *folder))
            })
        };
        let Some((entry, folder)) = all().find(|(entry, _)| entry["name"] == name) else {
            let known: Vec<_> = all().filter_map(|(entry, _)| entry["name"].as_str()).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            return Err(format!("the kubeconfig has no {kind} `{name}`; it has {known}"));
        };
        let mut settings = as_kubectl_takes(&entry[kind]);
        for pointer in PATHS {
            // A command without a slash is looked for in `PATH`.
            if let Some(Value::String(path)) = settings.pointer_mut(pointer)
                && (path.contains('/') || pointer != "/exec/command")
            {
                *path = folder.join(&path).to_string_lossy().into();
            }
        }
        Ok(settings)
    }
}

/// Some settings, without the habits that kubectl forgives and `kube` does not.
fn as_kubectl_takes(settings: &Value) -> Value {
    let taken = |key: &str, value: &Value| match (key, value) {
        ("exec", _) => as_kubectl_takes(value),
        ("extensions", Value::Array(all)) => {
            all.iter().filter(|it| !it["extension"].is_null()).cloned().collect()
        }
        ("env", Value::Array(all)) => all
            .iter()
            .map(|it| {
                if it["value"].is_null() {
                    json!({ "name": it["name"], "value": "" })
                } else {
                    it.clone()
                }
            })
            .collect(),
        (_, Value::String(base64)) if key.ends_with("-data") => {
            base64.split_whitespace().collect::<String>().into()
        }
        _ => value.clone(),
    };
    let settings = settings.as_object().into_iter().flatten();
    let given = settings.filter(|(_, value)| !value.is_null() && *value != "");
    given.map(|(key, value)| (key, taken(key, value))).collect()
}

fn parse(cluster: &Value, user: &Value, namespace: &Value) -> Option<Kubeconfig> {
    let context = json!({ "cluster": "it", "user": "it", "namespace": namespace });
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": context }],
        "clusters": [{ "name": "it", "cluster": cluster }],
        "users": [{ "name": "it", "user": user }],
    });
    Kubeconfig::from_yaml(&kubeconfig.to_string()).ok()
}

/// Names the setting that does not parse, by trying each alone. `kube`'s own message would quote
/// the line, which may hold a key.
fn faulty_setting(cluster: &Value, user: &Value) -> String {
    let first_refused = |settings: &Value, parse_alone: fn(&Value) -> Option<Kubeconfig>| {
        let mut settings = settings.as_object()?.iter();
        let refused = settings.find(|&(key, value)| parse_alone(&json!({ key: value })).is_none());
        refused.map(|(key, _)| key.clone())
    };
    if let Some(key) = first_refused(cluster, |it| parse(it, &json!({}), &Value::Null)) {
        format!("`{key}` of its cluster")
    } else if let Some(key) = first_refused(user, |it| parse(&json!({}), it, &Value::Null)) {
        format!("`{key}` of its user")
    } else {
        "its `namespace`".into()
    }
}

fn load(cluster: Value, user: Value, namespace: &Value) -> Result<Config, String> {
    let kubeconfig = parse(&cluster, &user, namespace).ok_or_else(|| {
        format!("{} has a value that a kubeconfig does not allow", faulty_setting(&cluster, &user))
    })?;
    let mut config = Config::try_from(kubeconfig).map_err(|error| error.to_string())?;
    // A token beside a plugin is one that has expired, and the plugin has always won here.
    let user = &mut config.auth_info;
    if user.exec.is_some() {
        (user.token, user.token_file) = (None, None);
    }
    Ok(config)
}
