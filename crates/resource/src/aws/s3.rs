//! The S3 protocol. A call's parameters are `Bucket`, `Key`, and what its action takes.

use data_encoding::BASE64;
use ekstep_machine::Request;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{encode, query};
use crate::json::{items, members, plain, text};

const NAMESPACE: &str = "http://s3.amazonaws.com/doc/2006-03-01/";

pub(super) fn request(action: &str, parameters: &Value) -> Request {
    let method = match action.as_bytes() {
        [b'P' | b'C', ..] => "PUT",
        [b'D', ..] => "DELETE",
        _ => "GET",
    };
    let key: Vec<_> = text(&parameters["Key"]).split('/').map(encode).collect();
    let mut path = format!("/{}", key.join("/"));
    for (ending, subresource) in [("Tagging", "?tagging"), ("Policy", "?policy")] {
        path += if action.ends_with(ending) { subresource } else { "" };
    }
    for (name, value) in members(&parameters["Query"]) {
        path += &format!(
            "{}{name}={}",
            if path.contains('?') { '&' } else { '?' },
            encode(&plain(value))
        );
    }
    let mut body = text(&parameters["Body"]).to_owned();
    for (root, content) in members(&parameters["Xml"]) {
        body = format!("<{root} xmlns=\"{NAMESPACE}\">{}</{root}>", xml(content));
    }
    let mut headers: Vec<_> =
        members(&parameters["Headers"]).map(|(name, value)| (name.clone(), plain(value))).collect();
    // S3 wants a checksum of every setting. An object's body is the host's to fill in.
    if method == "PUT" && path.contains('?') {
        headers.push(("x-amz-sdk-checksum-algorithm".into(), "SHA256".into()));
        headers.push(("x-amz-checksum-sha256".into(), BASE64.encode(&Sha256::digest(&body))));
    }
    let scope = parameters["Bucket"].as_str().map(String::from);
    Request { scope, method: method.into(), path, headers, body: body.into(), ..Request::default() }
}

/// S3's only lists in what we send are tags.
fn xml(value: &Value) -> String {
    match value {
        Value::Array(_) => items(value).map(|tag| format!("<Tag>{}</Tag>", xml(tag))).collect(),
        Value::Object(_) => {
            members(value).map(|(name, it)| format!("<{name}>{}</{name}>", xml(it))).collect()
        }
        _ => text(value)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('\r', "&#13;"),
    }
}

pub(super) fn reply(action: &str, body: &[u8]) -> Option<Value> {
    let with = |key: &str| query::to_json(body).filter(|reply| reply.get(key).is_some());
    match action {
        "GetBucketPolicy" => serde_json::from_slice(body).ok().filter(Value::is_object),
        "GetBucketTagging" | "GetObjectTagging" => with("TagSet"),
        "ListBuckets" => with("Buckets"),
        "GetObject" => {
            std::str::from_utf8(body).ok().filter(|url| url.starts_with("http")).map(Value::from)
        }
        _ => Some(json!({})),
    }
}
