//! The Query protocol, which EC2 speaks: a form goes out and XML comes back.

use ekstep_machine::{Io, Request, Response};
use roxmltree::{Document, Node};
use serde_json::{Map, Value};

use super::{encode, exchange};
use crate::error::Result;

/// The parser recurses, so a reply nested deeper than any real one must not reach it.
const DEEPEST: usize = 64;

/// Calls an EC2 action. A reply that `decode` cannot use is a passing fault.
pub(crate) async fn ec2<T>(
    io: &Io,
    action: &str,
    parameters: &[(&str, &str)],
    decode: &dyn Fn(Value) -> Option<T>,
) -> Result<T> {
    let mut form = format!("Action={action}&Version=2016-11-15");
    for (key, value) in parameters {
        form += &format!("&{key}={}", encode(value));
    }
    let request = Request {
        service: "ec2".into(),
        method: "POST".into(),
        path: "/".into(),
        headers: vec![("content-type".into(), "application/x-www-form-urlencoded".into())],
        body: form.into_bytes(),
        ..Request::default()
    };
    exchange(io, action, request, &|response: &Response| decode(to_json(&response.body)?)).await
}

/// The root element as JSON: `item` and `member` children make lists, and leaves are strings.
pub(super) fn to_json(xml: &[u8]) -> Option<Value> {
    let text = std::str::from_utf8(xml).ok().filter(|text| is_shallow(text))?;
    Some(element(Document::parse(text).ok()?.root_element()))
}

fn element(node: Node) -> Value {
    let children = || node.children().filter(Node::is_element);
    match children().next().map(|first| first.tag_name().name()) {
        None => node.text().unwrap_or_default().into(),
        Some("item" | "member") => children().map(element).collect(),
        Some(_) => {
            let member = |child: Node| (child.tag_name().name().to_owned(), element(child));
            Value::Object(children().map(member).collect::<Map<_, _>>())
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
