//! `Kubernetes.AwsAuth`: some entries of the aws-auth ConfigMap.
//!
//! EKS and other tools edit the same two lists, each held as one text. So a write replaces only our
//! entries in what was just read, and counts only if nobody has written since.

mod model;

use std::collections::{BTreeMap, BTreeSet};

use ekstep_protocol::{Members, pointer};
use ekstep_resource::aws::arn;
use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::json::members;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;
use ekstep_resource::{Subject, document};
use serde_json::{Value, json};

use self::model::{Mapping, Props};
use crate::apply::{Intent, Job, Keys, Kind, Mode, Scope, Survey, Want, Wants, meta};
use crate::attributes::Found;
use crate::cluster::body::Body;
use crate::cluster::{Live, WellKnown};
use crate::props::InCluster;

const CONFIG_MAP: WellKnown =
    WellKnown { api_version: "v1", kind: "ConfigMap", plural: "configmaps" };

/// The annotation that holds the [`Holders`].
const HOLDERS: &str = "ekstep/entries";

/// By ARN, the resource that holds each entry which ekstep wrote.
type Holders = BTreeMap<String, String>;

/// One of the two lists, with what the props declare in it.
struct List<'a> {
    /// The pointer to its prop.
    prop: &'static str,
    /// Its key in the ConfigMap.
    key: &'static str,
    /// The key under which an entry has its ARN.
    arn_key: &'static str,
    /// What the last part of such an ARN starts with.
    arn_type: &'static str,
    mappings: &'a Option<BTreeMap<String, Mapping>>,
}

pub struct AwsAuth;

impl Kind for AwsAuth {
    const META: Meta = meta("Kubernetes.AwsAuth", "the aws-auth of", Keys::CLUSTER);
    type Props = Props;
    type Attributes = Found;

    fn check(props: &Props, problems: &mut Problems) {
        for List { prop, arn_type, mappings, .. } in props.lists() {
            for (key, mapping) in mappings.iter().flatten() {
                let path = pointer::child(prop, key);
                let arn = arn::parse(mapping.arn.as_ref().unwrap_or(key));
                let name = arn.and_then(|arn| arn.resource.strip_prefix(arn_type));
                let example = format!("arn:aws:iam::123456789012:{arn_type}NAME");
                problems.require(
                    name.is_some(),
                    &path,
                    &format!("expected an ARN such as {example}"),
                );
                let has_path = arn_type == "role/" && name.is_some_and(|name| name.contains('/'));
                let rule =
                    "aws-auth never matches a role's ARN with its path, so leave the path out";
                problems.require(!has_path, &path, rule);
            }
        }
    }

    fn attributes(_: &Props, seen: &Survey) -> Found {
        Found::of(seen)
    }

    fn recall(attributes: &Found) -> Survey {
        attributes.survey()
    }
}

impl Intent for Props {
    fn in_cluster(&self) -> &InCluster {
        &self.in_cluster
    }

    fn wants(&self, scope: Scope, live: &[Live]) -> Wants {
        let mut want = Want::well_known(Mode::Merge, CONFIG_MAP, Some("kube-system"), "aws-auth");
        let (live, me) = (want.find(live), holder_name(&scope.input.subject));
        let before = holders(live);
        let mut after = before.clone();
        after.retain(|_, holder| *holder != me);
        for list in self.lists() {
            let Some(old) = list.entries(live) else { continue };
            let declared = list.declared(scope);
            let is_replaced =
                |arn: &str| before.get(arn) == Some(&me) || declared.contains_key(arn);
            let mut new = old.clone();
            new.retain(|entry| !list.arn_of(entry).is_some_and(is_replaced));
            for (arn, mut entry) in declared {
                entry.insert(list.arn_key.into(), arn.as_str().into());
                new.push(entry.into());
                after.insert(arn, me.clone());
            }
            if (!same_set(&old, &new) || old.len() != new.len()) && scope.knows(list.prop) {
                want.manifest["data"][list.key] = as_yaml(&new).into();
            }
        }
        if after != before {
            want.manifest["metadata"]["annotations"][HOLDERS] = json!(after).to_string().into();
        }
        Wants::Several(vec![want])
    }

