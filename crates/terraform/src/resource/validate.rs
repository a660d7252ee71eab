//! Checking a configuration, offline.

use ekstep_host::{Error, typed};
use ekstep_protocol::Problem;
use serde_json::Value;

use super::call::answer;
use crate::kind::{LOGICAL_ID, TIMEOUTS};
use crate::plugin::messages::{ConfigRequest, DiagnosticsResponse};
use crate::provider::Provider;
use crate::value::Received;

pub async fn validate(provider: &Provider, request: ConfigRequest) -> DiagnosticsResponse {
    let answer = answer(provider, &request.type_name, &[], async |call| {
        let config = Received::new(request.config.as_ref(), &call.kind.fields)?.json;
        Timeouts::of(&config)?;
        if let Some(id) = config[LOGICAL_ID].as_str()
            && !(1..=128).contains(&id.chars().count())
        {
            return Err(invalid(format!("/{LOGICAL_ID}"), "it takes 1 to 128 characters"));
        }
        call.check(&call.kind.props(&config))
    });
    DiagnosticsResponse { diagnostics: answer.await.diagnostics }
}

/// The `timeouts` block.
pub struct Timeouts {
    pub create_ms: Option<u64>,
    pub update_ms: Option<u64>,
    pub delete_ms: Option<u64>,
}

impl Timeouts {
    /// `values` is a configuration or a state.
    pub fn of(values: &Value) -> Result<Self, Error> {
        let parse = |verb: &str| {
            let Some(text) = values[TIMEOUTS][verb].as_str() else { return Ok(None) };
            match humantime::parse_duration(text) {
                Ok(time) if time.as_secs() > 0 => Ok(Some(time.as_secs().saturating_mul(1000))),
                _ => {
                    let message = format!("`{text}` is no duration such as 90m");
                    Err(invalid(format!("/{TIMEOUTS}/{verb}"), &message))
                }
            }
        };
        Ok(Timeouts {
            create_ms: parse("create")?,
            update_ms: parse("update")?,
            delete_ms: parse("delete")?,
        })
    }
}

fn invalid(path: String, message: &str) -> Error {
    typed::invalid_props(message, vec![Problem { path, message: message.into() }])
}
