//! What we keep in a resource's private state.
//!
//! Terraform drops private state in places, such as the delete of a tainted resource. So nothing
//! here may be needed to find a resource, or to keep one from being deleted.

use ekstep_host::{Code, Error};
use ekstep_protocol::{Facts, Members, Owner};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kind::{ID, Kind};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The props last applied, as the configuration spelt them. The state cannot tell those from
    /// what the cloud filled in or changed.
    pub props: Option<Value>,
    /// Whether `props` only describe what was found, so that nobody declared them.
    pub found: bool,
    /// The attributes last read.
    pub attributes: Option<Value>,
    /// What the aliases in `props` stood for then.
    pub resolved: Option<Members>,
    /// The facts that the last refresh saw, unless there has been an apply since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Facts>,
    /// What the placeholders of its secrets are salted with.
    pub salt: String,
    /// From the plan of an update to its apply: the props with `ignore_changes` taken into account,
    /// which the configuration of an apply does not have.
    #[serde(rename = "planned", skip_serializing_if = "Option::is_none")]
    pub planned_props: Option<Value>,
    /// The owner that a failed update was giving it. Its tags may name that owner already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_owner: Option<Owner>,
}

impl Record {
    pub fn parse(private: &[u8]) -> Result<Self, Error> {
        serde_json::from_slice(private).map_err(|error| {
            Error::of(Code::BadState, format!("the resource's private state is damaged: {error}"))
                .with_hint("remove the resource from the state, and import it again")
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        json!(self).to_string().into()
    }

    /// Returns `props`. If the record was lost, it is first made again from what `state` shows.
    pub fn restore(&mut self, kind: &Kind, state: &Value) -> Value {
        if self.props.is_none() {
            self.found = true;
            // A create that was cut short may have left no more than its ownership.
            self.attributes = state.get(ID).map(|_| kind.attributes(state));
        }
        self.props.get_or_insert_with(|| kind.props(state)).clone()
    }

    /// The props to give the component as those last applied.
    pub fn previous_props(&mut self, kind: &Kind, prior: &Value, declared: &Value) -> Value {
        let mut previous = self.restore(kind, prior);
        // What was only found is not managed until it is declared.
        if self.found {
            previous = shared_members(&previous, declared);
        }
        // A prop that is newly declared as the state has it, as under `ignore_changes`, is unchanged.
        for (key, value) in declared.as_object().into_iter().flatten() {
            if previous.get(key).is_none() && prior[key] == *value {
                previous[key] = value.clone();
            }
        }
        previous
    }

    /// Notes that `declared` is what the resource was last given.
    pub fn set_applied(&mut self, declared: &Value, attributes: Option<Value>, resolved: Members) {
        *self = Record {
            props: Some(declared.clone()),
            attributes,
            resolved: Some(resolved),
            salt: std::mem::take(&mut self.salt),
            ..Record::default()
        };
    }
}

/// The members of `found`, at any depth, that `declared` has too.
fn shared_members(found: &Value, declared: &Value) -> Value {
    let (Value::Object(found), Value::Object(declared)) = (found, declared) else {
        return found.clone();
    };
    let shared = |(key, value)| Some((key, shared_members(value, declared.get(key)?)));
    found.iter().filter_map(shared).collect()
}
