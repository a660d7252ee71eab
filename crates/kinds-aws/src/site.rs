//! The one resource that a call is about: its name, and what is known of it.

use std::cell::Cell;

use ekstep_machine::Io;
use ekstep_resource::call::{Call, Subject};
use ekstep_resource::error::Result;
use ekstep_resource::json::text;
use ekstep_resource::kind::Untyped;
use ekstep_resource::naming::NameRule;
use serde_json::{Value, json};

use super::Rules;

/// The member of the attributes that holds what `observe` gave, for `diff`. It is in no schema,
/// because its form may change.
const SEEN: &str = "$seen";

pub(super) struct Site<'a> {
    pub rules: &'a Rules,
    pub call: &'a Call,
    pub io: &'a Io,
    pub name: String,
    /// Its attributes are those last seen.
    pub input: Untyped,
    /// Whether this is a `reconcile`, for look-ups that only writing needs.
    pub writing: bool,
    /// The same for a `delete`.
    pub deleting: bool,
    /// Whether this call has changed anything, or may have.
    pub has_written: Cell<bool>,
}

impl Rules {
    pub(super) fn naming(&self) -> NameRule {
        NameRule {
            max_length: self.longest_name,
            reserved_prefix: Some("internal-"),
            lower_case: false,
        }
    }

    pub(super) fn cased(&self, name: String) -> String {
        if self.lower_case { name.to_ascii_lowercase() } else { name }
    }

    /// Stored attributes win over props: they say where the resource really is. Gives nothing
    /// while the name is not yet known.
    pub(super) fn name(&self, subject: &Subject, input: &Untyped) -> Result<Option<String>> {
        Ok(match (&input.attributes["name"], &input.props["name"]) {
            (Value::Null, Value::Null) => Some(self.cased(self.naming().generate(subject)?)),
            (Value::Null, name) | (name, _) => {
                name.as_str().filter(|it| !it.is_empty()).map(String::from)
            }
        })
    }
}

pub(super) fn seen(attributes: &Value) -> &Value {
    &attributes[SEEN]
}

pub(super) fn without_seen(mut attributes: Value) -> Value {
    attributes.as_object_mut().map(|members| members.remove(SEEN));
    attributes
}

impl Site<'_> {
    pub fn props(&self) -> &Value {
        &self.input.props
    }

    pub fn stored(&self) -> &Value {
        &self.input.attributes
    }

    /// What was observed last time.
    pub fn earlier(&self) -> &Value {
        seen(self.stored())
    }

    /// A setting that says where to look, as it was last seen or else as it is declared.
    pub fn place(&self, key: &str) -> &str {
        text(if self.stored().is_null() { &self.props()[key] } else { &self.stored()[key] })
    }

    /// `network main`.
    pub fn title(&self) -> String {
        format!("{} {}", self.rules.noun, self.name)
    }

    pub async fn observe(&self) -> Result<Value> {
        (self.rules.observe)(self).await
    }

    /// Null if nothing exists.
    pub fn attributes(&self, seen: &Value) -> Value {
        if seen["tags"].is_null() {
            return Value::Null;
        }
        let mut attributes = (self.rules.describe)(self, seen);
        (attributes["name"], attributes["tags"], attributes[SEEN]) =
            (json!(self.name), seen["tags"].clone(), seen.clone());
        let anchor = self.rules.anchor;
        if attributes[anchor].is_null() && !self.stored()[anchor].is_null() {
            (attributes[anchor], attributes[SEEN]["lost"]) =
                (self.stored()[anchor].clone(), json!(true));
        }
        attributes
    }
}
