//! A plan in words, as the command prints it and as the operator puts it in a status.
//!
//! This crate serves ekstep's own front ends and is not a stable interface.

pub mod plan;
mod values;
pub mod waves;
mod words;

pub use words::{count, duration, escape, minutes, safe, safe_document, safe_lines};
