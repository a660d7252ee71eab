//! `clientRequestToken`: a repeat gets the first answer and changes nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Due;
use super::call::{Call, Route};
use crate::error::{Refusal, Result, require};
use crate::ids;
use crate::settings::TokenReuse;
use crate::world::World;

/// The token of one request.
pub(super) struct Token {
    key: String,
    body_hash: u64,
}

impl Token {
    /// Removes the token from the body, so that no input type has to mention it.
    pub fn take(route: &Route, call: &mut Call) -> Result<Option<Token>> {
        if !route.takes_token {
            return Ok(None);
        }
        let token = match call.body.remove("clientRequestToken") {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::String(token)) => token,
            Some(_) => return Err(Refusal::invalid("clientRequestToken must be a string.")),
        };
        // The service enforces this length although the API model doesn't give it.
        require!(
            (33..=126).contains(&token.chars().count()),
            "The client request token parameter must be between 33 and 126 characters."
        );
        // Another crate in the build may have turned on serde_json's `preserve_order`.
        let mut body = Value::Object(call.body.clone());
        body.sort_all_objects();
        let body_hash = ids::hash(&[body.to_string().as_bytes()]);
        Ok(Some(Token { key: format!("{} {token}", call.path), body_hash }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct First {
    body_hash: u64,
    response: String,
}

/// The accepted requests, by path and token. They outlive the resources that they made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tokens(BTreeMap<String, First>);

impl Tokens {
    pub fn recall(&self, world: &World, token: &Token) -> Result<Option<String>> {
        let Some(first) = self.0.get(&token.key) else { return Ok(None) };
        require!(
            first.body_hash == token.body_hash || world.settings.token_reuse == TokenReuse::Replay,
            "The client request token was already used with different parameters."
        );
        Ok(Some(first.response.clone()))
    }

    pub fn remember(&mut self, world: &mut World, token: Token, response: &str) {
        world.after(world.settings.durations.token_life, Due::Token { key: token.key.clone() });
        self.0.insert(token.key, First { body_hash: token.body_hash, response: response.into() });
    }

    pub fn forget(&mut self, key: &str) {
        self.0.remove(key);
    }
}
