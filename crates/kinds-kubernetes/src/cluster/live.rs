//! An object as the cluster holds it.

use std::collections::BTreeMap;
use std::rc::Rc;

use ekstep_resource::json::items;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::body::{self, Body};
use super::{MANAGER, Reference};

/// The annotation with a digest of what was last applied. It shows that a field has left the
/// manifest, which comparing the remaining fields cannot.
pub const APPLIED: &str = "ekstep/applied";
/// The annotation that says whether the resource which the marks name owns or patches the object.
pub const MODE: &str = "ekstep/mode";

/// An object that exists. Clones share the data, which for a definition can be megabytes.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Live(Rc<Parsed>);

struct Parsed {
    reference: Reference,
    metadata: Metadata,
    body: Body,
    json: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// Only an aggregated API may leave it out.
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub annotations: BTreeMap<String, String>,
    owner_references: Vec<OwnerReference>,
    finalizers: Vec<String>,
    deletion_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct OwnerReference {
    uid: String,
}

impl TryFrom<Value> for Live {
    type Error = serde_json::Error;

    fn try_from(json: Value) -> serde_json::Result<Self> {
        let reference = Reference::in_manifest(&json)?;
        let metadata = Metadata::deserialize(&json["metadata"])?;
        let body = Body::of(&reference, &json)?;
        Ok(Live(Rc::new(Parsed { reference, metadata, body, json })))
    }
}

/// The object as attributes hold it: without the bookkeeping that changes with every write.
impl From<Live> for Value {
    fn from(live: Live) -> Value {
        let mut json = live.json().clone();
        if let Some(Value::Object(metadata)) = json.get_mut("metadata") {
            metadata.remove("managedFields");
            metadata.remove("resourceVersion");
        }
        json
    }
}

impl Live {
    pub fn reference(&self) -> &Reference {
        &self.0.reference
    }

    pub fn metadata(&self) -> &Metadata {
        &self.0.metadata
    }

    pub fn uid(&self) -> Option<&str> {
        self.metadata().uid.as_deref()
    }

    /// The uids of its owners. The garbage collector deletes it once those are gone.
    pub fn owners(&self) -> Vec<String> {
        self.metadata().owner_references.iter().map(|owner| owner.uid.clone()).collect()
    }

    pub fn body(&self) -> &Body {
        &self.0.body
    }

    /// All of it, for comparing with a manifest.
    pub fn json(&self) -> &Value {
        &self.0.json
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata().annotations.get(key).map(String::as_str)
    }

    /// Its annotations, spelt like the ownership tags that some of them stand for.
    pub fn marks(&self) -> Tags {
        let annotations = self.metadata().annotations.iter();
        annotations.map(|(key, value)| (key.replace('/', "::"), value.clone())).collect()
    }

    /// Whether the resource that its marks name created or adopted it, and did not just patch it.
    pub fn is_owned(&self) -> bool {
        self.annotation(MODE) == Some("own")
    }

    /// The tree of the fields that our applies own. Attributes do not keep it.
    pub fn our_fields(&self) -> &Value {
        let mut entries = items(&self.json()["metadata"]["managedFields"]);
        entries.find(|entry| Self::is_our_entry(entry)).map_or(&Value::Null, |it| &it["fieldsV1"])
    }

    pub(super) fn is_our_entry(entry: &Value) -> bool {
        entry["manager"] == MANAGER && entry["operation"] == "Apply"
    }

    /// Whether it is being deleted, other than as an ended Job with a time to live. Such a Job
    /// is to be judged by how it ended, as it is just before its deletion and just after.
    pub fn is_terminating(&self) -> bool {
        self.metadata().deletion_timestamp.is_some() && !self.is_an_ended_job_that_expires()
    }

    fn is_an_ended_job_that_expires(&self) -> bool {
        let is_an_end = |condition: &Value| {
            (condition["type"] == "Complete" || condition["type"] == "Failed")
                && condition["status"] == "True"
        };
        self.reference().is_built_in("Job")
            && self.json()["spec"]["ttlSecondsAfterFinished"].is_number()
            && items(&self.json()["status"]["conditions"]).any(is_an_end)
    }

    /// What keeps it from going. A namespace has finalizers in its spec too.
    pub fn finalizers(&self) -> &[String] {
        match self.body() {
            Body::Namespace(namespace) if self.metadata().finalizers.is_empty() => {
                &namespace.spec.finalizers
            }
            _ => &self.metadata().finalizers,
        }
    }

    pub fn as_secret(&self) -> Option<&body::Secret> {
        if let Body::Secret(secret) = self.body() { Some(secret) } else { None }
    }

    pub fn as_service(&self) -> Option<&body::Service> {
        if let Body::Service(service) = self.body() { Some(service) } else { None }
    }
}
