//! Where a cluster keeps the objects of each kind.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ekstep_machine::{Pace, try_join_all};
use ekstep_resource::aws::encode;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{items, text};
use serde_json::Value;

use super::api::base_path;
use super::{Api, Endpoint, Live, Reference};

/// How long a kind that was defined a moment ago may take to be served.
const DEFINITION_MS: u64 = 30_000;

/// Asks discovery about each version of a group once.
pub struct Discovery<'a> {
    pub api: Api<'a>,
    /// The replies so far, by their paths. What the cluster does not serve has null.
    replies: RefCell<BTreeMap<String, Value>>,
}

impl<'a> Discovery<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Discovery { api, replies: RefCell::default() }
    }

    /// Asks about the kinds of many objects side by side, so that no question is asked twice.
    pub async fn prepare(&self, objects: &[&Reference]) -> Result<()> {
        let mut paths: Vec<_> = objects.iter().map(|it| base_path(&it.api_version)).collect();
        paths.sort();
        paths.dedup();
        try_join_all(paths.iter().map(|path| self.ask(path))).await.map(drop)
    }

    /// Whether the kind of an object lives in namespaces, if it is served and has been asked about.
    pub fn is_namespaced(&self, object: &Reference) -> Option<bool> {
        self.served(object).map(|served| served["namespaced"] == true)
    }

    /// Gives nothing if the cluster does not serve the object's kind in its version. With the kind's
    /// `plural`, there is nothing to ask.
    pub async fn locate(
        &self,
        object: &Reference,
        plural: Option<&str>,
    ) -> Result<Option<Endpoint<'a>>> {
        if let Some(plural) = plural {
            return Ok(Some(Endpoint::new(self.api, object.clone(), plural)));
        }
        self.ask(&base_path(&object.api_version)).await?;
        Ok(self.served(object).map(|served| {
            let namespace = object.namespace.clone().unwrap_or_else(|| "default".into());
            let namespace = (served["namespaced"] == true).then_some(namespace);
            Endpoint::new(
                self.api,
                Reference { namespace, ..object.clone() },
                text(&served["name"]),
            )
        }))
    }

    /// The same for a write, which waits for a definition that has just been applied.
    pub async fn await_kind(
        &self,
        object: &Reference,
        plural: Option<&str>,
    ) -> Result<Endpoint<'a>> {
        let mut defining = Pace::polling(&self.api.call.io, DEFINITION_MS);
        loop {
            if let Some(endpoint) = self.locate(object, plural).await? {
                return Ok(endpoint);
            }
            if !defining.pause().await {
                return Err(not_served(object));
            }
            self.replies.borrow_mut().remove(&base_path(&object.api_version));
        }
    }

    /// Gets an object under its own version, or under another if that one is not served any more.
    pub async fn fetch(&self, object: &Reference, plural: Option<&str>) -> Result<Option<Live>> {
        if let Some(endpoint) = self.locate(object, plural).await? {
            return endpoint.get().await;
        }
        for api_version in self.versions_beside(object).await? {
            let other = Reference { api_version, ..object.clone() };
            if let Some(endpoint) = self.locate(&other, None).await? {
                return endpoint.get().await;
            }
        }
        Ok(None)
    }

    async fn versions_beside(&self, object: &Reference) -> Result<Vec<String>> {
        let Some((group, _)) = object.api_version.split_once('/') else { return Ok(Vec::new()) };
        let path = format!("/apis/{}", encode(group));
        match self.ask(&path).await {
            // The host of 0.1.0 knows no such request.
            Err(error) if error.code == Code::Refused => return Ok(Vec::new()),
            other => other?,
        }
        let replies = self.replies.borrow();
        let versions = replies.get(&path).into_iter().flat_map(|it| items(&it["versions"]));
        Ok(versions.map(|version| text(&version["groupVersion"]).to_owned()).collect())
    }

    async fn ask(&self, path: &str) -> Result<()> {
        if !self.replies.borrow().contains_key(path) {
            let reply = self.api.get(path).await?.unwrap_or_default();
            self.replies.borrow_mut().insert(path.into(), reply);
        }
        Ok(())
    }

    /// The entry of an object's kind. That of a subresource has a slash in its name.
    fn served(&self, object: &Reference) -> Option<Value> {
        let replies = self.replies.borrow();
        let mut all = items(&replies.get(&base_path(&object.api_version))?["resources"]);
        all.find(|it| it["kind"] == *object.kind && !text(&it["name"]).contains('/')).cloned()
    }
}

pub fn not_served(Reference { kind, api_version, .. }: &Reference) -> Error {
    let message = format!("the cluster does not serve the kind {kind} in {api_version}");
    Error::new(Code::NotFound, message)
        .hint("check the spelling, or install its definition first and name that in dependsOn")
}
