//! Compiled components, kept in the user's cache or installed with the program. Each file ends with
//! a checksum of the rest, because wasmtime runs whatever machine code it is given.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use crc32c::{Crc32cWriter, crc32c};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Error;

const CHECKSUM_BYTES: u64 = 4;

/// Where machine code is kept.
pub(crate) struct Folders {
    /// It is only read.
    installed: Option<PathBuf>,
    cache: Option<PathBuf>,
}

impl Folders {
    /// Those of the installation and of the user.
    pub fn usual() -> Self {
        Folders { installed: installation(), cache: crate::Component::cache_dir() }
    }

    pub fn only(cache: Option<&Path>) -> Self {
        Folders { installed: None, cache: cache.map(PathBuf::from) }
    }

    /// The machine code of the component with this digest. If no folder has it, the cache gets it.
    pub fn get(
        &self,
        digest: &str,
        engine: &Engine,
        compile: impl FnOnce() -> Result<Component, Error>,
    ) -> Result<Component, Error> {
        let file_in = |folder: &PathBuf| CacheFile::new(folder, digest, engine);
        let installed =
            self.installed.as_ref().map(file_in).filter(CacheFile::is_as_safe_as_the_program);
        if let Some(installed) = installed.and_then(|file| file.restore(engine)) {
            return Ok(installed);
        }
        let Some(file) = self.cache.as_ref().filter(|it| make_private(it)).map(file_in) else {
            return compile();
        };
        if let Some(cached) = file.restore(engine) {
            return Ok(cached);
        }
        let compiled = compile()?;
        // A cache that cannot be written only makes the next start slower.
        let _ = file.save(&compiled);
        Ok(compiled)
    }
}

/// `PREFIX/lib/ekstep` for a program in `PREFIX/bin`.
fn installation() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.parent()?.join("lib/ekstep"))
}

/// The place of one component, as one engine compiles it.
struct CacheFile(PathBuf);

impl CacheFile {
    fn new(folder: &Path, digest: &str, engine: &Engine) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let hash = digest.trim_start_matches("sha256:");
        CacheFile(folder.join(format!("{hash}-{:016x}.cwasm", settings.finish())))
    }

    /// Whoever can change an installed file, or a folder on the way to it from the prefix, must be
    /// able to change the program too. That rules out a prefix such as `/tmp`.
    fn is_as_safe_as_the_program(&self) -> bool {
        self.0.ancestors().take(4).all(|path| is_private(path) && is_the_installers(path))
    }

    /// Gives nothing if the file is missing or damaged, or if others can write to it.
    #[allow(unsafe_code, reason = "loading machine code is what saves compiling it")]
    fn restore(&self, engine: &Engine) -> Option<Component> {
        if !is_private(&self.0) || !self.is_intact().ok()? {
            return None;
        }
        // SAFETY: the file and its folder are writable by their owner alone, the file is as `save`
        // wrote it, and `save` never changes a file in place.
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

    fn save(&self, compiled: &Component) -> wasmtime::Result<()> {
        let code = compiled.serialize()?;
        let mut draft = tempfile::NamedTempFile::new_in(self.0.with_file_name(""))?;
        draft.write_all(&code)?;
        draft.write_all(&crc32c(&code).to_le_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&self.0)?;
        Ok(())
    }
}

fn make_private(folder: &Path) -> bool {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).is_ok() && is_private(folder)
}

/// Whether only its owner can write to it.
#[cfg(unix)]
fn is_private(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|found| found.permissions().mode() & 0o022 == 0)
}

#[cfg(not(unix))]
fn is_private(path: &Path) -> bool {
    path.exists()
}

/// Whether it belongs to root, or to the owner of the running program.
#[cfg(unix)]
fn is_the_installers(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let program = std::env::current_exe().and_then(|program| program.metadata());
    let is_trusted = |owner| owner == 0 || program.is_ok_and(|program| program.uid() == owner);
    path.metadata().is_ok_and(|found| is_trusted(found.uid()))
}

#[cfg(not(unix))]
fn is_the_installers(_: &Path) -> bool {
    false
}
