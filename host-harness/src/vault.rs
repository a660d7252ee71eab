//! Secret values, kept where neither the component nor a journal can see them.
//!
//! Each value has a placeholder: a keyed hash, so equal values compare equal and nothing else can
//! be learnt without the salt. Values are swapped in and out just beside the transport.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use data_encoding::{BASE64, HEXLOWER};
use ekstep_protocol::SEALED;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::transport::json_or_null;
use crate::{Request, Response};

const DIGITS: usize = 32;
/// A shorter value is too likely to be an ordinary word of an error message.
const SHORTEST_BLANKED: usize = 4;

/// The AWS actions whose value may be a placeholder.
const WRITERS: [&str; 3] = ["s3:PutObject", "secretsmanager:CreateSecret", "ssm:PutParameter"];

impl Request {
    /// Whether it passes through the vault.
    pub(crate) fn carries_secrets(&self) -> bool {
        self.is_about_secrets()
            || (self.sensitive && self.action().is_some_and(|it| WRITERS.contains(&&*it)))
    }
}

impl Response {
    fn error_code_alone(&self) -> Vec<u8> {
        let text = String::from_utf8_lossy(&self.body);
        let body: Value = json_or_null(&self.body);
        let in_xml = text.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
        let code = body["__type"].as_str().or(in_xml).and_then(|code| code.rsplit('#').next());
        let code = code.filter(|code| {
            code.len() <= 64 && code.chars().all(|c| c.is_ascii_alphabetic() || c == '.')
        });
        json!({ "code": code, "message": "(withheld, because it may quote the secret)" })
            .to_string()
            .into()
    }
}

pub(crate) struct Vault {
    salt: [u8; 32],
    values: Mutex<HashMap<String, Vec<u8>>>,
    /// The placeholders, by how each spelling of their value starts. With this, searching a message
    /// does not take longer for every value that is known.
    starts: Mutex<HashMap<Vec<u8>, Vec<String>>>,
}

impl Vault {
    pub fn new(salt: &[u8]) -> Self {
        Vault {
            salt: Sha256::digest(salt).into(),
            values: Mutex::default(),
            starts: Mutex::default(),
        }
    }

    pub fn seal(&self, value: &[u8]) -> String {
        // Half of the digest is dropped, so it cannot be extended.
        let digest = Sha256::new().chain_update(self.salt).chain_update(value).finalize();
        let placeholder = format!("{SEALED}{}", HEXLOWER.encode(&digest[..DIGITS / 2]));
        let is_new = self.values.lock().insert(placeholder.clone(), value.to_vec()).is_none();
        if is_new && value.len() >= SHORTEST_BLANKED {
            for spelling in spellings(&value[..value.len().min(2 * SHORTEST_BLANKED)]) {
                let start = spelling.bytes().take(SHORTEST_BLANKED).collect();
                self.starts.lock().entry(start).or_default().push(placeholder.clone());
            }
        }
        placeholder
    }

    /// Text with the value in place of each placeholder. Nothing if one is not known here.
    pub fn open(&self, text: &str) -> Option<Vec<u8>> {
        let mut pieces = text.split(SEALED);
        let mut opened = pieces.next()?.as_bytes().to_vec();
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(DIGITS)?;
            opened.extend(self.values.lock().get(&format!("{SEALED}{digits}"))?);
            opened.extend(rest.as_bytes());
        }
        Some(opened)
    }

    /// A request that carries secrets, with their values filled in.
    pub fn fill(&self, request: &Request) -> Result<Request, String> {
        let open = |text: &str| self.open(text).ok_or("a secret value is not known to this host");
        let filled = |body| Ok(Request { body, ..request.clone() });
        if request.service == "s3" {
            let sealed =
                std::str::from_utf8(&request.body).ok().filter(|body| body.starts_with(SEALED));
            return filled(sealed.map_or(Ok(request.body.clone()), open)?);
        }
        let mut body: Value = json_or_null(&request.body);
        let values: Vec<_> = match request.service.as_str() {
            "kubernetes" => body
                .get_mut("data")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flat_map(|data| data.values_mut())
                .collect(),
            "ssm" => body.get_mut("Value").into_iter().collect(),
            _ => body.get_mut("SecretBinary").into_iter().collect(),
        };
        if values.is_empty() {
            return filled(request.body.clone());
        }
        for value in values {
            if let Some(text) = value.as_str().filter(|text| text.starts_with(SEALED)) {
                *value = BASE64.encode(&open(text)?).into();
            }
        }
        filled(body.to_string().into_bytes())
    }

    /// Takes the values out of the reply to such a request. What cannot be searched is dropped.
    pub fn mask(&self, request: &Request, response: &mut Response) {
        if request.service != "kubernetes" {
            // AWS quotes a value only to refuse it, and in any spelling. So only the code stays.
            if response.status >= 300 {
                response.body = response.error_code_alone();
            }
            return;
        }
        let mut body: Value = json_or_null(&response.body);
        if let Some(Value::String(message)) = body.get_mut("message") {
            self.blank(message);
        }
        if let Some(status) = body.as_object_mut() {
            status.remove("details");
        }
        match body.get_mut("items").and_then(Value::as_array_mut) {
            Some(secrets) => secrets.iter_mut().for_each(|secret| self.mask_one(secret)),
            None => self.mask_one(&mut body),
        }
        response.body = if body.is_object() { body.to_string().into_bytes() } else { Vec::new() };
    }

    fn blank(&self, message: &mut String) {
        let starts = self.starts.lock();
        let pieces = message.as_bytes().windows(SHORTEST_BLANKED);
        let placeholders: BTreeSet<_> = pieces.filter_map(|it| starts.get(it)).flatten().collect();
        let values = placeholders.into_iter().filter_map(|placeholder| self.open(placeholder));
        let mut suspects: Vec<_> = values.flat_map(|value| spellings(&value)).collect();
        // Blanking a value within a longer one would leave the rest of that one readable.
        suspects.sort_by_key(|spelling| Reverse(spelling.len()));
        for spelling in suspects {
            *message = message.replace(&spelling, "(secret)");
        }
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
            let copy = json_or_null(value.as_str().unwrap_or_default().as_bytes());
            copy["kind"] == "Secret" || copy["data"].is_object() || copy["stringData"].is_object()
        };
        if let Some(annotations) = annotations {
            annotations.retain(|_, value| !is_copy(value));
        }
    }
}

/// How a server may quote a value: in base64, as it is, or as within a string of JSON.
fn spellings(value: &[u8]) -> [String; 3] {
    let text = String::from_utf8_lossy(value).into_owned();
    let quoted = Value::from(text.as_str()).to_string();
    [BASE64.encode(value), text, quoted[1..quoted.len() - 1].to_owned()]
}
