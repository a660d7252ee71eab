//! The Kubernetes API of one cluster. The host knows where that is, and authenticates.

use ekstep_machine::{Request, Response};
use ekstep_resource::aws::{Retry, encode, exchange_with, optional};
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{items, text};
use serde_json::{Value, json};

use super::want::{Mode, Want, bare};

/// The same for every write and every version of ekstep, so that it never conflicts with itself.
const MANAGER: &str = "ekstep";

pub(super) struct Api<'a> {
    pub call: &'a Call,
    /// `eks:NAME` or `context:NAME`.
    pub connection: String,
    pub cluster_id: String,
}

/// Nothing while it is not yet known.
pub(super) fn connection(props: &Value) -> Option<String> {
    ["eks", "context"]
        .iter()
        .find_map(|key| Some(format!("{key}:{}", props["cluster"][key].as_str()?)))
}

impl<'a> Api<'a> {
    /// Learns which cluster this is. Gives nothing if there is no such EKS cluster.
    pub async fn open(call: &'a Call, connection: String) -> Result<Option<Self>> {
        let mut api = Api { call, connection, cluster_id: String::new() };
        let Some(namespace) = api.get("/api/v1/namespaces/kube-system").await? else {
            return Ok(None);
        };
        api.cluster_id = text(&namespace["metadata"]["uid"]).into();
        Ok(Some(api))
    }

