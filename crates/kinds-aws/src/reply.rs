//! Decoding what AWS says into structs.
//!
//! XML has only text, and an empty or missing element may stand for an empty value of any type. So
//! the struct that is being filled decides what a text means.

use ekstep_machine::Io;
use ekstep_resource::aws::api::ApiRequest;
use ekstep_resource::aws::{optional, tag_list};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{items, members, text};
use ekstep_resource::tags::Tags;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::Value;

/// Sending a read, and decoding its reply.
pub(crate) trait Read {
    /// Fails for "not found".
    async fn read<T: DeserializeOwned>(&self, io: &Io) -> Result<T>;
    /// Gives nothing for "not found".
    async fn read_optional<T: DeserializeOwned>(&self, io: &Io) -> Result<Option<T>>;
    /// The items of the list `key` on every page. "Not found" gives none.
    async fn read_all<T: DeserializeOwned>(&self, io: &Io, key: &str) -> Result<Vec<T>>;
}

impl Read for ApiRequest {
    async fn read<T: DeserializeOwned>(&self, io: &Io) -> Result<T> {
        decode_reply(self.action, &self.fetch(io).await?)
    }

    async fn read_optional<T: DeserializeOwned>(&self, io: &Io) -> Result<Option<T>> {
        optional(self.read(io).await)
    }

    async fn read_all<T: DeserializeOwned>(&self, io: &Io, key: &str) -> Result<Vec<T>> {
        decode_reply(self.action, &self.pages(io, key).await?)
    }
}

/// Like [`decode`], with an error that names the action.
pub(crate) fn decode_reply<T: DeserializeOwned>(action: &str, reply: &Value) -> Result<T> {
    decode(reply).map_err(|cause: serde_json::Error| {
        Error::new(Code::Unavailable, format!("{action} got a reply that makes no sense: {cause}"))
            .hint("check the endpoint and any proxy in between, then run again")
    })
}

/// Fills a struct from a reply, or from attributes, in which 0.1.0 kept replies as they came.
pub(crate) fn decode<T: DeserializeOwned, E: serde::de::Error>(value: &Value) -> Result<T, E> {
    T::deserialize(Lenient(value)).map_err(E::custom)
}

/// A list of keys and values, in the letter case of any service.
#[derive(Default)]
pub(crate) struct TagList(pub Tags);

impl<'de> Deserialize<'de> for TagList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mapping = tag_list::mapping(&Value::deserialize(deserializer)?);
        Ok(TagList(members(&mapping).map(|(key, it)| (key.clone(), text(it).into())).collect()))
    }
}

#[derive(Clone, Copy)]
struct Lenient<'a>(&'a Value);

impl Lenient<'_> {
    fn is_blank(self) -> bool {
        self.0.is_null() || self.0.as_str().is_some_and(|text| text.trim().is_empty())
    }
}

impl<'de> IntoDeserializer<'de, serde_json::Error> for Lenient<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Lenient<'de> {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        self.0.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        if self.is_blank() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match text(self.0).to_ascii_lowercase().parse() {
            Ok(flag) => visitor.visit_bool(flag),
            Err(_) if self.is_blank() => visitor.visit_bool(false),
            Err(_) => self.0.deserialize_bool(visitor),
        }
    }

    /// A number has no empty value, so one that may be missing must be an `Option`.
    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match text(self.0).parse() {
            Ok(number) => visitor.visit_i64(number),
            Err(_) => self.0.deserialize_i64(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match self.0 {
            Value::Null => visitor.visit_str(""),
            Value::Number(number) => visitor.visit_string(number.to_string()),
            other => other.deserialize_string(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        if !self.0.is_array() && !self.is_blank() {
            return self.0.deserialize_seq(visitor);
        }
        visitor.visit_seq(SeqDeserializer::new(items(self.0).map(Lenient)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        if !self.0.is_object() && !self.is_blank() {
            return self.0.deserialize_map(visitor);
        }
        let entries = members(self.0).map(|(key, value)| (key.as_str(), Lenient(value)));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    /// Offers every field, so that a missing one gets the empty value of its type.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        if !self.0.is_object() && !self.is_blank() {
            return Err(serde::de::Error::custom(format!("expected {}", fields.join(", "))));
        }
        let entries = fields.iter().map(|field| (*field, Lenient(&self.0[field])));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        visitor.visit_enum(text(self.0).into_deserializer())
    }

    forward_to_deserialize_any! {
        i8 i16 i32 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple
        tuple_struct identifier ignored_any
    }
}
