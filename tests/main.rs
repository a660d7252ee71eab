//! Every test here goes through the real `.wasm`. They share one binary, which links wasmtime once.

mod acceptance;
mod account;
mod clients;
mod compat;
mod conformance;
mod faults;
mod infra;
mod kubernetes;
mod operator;
mod plugins;
mod scenarios;
mod state;
mod support;
mod teams;
mod terraform;
mod upgrades;
