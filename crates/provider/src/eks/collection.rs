//! Finding, listing and comparing the objects of one EKS collection, such as node groups.

use ekstep_machine::{Io, try_join_all};
use serde_json::Value;

use super::object::{self, Object};
use super::target::{SECOND_LOOK_MS, Target};
use crate::aws::rest::Rest;
use crate::aws::{encode, optional};
use crate::call::{Call, Subject};
use crate::diff::Diff;
use crate::error::{Code, Error, Result};
use crate::kind::{Presence, Reading, Untyped};
use crate::naming::NameRule;
use crate::permits::{Permits, or_any};
use crate::tags::{Owner, Tags};

/// How the EKS API spells one kind of object.
pub(super) struct Collection {
    /// What messages call it: `node group`.
    pub noun: &'static str,
    /// What follows Create, Describe and Delete in an action's name: `Nodegroup`.
    pub action: &'static str,
    /// Its part of the path: `node-groups`.
    pub segment: &'static str,
    /// The member that holds it in a Describe reply: `nodegroup`.
    pub item_key: &'static str,
    /// The member that holds its names in a List reply: `nodegroups`.
    pub list_key: &'static str,
    pub name_key: &'static str,
    pub arn_key: &'static str,
    pub names: NameRule,
    /// Turns a described object into attributes, or rejects it as incomplete.
    pub attributes: fn(Value) -> Option<Value>,
}

impl Collection {
    pub fn path(&self, cluster: &str) -> String {
        format!("/clusters/{}/{}", encode(cluster), self.segment)
    }

    pub fn decode(&self, mut reply: Value) -> Option<Object> {
        let body = reply.get_mut(self.item_key)?.take();
        let issues = object::issues(&body);
        let attributes = (self.attributes)(body)?;
        let text = |key| attributes[key].as_str().map(String::from);
        let (arn, status) = (text(self.arn_key)?, text("status")?);
        Some(Object { arn, status, tags: tags_of(&attributes), issues, attributes })
    }

    pub async fn describe(&self, io: &Io, cluster: &str, name: &str) -> Result<Option<Object>> {
        let path = format!("{}/{}", self.path(cluster), encode(name));
        let request = Rest::eks(format!("Describe{}", self.action), "GET", path);
        optional(request.fetch(io, &|reply| self.decode(reply)).await)
    }

    /// The objects of one cluster whose names pass `wanted`. Any may vanish on the way.
    async fn members(
        &self,
        io: &Io,
        cluster: &str,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Object>> {
        let request = Rest::eks(format!("List{}s", self.action), "GET", self.path(cluster));
        let names = optional(request.names(io, self.list_key).await)?.unwrap_or_default();
        let wanted = names.iter().filter(|name| wanted(name));
        let objects = try_join_all(wanted.map(|name| self.describe(io, cluster, name))).await?;
        Ok(objects.into_iter().flatten().collect())
    }

    pub async fn list(&self, io: &Io) -> Result<Vec<Value>> {
        let request = Rest::eks("ListClusters", "GET", "/clusters".into());
        let clusters = request.names(io, "clusters").await?;
        let members = clusters.iter().map(|cluster| self.members(io, cluster, &|_| true));
        Ok(try_join_all(members).await?.into_iter().flatten().map(|o| o.attributes).collect())
    }

    pub async fn read(&'static self, call: &Call, input: &Untyped) -> Result<Reading> {
        let Some(target) = Target::locate(self, call, input)? else {
            return Ok(Reading::default());
        };
        if call.options.interrupted {
            // What was sent just before the interruption may not show yet.
            call.io.sleep(SECOND_LOOK_MS).await;
        }
        let expected = !input.attributes.is_null();
        let mut found = if expected { target.expect().await? } else { target.describe().await? };
        let generated = input.attributes.is_null() && input.props[self.name_key].is_null();
        if found.is_none() && generated && call.options.discover {
            found = self.discover(call, &target.cluster).await?;
        }
        let Some(object) = found else { return Ok(Reading::default()) };
        Ok(Reading {
            state: if call.owner().owns(&object.tags) {
                Presence::Owned
            } else {
                Presence::Unowned
            },
            owner: call.owner().found_in(&object.tags),
            address: self.address(&object.attributes),
            attributes: Some(object.attributes),
            ..Reading::default()
        })
    }

    /// Finds this subject's object when its instance id is lost, or was another tool's.
    async fn discover(&self, call: &Call, cluster: &str) -> Result<Option<Object>> {
        let wanted = |name: &str| self.names.could_generate(&call.subject, name);
        let mut found = self.members(&call.io, cluster, &wanted).await?;
        found.retain(|object| call.owner().owns(&object.tags) && object.status != "DELETING");
        if found.len() <= 1 {
            return Ok(found.pop());
        }
        let names: Vec<_> =
            found.iter().filter_map(|o| o.attributes[self.name_key].as_str()).collect();
        let message =
            format!("several {}s have this resource's tags: {}", self.noun, names.join(", "));
        let hint = format!("set `{}` to the one to keep, or delete the others", self.name_key);
        Err(Error::new(Code::Ambiguous, message).hint(hint))
    }

    /// `cluster/name`, from props or attributes that hold both.
    fn address(&self, json: &Value) -> Option<String> {
        Some(format!("{}/{}", json["clusterName"].as_str()?, json[self.name_key].as_str()?))
    }

    /// Permits what every collection needs, and `own` actions on the object itself.
    pub fn permits(&self, input: &Untyped, subject: &Subject, own: &[&str], permits: &mut Permits) {
        let (cluster, name) = (or_any(&input.props["clusterName"]), &input.props[self.name_key]);
        let [create, describe, delete, list] =
            [("Create", ""), ("Describe", ""), ("Delete", ""), ("List", "s")]
                .map(|(verb, plural)| format!("eks:{verb}{}{plural}", self.action));
        let parent = format!("arn:*:eks:${{Region}}:*:cluster/{cluster}");
        // Tagging at creation is authorised against the cluster.
        permits.add(&[&create, "eks:DescribeCluster", "eks:TagResource"], &parent);
        if name.is_null() {
            permits.add(&[&list], &parent);
        }
        let name =
            if name.is_null() { self.names.pattern(subject) } else { or_any(name).to_owned() };
        let object = format!(
            "arn:*:eks:${{Region}}:*:{}/{cluster}/{name}/*",
            self.action.to_ascii_lowercase()
        );
        permits.add(&[&describe, &delete, "eks:TagResource", "eks:UntagResource"], &object);
        permits.add(own, &object);
    }

    /// Compares what every collection has: place, status and tags.
    pub fn diff(&self, input: &Untyped, owner: &Owner, diff: &mut Diff) {
        let Untyped { props, attributes: observed, .. } = input;
        diff.address = self.address(props);
        if observed.is_null() {
            return owner.diff(None, &tags_of(props), diff);
        }
        diff.replace("/clusterName", &observed["clusterName"], &props["clusterName"]);
        // Dropping a fixed name leaves the object as it is, and frees its successors to differ.
        if let Some(name) = props.get(self.name_key) {
            diff.replace(&format!("/{}", self.name_key), &observed[self.name_key], name);
            diff.same_name = *name == observed[self.name_key]
                && props["clusterName"].as_str().is_none_or(|name| observed["clusterName"] == name);
        }
        match observed["status"].as_str().unwrap_or_default() {
            "ACTIVE" => {}
            "DEGRADED" => {
                diff.warn(format!("the {} is DEGRADED: see its health issues", self.noun))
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
