//! IAM policy documents, which props give as a mapping or as text.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::document;
use crate::json::{map_of, members, plain, sorted};
use crate::props::{Problems, suggest};

const VERSION: &str = "2012-10-17";
const OLD_VERSION: &str = "2008-10-17";
const DOCUMENT_MEMBERS: [&str; 3] = ["Id", "Statement", "Version"];
const STATEMENT_MEMBERS: [&str; 9] = [
    "Action",
    "Condition",
    "Effect",
    "NotAction",
    "NotPrincipal",
    "NotResource",
    "Principal",
    "Resource",
    "Sid",
];

/// What a policy is attached to, which decides what its statements must say.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// A role or a session. Each statement names resources.
    Identity,
    /// A key. Each statement names principals.
    Key,
    /// A role that is to be assumed. Each statement names principals, and no resources.
    Trust,
}

/// The statements of a policy. Fails if it is no document.
pub fn statements(policy: &Value) -> Result<Vec<Value>, String> {
    Ok(match document::parse(policy)?.get("Statement") {
        Some(Value::Array(all)) => all.clone(),
        one => one.into_iter().cloned().collect(),
    })
}

/// The policy that has these statements.
pub fn of_statements(statements: impl IntoIterator<Item = Value>) -> Value {
    json!({ "Version": VERSION, "Statement": statements.into_iter().collect::<Value>() })
}

/// The policy as a mapping with a version. Without one, AWS would take `${aws:username}` for text.
fn complete(policy: &Value) -> Value {
    let mut document = document::parse(policy).unwrap_or_else(|_| json!({}));
    if document["Version"].is_null() {
        document["Version"] = VERSION.into();
    }
    document
}

/// The policy as a request has it.
pub fn text(policy: &Value) -> String {
    complete(policy).to_string()
}

/// What AWS's limits count, which is every character but white space.
pub fn size(policy: &Value) -> usize {
    text(policy).chars().filter(|c| !c.is_whitespace()).count()
}

/// A form in which two policies that mean the same are equal.
pub fn meaning(policy: &Value) -> Value {
    json!({ "Version": complete(policy)["Version"], "Statement": normal_statements(policy) })
}

/// The statements in a form that survives AWS, which reorders lists, unwraps those of one item,
/// quotes scalars, and spells an account as its root user.
pub fn normal_statements(policy: &Value) -> Vec<Value> {
    let normal = statements(policy).into_iter().flatten().map(|it| normal(&it, false));
    let by_text: BTreeMap<_, _> =
        map_of(normal.map(|statement| (statement.to_string(), statement)));
    by_text.into_values().collect()
}

/// Everyone whom a policy names as a principal.
pub fn principals(policy: &Value) -> BTreeSet<String> {
    fn add(value: &Value, all: &mut BTreeSet<String>) {
        match value {
            Value::Object(sorts) => sorts.values().for_each(|it| add(it, all)),
            Value::Array(several) => several.iter().for_each(|it| add(it, all)),
            one => all.extend(one.as_str().map(String::from)),
        }
    }
    let mut all = BTreeSet::new();
    for statement in normal_statements(policy) {
        add(&statement["Principal"], &mut all);
    }
    all
}

/// The ARNs of the OpenID Connect providers among them.
pub fn providers(policy: &Value) -> impl Iterator<Item = String> + use<> {
    principals(policy).into_iter().filter(|it| it.contains(":oidc-provider/"))
}

fn normal(value: &Value, is_principal: bool) -> Value {
    let scalar = |value: &Value| match plain(value) {
        arn if is_principal && arn.ends_with(":root") => {
            arn.split(':').nth(4).unwrap_or_default().to_owned()
        }
        other => other,
    };
    let texts: Vec<_> = match value {
        Value::Object(members) => {
            let said = members.iter().filter(|(key, it)| *key != "Sid" || *it != "");
            let said = said.map(|(key, it)| (key.clone(), normal(it, key == "AWS")));
            return Value::Object(map_of(said));
        }
        Value::Array(items) => items.iter().map(scalar).collect(),
        _ => vec![scalar(value)],
    };
    match &sorted(texts.iter().map(String::as_str).collect())[..] {
        [only] => json!(only),
        several => json!(several),
    }
}

/// Reports what AWS would refuse as malformed.
pub fn check(policy: &Value, holder: Holder, path: &str, problems: &mut Problems) {
    match statements(policy) {
        Err(cause) => problems.add(path, cause),
        Ok(all) if all.is_empty() => problems.add(path, "a policy needs a `Statement`"),
        Ok(all) => {
            let document = complete(policy);
            if let Some(fault) = stray_member(&document, &DOCUMENT_MEMBERS) {
                problems.add(path, format!("the policy {fault}"));
            }
            let has_version = document["Version"] == VERSION || document["Version"] == OLD_VERSION;
            problems.require(has_version, path, &format!("its `Version` must be {VERSION}"));
            for (number, statement) in (1..).zip(&all) {
                if let Some(fault) = fault(statement, holder) {
                    problems.add(path, format!("statement {number} {fault}"));
                }
            }
        }
    }
}

fn stray_member(object: &Value, known: &[&'static str]) -> Option<String> {
    let (name, _) = members(object).find(|(it, _)| !known.contains(&it.as_str()))?;
    Some(format!("has `{name}`; {}", suggest(name, known.iter().copied())))
}

fn fault(statement: &Value, holder: Holder) -> Option<String> {
    let has = |name: &str| statement.get(name).or(statement.get(format!("Not{name}"))).is_some();
    if let Some(fault) = stray_member(statement, &STATEMENT_MEMBERS) {
        return Some(fault);
    }
    let is_text = |it: &Value| it.is_string() || it.is_null();
    let is_texts = |it: &Value| it.as_array().map_or(is_text(it), |all| all.iter().all(is_text));
    let lists = ["Action", "NotAction", "Resource", "NotResource"];
    if let Some(name) = lists.into_iter().find(|name| !is_texts(&statement[name])) {
        return Some(format!("needs text, or a list of texts, for `{name}`"));
    }
    let fault = match holder {
        _ if statement["Effect"] != "Allow" && statement["Effect"] != "Deny" => {
            "needs an `Effect` of Allow or Deny"
        }
        _ if !has("Action") => "needs an `Action`",
        Holder::Identity if has("Principal") => {
            "cannot have a `Principal` in a policy of this sort"
        }
        Holder::Identity if !has("Resource") => "needs a `Resource`",
        Holder::Key | Holder::Trust if !has("Principal") => "needs a `Principal`",
        Holder::Trust if has("Resource") => "cannot have a `Resource` in a trust policy",
        _ => return None,
    };
    Some(fault.into())
}

/// Reports a policy, or several together, that passes one of AWS's limits.
pub fn check_size(size: usize, limit: usize, path: &str, problems: &mut Problems) {
    if size > limit {
        let message = format!("{size} characters are more than AWS's limit of {limit}");
        problems.add(path, format!("{message}, which does not count white space"));
    }
}
