//! The Query protocol of EC2, Auto Scaling and load balancing: a form goes out and XML comes back.

use roxmltree::{Document, Node};
use serde_json::Value;

use super::encode;
use crate::json::{map_of, plain};

/// The parser recurses, so a reply nested deeper than any real one must not reach it.
const DEEPEST: usize = 64;

/// Appends `value` to a form. `joint` comes between a list's name and its indexes.
pub(super) fn flatten(name: &str, value: &Value, joint: &str, form: &mut String) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            flatten(format!("{name}.{key}").trim_start_matches('.'), member, joint, form)
        }),
        Value::Array(items) => (1..).zip(items).for_each(|(index, item): (u32, _)| {
            flatten(&format!("{name}{joint}.{index}"), item, joint, form)
        }),
        _ => *form += &format!("&{name}={}", encode(&plain(value))),
    }
}

/// The result of an action. Any other document is nothing, so that it cannot pass for an empty list.
pub(super) fn reply(action: &str, xml: &[u8]) -> Option<Value> {
    let (root, reply) = parse(xml)?;
    let result = reply.get(format!("{action}Result")).unwrap_or(&reply);
    (root.strip_suffix("Response") == Some(action)).then(|| result.clone())
}

/// The root element as JSON: repeated children make lists, and leaves are strings.
pub(super) fn to_json(xml: &[u8]) -> Option<Value> {
    parse(xml).map(|(_, content)| content)
}

fn parse(xml: &[u8]) -> Option<(String, Value)> {
    let text = std::str::from_utf8(xml).ok().filter(|text| is_shallow(text))?;
    let document = Document::parse(text).ok()?;
    let root = document.root_element();
    Some((root.tag_name().name().into(), element(root)))
}

fn element(node: Node) -> Value {
    let children = || node.children().filter(Node::is_element);
    match children().next().map(|first| first.tag_name().name()) {
        None => node.text().unwrap_or_default().into(),
        Some("item" | "member" | "Tag" | "Bucket") => children().map(element).collect(),
        Some(_) => {
            let member = |child: Node| (child.tag_name().name().to_owned(), element(child));
            Value::Object(map_of(children().map(member)))
        }
    }
}

/// Errs towards too deep. Comments and CDATA could hide tags from this count, and AWS sends neither.
fn is_shallow(text: &str) -> bool {
    let mut depth = 0usize;
    text.split('<').skip(1).enumerate().all(|(index, piece)| {
        let tag = piece.split('>').next().unwrap_or_default();
        let quotes_closed = ['"', '\''].iter().all(|&quote| tag.matches(quote).count() % 2 == 0);
        match tag.as_bytes() {
            [b'?', ..] => return index == 0,
            [b'!', ..] => return false,
            [b'/', ..] => depth = depth.saturating_sub(1),
            [.., b'/'] if quotes_closed && !(tag.contains('"') && tag.contains('\'')) => {}
            _ => depth += 1,
        }
        depth <= DEEPEST
    })
}
