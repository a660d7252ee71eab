//! What the cloud was last seen to hold of an instance.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// An instance's attributes. They are kept as JSON text, because a tree of values takes several
/// times the memory, and a run holds those of every resource. Clones share the text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attributes(Arc<str>);

impl Attributes {
    /// Members are written in the order of their names, so equal values give equal text.
    pub fn of(value: &Value) -> Self {
        Attributes(serde_json::to_string(value).expect("a JSON value can always be written").into())
    }

    /// All of them.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.0).expect("the text was written from a value that was parsed")
    }

    /// One of them.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.to_value().get_mut(name).map(Value::take)
    }
}

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Attributes::of(&value))
    }
}
