//! From a user's JSON to a kind's typed props: schemas, leniency, and every problem at once.

mod conform;
mod problems;
mod schema;
mod suggest;

pub(crate) use conform::{Conformed, conform};
pub use problems::{Problems, UnknownPaths};
pub use schema::{Schema, attributes_schema, props_schema};
pub use suggest::{fold, nearest, suggest};
