//! The Query protocol of STS, IAM, Auto Scaling and EC2: a form in, XML out.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::message::{Request, Response, decode_pairs};
use crate::params::Params;

/// EC2's envelopes and lists differ from those of every other Query service.
#[derive(Clone, Copy)]
pub(crate) enum Dialect {
    Ec2,
    Usual,
}

/// The action's name and its parameters, provided that they are of this API version.
pub(crate) fn read(request: &Request, version: &str) -> Result<(String, Params)> {
    let mut pairs = decode_pairs(request.path_and_query().1);
    // AWS reads a body only when it is declared to be a form.
    let content_type = request.header("content-type").unwrap_or_default();
    if request.method == "POST" && content_type.starts_with("application/x-www-form-urlencoded") {
        pairs.extend(decode_pairs(&String::from_utf8_lossy(&request.body)));
    }
    let mut form: BTreeMap<_, _> = pairs.into_iter().collect();
    let Some(action) = form.remove("Action") else {
        return Err(Refusal::new(400, "MissingAction", "The request names no action."));
    };
    let asked = form.remove("Version").unwrap_or("NO_VERSION_SPECIFIED".into());
    if asked != version {
        let message = format!("Could not find operation {action} for version {asked}");
        return Err(Refusal::new(400, "InvalidAction", message));
    }
    Ok((action, Params::of_form(form)))
}

impl Dialect {
    /// `result` has the name of the action and what it gave.
    pub fn respond(self, namespace: &str, result: Result<(&str, Value)>, id: &str) -> Response {
        let status = result.as_ref().map_or_else(|refusal| refusal.status, |_| 200);
        let (root, content) = match (self, result) {
            (Dialect::Ec2, Ok((action, mut members))) => {
                members["requestId"] = id.into();
                (format!("{action}Response"), members)
            }
            (Dialect::Usual, Ok((action, members))) => {
                let metadata = json!({ "RequestId": id });
                let content =
                    json!({ format!("{action}Result"): members, "ResponseMetadata": metadata });
                (format!("{action}Response"), content)
            }
            (Dialect::Ec2, Err(Refusal { code, message, .. })) => {
                let error = json!({ "Code": code, "Message": message });
                ("Response".into(), json!({ "Errors": { "Error": error }, "RequestID": id }))
            }
            (Dialect::Usual, Err(Refusal { code, message, .. })) => {
                let error = json!({ "Type": "Sender", "Code": code, "Message": message });
                ("ErrorResponse".into(), json!({ "Error": error, "RequestId": id }))
            }
        };
        let namespace =
            if root == "Response" { String::new() } else { format!(" xmlns=\"{namespace}\"") };
        let declaration = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
        let document = format!("{declaration}\n<{root}{namespace}>{}</{root}>", self.xml(&content));
        Response::new(status, "text/xml;charset=UTF-8", id, document)
    }

    fn xml(self, value: &Value) -> String {
        let element = |name: &str, content| format!("<{name}>{}</{name}>", self.xml(content));
        let item = match self {
            Dialect::Ec2 => "item",
            Dialect::Usual => "member",
        };
        match value {
            Value::Object(members) => members.iter().map(|(name, it)| element(name, it)).collect(),
            Value::Array(items) => items.iter().map(|it| element(item, it)).collect(),
            // XML 1.0 has no way to write most control characters.
            Value::String(text) => text
                .replace(|c: char| c.is_control(), "\u{fffd}")
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;"),
            scalar => scalar.to_string(),
        }
    }
}

/// What a reply holds within its root element. Every scalar is text.
pub(crate) fn read_reply(body: &[u8]) -> Option<Value> {
    fn content(node: roxmltree::Node) -> Value {
        let children: Vec<_> = node.children().filter(roxmltree::Node::is_element).collect();
        match children.first().map(|first| first.tag_name().name()) {
            None => node.text().unwrap_or_default().into(),
            Some("item" | "member") => children.into_iter().map(content).collect(),
            Some(_) => children.into_iter().map(|it| (it.tag_name().name(), content(it))).collect(),
        }
    }
    Some(content(roxmltree::Document::parse(str::from_utf8(body).ok()?).ok()?.root_element()))
}

/// A time in epoch milliseconds, as XML spells it.
pub(crate) fn timestamp(millis: u64) -> String {
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(millis);
    humantime::format_rfc3339_seconds(time).to_string()
}
