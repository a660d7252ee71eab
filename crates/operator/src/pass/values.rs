//! The Secrets and ConfigMaps of a stack, which stand in for a machine's environment and files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use ekstep_engine::{Machine, Unreadable};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client};
use parking_lot::Mutex;
use rlsp_yaml_parser::encoding::decode;
use serde_json::Value;

use super::standing::{Halt, Standing};
use crate::api::{Reason, ValuesKind, ValuesSource};

/// A stack in the operator's own namespace must not read the operator's token, or another's state.
const WITHHELD_TYPES: [&str; 2] =
    ["kubernetes.io/service-account-token", ekstep_state::SECRET_TYPE];
const MARK: &str = "(secret)";
/// A shorter text is too likely to be an ordinary word.
const SHORTEST_CENSORED: usize = 4;

/// It answers from its own keys alone, and never looks at the operator's machine.
#[derive(Default)]
pub struct Values {
    by_key: BTreeMap<String, (ValuesKind, Vec<u8>)>,
    /// The texts of Secrets that the stack has asked for.
    revealed: Mutex<BTreeSet<String>>,
}

/// Takes the values of Secrets out of a text.
pub struct Censor(AhoCorasick);

impl Values {
    pub async fn fetch(
        client: &Client,
        namespace: &str,
        sources: &[ValuesSource],
    ) -> Result<Self, Halt> {
        let mut values = Values::default();
        for ValuesSource { kind, name, optional } in sources {
            let data = match kind {
                ValuesKind::Secret => of_secret(client, namespace, name).await?,
                ValuesKind::ConfigMap => of_config_map(client, namespace, name).await?,
            };
            if data.is_none() && !optional {
                // Whatever makes it may only be slower than the operator.
                let problem = format!("the {kind:?} `{name}` does not exist in this namespace");
                return Err(Standing::of_problem(Reason::AwaitingDependency, problem).into());
            }
            values
                .by_key
                .extend(data.into_iter().flatten().map(|(key, bytes)| (key, (*kind, bytes))));
        }
        Ok(values)
    }

    fn text(&self, key: &str) -> Result<String, Unreadable> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "spec.valuesFrom has no such key");
        let (kind, bytes) = self.by_key.get(key).ok_or_else(missing)?;
        let text = decode(bytes).map_err(|_| Unreadable::NotText)?;
        if *kind == ValuesKind::Secret {
            self.revealed.lock().insert(text.clone());
        }
        Ok(text)
    }

    /// A plan may show a value line by line, and either as it is or as within a string of JSON.
    pub fn censor(&self) -> Censor {
        let revealed = self.revealed.lock();
        let lines = revealed.iter().flat_map(|text| text.lines()).map(str::trim);
        let spellings = lines.filter(|line| line.len() >= SHORTEST_CENSORED).flat_map(|line| {
            let quoted = Value::from(line).to_string();
            [quoted[1..quoted.len() - 1].to_owned(), line.to_owned()]
        });
        // The mark stands for itself, so that a text which is censored again stays the same.
        let spellings: BTreeSet<_> = spellings.chain([MARK.into()]).collect();
        let searcher =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings);
        Censor(searcher.expect("the limit on a stack's size is far below the searcher's"))
    }
}

impl Machine for Values {
    fn variable(&self, name: &str) -> Option<String> {
        self.text(name).ok()
    }

    fn lack_of(&self, name: &str) -> String {
        format!("spec.valuesFrom has no key `{name}` that holds text")
    }

    fn file(&self, path: &Path) -> Result<String, Unreadable> {
        self.text(&path.strip_prefix(".").unwrap_or(path).to_string_lossy())
    }
}

impl Censor {
    pub fn apply(&self, text: &str) -> String {
        let mut censored = String::new();
        self.0.replace_all_with(text, &mut censored, |_, _, censored| {
            censored.push_str(MARK);
            true
        });
        censored
    }
}

type Data = Vec<(String, Vec<u8>)>;

async fn of_secret(client: &Client, namespace: &str, name: &str) -> Result<Option<Data>, Halt> {
    let secret = Api::<Secret>::namespaced(client.clone(), namespace).get_opt(name).await?;
    let Some(Secret { type_, data, .. }) = secret else { return Ok(None) };
    if let Some(withheld) = type_.filter(|it| WITHHELD_TYPES.contains(&it.as_str())) {
        let problem =
            format!("the Secret `{name}` has the type {withheld}, which no stack may read");
        return Err(Standing::of_problem(Reason::NotAllowed, problem).into());
    }
    Ok(Some(data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0)).collect()))
}

async fn of_config_map(client: &Client, namespace: &str, name: &str) -> Result<Option<Data>, Halt> {
    let map = Api::<ConfigMap>::namespaced(client.clone(), namespace).get_opt(name).await?;
    let Some(ConfigMap { data, binary_data, .. }) = map else { return Ok(None) };
    let texts = data.into_iter().flatten().map(|(key, text)| (key, text.into_bytes()));
    // kubectl puts a file here if it is not in UTF-8.
    let others = binary_data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0));
    Ok(Some(texts.chain(others).collect()))
}
