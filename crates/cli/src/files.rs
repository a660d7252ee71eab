//! The files that flags name for output. No slip in such a flag may destroy another file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use ekstep_host::{Code, Error};

use crate::args::Shared;
use crate::failure::about;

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
    let is_same = |state: &Path| state.canonicalize().is_ok_and(|state| state == folder);
    if is_same(&shared.state) || is_same(&shared.simulated_folder()) {
        return Err(refusal(path, "is a file of the state"));
    }
    Ok(())
}

/// Writes a file that does not exist yet.
pub fn write_new(path: &Path, text: &str) -> Result<(), Error> {
    let mut file = File::create_new(path).map_err(about(path.display()))?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    if written.is_err() {
        // The first half of a stack file is a valid one that deletes the second half.
        fs::remove_file(path).map_err(about(path.display()))?;
    }
    written.map_err(about(path.display()))
}

/// Writes a component, over nothing but an earlier one.
pub fn write_component(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if path.is_file() && !is_empty_or_wasm(path).map_err(about(path.display()))? {
        return Err(refusal(path, "exists, and is not a WebAssembly file"));
    }
    fs::write(path, bytes).map_err(about(path.display()))
}

fn is_empty_or_wasm(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(WASM_MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == WASM_MAGIC)
}

fn refusal(path: &Path, why: &str) -> Error {
    Error::of(Code::Io, format!("{} {why}", path.display())).with_hint("name another file")
}
