//! How the EKS API spells one kind of object, and what follows from that without any I/O.

use std::pin::Pin;

use ekstep_machine::Io;
use ekstep_resource::aws::encode;
use ekstep_resource::call::Subject;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::Result;
use ekstep_resource::kind::Untyped;
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::tags::{Ownership, Tags};
use serde_json::Value;

use super::object::{self, Object};

/// Adds to an object's attributes what takes further requests. The text is the object's path.
pub(super) type Complete =
    for<'a> fn(&'a Io, &'a str, &'a mut Value) -> Pin<Box<dyn Future<Output = Result<()>> + 'a>>;

pub(super) struct Collection {
    /// What messages call it: `node group`.
    pub noun: &'static str,
    /// What follows Create, Describe and Delete in an action's name: `Nodegroup`.
    pub action: &'static str,
    /// Its part of the path: `node-groups`. Empty for clusters, which are in nothing.
    pub segment: &'static str,
    /// The member that holds it in a Describe reply: `nodegroup`.
    pub item_key: &'static str,
    /// The member that holds its names in a List reply: `nodegroups`.
    pub list_key: &'static str,
    pub name_key: &'static str,
    pub arn_key: &'static str,
    /// What its ARNs call it: `nodegroup`.
    pub arn_type: &'static str,
    pub naming: Naming,
    /// Whether an update can cure a failed create or update.
    pub curable: bool,
    /// Turns a described object into attributes, or rejects it as incomplete.
    pub attributes: fn(Value) -> Option<Value>,
    pub complete: Option<Complete>,
}

pub(super) enum Naming {
    /// The props may give a name. Otherwise one is generated.
    Free(NameRule),
    /// The props always give it.
    Given,
    /// It is known by `namespace/name`, but its path holds an id that EKS chose, under this key.
    Namespaced(&'static str),
}

impl Collection {
    pub fn is_cluster(&self) -> bool {
        self.segment.is_empty()
    }

    pub fn cluster_key(&self) -> &'static str {
        if self.is_cluster() { self.name_key } else { "clusterName" }
    }

