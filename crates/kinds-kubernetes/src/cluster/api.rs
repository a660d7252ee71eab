//! The Kubernetes API of one cluster. The host knows where that is, and authenticates.

use ekstep_resource::aws::{encode, optional};
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kubernetes::{Body, MERGE_PATCH, Server, malformed};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Cluster, Live, Reference, WellKnown};

/// The same for every write and every version of ekstep, so that it never conflicts with itself.
const MANAGER: &str = "ekstep";
const APPLY_PATCH: &str = "apply-patch+yaml";

#[derive(Clone, Copy)]
pub struct Api<'a> {
    pub call: &'a Call,
    /// `eks:NAME` or `context:NAME`.
    pub connection: &'a str,
}

/// Where the API keeps one object.
pub struct Endpoint<'a> {
    api: Api<'a>,
    path: String,
}

/// What discovery says about one version of a group.
#[derive(Deserialize)]
struct Discovery {
    #[serde(default)]
    resources: Vec<Served>,
}

#[derive(Deserialize)]
struct Served {
    /// The plural, followed by a slash for a subresource.
    name: String,
    kind: String,
    #[serde(default)]
    namespaced: bool,
}

#[derive(Deserialize)]
struct List {
    items: Vec<Live>,
}

impl<'a> Api<'a> {
    /// Learns which cluster this is. Gives nothing if there is no such EKS cluster.
    pub async fn identify(self) -> Result<Option<Cluster>> {
        let path = "/api/v1/namespaces/kube-system";
        let Some(namespace) = self.get::<Live>(path).await? else { return Ok(None) };
        let id = namespace.metadata().uid.clone().ok_or_else(|| malformed(path))?;
        Ok(Some(Cluster { connection: self.connection.into(), id }))
    }

    /// Gives nothing if the cluster does not serve the object's kind. Without the kind's `plural`,
    /// this asks discovery.
    pub async fn locate(
        self,
        object: &Reference,
        plural: Option<&str>,
    ) -> Result<Option<Endpoint<'a>>> {
        let base = base_path(&object.api_version);
        let mut namespace = object.namespace.as_deref();
        let plural = match plural {
            Some(plural) => plural.to_owned(),
            None => {
                let Some(served) = self.discover(&base, &object.kind).await? else {
                    return Ok(None);
                };
                if served.namespaced {
                    namespace.get_or_insert("default");
                } else if namespace.is_some() {
                    let message = format!("a {} is in no namespace", object.kind);
                    let hint = "leave out metadata.namespace";
                    return Err(Error::new(Code::Rejected, message).hint(hint));
                }
                encode(&served.name)
            }
        };
        let scope = namespace.map(|it| format!("/namespaces/{}", encode(it))).unwrap_or_default();
        let path = format!("{base}{scope}/{plural}/{}", encode(&object.name));
        Ok(Some(Endpoint { api: self, path }))
    }

    async fn discover(self, base: &str, kind: &str) -> Result<Option<Served>> {
        let mut served = self.get::<Discovery>(base).await?.into_iter().flat_map(|it| it.resources);
        Ok(served.find(|it| it.kind == kind && !it.name.contains('/')))
    }

    /// Every object of a kind that is in no namespace. There are none if the kind is not served.
    pub async fn list(self, kind: WellKnown) -> Result<Vec<Live>> {
        let path = format!("{}/{}", base_path(kind.api_version), kind.plural);
        Ok(self.get::<List>(&path).await?.map_or_else(Vec::new, |list| list.items))
    }

    async fn get<T: DeserializeOwned>(self, path: &str) -> Result<Option<T>> {
        let reply = optional(self.send("GET", path, None).await)?;
        reply.map(|reply| serde_json::from_value(reply).map_err(|_| malformed(path))).transpose()
    }

    async fn send(self, method: &str, path: &str, body: Option<Body<'_>>) -> Result<Value> {
        Server { io: &self.call.io, scope: self.connection }.send(method, path, body).await
    }
}

impl Endpoint<'_> {
    pub async fn get(&self) -> Result<Option<Live>> {
        self.api.get(&self.path).await
    }

    /// Server-side apply. `seen` pins the write to that very object, so that a patch never brings
    /// a deleted one back.
    pub async fn apply(&self, mut manifest: Value, seen: Option<&Live>, force: bool) -> Result<()> {
        if let Some(seen) = seen {
            manifest["metadata"]["uid"] = json!(seen.metadata().uid);
        }
        match self.patch(APPLY_PATCH, &manifest, force).await {
            Err(error) if error.message.contains("Apply failed with") => Err(error
                .within(Code::Conflict, "another manager owns some of these fields")
                .hint("stop the other manager from setting those fields, leave them out, or set `force: true`")),
            other => other,
        }
    }

    /// A merge patch, which fails as `busy` if anyone has written the object since it was seen.
    pub async fn merge(&self, mut patch: Value, seen: &Live) -> Result<()> {
        patch["metadata"]["resourceVersion"] = json!(seen.metadata().resource_version);
        self.patch(MERGE_PATCH, &patch, false).await
    }

    async fn patch(&self, subtype: &str, body: &Value, force: bool) -> Result<()> {
        let force = if force { "&force=true" } else { "" };
        let path = format!("{}?fieldManager={MANAGER}&fieldValidation=Strict{force}", self.path);
        self.api.send("PATCH", &path, Some((subtype, body))).await.map(drop)
    }

    /// Gives up our fields by applying none.
    pub async fn release(&self, seen: &Live) -> Result<()> {
        match optional(self.apply(seen.reference().bare_manifest(), Some(seen), false).await) {
            Err(error) if error.code == Code::Rejected => Err(error
                .within(Code::DeleteFailed, "the object is not valid without the patched fields")
                .hint("set `retain: true` to leave them, or have another manager set them first")),
            other => other.map(drop),
        }
    }

    /// Deletes `seen` and no later object of its name, and waits out its finalizers.
    pub async fn delete(&self, seen: &Live) -> Result<()> {
        let (uid, title) = (&seen.metadata().uid, seen.reference().title());
        self.api.call.io.progress(format!("deleting {title}"));
        let options = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
        match self.api.send("DELETE", &self.path, Some(("json", &options))).await {
            // The server answers a failed precondition with a conflict, which is `busy` here.
            Err(error) if !matches!(error.code, Code::NotFound | Code::Busy) => return Err(error),
            _ => {}
        }
        let mut pace = self.api.call.wait();
        while let Some(left) = self.get().await?.filter(|left| left.metadata().uid == *uid) {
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

/// `/api/v1` for the core group, and `/apis/GROUP/VERSION` for any other.
fn base_path(api_version: &str) -> String {
    let parts: Vec<_> = api_version.split('/').map(encode).collect();
    format!("/{}/{}", if parts.len() == 1 { "api" } else { "apis" }, parts.join("/"))
}

pub fn not_served(Reference { kind, api_version, .. }: &Reference) -> Error {
    let message = format!("the cluster does not serve the kind {kind} in {api_version}");
    Error::new(Code::NotFound, message)
        .hint("check the spelling, or install its definition first and name that in dependsOn")
}
