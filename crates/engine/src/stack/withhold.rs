//! Keeping a stack's secrets out of a saved plan, and getting them back when it is applied.
//!
//! Each secret text is saved as its placeholder. The apply seals every text that may be one of
//! them, and so learns the values of exactly those that have not changed.

use std::collections::HashSet;
use std::path::Path;

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error, Host};
use ekstep_protocol::kubectl::Manifests;
use ekstep_protocol::pointer;
use ekstep_protocol::presigned::withhold;
use serde_json::Value;

use super::inputs::Source;
use super::manifests::in_the_open;
use super::node::{Content, Node};
use super::template::{Part, Secrecy, Template};
use super::{Inputs, Stack, StackFile};

impl Stack {
    /// The stack with a placeholder for each secret text.
    pub(crate) fn without_secrets(&self, client: &Client) -> Stack {
        let mut stack = self.clone();
        for resource in &mut stack.resources {
            let schema = client.kind(&resource.kind).map_or(&Value::Null, |kind| &kind.props);
            resource.props.drop_comments(schema);
        }
        for (_, text) in stack.secret_texts(client) {
            *text = client.host().seal(text.as_bytes());
        }
        stack
    }

    /// Undoes [`Stack::without_secrets`], under the same salt. The stack file is read only if a
    /// secret is more than one environment variable or one file.
    pub(crate) fn restore_secrets(&mut self, client: &Client, inputs: Inputs) -> Result<(), Error> {
        let host = client.host();
        if self.secret_texts(client).is_empty() {
            return Ok(());
        }
        for source in &self.sources {
            let text = match source {
                Source::Variable(name) => inputs.machine.variable(name),
                Source::File(path) => inputs.machine.file(path).ok(),
            };
            text.inspect(|text| drop(host.seal(text.as_bytes())));
        }
        if self.secret_texts(client).iter().any(|(_, text)| host.unseal(text).is_none())
            && self.file != "-"
            && let Ok(file) = StackFile::read(Path::new(&self.file))
        {
            let inputs = Inputs { stage: Some(&self.header.stage), ..inputs };
            file.expand(inputs, &self.remote)
                .0
                .inspect(|it| seal_all(&it.root, host, &mut HashSet::new()));
        }
        let file = self.file.clone();
        for (id, text) in self.secret_texts(client) {
            let value = host.unseal(text).and_then(|bytes| String::from_utf8(bytes).ok());
            *text = value.ok_or_else(|| {
                let message = format!(
                    "a secret value of `{id}` is missing, or has changed since the plan was made"
                );
                Error::of(Code::PlanChanged, message).with_hint(format!(
                    "a plan holds no secret: give the apply the same environment, --var flags and \
                     files, {file} included"
                ))
            })?;
        }
        Ok(())
    }

    /// Each text that a saved plan must not hold, with the resource or output that it is in.
    fn secret_texts(&mut self, client: &Client) -> Vec<(&str, &mut String)> {
        let mut found = Vec::new();
        for resource in &mut self.resources {
            let schema = client.kind(&resource.kind).map_or(&Value::Null, |kind| &kind.props);
            found.extend(
                resource.props.secret_texts(schema).into_iter().map(|it| (&*resource.id, it)),
            );
        }
        for (name, template) in &mut self.outputs {
            found.extend(template.secret_texts(&Value::Null).into_iter().map(|it| (&**name, it)));
        }
        found
    }
}

impl Template {
    /// A comment in a text of manifests may hold a value that is no longer in use.
    fn drop_comments(&mut self, schema: &Value) {
        for (name, value) in self.value.as_object_mut().into_iter().flatten() {
            if !holds_manifests_as_text(value, &schema["properties"][name]) {
                continue;
            }
            let mut texts = Vec::new();
            collect(value, &|_| true, &mut texts);
            for text in texts {
                if let Some(open) = as_saved(text) {
                    *text = open;
                }
            }
        }
    }

    fn secret_texts(&mut self, schema: &Value) -> Vec<&mut String> {
        let mut found = Vec::new();
        match &mut self.value {
            Value::Object(props) => {
                for (name, value) in props {
                    let prop = &schema["properties"][name];
                    if holds_manifests_as_text(value, prop) {
                        collect(value, &|text| as_saved(text).is_none(), &mut found);
                    } else {
                        collect(value, &|_| prop.get("x-secret").is_some(), &mut found);
                    }
                }
            }
            other => collect(other, &|_| false, &mut found),
        }
        for slot in &mut self.slots {
            // A text of manifests cannot be read while it waits for a value, so it may hold anything.
            let mut segments = pointer::segments(&slot.pointer);
            let prop = &schema["properties"][segments.next().unwrap_or_default()];
            let is_of_manifests = match Manifests::in_prop(prop) {
                Some(Manifests::Many) => true,
                Some(Manifests::One) => segments.next().is_none(),
                None => false,
            };
            for part in &mut slot.parts {
                if let Part::Text(text) = part
                    && (slot.secrecy == Secrecy::Secret
                        || is_of_manifests
                        || is_secret_anywhere(text))
                {
                    found.push(text);
                }
            }
        }
        found
    }
}

fn holds_manifests_as_text(value: &Value, schema: &Value) -> bool {
    match Manifests::in_prop(schema) {
        Some(Manifests::Many) => true,
        Some(Manifests::One) => value.is_string(),
        None => false,
    }
}

/// A text of manifests as a plan may hold it. Gives nothing for one that must be withheld, which is
/// sealed as it was written, since that is what the apply will find.
fn as_saved(text: &str) -> Option<String> {
    in_the_open(text).ok().filter(|open| !is_secret_anywhere(text) && !is_secret_anywhere(open))
}

fn collect<'v>(
    value: &'v mut Value,
    is_secret: &dyn Fn(&str) -> bool,
    found: &mut Vec<&'v mut String>,
) {
    match value {
        Value::String(text) if is_secret_anywhere(text) || is_secret(text) => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|it| collect(it, is_secret, found)),
        Value::Object(members) => members.values_mut().for_each(|it| collect(it, is_secret, found)),
        _ => {}
    }
}

/// A presigned URL is a secret wherever it stands, and so is the placeholder that takes its place.
fn is_secret_anywhere(text: &str) -> bool {
    withhold(text) != text || Host::is_sealed(text)
}

/// Variables and aliases share their nodes, so `seen` keeps the walk as short as the file.
fn seal_all(node: &Node, host: &Host, seen: &mut HashSet<*const Node>) {
    if !seen.insert(node) {
        return;
    }
    match &node.content {
        Content::Scalar(text, _) => drop(host.seal(text.as_bytes())),
        Content::Referring(parts) => {
            for part in parts {
                if let Part::Text(text) = part {
                    host.seal(text.as_bytes());
                }
            }
        }
        _ => {
            let children = node.items().iter().chain(node.entries().iter().map(|it| &it.value));
            children.for_each(|child| seal_all(child, host, seen));
        }
    }
}
