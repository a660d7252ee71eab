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
    /// The resource's attributes, if it exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Value>,
    /// Where the resource is, such as `demo/workers`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// The owner that the ownership tags name, as text for the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The facts about the resource, if it exists and the component has the feature `facts`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Facts>,
    /// With `options.holds`: the addresses of the objects that would block a delete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// The values of aliases such as `$Latest`, by JSON Pointer. Put them in the props before
    /// `diff`.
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

/// Whether a resource exists, and who owns it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    /// The resource does not exist.
    Absent,
    /// The resource exists, and has the subject's ownership tags.
    Owned,
    /// A resource exists at the address, but lacks the subject's ownership tags.
    Unowned,
}

/// A resource as a stack file would declare it. `list` returns these with `options.export`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Export {
    /// Words from which to make a resource id.
    pub title: String,
    /// The resource's props.
    pub props: Members,
    /// The props that identify the resource. Write these first.
    #[serde(default)]
    pub first: Vec<String>,
    /// Maps each prop that can refer to the resource's cluster to the cluster's attribute. Null for
    /// a resource outside a cluster.
    pub links: Option<BTreeMap<String, String>>,
    /// The stack, stage and id in the resource's ownership tags.
    pub owner: Option<[String; 3]>,
}
