//! Every test here goes through the real `.wasm`. They share one binary, which links wasmtime once.

mod faults;
mod scenarios;
mod support;
