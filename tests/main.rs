//! Every test here goes through the real `.wasm`. They share one binary, which links wasmtime once.

mod faults;
mod kubernetes;
mod scenarios;
mod support;
