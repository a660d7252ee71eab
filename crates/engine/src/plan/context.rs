//! What a resource's plan must know about the plans around it.

use std::rc::Rc;

use serde_json::{Value, json};

use super::{Action, Decision, When};
use crate::Engine;
use crate::stack::Resource;

#[derive(Debug, Clone, Default)]
pub(crate) struct Context {
    /// The changing resources that it depends on directly, and the changing containers, such as
    /// its cluster, that it depends on at all.
    upstream: Vec<Rc<Upstream>>,
    /// This is a stage on the way to the stack's props.
    pub interim: bool,
    /// The props that this resource takes in that stage, if it is the one that sets the pace.
    pub stage: Option<Value>,
}

#[derive(Debug)]
pub(crate) struct Upstream {
    /// What the component is told.
    json: Value,
    is_container: bool,
    /// The kind and address of a container that is deleted before it is made again.
    emptied: Option<Value>,
}

impl Context {
    pub fn new<'a>(
        dependencies: impl Iterator<Item = &'a Decision>,
        interim: bool,
        stage: Option<Value>,
    ) -> Self {
        let mut upstream: Vec<Rc<Upstream>> = Vec::new();
        for dependency in dependencies {
            upstream.extend(dependency.as_upstream.clone());
            for container in dependency.context.upstream.iter().filter(|it| it.is_container) {
                if !upstream.iter().any(|known| Rc::ptr_eq(known, container)) {
                    upstream.push(container.clone());
                }
            }
        }
        Context { upstream, interim, stage }
    }

    /// The context at apply, when everything upstream has happened.
    pub fn settled(&self) -> Self {
        Context { upstream: Vec::new(), ..self.clone() }
    }

    pub fn container_changes(&self) -> bool {
        self.upstream.iter().any(|it| it.is_container)
    }

    pub fn empties(&self, parent: &Value) -> bool {
        self.upstream.iter().any(|it| it.emptied.as_ref() == Some(parent))
    }

    pub fn add_to(&self, input: &mut Value) {
        if !self.upstream.is_empty() {
            input["upstream"] = self.upstream.iter().map(|it| it.json.clone()).collect();
        }
        if self.interim {
            input["options"]["interim"] = json!(true);
        }
    }
}

impl Decision {
    /// The kind and address of an instance that goes before its successor comes.
    pub(super) fn emptied(&self) -> Option<Value> {
        let first = self.removals.iter().find(|removal| removal.when == When::Before)?;
        Some(json!({ "kind": first.row.kind, "address": first.address }))
    }
}

impl Engine<'_> {
    pub(super) fn as_upstream(
        &self,
        resource: &Resource,
        decision: &Decision,
    ) -> Option<Rc<Upstream>> {
        let matters = decision.action != Action::Noop || decision.context.stage.is_some();
        (matters && !resource.dependents.is_empty()).then(|| {
            Rc::new(Upstream {
                json: json!({ "kind": decision.kind, "props": decision.props, "attributes": decision.attributes }),
                is_container: self.kinds.kind(&decision.kind).is_ok_and(|kind| kind.container),
                emptied: decision.emptied(),
            })
        })
    }
}
