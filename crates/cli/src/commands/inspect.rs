//! `ekstep inspect`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use ekstep_host::{Component, Error};
use ekstep_protocol::{Kind, Members};
use serde::Serialize;
use serde_json::{Value, json};

use super::Done;
use crate::args::Shared;
use crate::components::is_built_in;
use crate::view::{self, safe};

#[derive(clap::Args)]
pub struct Inspect {
    /// Default: that of --component, or the built-in one
    #[arg(value_name = "PATH|oci://REF")]
    source: Option<String>,
    /// Show what it asks for that this older version did not
    #[arg(long, value_name = "PATH|oci://REF")]
    against: Option<String>,
    /// Exit with 2 when it asks for more than the older version
    #[arg(long, requires = "against")]
    detailed_exitcode: bool,
}

/// By kind, the actions that a manifest asks for.
type Asked = BTreeMap<String, BTreeSet<String>>;

/// How one version of a component differs from an older one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Comparison {
    /// That of the older one.
    digest: String,
    new_kinds: Vec<String>,
    dropped_kinds: Vec<String>,
    /// The services of which no kind asked for anything before.
    new_services: Vec<String>,
    new_actions: Asked,
    dropped_actions: Asked,
}

pub async fn inspect(shared: &Shared, args: &Inspect) -> Done {
    shared.require_use_for_key(args.source.is_some())?;
    let source = args.source.as_deref().or(shared.component.as_deref());
    let wasm = shared.wasm(source).await?;
    let (component, size) = (wasm.load()?, wasm.bytes().len());
    let comparison = match &args.against {
        Some(old) => {
            let old = shared.wasm(Some(old)).await?.load()?;
            Some(Comparison::of(&component, &old)?)
        }
        None => None,
    };
    let manifest = component.manifest()?;
    let is_built_in = is_built_in(&wasm);
    if shared.json {
        let mut result = json!({
            "name": manifest["name"],
            "version": manifest["version"],
            "digest": component.digest(),
            "size": size,
            "builtIn": is_built_in,
            "exports": component.exports(),
            "kinds": kinds(manifest).map(|(name, kind)| (name, asked_by(kind))).collect::<Value>(),
        });
        if let Some(comparison) = &comparison {
            result["against"] = json!(comparison);
        }
        view::json(&result);
    } else {
        let origin = if is_built_in {
            "built in"
        } else {
            "not the built-in component, so granted nothing by default"
        };
        let (name, version) = (text(&manifest["name"]), text(&manifest["version"]));
        view::out(safe(&format!("{name} {version}, {origin}")));
        view::out(format!("{}, {size} bytes", component.digest()));
        view::out(safe(&format!("imports nothing, exports {}", component.exports().join(", "))));
        if let Some(key) = &shared.verify_key {
            view::out(format!("signed by the key {}", key.fingerprint()));
        }
        match &comparison {
            Some(comparison) => comparison.show(),
            None => show_kinds(manifest),
        }
    }
    let asks_for_more = comparison.is_some_and(|comparison| comparison.asks_for_more());
    Ok(ExitCode::from(if args.detailed_exitcode && asks_for_more { 2 } else { 0 }))
}

fn show_kinds(manifest: &Value) {
    for (name, kind) in kinds(manifest) {
        view::out(format!("\n{}", safe(name)));
        for (purpose, actions) in asked_by(kind).values().filter_map(Value::as_object).flatten() {
            let actions: Vec<_> = actions.as_array().into_iter().flatten().map(text).collect();
            if !actions.is_empty() {
                view::out(safe(&format!("  {purpose}: {}", actions.join(", "))));
            }
        }
    }
}

impl Comparison {
    fn of(new: &Component, old: &Component) -> Result<Self, Error> {
        let (now, before) = (asked(new.manifest()?), asked(old.manifest()?));
        let kinds_beyond = |these: &Asked, those: &Asked| {
            these.keys().filter(|kind| !those.contains_key(*kind)).cloned().collect()
        };
        Ok(Comparison {
            digest: old.digest().into(),
            new_kinds: kinds_beyond(&now, &before),
            dropped_kinds: kinds_beyond(&before, &now),
            new_services: services(&now).difference(&services(&before)).cloned().collect(),
            new_actions: actions_beyond(&now, &before),
            dropped_actions: actions_beyond(&before, &now),
        })
    }

    fn asks_for_more(&self) -> bool {
        !self.new_kinds.is_empty() || !self.new_actions.is_empty()
    }

    fn show(&self) {
        let mut kinds = BTreeSet::from_iter(self.new_kinds.iter().chain(&self.dropped_kinds));
        kinds.extend(self.new_actions.keys().chain(self.dropped_actions.keys()));
        for kind in kinds {
            let fate = match kind {
                _ if self.new_kinds.contains(kind) => " (new)",
                _ if self.dropped_kinds.contains(kind) => " (dropped)",
                _ => "",
            };
            view::out(format!("\n{}{fate}", safe(kind)));
            for (sign, actions) in [('+', &self.new_actions), ('-', &self.dropped_actions)] {
                for action in actions.get(kind).into_iter().flatten() {
                    view::out(safe(&format!("  {sign} {action}")));
                }
            }
        }
        let verdict = if self.asks_for_more() { "more" } else { "no more" };
        view::out(format!("\nIt asks for {verdict} than {}.", self.digest));
        if !self.new_services.is_empty() {
            view::out(safe(&format!("New services: {}.", self.new_services.join(", "))));
        }
    }
}

fn kinds(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    manifest["kinds"].as_object().into_iter().flatten()
}

/// The members of a kind's manifest in which it asks for actions.
fn asked_by(kind: &Value) -> Members {
    let member = |name: &str| Some((name.to_owned(), kind.get(name)?.clone()));
    Kind::MEMBERS_OF_ACTIONS.into_iter().filter_map(member).collect()
}

fn asked(manifest: &Value) -> Asked {
    let actions = |kind| Kind::actions_in(kind).map(String::from).collect();
    kinds(manifest).map(|(name, kind)| (name.clone(), actions(kind))).collect()
}

fn actions_beyond(these: &Asked, those: &Asked) -> Asked {
    let mut beyond = these.clone();
    beyond.retain(|kind, actions| {
        actions.retain(|action| !those.get(kind).is_some_and(|known| known.contains(action)));
        !actions.is_empty()
    });
    beyond
}

fn services(asked: &Asked) -> BTreeSet<String> {
    let actions = asked.values().flatten();
    actions.filter_map(|action| Some(action.split_once(':')?.0.to_owned())).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("?")
}
