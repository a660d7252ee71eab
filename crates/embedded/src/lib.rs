//! The ekstep component, built from `crates/component` by this crate's build script.

/// The bytes of the `.wasm` file.
pub static COMPONENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ekstep.wasm"));
