//! The parameters of a request, as a tree, whether they came in a form or as JSON.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::error::{Refusal, Result};

pub(crate) type Tags = BTreeMap<String, String>;

pub(crate) const TAGS_MAX: usize = 50;

/// No parameter of any service is nested nearly this deep.
const DEPTH_MAX: usize = 16;

#[derive(Clone)]
pub(crate) struct Params {
    value: Value,
    source: Source,
}

/// The two protocols have error codes of their own.
#[derive(Clone, Copy)]
enum Source {
    Form,
    Json,
}

impl Params {
    pub fn of_json(members: Map<String, Value>) -> Params {
        Params { value: members.into(), source: Source::Json }
    }

    /// `Filter.1.Name` becomes the member `Name` of the first item of the list `Filter`.
    pub fn of_form(pairs: BTreeMap<String, String>) -> Params {
        let mut tree = Value::Object(Map::new());
        for (name, text) in pairs {
            let steps = name.splitn(DEPTH_MAX, '.').filter(|step| *step != "member");
            let leaf = steps.fold(&mut tree, |node, step| {
                if !node.is_object() {
                    *node = Map::new().into();
                }
                &mut node[step]
            });
            *leaf = text.into();
        }
        Params { value: with_lists(tree), source: Source::Form }
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn require_only(&self, known: &[&str]) -> Result<()> {
        let mut names = self.value.as_object().into_iter().flat_map(Map::keys);
        match names.find(|name| !known.contains(&name.as_str())) {
            None => Ok(()),
            Some(name) => {
                let message = format!("The parameter {name} is not recognized");
                Err(self.refuse("UnknownParameter", message))
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        !self.value[name].is_null()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.value[name].as_str()
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| {
            self.refuse(
                "MissingParameter",
                format!("The request must contain the parameter {name}"),
            )
        })
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>> {
        self.scalar(name, Value::as_i64)
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.scalar(name, Value::as_bool)
    }

    /// A form spells every value as text.
    fn scalar<T: std::str::FromStr>(
        &self,
        name: &str,
        of_json: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let given = &self.value[name];
        let parsed = match self.source {
            Source::Form => given.as_str().and_then(|text| text.parse().ok()),
            Source::Json => of_json(given),
        };
        if parsed.is_none() && !given.is_null() {
            return Err(self.invalid(format!("The value {given} of {name} is not valid.")));
        }
        Ok(parsed)
    }

    /// A structure, which is empty if it was left out.
    pub fn child(&self, name: &str) -> Params {
        Params { value: self.value[name].clone(), source: self.source }
    }

    /// A list of structures.
    pub fn children(&self, name: &str) -> Vec<Params> {
        let items = self.value[name].as_array().into_iter().flatten();
        items.map(|item| Params { value: item.clone(), source: self.source }).collect()
    }

    /// A list of texts.
    pub fn texts(&self, name: &str) -> Vec<&str> {
        self.value[name].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// A mapping of texts.
    pub fn mapping(&self, name: &str) -> BTreeMap<String, String> {
        let members = self.value[name].as_object().into_iter().flatten();
        members
            .map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().into()))
            .collect()
    }

    /// Tags that come as a list of structures, whose two members have these names.
    pub fn tag_list(&self, name: &str, [key, value]: [&str; 2]) -> Result<Tags> {
        let pair =
            |tag: &Params| Ok((tag.required(key)?.into(), tag.text(value).unwrap_or("").into()));
        self.children(name).iter().map(pair).collect()
    }

    /// The tags that an object has once it has been given `added`.
    pub fn tagged(&self, present: &Tags, added: Tags) -> Result<Tags> {
        let is_reserved = |key: &String| key.to_ascii_lowercase().starts_with("aws:");
        for (key, value) in &added {
            if is_reserved(key)
                || !(1..=128).contains(&key.chars().count())
                || value.chars().count() > 256
            {
                return Err(self.invalid(format!("The tag '{key}' is reserved or too long.")));
            }
        }
        let all: Tags = present.clone().into_iter().chain(added).collect();
        if all.keys().filter(|key| !is_reserved(key)).count() > TAGS_MAX {
            return Err(self.invalid(format!("A resource can have at most {TAGS_MAX} tags.")));
        }
        Ok(all)
    }

    pub fn invalid(&self, message: impl Into<String>) -> Refusal {
        self.refuse("InvalidParameterValue", message.into())
    }

    fn refuse(&self, code_for_a_form: &'static str, message: String) -> Refusal {
        match self.source {
            Source::Form => Refusal::new(400, code_for_a_form, message),
            Source::Json => Refusal::new(400, "ValidationException", message),
        }
    }
}

/// Tags as the list of structures that a reply has, whose two members have these names.
pub(crate) fn shown_tags(tags: &Tags, [key, value]: [&str; 2]) -> Value {
    tags.iter().map(|tag| serde_json::json!({ key: tag.0, value: tag.1 })).collect()
}

/// Turns each mapping whose keys are all indexes into a list.
fn with_lists(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    let indexes: Option<Vec<u32>> = members.keys().map(|key| key.parse().ok()).collect();
    match indexes.filter(|indexes| !indexes.is_empty()) {
        Some(indexes) => {
            let sorted: BTreeMap<_, _> = indexes.into_iter().zip(members.into_values()).collect();
            sorted.into_values().map(with_lists).collect()
        }
        None => members.into_iter().map(|(key, member)| (key, with_lists(member))).collect(),
    }
}
