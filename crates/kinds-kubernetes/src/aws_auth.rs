//! `Kubernetes.AwsAuth`: some entries of the aws-auth ConfigMap.
//!
//! EKS and other tools edit the same two lists, each held as one text. So a write replaces only our
//! entries in what was just read, and counts only if nobody has written since.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use ekstep_protocol::{has_unknown, pointer};
use ekstep_resource::aws::arn;
use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::document;
use ekstep_resource::json::{items, members, text};
use ekstep_resource::kind::Untyped;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::common::{Found, InCluster};
use super::want::{Mode, Want};
use super::{Rules, Shape};

/// By ARN, the resource that holds each entry of ours.
const HOLDERS: &str = "ekstep/entries";
/// The prop, the ConfigMap's key, and an entry's key for its ARN.
const LISTS: [[&str; 3]; 2] = [["roles", "mapRoles", "rolearn"], ["users", "mapUsers", "userarn"]];

/// Entries of the aws-auth ConfigMap. Those of EKS and other tools stay as they are.
#[derive(JsonSchema)]
pub(crate) struct Props {
    #[serde(flatten)]
    cluster: InCluster,
    /// By the ARN of a role, without its path. One that leaves this list loses its access.
    roles: Option<BTreeMap<String, Mapping>>,
    /// By the ARN of a user.
    users: Option<BTreeMap<String, Mapping>>,
}

#[derive(JsonSchema)]
struct Mapping {
    /// Its ARN, where that comes from a reference. The key is then only a label.
    arn: Option<String>,
    /// Its name in Kubernetes.
    username: Option<String>,
    /// Its Kubernetes groups.
    groups: Option<Vec<String>>,
}

pub(crate) struct AwsAuth;

impl Shape for AwsAuth {
    const NAME: &str = "Kubernetes.AwsAuth";
    const IMMUTABLE: &[&str] = &["/cluster/context", "/cluster/eks"];
    const RULES: Rules = Rules { check, wants, diff, ..Rules::PLAIN };
    type Props = Props;
    type Attributes = Found;
}

fn check(props: &Value, problems: &mut Problems) {
    for (prop, kind) in [("roles", "role/"), ("users", "user/")] {
        for (key, mapping) in members(&props[prop]) {
            let (path, name) = (
                pointer::child(&pointer::child("", prop), key),
                arn::parse(mapping["arn"].as_str().unwrap_or(key))
                    .and_then(|arn| arn.resource.strip_prefix(kind)),
            );
            problems.require(
                name.is_some(),
                &path,
                &format!("expected an ARN such as arn:aws:iam::123456789012:{kind}NAME"),
            );
            let has_path = prop == "roles" && name.is_some_and(|name| name.contains('/'));
            problems.require(
                !has_path,
                &path,
                "aws-auth never matches a role's ARN with its path, so leave the path out",
            );
        }
    }
}

/// The mappings of `roles` or `users` by ARN, as far as that is known.
fn declared(props: &Value, prop: &str) -> Value {
    let by_arn = |(key, mapping): (&String, &Value)| {
        let mut mapping = mapping.as_object()?.clone();
        Some((mapping.remove("arn").unwrap_or(json!(key)).as_str()?.to_owned(), mapping))
    };
    members(&props[prop]).filter_map(by_arn).collect()
}

fn me(owner: &Ownership) -> Value {
    json!(format!("{}/{}/{}", owner.subject.stack, owner.subject.stage, owner.subject.id))
}

fn holders(live: &Value) -> Value {
    serde_json::from_str(text(&live["metadata"]["annotations"][HOLDERS]))
        .ok()
        .filter(Value::is_object)
        .unwrap_or(json!({}))
}

/// Nothing if the text is not a list, which must then not be written over.
fn entries(live: &Value, key: &str) -> Option<Vec<Value>> {
    match document::yaml(text(&live["data"][key])).ok()? {
        Value::Null => Some(Vec::new()),
        list => serde_json::from_value(list).ok(),
    }
}

fn wants(props: &Value, live: &[Value], owner: &Ownership) -> Vec<Want> {
    let mut want =
        Want::at(Mode::Merge, ["v1", "ConfigMap", "configmaps"], "kube-system", "aws-auth");
    let (live, me) = (want.find(live).unwrap_or(&Value::Null), me(owner));
    let before = holders(live);
    let mut after: Value = members(&before)
        .filter(|(_, holder)| **holder != me)
        .map(|(arn, it)| (arn, it.clone()))
        .collect();
    for [prop, key, arn_key] in LISTS {
        let Some(old) = entries(live, key) else { continue };
        let declared = declared(props, prop);
        let is_replaced = |entry: &Value| {
            before[text(&entry[arn_key])] == me || declared.get(text(&entry[arn_key])).is_some()
        };
        let mut new: Vec<_> = old.iter().filter(|entry| !is_replaced(entry)).cloned().collect();
        for (arn, mapping) in members(&declared) {
            new.push(
                mapping
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, it)| (key.as_str(), it.clone()))
                    .chain([(arn_key, json!(arn))])
                    .collect(),
            );
            after[arn] = me.clone();
        }
        if (!same_set(&old, &new) || old.len() != new.len()) && !has_unknown(&props[prop]) {
            let lines: String = new.iter().map(|entry| format!("- {entry}\n")).collect();
            want.manifest["data"][key] =
                if lines.is_empty() { "[]\n".into() } else { lines.into() };
        }
    }
    if after != before {
        want.manifest["metadata"]["annotations"][HOLDERS] = after.to_string().into();
    } else if live.is_null() {
        // With nothing to put in it, a ConfigMap that is missing may stay so.
        want.mode = Mode::Absent;
    }
    vec![want]
}

fn diff(input: &Untyped, owner: &Ownership, diff: &mut Diff) {
    let (live, me) = (&input.attributes["objects"][0], me(owner));
    let holders = holders(live);
    diff.itemised = true;
    for [prop, key, arn_key] in LISTS {
        let Some(entries) = entries(live, key) else {
            diff.problems.add(
                &pointer::child("", prop),
                format!("{key} in the cluster is not a YAML list; mend it by hand first"),
            );
            continue;
        };
        let declared = &declared(&input.props, prop);
        let held = items(&json!(entries))
            .map(|entry| text(&entry[arn_key]).to_owned())
            .filter(|arn| holders[arn] == me)
            .collect::<Vec<_>>();
        for arn in members(declared)
            .map(|(arn, _)| arn)
            .chain(&held)
            .collect::<std::collections::BTreeSet<_>>()
        {
            let (path, mut current) = (
                pointer::child(&pointer::child("", prop), arn),
                json!(entries.iter().find(|entry| entry[arn_key] == **arn)),
            );
            current.as_object_mut().map(|entry| entry.remove(arn_key));
            let is_taken = !current.is_null() && holders[arn] != me && input.props["force"] != true;
            diff.problems.require(
                !is_taken,
                &path,
                "EKS or another tool has an entry for this ARN; `force: true` takes it over",
            );
            diff.update(&path, &current, &declared[arn]);
            if declared[arn].is_null() && input.unknown.is_empty() {
                diff.disrupt(format!("{arn} loses its access"));
            }
        }
    }
}
