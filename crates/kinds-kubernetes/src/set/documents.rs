//! The manifests of a set. Each is kept as text, which takes a fraction of the memory of a tree.

use std::collections::BTreeMap;

use ekstep_protocol::is_unknown;
use ekstep_protocol::kubectl;
use ekstep_protocol::pointer::field_name;
use ekstep_resource::error::to_text;
use ekstep_resource::json::text;
use serde_json::Value;

use super::model::Note;
use crate::apply::{Mode, Want, digest};
use crate::cluster::Reference;
use crate::cluster::body::Body;
use crate::manifest;

const EMPTY: &str = "this holds no object; to delete what it held, remove it from the stack";
const MOST_OBJECTS: usize = 10_000;
/// As JSON, the largest file can grow by the escapes in its texts.
const LARGEST_SET_MIB: usize = kubectl::LARGEST_MIB * 3 / 2;
/// etcd takes half of this, and the API server refuses a larger request.
const LARGEST_OBJECT_MIB: usize = 3;

#[derive(Default)]
pub struct Documents {
    pub all: Vec<Document>,
    /// The titles of the Helm hooks that are left out.
    pub hooks: Vec<String>,
    /// By the pointer to a text, what is wrong with it.
    pub problems: Vec<(String, String)>,
    /// Whether a text is not yet known or cannot be read, so that nothing says what has left the set.
    pub is_partial: bool,
    bytes: usize,
}

/// What a CustomResourceDefinition says of its kind.
pub struct DefinedKind {
    /// With its API group.
    pub kind: String,
    is_namespaced: bool,
    served_versions: Vec<String>,
}

impl DefinedKind {
    pub fn serves(&self, object: &Reference) -> bool {
        let version = object.api_version.rsplit('/').next();
        self.served_versions.iter().any(|served| Some(served.as_str()) == version)
    }
}

pub struct Document {
    /// With the namespace that the manifest names.
    pub declared: Reference,
    pub defines: Option<DefinedKind>,
    /// It is the same however the manifest is spelt. A Secret's values are salted placeholders.
    pub digest: String,
    json: String,
}

/// A document, with where its object is.
pub struct Placed<'d> {
    pub place: Reference,
    pub document: &'d Document,
}

impl Document {
    /// What is known of its object before that has been seen.
    pub fn note(&self) -> Note {
        let defines = self.defines.as_ref().map(|it| it.kind.clone());
        Note { digest: Some(self.digest.clone()), defines, ..Note::default() }
    }
}

impl Placed<'_> {
    pub fn want(&self) -> Want {
        let manifest = serde_json::from_str(&self.document.json).unwrap_or_default();
        Want::of_manifest(Mode::Own, self.place.clone(), manifest)
            .within(self.place.namespace.clone())
    }

    pub fn bytes(&self) -> usize {
        self.document.json.len()
    }
}

impl Documents {
    pub fn read(yaml: &Value) -> Self {
        let mut documents = Documents::default();
        match yaml {
            Value::Array(texts) => {
                for (index, text) in texts.iter().enumerate() {
                    documents.add_text(&format!("/yaml/{index}"), text);
                }
            }
            text => documents.add_text("/yaml", text),
        }
        if documents.all.is_empty() && !documents.is_partial {
            documents.problems.push(("/yaml".into(), EMPTY.into()));
        }
        documents
    }

    fn add_text(&mut self, path: &str, text: &Value) {
        let before = self.bytes;
        let read = match text {
            // A command that failed to render a chart leaves an empty file behind.
            Value::String(text) => kubectl::read(text, &mut |object| self.add(path, object))
                .and_then(|()| if self.bytes == before { Err(EMPTY.into()) } else { Ok(()) }),
            _ if is_unknown(text) => return self.is_partial = true,
            _ => Err("expected a text with manifests, such as ${file:PATH}".into()),
        };
        if let Err(why) = read {
            self.is_partial = true;
            self.problems.push((path.into(), why));
        }
    }

    /// Fails only where reading on would be of no use.
    fn add(&mut self, path: &str, object: Value) -> Result<(), String> {
        let metadata = &object["metadata"];
        let declared = Reference {
            api_version: text(&object["apiVersion"]).into(),
            kind: text(&object["kind"]).into(),
            namespace: metadata["namespace"].as_str().filter(|it| !it.is_empty()).map(String::from),
            name: text(&metadata["name"]).into(),
        };
        let (title, json) = (declared.title(), to_text(&object));
        self.bytes += json.len();
        if self.all.len() == MOST_OBJECTS || self.bytes > LARGEST_SET_MIB << 20 {
            return Err(format!(
                "a set holds at most {MOST_OBJECTS} objects, or {LARGEST_SET_MIB} MiB as JSON"
            ));
        }
        let mut refuse = |why: String| self.problems.push((path.into(), format!("{title}: {why}")));
        if json.len() > LARGEST_OBJECT_MIB << 20 {
            refuse(format!("Kubernetes takes no object of more than {LARGEST_OBJECT_MIB} MiB"));
        }
        for (field, rule) in manifest::faults(&object) {
            refuse(format!("{}: {rule}", field_name(field)));
        }
        kubectl::require_sealed(&object).unwrap_or_else(refuse);
        if is_hook_for_another_occasion(&object) {
            self.hooks.push(title);
            return Ok(());
        }
        let defines = match Body::of(&declared, &object) {
            Ok(ref body @ Body::Definition(ref it)) => {
                body.defined_kind().map(|kind| DefinedKind {
                    kind,
                    is_namespaced: it.is_namespaced(),
                    served_versions: it.served_versions(),
                })
            }
            _ => None,
        };
        self.all.push(Document { declared, defines, digest: digest(&json), json });
        Ok(())
    }

    /// Each object once, and the titles of those that have two different manifests. `scope` says
    /// whether an object's kind lives in namespaces, if that is known from the cluster.
    pub fn place(
        &self,
        namespace: &str,
        scope: &dyn Fn(&Reference) -> Option<bool>,
    ) -> (Vec<Placed<'_>>, Vec<String>) {
        let defined: BTreeMap<_, _> = self
            .all
            .iter()
            .flat_map(|it| &it.defines)
            .map(|it| (&it.kind, it.is_namespaced))
            .collect();
        let (mut placed, mut clashes, mut digests) = (Vec::new(), Vec::new(), BTreeMap::new());
        for document in &self.all {
            let mut place = document.declared.clone();
            let is_namespaced = scope(&place).or(defined.get(&place.qualified_kind()).copied());
            if is_namespaced.unwrap_or(!place.is_cluster_scoped()) {
                place.namespace.get_or_insert_with(|| namespace.into());
            } else {
                place.namespace = None;
            }
            match digests.insert(place.key(), &document.digest) {
                None => placed.push(Placed { place, document }),
                Some(digest) if *digest != document.digest => clashes.push(place.title()),
                Some(_) => {}
            }
        }
        (placed, clashes)
    }
}

/// A hook that Helm runs only for a test, a rollback or an uninstall could do harm in an apply.
fn is_hook_for_another_occasion(object: &Value) -> bool {
    let occasions = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
    occasions.is_some_and(|it| !it.contains("install") && !it.contains("upgrade"))
}
