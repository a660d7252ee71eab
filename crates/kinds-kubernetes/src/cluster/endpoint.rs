//! The requests about one object.

use ekstep_resource::aws::{encode, optional};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kubernetes::{DRY_RUN, MERGE_PATCH, Refusal, malformed};
use serde_json::{Value, json};

use super::api::base_path;
use super::strategy::Leftover;
use super::{Api, Live, MANAGER, Reference};

const APPLY_PATCH: &str = "apply-patch+yaml";

/// Where the API keeps one object.
pub struct Endpoint<'a> {
    api: Api<'a>,
    /// It has a namespace exactly if its kind lives in one.
    object: Reference,
    path: String,
}

/// How a manifest is applied.
#[derive(Clone, Copy, Default)]
pub struct Terms<'t> {
    /// Pins the write to that very object, so that a patch never brings a deleted one back.
    pub uid: Option<&'t str>,
    /// Takes fields from other managers.
    pub force: bool,
    /// Has the server say what it would store, and store nothing.
    pub dry_run: bool,
}

impl<'a> Endpoint<'a> {
    pub(super) fn new(api: Api<'a>, object: Reference, plural: &str) -> Self {
        let namespace = object.namespace.as_deref().map(encode);
        let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let base = base_path(&object.api_version);
        let path = format!("{base}{scope}/{}/{}", encode(plural), encode(&object.name));
        Endpoint { api, object, path }
    }

    pub async fn get(&self) -> Result<Option<Live>> {
        self.api.get(&self.path).await
    }

    /// Server-side apply. Gives the object as the server stores it.
    pub async fn apply(&self, mut manifest: Value, terms: Terms<'_>) -> Result<Live> {
        if let Some(uid) = terms.uid {
            manifest["metadata"]["uid"] = uid.into();
        }
        // kubectl forgives a namespace on an object that is in none, and so sends none.
        if let (None, Value::Object(metadata)) = (&self.object.namespace, &mut manifest["metadata"])
        {
            metadata.remove("namespace");
        }
        let stored = match self.patch(APPLY_PATCH, &manifest, terms).await {
            Err(error) if Refusal::of(&error) == Refusal::Conflict => Err(error
                .within(Code::Conflict, "another manager owns some of these fields")
                .hint("stop the other manager from setting those fields, leave them out, or set `force: true`")),
            Err(error) => match Leftover::behind(&error, &self.object, &manifest) {
                Some(leftover) => self.apply_despite(leftover, manifest, terms).await,
                None => Err(error),
            },
            stored => stored,
        };
        Live::try_from(stored?).map_err(|_| malformed(&self.path))
    }

    /// Makes the leftover ours, so that the apply removes it like any field that has left the
    /// manifest. A dry run cannot do both, so it tries the manifest under the present strategy.
    async fn apply_despite(
        &self,
        leftover: Leftover,
        mut manifest: Value,
        terms: Terms<'_>,
    ) -> Result<Value> {
        let gone = || Error::new(Code::Busy, format!("{} has gone", self.object.title()));
        let live = self.get().await?.ok_or_else(gone)?;
        if !terms.dry_run {
            self.merge(leftover.claim(&live), &live).await?;
            return self.patch(APPLY_PATCH, &manifest, terms).await;
        }
        let present = live.json()["spec"][leftover.strategy].clone();
        let wanted = std::mem::replace(&mut manifest["spec"][leftover.strategy], present);
        let mut stored = self.patch(APPLY_PATCH, &manifest, terms).await?;
        if let Some(strategy) = stored.pointer_mut(&format!("/spec/{}", leftover.strategy)) {
            *strategy = wanted;
        }
        Ok(stored)
    }

    /// A merge patch, which fails as `busy` if anyone has written the object since it was seen.
    pub async fn merge(&self, mut patch: Value, seen: &Live) -> Result<()> {
        patch["metadata"]["resourceVersion"] = json!(seen.metadata().resource_version);
        self.patch(MERGE_PATCH, &patch, Terms::default()).await.map(drop)
    }

    async fn patch(&self, subtype: &str, body: &Value, terms: Terms<'_>) -> Result<Value> {
        let force = if terms.force { "&force=true" } else { "" };
        let dry_run = if terms.dry_run { DRY_RUN } else { "" };
        let path =
            format!("{}?fieldManager={MANAGER}&fieldValidation=Strict{force}{dry_run}", self.path);
        Ok(self.api.send("PATCH", &path, Some((subtype, body))).await?.json)
    }

    /// Gives up our fields by applying none.
    pub async fn release(&self, uid: Option<&str>) -> Result<()> {
        let terms = Terms { uid, ..Terms::default() };
        match optional(self.apply(self.object.bare_manifest(), terms).await) {
            Err(error) if error.code == Code::Rejected => Err(error
                .within(Code::DeleteFailed, "the object is not valid without the patched fields")
                .hint("set `retain: true` to leave them, or have another manager set them first")),
            other => other.map(drop),
        }
    }

    /// Deletes the object that has `uid` and no later one of its name, and waits out its finalizers.
    pub async fn delete(&self, uid: Option<&str>) -> Result<()> {
        let title = self.object.title();
        self.api.call.io.progress(format!("deleting {title}"));
        let options = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
        match self.api.send("DELETE", &self.path, Some(("json", &options))).await {
            // The server answers a failed precondition with a conflict, which is `busy` here.
            Err(error) if !matches!(error.code, Code::NotFound | Code::Busy) => return Err(error),
            _ => {}
        }
        let mut pace = self.api.call.wait();
        while let Some(left) = self.get().await?.filter(|left| left.uid() == uid) {
            if !pace.pause().await {
                let finalizers = json!(left.finalizers());
                let message = format!("{title} is still held by its finalizers: {finalizers}");
                return Err(Error::new(Code::TimedOut, message)
                    .hint("check the controllers that should remove those, then run again"));
            }
        }
        Ok(())
    }
}