    /// The props that together say which object is meant, within its cluster.
    pub fn name_keys(&self) -> Vec<&'static str> {
        let namespace = matches!(self.naming, Naming::Namespaced(_)).then_some("namespace");
        namespace.into_iter().chain([self.name_key]).collect()
    }

    /// From props or attributes that hold it.
    pub fn name(&self, json: &Value) -> Option<String> {
        let parts: Option<Vec<_>> = self.name_keys().iter().map(|key| json[key].as_str()).collect();
        Some(parts?.join("/"))
    }

    /// `cluster/name`, or the name of a cluster.
    pub fn address(&self, json: &Value) -> Option<String> {
        let name = self.name(json)?;
        if self.is_cluster() {
            Some(name)
        } else {
            Some(format!("{}/{name}", json["clusterName"].as_str()?))
        }
    }

    pub fn list_action(&self) -> String {
        match self.action.strip_suffix('y') {
            Some(stem) => format!("List{stem}ies"),
            None => format!("List{}s", self.action),
        }
    }

    pub fn path(&self, cluster: &str) -> String {
        if self.is_cluster() {
            "/clusters".into()
        } else {
            format!("/clusters/{}/{}", encode(cluster), self.segment)
        }
    }

    pub fn decode(&self, mut reply: Value) -> Option<Object> {
        let body = reply.get_mut(self.item_key)?.take();
        let issues = object::issues(&body);
        let attributes = (self.attributes)(body)?;
        let text = |key| attributes[key].as_str().map(String::from);
        let key = text(if let Naming::Namespaced(id_key) = self.naming {
            id_key
        } else {
            self.name_key
        })?;
        let path = format!("{}/{}", self.path(&text(self.cluster_key())?), encode(&key));
        // The kinds that change at once have no status.
        let (arn, status) =
            (text(self.arn_key)?, text("status").unwrap_or_else(|| "ACTIVE".into()));
        Some(Object { arn, path, status, tags: tags_of(&attributes), issues, attributes })
    }

    /// Permits what every collection needs, and `own` actions on the object itself.
    pub fn permissions(
        &self,
        input: &Untyped,
        subject: &Subject,
        own: &[&str],
        permissions: &mut Permissions,
    ) {
        let [create, describe, delete] =
            ["Create", "Describe", "Delete"].map(|verb| format!("eks:{verb}{}", self.action));
        let (name, list) = (&input.props[self.name_key], format!("eks:{}", self.list_action()));
        let (name, is_searched) = match &self.naming {
            Naming::Free(rule) if name.is_null() => (rule.pattern(subject), true),
            Naming::Namespaced(_) => ("*".to_owned(), true),
            // An access entry's ARN holds a digest of its principal's, not the whole.
            _ if or_any(name).contains(':') => ("*".to_owned(), false),
            _ => (or_any(name).to_owned(), false),
        };
        let arn = |rest: String| format!("arn:*:eks:${{Region}}:*:{rest}");
        let cluster = or_any(&input.props["clusterName"]);
        let (parent, object) = match self.is_cluster() {
            true => ("*".to_owned(), arn(format!("cluster/{name}"))),
            false if name == "*" => {
                (arn(format!("cluster/{cluster}")), arn(format!("{}/{cluster}/*", self.arn_type)))
            }
            false => (
                arn(format!("cluster/{cluster}")),
                arn(format!("{}/{cluster}/{name}/*", self.arn_type)),
            ),
        };
        permissions.add(&[&create], &parent);
        if is_searched {
            permissions.add(&[&list], &parent);
        }
        if !self.is_cluster() {
            // Tagging at creation is authorised against the cluster.
            permissions.add(&["eks:DescribeCluster", "eks:TagResource"], &parent);
        }
        permissions.add(&[&describe, &delete, "eks:TagResource", "eks:UntagResource"], &object);
        permissions.add(own, &object);
    }

    /// Compares what every collection has: place, status and tags.
    pub fn diff(&self, input: &Untyped, owner: &Ownership, diff: &mut Diff) {
        let Untyped { props, attributes: observed, .. } = input;
        diff.address = self.address(props);
        let cluster = if observed.is_null() { props } else { observed }["clusterName"].as_str();
        diff.parent = cluster.map(ekstep_resource::aws::eks::cluster_parent);
        if observed.is_null() {
            return owner.diff(None, &tags_of(props), diff);
        }
        // Dropping a fixed name leaves the object as it is, and frees its successors to differ.
        diff.same_name = self.name(props).is_some();
        for key in self.name_keys().into_iter().chain((!self.is_cluster()).then_some("clusterName"))
        {
            if let Some(value) = props.get(key) {
                diff.replace(&format!("/{key}"), &observed[key], value);
                diff.same_name &= !value.is_string() || *value == observed[key];
            }
        }
        match observed["status"].as_str().unwrap_or("ACTIVE") {
            "ACTIVE" => {}
            "DEGRADED" => {
                diff.warn(format!("the {} is DEGRADED: see its health issues", self.noun))
            }
            status @ ("CREATE_FAILED" | "UPDATE_FAILED") if self.curable => {
                diff.update("/status", status, "ACTIVE")
            }
            status if status == "DELETING" || status.ends_with("FAILED") => {
                diff.leaving = status == "DELETING";
                diff.broken = !diff.leaving;
                diff.replace("/status", status, "ACTIVE");
            }
            status => diff.update("/status", status, "ACTIVE"),
        }
        owner.diff(Some(&tags_of(observed)), &tags_of(props), diff);
    }
}

/// The `tags` of props or attributes. A value that is not yet known counts as empty.
pub(super) fn tags_of(json: &Value) -> Tags {
    let tags = json["tags"].as_object().into_iter().flatten();
    tags.map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().to_owned())).collect()
}
