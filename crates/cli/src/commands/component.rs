//! The commands that hand a component out: component and push.

use std::path::Path;

use ekstep_host::{Code, Error};
use serde_json::json;

use super::{Done, SUCCESS};
use crate::args::Shared;
use crate::components::registry;
use crate::files;
use crate::view::{self, safe};

pub fn write(shared: &Shared, out: &Path, runner: bool) -> Done {
    // The runner enforces no grants, so it is only ever put around the built-in component.
    if runner && shared.component.is_some() {
        let message = "the runner holds the built-in component, and takes no --component";
        return Err(Error::of(Code::Usage, message).into());
    }
    if shared.verify_key.is_some() {
        let message = "this writes the built-in component, which has no signature to verify";
        return Err(Error::of(Code::BadSignature, message).into());
    }
    files::require_outside_state(out, shared)?;
    let bytes = if runner { ekstep_embedded::RUNNER } else { ekstep_embedded::COMPONENT };
    files::write_component(out, bytes)?;
    SUCCESS
}

pub async fn push(shared: &Shared, url: &str) -> Done {
    shared.require_use_for_key(false)?;
    let wasm = shared.wasm(shared.component.as_deref()).await?;
    let component = wasm.load()?;
    let pinned = registry::push(url, wasm.bytes(), &component).await?;
    if shared.json {
        view::json(&json!({ "reference": pinned, "digest": component.digest() }));
    } else {
        view::out(safe(&pinned));
    }
    SUCCESS
}
