//! Secret values, kept where neither the component nor a journal can see them.
//!
//! Each value has a placeholder: a keyed hash, so equal values compare equal and nothing else can
//! be learnt without the salt. Values are swapped in and out just beside the transport.

use std::collections::HashMap;
use std::sync::Mutex;

use data_encoding::{BASE64, HEXLOWER};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::clock::lock;
use crate::{Request, Response};

pub(crate) const SEALED: &str = "ekstep-secret:";
const DIGITS: usize = 32;
/// A shorter value is too likely to be an ordinary word of an error message.
const SHORTEST_BLANKED: usize = 4;

pub(crate) struct Vault {
    salt: [u8; 32],
    values: Mutex<HashMap<String, Vec<u8>>>,
}

impl Vault {
    pub fn new(salt: &[u8]) -> Self {
        Vault { salt: Sha256::digest(salt).into(), values: Mutex::default() }
    }

    pub fn seal(&self, value: &[u8]) -> String {
        // Half of the digest is dropped, so it cannot be extended.
        let digest = Sha256::new().chain_update(self.salt).chain_update(value).finalize();
        let placeholder = format!("{SEALED}{}", HEXLOWER.encode(&digest[..DIGITS / 2]));
        lock(&self.values).insert(placeholder.clone(), value.to_vec());
        placeholder
    }

    /// Text with the value in place of each placeholder. Nothing if one is not known here.
    pub fn open(&self, text: &str) -> Option<Vec<u8>> {
        let mut pieces = text.split(SEALED);
        let mut opened = pieces.next()?.as_bytes().to_vec();
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(DIGITS)?;
            opened.extend(lock(&self.values).get(&format!("{SEALED}{digits}"))?);
            opened.extend(rest.as_bytes());
        }
        Some(opened)
    }

    /// A request about a Secret, with its values filled in.
    pub fn fill(&self, request: &Request) -> Result<Request, String> {
        let mut body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let Some(data) = body.get_mut("data").and_then(Value::as_object_mut) else {
            return Ok(request.clone());
        };
        for (key, value) in data.iter_mut() {
            if let Some(text) = value.as_str().filter(|text| text.starts_with(SEALED)) {
                *value = BASE64
                    .encode(
                        &self
                            .open(text)
                            .ok_or(format!("the value of `{key}` is not known to this host"))?,
                    )
                    .into();
            }
        }
        Ok(Request { body: body.to_string().into_bytes(), ..request.clone() })
    }

    /// Takes the values out of a reply about Secrets. What cannot be searched is dropped.
    pub fn mask(&self, response: &mut Response) {
        let mut body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        if let Some(Value::String(message)) = body.get_mut("message") {
            for value in lock(&self.values).values().filter(|value| value.len() >= SHORTEST_BLANKED)
            {
                let quoted = Value::from(String::from_utf8_lossy(value)).to_string();
                for spelling in [
                    &BASE64.encode(value),
                    &*String::from_utf8_lossy(value),
                    &quoted[1..quoted.len() - 1],
                ] {
                    *message = message.replace(spelling, "(secret)");
                }
            }
        }
        body.as_object_mut().map(|status| status.remove("details"));
        match body.get_mut("items").and_then(Value::as_array_mut) {
            Some(secrets) => secrets.iter_mut().for_each(|secret| self.mask_one(secret)),
            None => self.mask_one(&mut body),
        }
        response.body = if body.is_object() { body.to_string().into_bytes() } else { Vec::new() };
    }

    fn mask_one(&self, secret: &mut Value) {
        for value in secret
            .get_mut("data")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|data| data.values_mut())
        {
            let text = value.as_str().unwrap_or_default().as_bytes();
            *value = self.seal(&BASE64.decode(text).unwrap_or_else(|_| text.into())).into();
        }
        // Tools keep a copy of what they applied in an annotation, values and all.
        let annotations =
            secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        let is_copy = |value: &Value| {
            let copy: Value =
                value.as_str().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
            copy["kind"] == "Secret" || copy["data"].is_object() || copy["stringData"].is_object()
        };
        annotations.into_iter().for_each(|all| all.retain(|_, value| !is_copy(value)));
    }
}
