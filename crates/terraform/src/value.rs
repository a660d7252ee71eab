//! Between Terraform's MessagePack and the component's JSON.

use ekstep_host::Error;
use ekstep_protocol::{Code, is_unknown, unknown};
use rmpv::Value as Packed;
use serde_json::{Value, json};

use crate::plugin::messages::DynamicValue;
use crate::types::{Field, Type};

/// A resource's configuration, plan or state, as Terraform sent it.
pub struct Received {
    /// By JSON name, without null members. Null if there is no such object.
    pub json: Value,
    packed: Packed,
}

impl Received {
    pub fn new(encoded: Option<&DynamicValue>, fields: &[Field]) -> Result<Self, Error> {
        let packed = match encoded.map(|it| &it.msgpack[..]).filter(|it| !it.is_empty()) {
            None => Packed::Nil,
            Some(mut bytes) => rmpv::decode::read_value(&mut bytes).map_err(|error| {
                Error::of(
                    Code::InvalidInput,
                    format!("Terraform sent an unreadable value: {error}"),
                )
            })?,
        };
        let json = if packed.is_map() { unpack_object(&packed, fields) } else { Value::Null };
        Ok(Received { json, packed })
    }
}

/// Where `json` agrees with one of `originals`, that goes back untouched: JSON cannot tell a list
/// from a tuple, and Terraform would see a change.
pub fn encode(json: &Value, fields: &[Field], originals: &[&Received]) -> Option<DynamicValue> {
    let member = |field: &Field| {
        let value = &json[&field.key];
        let same = originals.iter().find(|it| it.json[&field.key] == *value && !value.is_null());
        let packed =
            same.map_or_else(|| pack(value, &field.shape), |it| it.packed[&*field.name].clone());
        (field.name.as_str().into(), packed)
    };
    let packed = match json {
        Value::Null => Packed::Nil,
        _ => Packed::Map(fields.iter().map(member).collect()),
    };
    let mut msgpack = Vec::new();
    rmpv::encode::write_value(&mut msgpack, &packed).ok()?;
    Some(DynamicValue { msgpack, json: Vec::new() })
}

/// What Terraform would give back for `value`. Whatever does not fit the type is dropped.
pub fn fit(value: &Value, shape: &Type) -> Value {
    unpack(&pack(value, shape), shape)
}

fn pack(value: &Value, shape: &Type) -> Packed {
    match (shape, value) {
        (_, Value::Null) => Packed::Nil,
        // Terraform takes any MessagePack extension for an unknown value.
        _ if is_unknown(value) => Packed::Ext(0, vec![0]),
        (Type::Any, _) => {
            let (cty, packed) = pack_any(value);
            Packed::Array(vec![Packed::Binary(cty.to_string().into()), packed])
        }
        (Type::Text | Type::TextOrNumber, Value::String(_))
        | (Type::Number, Value::Number(_))
        | (Type::Bool, Value::Bool(_)) => pack_any(value).1,
        (Type::TextOrNumber, _) => value.to_string().into(),
        (Type::List(shape), Value::Array(items)) => {
            items.iter().map(|it| pack(it, shape)).collect()
        }
        (Type::Map(shape), Value::Object(members)) => Packed::Map(
            members.iter().map(|(key, it)| (key.as_str().into(), pack(it, shape))).collect(),
        ),
        (Type::Object(fields), Value::Object(_)) => Packed::Map(
            fields
                .iter()
                .map(|it| (it.name.as_str().into(), pack(&value[&it.key], &it.shape)))
                .collect(),
        ),
        _ => Packed::Nil,
    }
}

/// A value with the type that the same literal would have in a configuration.
fn pack_any(value: &Value) -> (Value, Packed) {
    match value {
        Value::Null => (json!("dynamic"), Packed::Nil),
        Value::Bool(it) => (json!("bool"), (*it).into()),
        Value::Number(it) => {
            (json!("number"), it.as_i64().map_or_else(|| it.to_string().into(), Packed::from))
        }
        Value::String(it) => (json!("string"), it.as_str().into()),
        Value::Array(items) => {
            let (types, items): (Vec<_>, Vec<_>) = items.iter().map(pack_any).unzip();
            (json!(["tuple", types]), Packed::Array(items))
        }
        Value::Object(members) => {
            let each = members.iter().map(|(key, it)| (key, pack_any(it)));
            let (types, members): (serde_json::Map<_, _>, Vec<_>) = each
                .map(|(key, (cty, it))| ((key.clone(), cty), (key.as_str().into(), it)))
                .unzip();
            (json!(["object", types]), Packed::Map(members))
        }
    }
}

fn unpack(packed: &Packed, shape: &Type) -> Value {
    match (shape, packed) {
        (Type::Object(fields), Packed::Map(_)) => unpack_object(packed, fields),
        (Type::List(shape), Packed::Array(items)) => {
            items.iter().map(|it| unpack(it, shape)).collect()
        }
        (Type::Map(shape), Packed::Map(members)) => {
            members.iter().map(|(key, it)| (text(key), unpack(it, shape))).collect()
        }
        (Type::TextOrNumber, Packed::String(_)) => {
            let number =
                text(packed).parse::<i64>().ok().filter(|it| it.to_string() == text(packed));
            number.map_or_else(|| text(packed).into(), Value::from)
        }
        _ => unpack_any(packed, &shape.cty()),
    }
}

fn unpack_object(packed: &Packed, fields: &[Field]) -> Value {
    let members = fields.iter().map(|it| (&it.key, unpack(&packed[&*it.name], &it.shape)));
    members.filter(|(_, value)| !value.is_null()).collect()
}

fn unpack_any(packed: &Packed, cty: &Value) -> Value {
    // A tuple or an object has a type for each element, and a list or a map has one for all.
    let is_mixed = cty[0] == "tuple" || cty[0] == "object";
    match packed {
        Packed::Ext(..) => unknown(),
        // Such a value comes as a pair of its own type and itself.
        Packed::Array(_) if cty == "dynamic" => {
            let own = serde_json::from_slice(packed[0].as_slice().unwrap_or_default());
            unpack_any(&packed[1], &own.unwrap_or_default())
        }
        Packed::Array(items) => (items.iter().enumerate())
            .map(|(index, it)| unpack_any(it, if is_mixed { &cty[1][index] } else { &cty[1] }))
            .collect(),
        Packed::Map(members) => (members.iter().map(|(key, it)| (text(key), it)))
            .map(|(key, it)| (key, unpack_any(it, if is_mixed { &cty[1][key] } else { &cty[1] })))
            .collect(),
        // A number that no float holds exactly, such as 0.1, comes as text.
        Packed::String(_) if cty == "number" => {
            serde_json::from_str(text(packed)).unwrap_or_default()
        }
        Packed::String(_) => text(packed).into(),
        Packed::Boolean(it) => json!(it),
        _ => packed
            .as_i64()
            .map(Value::from)
            .or(packed.as_f64().map(Value::from))
            .unwrap_or_default(),
    }
}

fn text(packed: &Packed) -> &str {
    packed.as_str().unwrap_or_default()
}
