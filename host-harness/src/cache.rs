//! Compiled components, kept in a folder. Each file ends with a checksum of the rest, because
//! wasmtime runs whatever machine code it is given.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use crc32c::{Crc32cWriter, crc32c};
use wasmtime::Engine;
use wasmtime::component::Component;

const CHECKSUM_BYTES: u64 = 4;

/// The place of one component, as one engine compiles it.
pub(crate) struct CacheFile(PathBuf);

impl CacheFile {
    /// Gives nothing if the folder cannot be made, or if others can write to it.
    pub fn new(folder: &Path, component_hash: &str, engine: &Engine) -> Option<Self> {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let name = format!("{component_hash}-{:016x}.cwasm", settings.finish());
        make_private(folder).then(|| CacheFile(folder.join(name)))
    }

    /// Gives nothing if the file is missing or damaged.
    #[allow(unsafe_code, reason = "loading machine code is what saves compiling it")]
    pub fn restore(&self, engine: &Engine) -> Option<Component> {
        if !self.is_intact().ok()? {
            return None;
        }
        // SAFETY: the folder is writable by its owner alone, the file is as `save` wrote it, and
        // `save` never changes a file in place.
        unsafe { Component::deserialize_file(engine, &self.0) }.ok()
    }

    /// Reads in pieces, as the whole file would be a large part of a small run's memory.
    fn is_intact(&self) -> io::Result<bool> {
        let file = File::open(&self.0)?;
        let code_bytes = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES);
        let mut reader = BufReader::with_capacity(256 << 10, file);
        let mut summer = Crc32cWriter::new(io::sink());
        io::copy(&mut reader.by_ref().take(code_bytes), &mut summer)?;
        let mut stored = [0; CHECKSUM_BYTES as usize];
        reader.read_exact(&mut stored)?;
        Ok(summer.crc32c() == u32::from_le_bytes(stored))
    }

    pub fn save(&self, compiled: &Component) -> wasmtime::Result<()> {
        let code = compiled.serialize()?;
        let mut draft = tempfile::NamedTempFile::new_in(self.0.with_file_name(""))?;
        draft.write_all(&code)?;
        draft.write_all(&crc32c(&code).to_le_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&self.0)?;
        Ok(())
    }
}

#[cfg(unix)]
fn make_private(folder: &Path) -> bool {
    use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).is_ok()
        && folder.metadata().is_ok_and(|found| found.permissions().mode() & 0o022 == 0)
}

#[cfg(not(unix))]
fn make_private(folder: &Path) -> bool {
    std::fs::create_dir_all(folder).is_ok()
}
