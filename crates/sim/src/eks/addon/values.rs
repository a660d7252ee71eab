//! `configurationValues`: JSON or YAML text that has to fit the add-on's schema.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::catalogue::Product;
use super::{validate, yaml};
use crate::error::{Refusal, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Values {
    /// As it reads back.
    pub text: Arc<str>,
    pub wants_fargate: bool,
}

impl Values {
    /// The configuration after a request. No text keeps the old one, and `{}` clears it.
    pub fn merge(
        product: &Product,
        old: Option<&Values>,
        given: Option<&str>,
    ) -> Result<Option<Values>> {
        let Some(text) = given.filter(|text| !text.is_empty()) else { return Ok(old.cloned()) };
        let refuse = |problem: &str, cause: String| {
            Refusal::invalid(format!("ConfigurationValue provided in request {problem}: {cause}"))
        };
        let value = parse(text).map_err(|cause| refuse("is neither JSON nor YAML", cause))?;
        validate::check(&(product.schema)(), &value)
            .map_err(|cause| refuse("is not supported: Json schema validation failed", cause))?;
        if value.as_object().is_some_and(Map::is_empty) {
            return Ok(None);
        }
        let compute = value["computeType"].as_str().unwrap_or_default();
        let wants_fargate = compute.eq_ignore_ascii_case("Fargate");
        Ok(Some(Values { text: read_back(text, &value).into(), wants_fargate }))
    }
}

fn parse(text: &str) -> std::result::Result<Value, String> {
    serde_json::from_str(text).or_else(|_| yaml::parse(text))
}

/// The text with one final newline less or more, which catches a client that compares text. In a
/// YAML block scalar that newline can be part of the value, and the value must not change.
fn read_back(text: &str, value: &Value) -> String {
    let mut candidates =
        text.strip_suffix('\n').map(String::from).into_iter().chain([format!("{text}\n")]);
    candidates.find(|text| parse(text).as_ref() == Ok(value)).unwrap_or_else(|| text.into())
}
