//! Terraform's types, made from the manifest's JSON Schemas.

use std::collections::BTreeMap;

use ekstep_protocol::kubectl::Manifests;
use serde_json::{Value, json};

#[derive(Clone)]
pub enum Type {
    Text,
    Number,
    Bool,
    /// Whatever the configuration holds.
    Any,
    /// Text that stands for a whole number if it looks like one. Terraform allows no open type
    /// inside a collection, so this takes its place there.
    TextOrNumber,
    List(Box<Type>),
    Map(Box<Type>),
    Object(Vec<Field>),
}

/// Who gives a field its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Required,
    Optional,
    /// Optional, and shows the cloud's value where it is left out.
    Defaulted,
    Output,
}

/// An attribute of a resource, a data source or the provider block.
#[derive(Clone)]
pub struct Field {
    /// Its name in Terraform.
    pub name: String,
    /// Its name in JSON. Those that the component never sees start with `$`.
    pub key: String,
    pub shape: Type,
    pub role: Role,
    pub description: String,
    /// The component sees only placeholders for it.
    pub secret: bool,
    /// Terraform must not print it.
    pub sensitive: bool,
}

impl Field {
    pub fn new(key: &str, shape: Type, role: Role, description: &str) -> Self {
        let name = snake_case(key.trim_start_matches('$'));
        Field {
            name,
            key: key.into(),
            shape,
            role,
            description: description.into(),
            secret: false,
            sensitive: false,
        }
    }

    pub fn is_computed(&self) -> bool {
        matches!(self.role, Role::Defaulted | Role::Output)
    }

    /// Whether every resource has it, and the component knows nothing of it.
    pub fn is_common(&self) -> bool {
        self.key.starts_with('$')
    }

    pub fn is_prop(&self) -> bool {
        self.role != Role::Output && !self.is_common()
    }
}

/// Which of a kind's two schemas is being read.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Props,
    Attributes,
}

/// Terraform allows no value of an open type inside a list or a map.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    Top,
    InObject,
    InCollection,
}

/// The members of the JSON Schema of a kind's props or attributes.
pub fn fields(schema: &Value, side: Side) -> Vec<Field> {
    members(schema, side, Depth::Top)
}

fn members(schema: &Value, side: Side, depth: Depth) -> Vec<Field> {
    let field = |(key, member): (&String, &Value)| {
        let required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(key)));
        let role = match side {
            Side::Attributes => Role::Output,
            Side::Props if required => Role::Required,
            Side::Props => Role::Optional,
        };
        let description = member["description"].as_str().unwrap_or_default();
        let field = Field::new(key, Type::of(member, side, depth), role, description);
        let secret = member["x-secret"].is_string();
        let may_hold_secrets = secret || Manifests::in_prop(member) == Some(Manifests::Many);
        Field { secret, sensitive: may_hold_secrets || member["x-sensitive"] == "always", ..field }
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

impl Type {
    fn of(schema: &Value, side: Side, depth: Depth) -> Self {
        let collection = |element: &Value, wrap: fn(Box<Type>) -> Type| {
            if depth != Depth::InCollection && element["type"].is_null() {
                Type::Any
            } else {
                wrap(Box::new(Type::of(element, side, Depth::InCollection)))
            }
        };
        match schema["type"].as_str() {
            Some("string") => Type::Text,
            Some("integer" | "number") => Type::Number,
            Some("boolean") => Type::Bool,
            Some("array") => collection(&schema["items"], Type::List),
            Some(_) if schema["properties"].is_object() => {
                Type::Object(members(schema, side, depth.max(Depth::InObject)))
            }
            Some(_) => collection(&schema["additionalProperties"], Type::Map),
            None if depth == Depth::Top => Type::Any,
            None => Type::TextOrNumber,
        }
    }

    /// The type as JSON, in the notation of cty, which is Terraform's type system.
    pub fn cty(&self) -> Value {
        match self {
            Type::Text | Type::TextOrNumber => json!("string"),
            Type::Number => json!("number"),
            Type::Bool => json!("bool"),
            Type::Any => json!("dynamic"),
            Type::List(items) => json!(["list", items.cty()]),
            Type::Map(items) => json!(["map", items.cty()]),
            Type::Object(fields) => {
                json!([
                    "object",
                    fields.iter().map(|it| (&it.name, it.shape.cty())).collect::<Value>()
                ])
            }
        }
    }

    /// Adds the Terraform name of every member within, by its JSON name.
    pub fn collect_names(&self, names: &mut BTreeMap<String, String>) {
        match self {
            Type::List(items) | Type::Map(items) => items.collect_names(names),
            Type::Object(fields) => {
                for field in fields {
                    names.insert(field.key.clone(), field.name.clone());
                    field.shape.collect_names(names);
                }
            }
            _ => {}
        }
    }
}

/// `clusterIPs` becomes `cluster_ips`, `ec2SshKey` becomes `ec2_ssh_key`, and `OpenIDConnect`
/// becomes `open_id_connect`.
pub fn snake_case(word: &str) -> String {
    let mut snake = String::new();
    let mut in_word = false;
    for (at, letter) in word.char_indices() {
        // One small letter after an acronym is its plural, and more are the next word.
        let small = word[at..].chars().skip(1).take_while(char::is_ascii_lowercase).count();
        let ends_acronym = small > 1 && word[..at].ends_with(|it: char| it.is_ascii_uppercase());
        if letter.is_ascii_uppercase() && (in_word || ends_acronym) {
            snake.push('_');
        }
        in_word = letter.is_ascii_lowercase() || letter.is_ascii_digit();
        snake.push(if letter == '.' { '_' } else { letter.to_ascii_lowercase() });
    }
    snake
}
