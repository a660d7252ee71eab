//! The results of `read` and `list`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Facts, Members};

/// The result of `read`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    /// Whether the resource exists, and whether it has the subject's ownership tags.
    pub state: Presence,
    /// Its attributes, unless it is absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Value>,
    /// Where it is, such as `demo/workers`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Whom its ownership tags name, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The facts about it, unless it is absent. A component without the feature `facts` gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Facts>,
    /// With `options.holds`: the addresses of what would keep it from being deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// Values for aliases such as `$Latest`, by JSON Pointer. Put them in the props before `diff`.
    #[serde(default, skip_serializing_if = "Members::is_empty")]
    pub resolved: Members,
    /// With `options.export`: the resource as a stack file would declare it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<Export>,
}

impl Reading {
    /// The reading of a resource that does not exist.
    pub fn absent() -> Self {
        Reading {
            state: Presence::Absent,
            attributes: None,
            address: None,
            owner: None,
            facts: None,
            holds: Vec::new(),
            resolved: Members::new(),
            export: None,
        }
    }
}

/// Whether a resource exists, and whose it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    /// Nothing is at its address.
    Absent,
    /// It has the subject's ownership tags.
    Owned,
    /// Something is at its address, but lacks the subject's ownership tags.
    Unowned,
}

/// A resource as a stack file would declare it. With `options.export`, `list` gives a list of these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Export {
    /// Words to make its id from.
    pub title: String,
    /// Its props.
    pub props: Members,
    /// The props that say which resource this is, which read best at the top.
    #[serde(default)]
    pub first: Vec<String>,
    /// By prop, the attribute of its container that the prop may refer to. Null for a resource that
    /// is in no container.
    pub links: Option<BTreeMap<String, String>>,
    /// The stack, stage and id in its ownership tags.
    pub owner: Option<[String; 3]>,
}