    /// Lists the changes by ARN, in place of the two texts that hold them.
    fn diff(&self, job: &Job, seen: &Survey, diff: &mut Diff) {
        let (live, me) = (seen.objects.first(), holder_name(&job.input.subject));
        let holders = holders(live);
        let is_held = |arn: &str| holders.get(arn) == Some(&me);
        diff.itemised = true;
        for list in self.lists() {
            let Some(entries) = list.entries(live) else {
                let problem = "in the cluster is not a YAML list; mend it by hand first";
                diff.problems.add(list.prop, format!("{} {problem}", list.key));
                continue;
            };
            let declared = list.declared(job.scope());
            let held = entries.iter().filter_map(|it| list.arn_of(it)).filter(|arn| is_held(arn));
            for arn in declared.keys().map(String::as_str).chain(held).collect::<BTreeSet<_>>() {
                let path = pointer::child(list.prop, arn);
                let current = entries.iter().find(|entry| list.arn_of(entry) == Some(arn));
                let current = current.map(|entry| without(list.arn_key, entry));
                let may_write = current.is_none() || is_held(arn) || self.in_cluster.is_forced();
                let problem =
                    "EKS or another tool has an entry for this ARN; `force: true` takes it over";
                diff.problems.require(may_write, &path, problem);
                diff.update(&path, &current.as_ref(), &declared.get(arn));
                if !declared.contains_key(arn) && job.input.unknown.is_empty() {
                    diff.disrupt(format!("{arn} loses its access"));
                }
            }
        }
    }

    fn undoing(&self) -> Option<Box<dyn Intent>> {
        Some(Box::new(Props { in_cluster: self.in_cluster.clone(), roles: None, users: None }))
    }
}

impl Props {
    fn lists(&self) -> [List<'_>; 2] {
        let Props { roles, users, .. } = self;
        [
            List {
                prop: "/roles",
                key: "mapRoles",
                arn_key: "rolearn",
                arn_type: "role/",
                mappings: roles,
            },
            List {
                prop: "/users",
                key: "mapUsers",
                arn_key: "userarn",
                arn_type: "user/",
                mappings: users,
            },
        ]
    }
}

impl List<'_> {
    /// The declared entries without their ARNs, by ARN, as far as those are known.
    fn declared(&self, scope: Scope) -> BTreeMap<String, Members> {
        let mut entries = BTreeMap::new();
        for (key, mapping) in self.mappings.iter().flatten() {
            let path = pointer::child(self.prop, key);
            if scope.knows(&pointer::child(&path, "arn")) {
                let mut entry = without("arn", &scope.json(&path, mapping));
                entry.retain(|_, value| !value.is_null());
                entries.insert(mapping.arn.as_ref().unwrap_or(key).clone(), entry);
            }
        }
        entries
    }

    /// The entries in the cluster. They stay JSON, because those of others are written back with
    /// whatever they hold. Nothing if the text is not a list, which must then not be written over.
    fn entries(&self, live: Option<&Live>) -> Option<Vec<Value>> {
        let text = match live.map(Live::body) {
            Some(Body::ConfigMap(map)) => map.data.get(self.key).map_or("", String::as_str),
            _ => "",
        };
        match document::yaml(text).ok()? {
            Value::Null => Some(Vec::new()),
            Value::Array(entries) => Some(entries),
            _ => None,
        }
    }

    fn arn_of<'e>(&self, entry: &'e Value) -> Option<&'e str> {
        entry[self.arn_key].as_str()
    }
}

fn holder_name(Subject { stack, stage, id, .. }: &Subject) -> String {
    format!("{stack}/{stage}/{id}")
}

fn holders(live: Option<&Live>) -> Holders {
    match live.and_then(|live| live.annotation(HOLDERS)).map(serde_json::from_str) {
        Some(Ok(holders)) => holders,
        // With a damaged annotation every entry counts as somebody else's, so none is removed.
        Some(Err(_)) | None => Holders::new(),
    }
}

fn without(key: &str, entry: &Value) -> Members {
    let others = members(entry).filter(|(name, _)| *name != key);
    others.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// JSON is YAML too, so each entry takes one line.
fn as_yaml(entries: &[Value]) -> String {
    if entries.is_empty() {
        return "[]\n".into();
    }
    entries.iter().map(|entry| format!("- {entry}\n")).collect()
}
