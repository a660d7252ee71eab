//! `Kubernetes.Secret`.
//!
//! Under `ekstep-host`, values never reach the component. Each is a sealed placeholder, the same
//! for the same value, which the host swaps in and out at the wire.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use data_encoding::{BASE64, HEXLOWER};
use ekstep_protocol::{SEALED, has_unknown, pointer};
use ekstep_resource::diff::Diff;
use ekstep_resource::json::{members, text};
use ekstep_resource::kind::Untyped;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use schemars::JsonSchema;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::common::{FoundOne, Named};
use super::want::{Mode, Want, is_ours};
use super::{Rules, Shape};

/// A Kubernetes Secret. Its values appear in no plan, log, state or journal.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    named: Named,
    /// Such as kubernetes.io/tls. Default: Opaque.
    r#type: Option<String>,
    /// Once true, changing a value takes a new Secret.
    immutable: Option<bool>,
    /// Values in base64.
    #[schemars(extend("x-secret" = "base64"))]
    data: Option<BTreeMap<String, String>>,
    /// Values as text.
    #[schemars(extend("x-secret" = "text"))]
    string_data: Option<BTreeMap<String, String>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    #[serde(flatten)]
    found: FoundOne,
    /// Its type.
    r#type: String,
    /// Its values, which only the props of another Secret can refer to.
    #[schemars(extend("x-secret" = "base64"))]
    data: BTreeMap<String, String>,
    /// A salted hash of all its values. Put it in a pod's annotation to restart that on a change.
    #[schemars(extend("x-sensitive" = "unsalted"))]
    content_hash: String,
}

pub(crate) struct Secret;

impl Shape for Secret {
    const NAME: &str = "Kubernetes.Secret";
    const IMMUTABLE: &[&str] =
        &["/cluster/context", "/cluster/eks", "/name", "/namespace", "/type"];
    const RULES: Rules = Rules { check, wants, single: true, describe, diff, ..Rules::PLAIN };
    type Props = Props;
    type Attributes = Attributes;
}

fn check(props: &Value, problems: &mut Problems) {
    for section in ["data", "stringData"] {
        for (key, _) in members(&props[section]) {
            let path = pointer::child(&format!("/{section}"), key);
            let is_key = (1..=253).contains(&key.len())
                && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            problems.require(is_key, &path, "a key takes letters, digits, `-`, `_` and `.`");
            problems.require(
                section == "data" || props["data"].get(key).is_none(),
                &path,
                "this key is in `data` too",
            );
        }
    }
    let needed: &[&str] = match text(&props["type"]) {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        _ => &[],
    };
    let is_whole = Mode::of(props) == Mode::Own
        && problems.can_judge("/data")
        && problems.can_judge("/stringData");
    for key in needed
        .iter()
        .filter(|key| is_whole && props["data"].get(key).or(props["stringData"].get(key)).is_none())
    {
        problems.add("/type", format!("a Secret of this type needs the key `{key}`"));
    }
}

fn wants(props: &Value, _: &[Value], owner: &Ownership) -> Vec<Want> {
    let mut want = Want::named(props, owner, ["v1", "Secret", "secrets"]);
    // The server never gives `stringData` back, and could not track who owns its keys.
    let encode = |value: &Value| match value.as_str() {
        Some(plain) if !plain.starts_with(SEALED) => BASE64.encode(plain.as_bytes()).into(),
        _ => value.clone(),
    };
    let data = members(&props["data"]).map(|(key, value)| (key, value.clone()));
    want.manifest["data"] = data
        .chain(members(&props["stringData"]).map(|(key, value)| (key, encode(value))))
        .collect();
    (want.manifest["type"], want.manifest["immutable"]) =
        (props["type"].clone(), props["immutable"].clone());
    vec![want]
}

fn describe(_: &Value, live: &Value, attributes: &mut Value) {
    let data = live.get("data").cloned().unwrap_or(json!({}));
    // Placeholders are salted already. The UID salts the values that another host passes as they are.
    attributes["contentHash"] =
        HEXLOWER.encode(&Sha256::digest(format!("{}{data}", live["metadata"]["uid"]))[..16]).into();
    (attributes["type"], attributes["data"]) = (live["type"].clone(), data);
}

fn diff(input: &Untyped, owner: &Ownership, diff: &mut Diff) {
    let (props, live) = (&input.props, &input.attributes["objects"][0]);
    if live.is_null() || Mode::of(props) == Mode::Read {
        return;
    }
    let wanted = &wants(props, &[], owner)[0].manifest["data"];
    let is_own = Mode::of(props) == Mode::Own;
    let mut fixed = Vec::new();
    if let Some(kind) = props.get("type").or(input
        .previous_props
        .get("type")
        .filter(|_| is_own)
        .and(Some(&json!("Opaque"))))
        && !has_unknown(kind)
    {
        fixed.push(("/type".to_owned(), live["type"].clone(), kind.clone()));
    }
    if live["immutable"] == true {
        let dropped = members(&live["data"]).filter(|_| is_own && is_ours(live, owner));
        let keys: std::collections::BTreeSet<_> =
            members(wanted).chain(dropped).map(|(key, _)| key).collect();
        fixed.extend(keys.into_iter().map(|key| {
            (pointer::child("/data", key), live["data"][key].clone(), wanted[key].clone())
        }));
        fixed.extend(
            is_own.then(|| ("/immutable".into(), true.into(), json!(props["immutable"] == true))),
        );
    }
    for (path, from, to) in fixed.into_iter().filter(|(_, from, to)| from != to) {
        match is_own {
            true => diff.replace(&path, &from, &to),
            false => diff.problems.add(
                &path,
                "this cannot change in an existing Secret, and a patch never replaces one",
            ),
        }
    }
}
