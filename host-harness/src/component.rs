//! Loading a component: checking what it is, and compiling it only once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::cache::Folders;
use crate::instance::{Bounds, Instance, ProviderPre, parse};
use crate::wasm::digest;
use crate::{Code, Error, runtime};

const INTERFACE: &str = "ekstep:provider/machine@";
const LARGEST_COMPONENT: usize = 64 << 20;

/// What one operation may use. Past any of these it fails with the code `sandbox`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Linear memory.
    pub memory_bytes: usize,
    /// The computing between two returns to the host. A unit is a nanosecond, or roughly an
    /// instruction, and the limit is kept to within a tenth of a second.
    pub fuel_per_step: u64,
    /// Steps.
    pub steps: u64,
    /// Requests, and also notes, in one step.
    pub batch: usize,
    /// The body of one request.
    pub body_bytes: usize,
    /// One sleep.
    pub sleep_ms: u64,
    /// The whole operation, on the host's clock.
    pub total_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            memory_bytes: 256 << 20,
            fuel_per_step: 10_000_000_000,
            steps: 200_000,
            batch: 256,
            body_bytes: 16 << 20,
            sleep_ms: 15 * 60_000,
            total_ms: 7 * 24 * 3_600_000,
        }
    }
}

impl Limits {
    /// Enough for the largest set of manifests. They do not grow with the input, because a component
    /// can inflate its next input with its own results.
    fn for_large_input() -> Self {
        Limits { memory_bytes: 1 << 30, fuel_per_step: 160_000_000_000, ..Limits::default() }
    }
}

/// A compiled component that imports nothing. Clones share the code.
#[derive(Clone)]
pub struct Component {
    pub(crate) pre: ProviderPre<Bounds>,
    pub(crate) limits: Limits,
    pub(crate) limits_for_large_input: Limits,
    digest: String,
    manifest: Arc<OnceLock<Result<Value, Error>>>,
}

impl Component {
    /// Compiles `bytes`, or loads the result of doing so from the user's cache folder:
    /// `EKSTEP_CACHE_DIR`, or else `ekstep` under `XDG_CACHE_HOME` or `~/.cache`. Machine code that
    /// was installed with the program, in `../lib/ekstep`, comes before either.
    pub fn load(bytes: &[u8]) -> Result<Self, Error> {
        Self::load_from(&Folders::usual(), bytes, &digest(bytes))
    }

    /// The folder that [`Component::load`] uses.
    pub fn cache_dir() -> Option<PathBuf> {
        let folder =
            |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let shared =
            || folder("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        folder("EKSTEP_CACHE_DIR").or_else(|| Some(shared()?.join("ekstep")))
    }

    /// Like [`Component::load`], with only this cache, or none. The cache holds machine code, so only
    /// its user may be able to write to it; one that others can write to is not used.
    pub fn load_with_cache(bytes: &[u8], cache: Option<&Path>) -> Result<Self, Error> {
        Self::load_from(&Folders::only(cache), bytes, &digest(bytes))
    }

    pub(crate) fn load_from(folders: &Folders, bytes: &[u8], digest: &str) -> Result<Self, Error> {
        if bytes.len() > LARGEST_COMPONENT {
            return Err(refuse("it is larger than 64 MiB"));
        }
        let engine = runtime::engine()?;
        let compiled = folders.get(digest, engine, || compile(engine, bytes))?;
        let pre = Linker::new(engine).instantiate_pre(&compiled).and_then(ProviderPre::new);
        Ok(Component {
            pre: pre.map_err(refuse)?,
            limits: Limits::default(),
            limits_for_large_input: Limits::for_large_input(),
            digest: digest.into(),
            manifest: Arc::default(),
        })
    }

    /// The same component under other limits. Unlike the default ones, they hold for any input.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Component { limits_for_large_input: limits.clone(), limits, ..self }
    }

    /// Every kind with its schemas, stable attributes and the cloud actions that it asks for.
    pub fn manifest(&self) -> Result<&Value, Error> {
        let ask = || parse(Ok(Instance::new(self)?.manifest()?));
        self.manifest.get_or_init(ask).as_ref().map_err(Clone::clone)
    }

    /// The names of its exports.
    pub fn exports(&self) -> Vec<String> {
        let shape = self.pre.instance_pre().component().component_type();
        shape.exports(self.pre.engine()).map(|(name, _)| name.to_owned()).collect()
    }

    /// `sha256:` and the hash of the component's bytes.
    pub fn digest(&self) -> &str {
        &self.digest
    }
}

pub(crate) fn refuse(why: impl std::fmt::Display) -> Error {
    Error::of(Code::BadComponent, format!("the component cannot be used: {why:#}"))
}

fn compile(engine: &Engine, bytes: &[u8]) -> Result<wasmtime::component::Component, Error> {
    if !bytes.starts_with(b"\0asm\x0d") {
        return Err(refuse("it is not a WebAssembly component"));
    }
    let compiled = wasmtime::component::Component::from_binary(engine, bytes).map_err(refuse)?;
    let shape = compiled.component_type();
    let imports: Vec<_> = shape.imports(engine).map(|(name, _)| name).collect();
    if !imports.is_empty() {
        return Err(refuse(format!("it imports {}, and may import nothing", imports.join(", "))));
    }
    let versions: Vec<_> =
        shape.exports(engine).filter_map(|(name, _)| name.strip_prefix(INTERFACE)).collect();
    match versions.first() {
        _ if versions.iter().any(|version| version.starts_with("0.1.")) => Ok(compiled.clone()),
        Some(other) => {
            Err(refuse(format!("it is built for WIT version {other}, and this host runs 0.1")))
        }
        None => Err(refuse(format!("it does not export {INTERFACE}0.1.0"))),
    }
}
