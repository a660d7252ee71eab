//! The commands about a component itself: component, inspect and push.

use std::path::Path;

use ekstep_host::Component;
use ekstep_protocol::{Kind, Members};
use serde_json::{Value, json};

use super::{Done, SUCCESS};
use crate::args::Shared;
use crate::session::component_bytes;
use crate::view::{self, safe};
use crate::{files, registry};

pub fn write(shared: &Shared, out: &Path) -> Done {
    files::require_outside_state(out, shared)?;
    files::write_component(out, ekstep_embedded::COMPONENT)?;
    SUCCESS
}

pub async fn inspect(shared: &Shared, source: Option<&str>) -> Done {
    let bytes = component_bytes(source.or(shared.component.as_deref())).await?;
    let component = Component::load(&bytes)?;
    let manifest = component.manifest()?;
    let kinds = || manifest["kinds"].as_object().into_iter().flatten();
    let is_built_in = *bytes == *ekstep_embedded::COMPONENT;
    if shared.json {
        view::json(&json!({
            "name": manifest["name"],
            "version": manifest["version"],
            "digest": component.digest(),
            "size": bytes.len(),
            "builtIn": is_built_in,
            "exports": component.exports(),
            "kinds": kinds().map(|(name, kind)| (name, asked_by(kind))).collect::<Value>(),
        }));
        return SUCCESS;
    }
    let text = |value: &Value| value.as_str().unwrap_or("?").to_owned();
    let origin = if is_built_in {
        "built in"
    } else {
        "not the built-in component, so granted nothing by default"
    };
    view::out(safe(&format!(
        "{} {}, {origin}",
        text(&manifest["name"]),
        text(&manifest["version"])
    )));
    view::out(format!("{}, {} bytes", component.digest(), bytes.len()));
    view::out(safe(&format!("imports nothing, exports {}", component.exports().join(", "))));
    for (name, kind) in kinds() {
        view::out(format!("\n{}", safe(name)));
        for (purpose, actions) in asked_by(kind).values().filter_map(Value::as_object).flatten() {
            let actions: Vec<_> = actions.as_array().into_iter().flatten().map(text).collect();
            if !actions.is_empty() {
                view::out(safe(&format!("  {purpose}: {}", actions.join(", "))));
            }
        }
    }
    SUCCESS
}

pub async fn push(shared: &Shared, url: &str) -> Done {
    let bytes = component_bytes(shared.component.as_deref()).await?;
    let component = Component::load(&bytes)?;
    let pinned = registry::push(url, &bytes, &component).await?;
    if shared.json {
        view::json(&json!({ "reference": pinned, "digest": component.digest() }));
    } else {
        view::out(safe(&pinned));
    }
    SUCCESS
}

/// The members of a kind's manifest in which it asks for actions.
fn asked_by(kind: &Value) -> Members {
    let member = |name: &str| Some((name.to_owned(), kind.get(name)?.clone()));
    Kind::MEMBERS_OF_ACTIONS.into_iter().filter_map(member).collect()
}
