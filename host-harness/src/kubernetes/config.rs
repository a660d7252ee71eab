//! Reading a context from kubeconfig files, by kubectl's rules: the first file to define a name wins.

use std::path::{Path, PathBuf};

use data_encoding::BASE64;
use rlsp_yaml_parser::encoding::decode;
use serde_json::Value;

/// An entry of a kubeconfig, with the folder that its relative paths start from.
#[derive(Default)]
pub(super) struct Entry {
    pub settings: Value,
    pub folder: PathBuf,
}

impl Entry {
    /// The bytes of `KEY-data`, or else of the file that `KEY` names.
    pub fn bytes(&self, key: &str) -> Result<Option<Vec<u8>>, String> {
        if let Some(data) = self.settings[format!("{key}-data")].as_str() {
            let data: String = data.split_whitespace().collect();
            return BASE64
                .decode(data.as_bytes())
                .map(Some)
                .map_err(|_| format!("{key}-data is not base64"));
        }
        let read = |path| {
            std::fs::read(self.folder.join(path)).map_err(|error| format!("{key} {path}: {error}"))
        };
        self.settings[key].as_str().filter(|path| !path.is_empty()).map(read).transpose()
    }
}

/// The files of `KUBECONFIG`, or else `~/.kube/config`.
pub(super) fn default_files() -> Vec<PathBuf> {
    match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => std::env::home_dir().into_iter().map(|home| home.join(".kube/config")).collect(),
    }
}

/// The cluster and the user of a context.
pub(super) fn context(files: &[PathBuf], name: &str) -> Result<(Entry, Entry), String> {
    let mut configs = Vec::new();
    for file in files.iter().filter(|file| file.is_file()) {
        let bytes = std::fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
        let text = decode(&bytes).map_err(|error| format!("{}: {error}", file.display()))?;
        // The parser's message would quote the line, which may hold a key.
        let config: Option<Value> = serde_saphyr::from_str(&text)
            .map_err(|_| format!("{} is not valid YAML", file.display()))?;
        configs.push((config.unwrap_or_default(), file.parent().unwrap_or(Path::new(""))));
    }
    let all = |kind: &'static str| {
        configs.iter().flat_map(move |(config, folder)| {
            config[format!("{kind}s")]
                .as_array()
                .into_iter()
                .flatten()
                .map(move |entry| (entry, *folder))
        })
    };
    let find = |kind: &'static str, name: &str| {
        let (entry, folder) =
            all(kind).find(|(entry, _)| entry["name"] == name).ok_or_else(|| {
                let known: Vec<_> =
                    all(kind).filter_map(|(entry, _)| entry["name"].as_str()).collect();
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                format!("the kubeconfig has no {kind} `{name}`; it has {known}")
            })?;
        Ok::<_, String>(Entry { settings: entry[kind].clone(), folder: folder.into() })
    };
    let context = find("context", name)?.settings;
    let user =
        context["user"].as_str().filter(|user| !user.is_empty()).map(|user| find("user", user));
    Ok((
        find("cluster", context["cluster"].as_str().unwrap_or_default())?,
        user.transpose()?.unwrap_or_default(),
    ))
}
