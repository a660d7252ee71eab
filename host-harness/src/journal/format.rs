//! The lines of a journal.

use data_encoding::BASE64;
use rlsp_yaml_parser::encoding::decode;
use serde_json::{Value, json};

use crate::instance::wit::{Failure, Next, Step};
use crate::{Error, Level, Reply, Request, Response, Subject, TransportError};

/// The order in which a person wants to read the members of a line.
const ORDER: [&str; 8] = ["journal", "op", "call", "subject", "input", "now", "replies", "notes"];

pub(super) fn line(entry: &Value) -> String {
    let mut members: Vec<_> = entry.as_object().into_iter().flatten().collect();
    members.sort_by_key(|(key, _)| ORDER.iter().position(|it| it == key).unwrap_or(ORDER.len()));
    let members: Vec<_> = members.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    format!("{{{}}}\n", members.join(","))
}

/// Reads one line. An editor may have put a byte order mark before it.
pub(super) fn parse_line(bytes: &[u8]) -> Result<Value, String> {
    let text = decode(bytes).map_err(|error| error.to_string())?;
    serde_json::from_str(&text).map_err(|error| error.to_string())
}

/// The start of a call.
pub(crate) fn begin(number: u64, call: &str, subject: &Subject, input: &Value) -> Value {
    let Subject { kind, stack, stage, id, instance_id } = subject;
    let mut subject = json!({ "kind": kind, "stack": stack, "stage": stage, "id": id, "instanceId": instance_id });
    if let Some(members) = subject.as_object_mut() {
        members.retain(|_, value| value != "");
    }
    json!({ "op": number, "call": call, "subject": subject, "input": input })
}

pub(super) fn subject(entry: &Value) -> Subject {
    let text = |key| entry["subject"][key].as_str().unwrap_or_default().to_owned();
    Subject {
        kind: text("kind"),
        stack: text("stack"),
        stage: text("stage"),
        id: text("id"),
        instance_id: text("instanceId"),
    }
}

/// How a call ended: with a result, with a failure, or stopped by the sandbox.
pub(crate) fn ending(outcome: Result<&Result<String, Failure>, &Error>) -> Value {
    let parsed =
        |text: &String| readable_json(text.as_bytes()).unwrap_or_else(|| text.as_str().into());
    match outcome {
        Ok(Ok(result)) => json!({ "ok": parsed(result) }),
        Ok(Err(Failure { code, message, details })) => {
            json!({ "failed": { "code": code, "message": message, "details": parsed(details) } })
        }
        Err(error) => json!({ "stopped": error.message }),
    }
}

/// One `advance`: what went in, and what came out. `asked` are the requests that `replies` answer.
pub(crate) fn step(
    number: u64,
    now_ms: u64,
    asked: &[Request],
    replies: &[Reply],
    step: &Result<Step, Error>,
) -> Value {
    let mut entry = outcome(step);
    entry["op"] = number.into();
    entry["now"] = now_ms.into();
    if !replies.is_empty() {
        entry["replies"] =
            replies.iter().zip(asked).map(|(it, asked)| reply(it, is_withheld(asked))).collect();
    }
    entry
}

/// The part of a step that the component decided.
pub(super) fn outcome(step: &Result<Step, Error>) -> Value {
    let mut entry = match step.as_ref().map(|step| &step.next) {
        Ok(Next::Http(requests)) => {
            json!({ "http": requests.iter().map(request).collect::<Value>() })
        }
        Ok(Next::Sleep(duration_ms)) => json!({ "sleep": duration_ms }),
        Ok(Next::Done(result)) => json!({ "done": ending(Ok(result)) }),
        Err(error) => json!({ "done": ending(Err(error)) }),
    };
    if let Ok(Step { notes, .. }) = step
        && !notes.is_empty()
    {
        let name = |level| if level == Level::Warning { "warning" } else { "progress" };
        entry["notes"] = notes.iter().map(|note| json!({ name(note.level): note.text })).collect();
    }
    entry
}

/// The vault has taken the values out of what carries secrets, so that can be kept and replayed.
fn is_withheld(request: &Request) -> bool {
    request.sensitive && !request.carries_secrets()
}

fn request(request: &Request) -> Value {
    let mut entry = message(&request.headers, &request.body, is_withheld(request));
    entry["service"] = json!(request.service);
    entry["method"] = json!(request.method);
    entry["path"] = json!(request.path);
    if let Some(scope) = &request.scope {
        entry["scope"] = json!(scope);
    }
    entry
}

fn reply(reply: &Reply, sensitive: bool) -> Value {
    match reply {
        Ok(response) => {
            let mut entry = message(&response.headers, &response.body, sensitive);
            entry["status"] = response.status.into();
            entry
        }
        Err(TransportError::NotSent(why)) => json!({ "notSent": why }),
        Err(TransportError::NoReply(why)) => json!({ "noReply": why }),
        Err(TransportError::Refused(why)) => json!({ "refused": why }),
    }
}

/// A body takes the most readable form that still gives back its exact bytes.
fn message(headers: &[(String, String)], body: &[u8], sensitive: bool) -> Value {
    let exact = |value: &Value| value.to_string().as_bytes() == body;
    let mut entry = match (std::str::from_utf8(body), readable_json(body).filter(exact)) {
        _ if body.is_empty() => json!({}),
        _ if sensitive => json!({ "withheld": true }),
        (_, Some(value)) => json!({ "json": value }),
        (Ok(text), _) => json!({ "text": text }),
        (Err(_), _) => json!({ "base64": BASE64.encode(body) }),
    };
    if !headers.is_empty() {
        entry["headers"] = json!(headers);
    }
    entry
}

/// JSON that is shallow enough to be read back from inside a line.
fn readable_json(bytes: &[u8]) -> Option<Value> {
    fn depth(value: &Value) -> usize {
        let items = value.as_array().into_iter().flatten();
        let members = value.as_object().into_iter().flat_map(|members| members.values());
        1 + items.chain(members).map(depth).max().unwrap_or(0)
    }
    serde_json::from_slice(bytes).ok().filter(|value| depth(value) < 100)
}

pub(super) fn parse_reply(entry: &Value) -> Option<Reply> {
    let text = |key: &str| entry[key].as_str().map(String::from);
    let error = (text("notSent").map(TransportError::NotSent))
        .or(text("noReply").map(TransportError::NoReply))
        .or(text("refused").map(TransportError::Refused));
    if let Some(error) = error {
        return Some(Err(error));
    }
    let body = match (entry.get("json"), text("base64")) {
        (Some(value), _) => value.to_string().into_bytes(),
        (_, Some(encoded)) => BASE64.decode(encoded.as_bytes()).ok()?,
        _ => text("text").unwrap_or_default().into_bytes(),
    };
    let headers =
        serde_json::from_value::<Option<_>>(entry["headers"].clone()).ok()?.unwrap_or_default();
    Some(Ok(Response { status: entry["status"].as_u64()?.try_into().ok()?, headers, body }))
}
