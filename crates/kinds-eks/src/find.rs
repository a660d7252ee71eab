//! Reading the objects of a collection: one, a cluster's, or all.

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::eks::CLUSTER_KIND;
use ekstep_resource::aws::rest::{Rest, compact};
use ekstep_resource::aws::{encode, optional};
use ekstep_resource::call::Call;
use ekstep_resource::call::SECOND_LOOK_MS;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kind::{Presence, Reading, Untyped};
use ekstep_resource::sizing::current_size;
use serde_json::{Value, json};

use super::collection::{Collection, Naming, tags_of};
use super::object::Object;
use super::target::Target;

impl Collection {
    pub async fn describe(&self, io: &Io, cluster: &str, name: &str) -> Result<Option<Object>> {
        let (Naming::Namespaced(_), Some((namespace, name))) = (&self.naming, name.split_once('/'))
        else {
            return self.fetch(io, cluster, name).await;
        };
        let request =
            self.listing(cluster).query("namespace", namespace).query(self.name_key, name);
        let mut found = self.fetch_listed(io, cluster, request, &|_| true).await?;
        found.retain(|it| {
            it.attributes["namespace"] == namespace && it.attributes[self.name_key] == name
        });
        Ok(found.pop())
    }

    /// `key` is what stands for the object in its path.
    pub async fn fetch(&self, io: &Io, cluster: &str, key: &str) -> Result<Option<Object>> {
        let path = format!("{}/{}", self.path(cluster), encode(key));
        let request = Rest::eks(format!("Describe{}", self.action), "GET", path);
        let whole = async {
            let mut object = request.fetch(io, &|reply| self.decode(reply)).await?;
            if let Some(complete) = self.complete {
                complete(io, &object.path, &mut object.attributes).await?;
            }
            Ok(object)
        };
        if_any(whole.await)
    }

    pub fn listing(&self, cluster: &str) -> Rest {
        Rest::eks(self.list_action(), "GET", self.path(cluster))
    }

    /// Any object, or the whole cluster, may vanish on the way.
    async fn fetch_listed(
        &self,
        io: &Io,
        cluster: &str,
        listing: Rest,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Object>> {
        let items = if_any(listing.pages(io, self.list_key).await)?.unwrap_or_default();
        let keys = items.iter().filter_map(|item| match self.naming {
            Naming::Namespaced(id_key) => item[id_key].as_str(),
            _ => item.as_str(),
        });
        let objects =
            try_join_all(keys.filter(|key| wanted(key)).map(|key| self.fetch(io, cluster, key)))
                .await?;
        Ok(objects.into_iter().flatten().collect())
    }

    pub async fn members(&self, io: &Io, cluster: &str) -> Result<Vec<Object>> {
        self.fetch_listed(io, cluster, self.listing(cluster), &|_| true).await
    }

    /// The members of every cluster.
    pub async fn everywhere(&self, io: &Io) -> Result<Vec<Object>> {
        let clusters =
            Rest::eks("ListClusters", "GET", "/clusters".into()).names(io, "clusters").await?;
        Ok(try_join_all(clusters.iter().map(|cluster| self.members(io, cluster))).await?.concat())
    }

    pub async fn list(&self, call: &Call) -> Result<Vec<Value>> {
        let io = &call.io;
        let objects = match (&call.options.cluster, self.is_cluster()) {
            (Some(name), true) => self.fetch(io, name, name).await?.into_iter().collect(),
            (Some(cluster), false) => self.members(io, cluster).await?,
            (None, true) => self.members(io, "").await?,
            (None, false) => self.everywhere(io).await?,
        };
        Ok(objects.into_iter().map(|object| object.attributes).collect())
    }

    /// An object as a resource to write into a stack file. `props` is without place and tags.
    pub fn export(&self, call: &Call, attributes: &Value, title: &str, mut props: Value) -> Value {
        for key in self.name_keys().into_iter().chain([self.cluster_key()]) {
            props[key] = attributes[key].clone();
        }
        let (marks, tags) = call.owner().split(tags_of(attributes));
        props["tags"] = json!(tags);
        let order: Vec<_> = [self.cluster_key()].into_iter().chain(self.name_keys()).collect();
        // Which props may refer to which attributes of the cluster, where the two are equal.
        let links =
            (!self.is_cluster()).then(|| json!({ "clusterName": "name", "version": "version" }));
        json!({ "title": title, "props": compact(props), "first": order, "links": links, "owner": marks })
    }

    pub async fn read(&'static self, call: &Call, input: &Untyped) -> Result<Reading> {
        let Some(target) = Target::locate(self, call, input)? else {
            return Ok(Reading::default());
        };
        if call.options.interrupted {
            // What was sent just before the interruption may not show yet.
            call.io.sleep(SECOND_LOOK_MS).await;
        }
        let is_to_be_made = |it: &ekstep_protocol::Upstream| {
            it.attributes["name"] == target.cluster && it.attributes["arn"].is_null()
        };
        let expected = !input.attributes.is_null();
        let mut found = if expected { target.expect().await? } else { target.describe().await? };
        if found.is_none()
            && !expected
            && input.props[self.name_key].is_null()
            && call.options.discover
            && !input.upstream(CLUSTER_KIND).any(is_to_be_made)
        {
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
        let Naming::Free(rule) = &self.naming else { return Ok(None) };
        let wanted = |name: &str| rule.could_generate(&call.subject, name);
        let mut found =
            self.fetch_listed(&call.io, cluster, self.listing(cluster), &wanted).await?;
        found.retain(|object| call.owner().owns(&object.tags) && object.status != "DELETING");
        if call.options.creating {
            return Ok(found
                .into_iter()
                .max_by_key(|it| (it.status == "ACTIVE", current_size(&it.attributes))));
        }
        if found.len() <= 1 {
            return Ok(found.pop());
        }
        let names: Vec<_> = found.iter().filter_map(|it| self.name(&it.attributes)).collect();
        let message =
            format!("several {}s have this resource's tags: {}", self.noun, names.join(", "));
        let hint = format!("set `{}` to the one to keep, or delete the others", self.name_key);
        Err(Error::new(Code::Ambiguous, message).hint(hint))
    }
}

/// A cluster that authenticates by ConfigMap alone refuses even to say that it has no access entries.
fn if_any<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error)
            if error.code == Code::Rejected && error.message.contains("authentication mode") =>
        {
            Ok(None)
        }
        other => optional(other),
    }
}
