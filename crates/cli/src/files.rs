//! The files that flags name for output. No slip in such a flag may destroy another file.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use ekstep_engine::SavedPlan;
use ekstep_host::{Code, Error};
use ekstep_state::Location;

use crate::args::Shared;
use crate::failure::about;
use crate::view::{junit, page};

/// How the names begin of the files that the state and the simulated cloud are kept in.
const STATE_FILES: [&str; 3] = ["state.db", "cloud.json", "writes.jsonl"];
const LOCK_FILE: &str = "lock";

const WASM_MAGIC: &[u8] = b"\0asm";

/// Some of the state's files are empty or absent between runs, so only their names protect them.
pub fn require_outside_state(path: &Path, shared: &Shared) -> Result<(), Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name != LOCK_FILE && !STATE_FILES.iter().any(|start| name.starts_with(start)) {
        return Ok(());
    }
    let absolute = std::path::absolute(path).map_err(about(path.display()))?;
    let folder = absolute.with_file_name("").canonicalize().map_err(about(path.display()))?;
    let is_within_state = match shared.location(None) {
        Location::Folder(state) => {
            state.canonicalize().is_ok_and(|state| folder.starts_with(state))
        }
        Location::S3(_) | Location::Kubernetes(_) => false,
    };
    // A stack file can name any folder for its state.
    if is_within_state || folder.join(STATE_FILES[0]).exists() {
        return Err(refusal(path, "is a file of the state"));
    }
    Ok(())
}

/// Writes a file that does not exist yet.
pub fn write_new(path: &Path, text: &str) -> Result<(), Error> {
    create(path, text, 0o666)
}

/// The same for a file that only its owner may read.
pub fn write_new_private(path: &Path, text: &str) -> Result<(), Error> {
    create(path, text, 0o600)
}

fn create(path: &Path, text: &str, mode: u32) -> Result<(), Error> {
    let file = File::options().write(true).create_new(true).mode(mode).open(path);
    let mut file = file.map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => refusal(path, "exists"),
        _ => about(path.display())(cause),
    })?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    if written.is_err() {
        // The first half of a stack file is a valid one that deletes the second half.
        fs::remove_file(path).map_err(about(path.display()))?;
    }
    written.map_err(about(path.display()))
}

/// Writes a component, over nothing but an earlier one.
pub fn write_component(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    require_no_other_file(path, |start| start.starts_with(WASM_MAGIC), "a WebAssembly file")?;
    fs::write(path, bytes).map_err(about(path.display()))
}

/// Fails unless the page of a rehearsal would replace nothing but an earlier one.
pub fn require_room_for_page(path: &Path, shared: &Shared) -> Result<(), Error> {
    require_outside_state(path, shared)?;
    require_no_other_file(
        path,
        |start| start.starts_with(page::START.as_bytes()),
        "the page of a rehearsal",
    )
}

/// Writes a JUnit report, over nothing but an earlier one.
pub fn write_junit(path: &Path, text: &str, shared: &Shared) -> Result<(), Error> {
    require_outside_state(path, shared)?;
    let is_report = |start: &[u8]| start.starts_with(junit::START.as_bytes());
    require_no_other_file(path, is_report, "a JUnit report")?;
    fs::write(path, text).map_err(about(path.display()))
}

/// Removes an earlier plan, so that a plan which fails cannot leave one to be applied in its place.
pub fn clear_for_plan(path: &Path, shared: &Shared) -> Result<(), Error> {
    require_outside_state(path, shared)?;
    require_no_other_file(path, SavedPlan::is_start_of_one, "a saved plan")?;
    if path.is_file() {
        fs::remove_file(path).map_err(about(path.display()))?;
    }
    Ok(())
}

/// A plan describes the whole stack, so only its owner may read it.
pub fn write_plan(path: &Path, text: &str) -> Result<(), Error> {
    let mut options = File::options();
    let file = options.write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(about(path.display()))
}

fn require_no_other_file(
    path: &Path,
    is_earlier_one: fn(&[u8]) -> bool,
    what: &str,
) -> Result<(), Error> {
    if !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map_err(about(path.display()))?;
    if start.is_empty() || is_earlier_one(&start) {
        return Ok(());
    }
    Err(refusal(path, &format!("exists, and is not {what}")))
}

fn refusal(path: &Path, why: &str) -> Error {
    Error::of(Code::Io, format!("{} {why}", path.display())).with_hint("name another file")
}