    async fn send(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<Value> {
        let request = Request {
            service: "kubernetes".into(),
            scope: Some(self.connection.clone()),
            method: method.into(),
            path: path.into(),
            headers: body
                .iter()
                .map(|(media_type, _)| ("content-type".into(), format!("application/{media_type}")))
                .collect(),
            body: body.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default(),
            sensitive: path.contains("/secrets/"),
        };
        let decode = |response: &Response| {
            serde_json::from_slice(&response.body).ok().filter(|it: &Value| it["kind"].is_string())
        };
        let action = format!("{method} {}", path.split('?').next().unwrap_or_default());
        exchange_with(&self.call.io, &action, request, &decode, classify, Retry::Always).await
    }

    pub async fn get(&self, path: &str) -> Result<Option<Value>> {
        optional(self.send("GET", path, None).await)
    }

    /// The path of the objects of its kind. Nothing if the cluster does not serve that kind.
    pub async fn collection(&self, want: &Want) -> Result<Option<String>> {
        let (manifest, version) = (&want.manifest, text(&want.manifest["apiVersion"]));
        let version: Vec<_> = version.split('/').map(encode).collect();
        let base =
            format!("/{}/{}", if version.len() == 1 { "api" } else { "apis" }, version.join("/"));
        let namespace = manifest["metadata"]["namespace"].as_str();
        let (plural, namespace) = match want.plural {
            Some(plural) => (plural.to_owned(), namespace),
            None => {
                let served = self.get(&base).await?.unwrap_or_default();
                let is_it = |it: &&Value| {
                    it["kind"] == manifest["kind"] && !text(&it["name"]).contains('/')
                };
                let Some(resource) = items(&served["resources"]).find(is_it) else {
                    return Ok(None);
                };
                if resource["namespaced"] != true && namespace.is_some() {
                    let message = format!("a {} is in no namespace", text(&manifest["kind"]));
                    return Err(
                        Error::new(Code::Rejected, message).hint("leave out metadata.namespace")
                    );
                }
                (
                    encode(text(&resource["name"])),
                    (resource["namespaced"] == true).then(|| namespace.unwrap_or("default")),
                )
            }
        };
        Ok(Some(format!(
            "{base}{}/{plural}",
            namespace.map(|it| format!("/namespaces/{}", encode(it))).unwrap_or_default()
        )))
    }

    async fn path(&self, want: &Want) -> Result<Option<String>> {
        Ok(self
            .collection(want)
            .await?
            .map(|path| format!("{path}/{}", encode(text(&want.manifest["metadata"]["name"])))))
    }

    pub async fn fetch(&self, want: &Want) -> Result<Option<Value>> {
        let Some(path) = self.path(want).await? else { return Ok(None) };
        Ok(self.get(&path).await?.filter(|object| object["metadata"].is_object()))
    }

    /// Server-side apply. `live` pins the write to the object that was seen, so that a patch never
    /// brings one back. A merge also pins its version, and is `busy` if someone else wrote since.
    pub async fn apply(
        &self,
        want: &Want,
        mut manifest: Value,
        live: Option<&Value>,
        force: bool,
    ) -> Result<()> {
        let path = self.path(want).await?.ok_or_else(|| not_served(want))?;
        let (query, media_type) = match (want.mode, live) {
            (Mode::Merge, Some(live)) => {
                manifest["metadata"]["resourceVersion"] =
                    live["metadata"]["resourceVersion"].clone();
                ("", "merge-patch+json")
            }
            // There is no version to pin yet, so this only makes it, empty, for the next write.
            (Mode::Merge, None) => {
                manifest = bare(&manifest);
                ("", "apply-patch+yaml")
            }
            _ => {
                live.inspect(|live| manifest["metadata"]["uid"] = live["metadata"]["uid"].clone());
                (if force { "&force=true" } else { "" }, "apply-patch+yaml")
            }
        };
        let path = format!("{path}?fieldManager={MANAGER}&fieldValidation=Strict{query}");
        match self.send("PATCH", &path, Some((media_type, &manifest))).await {
            Err(error)
                if want.mode != Mode::Merge && error.message.contains("Apply failed with") =>
            {
                let hint = "stop the other manager from setting those fields, leave them out, or set `force: true`";
                Err(error
                    .within(Code::Conflict, "another manager owns some of these fields")
                    .hint(hint))
            }
            other => other.map(drop),
        }
    }

    /// Gives up our fields by applying none.
    pub async fn release(&self, want: &Want, live: &Value) -> Result<()> {
        match optional(self.apply(want, bare(live), Some(live), false).await) {
            Err(error) if error.code == Code::Rejected => Err(error
                .within(Code::DeleteFailed, "the object is not valid without the patched fields")
                .hint("set `retain: true` to leave them, or have another manager set them first")),
            other => other.map(drop),
        }
    }

    /// Deletes `live` and no namesake, and waits out its finalizers.
    pub async fn delete(&self, want: &Want, live: &Value) -> Result<()> {
        let Some(path) = self.path(want).await? else { return Ok(()) };
        let (uid, title) = (&live["metadata"]["uid"], want.title().unwrap_or_default());
        self.call.io.progress(format!("deleting {title}"));
        let options = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
        match self.send("DELETE", &path, Some(("json", &options))).await {
            Err(error) if !matches!(error.code, Code::NotFound | Code::Busy) => return Err(error),
            _ => {}
        }
        let mut pace = self.call.wait();
        while let Some(left) = self.get(&path).await?.filter(|left| left["metadata"]["uid"] == *uid)
        {
            if !pace.pause().await {
                let finalizers =
                    left["metadata"].get("finalizers").unwrap_or(&left["spec"]["finalizers"]);
                return Err(Error::new(
                    Code::TimedOut,
                    format!("{title} is still held by its finalizers: {finalizers}"),
                )
                .hint("check the controllers that should remove those, then run again"));
            }
        }
        Ok(())
    }
}

pub(super) fn not_served(want: &Want) -> Error {
    let (kind, version) = (text(&want.manifest["kind"]), text(&want.manifest["apiVersion"]));
    Error::new(Code::NotFound, format!("the cluster does not serve the kind {kind} in {version}"))
        .hint("check the spelling, or install its definition first and name that in dependsOn")
}

fn classify(action: &str, response: &Response) -> Error {
    let status: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    // For a group that it lacks, the API server itself answers in plain text.
    let is_server = status["kind"] == "Status" || response.body.starts_with(b"404 page not found");
    let (code, hint) = match response.status {
        429 => (Code::Throttled, "run again later"),
        401 => (Code::Credentials, "renew the credentials of this cluster"),
        403 if is_server => {
            (Code::AccessDenied, "allow this in the cluster's RBAC or access entries")
        }
        404 if is_server => (Code::NotFound, "check the name and the namespace"),
        409 if is_server => (Code::Busy, "run again"),
        400..500 if is_server => (Code::Rejected, "correct what the cluster names and run again"),
        _ => (Code::Unavailable, "check the cluster and any proxy in between, then run again"),
    };
    let message: String = text(&status["message"]).chars().take(2000).collect();
    Error::new(code, format!("{action} got HTTP {}: {message}", response.status))
        .hint(hint)
        .with(|details| details.request_id = response.header("audit-id").map(String::from))
}
