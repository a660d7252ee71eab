//! The ekstep component as a Terraform provider. `docs/terraform.md` describes it.
//!
//! Every resource and data source comes from the manifest, so nothing here knows a kind. This crate
//! serves the `terraform-provider-ekstep` program and is not a stable interface.

mod diagnostics;
mod kind;
mod plugin;
mod provider;
mod resource;
mod settings;
mod transport;
mod types;
mod value;

pub use plugin::serve;
