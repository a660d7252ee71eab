//! The ekstep component, built from `crates/component` by this crate's build script.

/// The bytes of the `.wasm` file.
pub static COMPONENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ekstep.wasm"));

/// `sha256:` and the hash of [`COMPONENT`]. It serves ekstep's own programs.
#[doc(hidden)]
pub static DIGEST: &str = include_str!(concat!(env!("OUT_DIR"), "/digest.txt"));

/// The component with a host around it, for any runtime that has `wasi:http`. See `docs/runner.md`.
pub static RUNNER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runner.wasm"));
