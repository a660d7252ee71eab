//! Builds `crates/component` and `crates/runner` for WebAssembly, wraps each module as a component,
//! and composes the runner with the provider.
//!
//! `EKSTEP_WASM_TOOLCHAIN` may name a folder whose `bin` holds another `cargo` and `rustc`, for
//! machines where the main toolchain cannot get the WebAssembly target. `EKSTEP_QUICK=1` skips the
//! optimised build, which takes minutes.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use wac_graph::types::Package;
use wac_graph::{CompositionGraph, EncodeOptions};

const PROVIDER: &str = "ekstep.wasm";
const RUNNER: &str = "runner.wasm";
const TARGET: &str = "wasm32-unknown-unknown";
/// The linker pads every index and address to five bytes, unless it is told not to and has no debug
/// information to keep in step.
const LINKER_FLAGS: [&str; 2] = ["-Clink-arg=--compress-relocations", "-Clink-arg=--strip-debug"];
const SOURCES: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "wit",
    "crates/component",
    "crates/kinds-aws",
    "crates/kinds-eks",
    "crates/kinds-kubernetes",
    "crates/machine",
    "crates/protocol",
    "crates/resource",
    "crates/runner",
    "crates/signing",
];

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let (own, out) =
        (PathBuf::from(env::var("CARGO_MANIFEST_DIR")?), PathBuf::from(env::var("OUT_DIR")?));
    // A Cargo package has no workspace around it, and holds the components already built.
    if own.join(PROVIDER).exists() {
        return write(&out, &std::fs::read(own.join(PROVIDER))?, &std::fs::read(own.join(RUNNER))?);
    }
    let root = own.join("../..").canonicalize()?;
    println!("cargo::rerun-if-env-changed=EKSTEP_WASM_TOOLCHAIN");
    println!("cargo::rerun-if-env-changed=EKSTEP_QUICK");
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../{source}");
    }
    let tool = |name: &str| match env::var_os("EKSTEP_WASM_TOOLCHAIN") {
        Some(folder) => Ok(Path::new(&folder).join("bin").join(name)),
        None => env::var(name.to_uppercase()).map(PathBuf::from),
    };
    let libraries = Command::new(tool("rustc")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if !Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        return Err(
            format!("the WebAssembly target is missing: run `rustup target add {TARGET}`").into()
        );
    }

    // Beside the outer build's profiles, which then share one build of the component.
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("component");
    let profile =
        if env::var_os("EKSTEP_QUICK").is_some() { "component-quick" } else { "component" };
    // Each has a build of its own, so that no feature which the runner turns on reaches the provider.
    let component = |package: &str| -> Result<_, Box<dyn Error>> {
        let mut cargo = Command::new(tool("cargo")?);
        cargo.current_dir(&root).args(["build", "--package", package, "--profile", profile]);
        cargo.args(["--locked", "--target", TARGET, "--target-dir"]).arg(&target_dir);
        cargo.env("RUSTC", tool("rustc")?);
        let flags = LINKER_FLAGS.map(String::from).into_iter().chain(remapped_paths(&root));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", Vec::from_iter(flags).join("\x1f"));
        // Under `cargo clippy` this names the linter, which would then run on the inner build.
        cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
        if !cargo.status()?.success() {
            return Err(format!("{package} did not compile").into());
        }
        let name = format!("{}.wasm", package.replace('-', "_"));
        let module = std::fs::read(target_dir.join(TARGET).join(profile).join(name))?;
        Ok(wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?)
    };
    let provider = component("ekstep-component")?;
    write(&out, &provider, &compose(component("ekstep-runner")?, provider.clone())?)
}

/// Writes the files that `lib.rs` includes.
fn write(out: &Path, provider: &[u8], runner: &[u8]) -> Result<(), Box<dyn Error>> {
    let digest = format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(provider)));
    std::fs::write(out.join("digest.txt"), digest)?;
    std::fs::write(out.join(PROVIDER), provider)?;
    Ok(std::fs::write(out.join(RUNNER), runner)?)
}

/// The provider fills the runner's import of it. What is left to import is WASI.
fn compose(runner: Vec<u8>, provider: Vec<u8>) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut graph = CompositionGraph::new();
    let mut register = |name, bytes| -> Result<_, Box<dyn Error>> {
        let package = Package::from_bytes(name, None, bytes, graph.types_mut())?;
        Ok(graph.register_package(package)?)
    };
    let (runner, provider) =
        (register("ekstep:runner", runner)?, register("ekstep:provider", provider)?);
    wac_graph::plug(&mut graph, vec![provider], runner)?;
    Ok(graph.encode(EncodeOptions::default())?)
}

/// Keeps this machine's folders out of the component, so that its digest is the same anywhere.
fn remapped_paths(root: &Path) -> Vec<String> {
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = home.and_then(|home| home.join("registry/src").read_dir().ok());
    let registries = registries.into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = registries.chain([root.to_owned()]).collect();
    folders.sort();
    folders.iter().map(|folder| format!("--remap-path-prefix={}=.", folder.display())).collect()
}
