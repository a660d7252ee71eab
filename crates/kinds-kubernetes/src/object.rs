//! `Kubernetes.Object`: any manifest.
#![expect(dead_code, reason = "these types only give schemas")]

use ekstep_resource::json::text;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::common::{FoundOne, InCluster};
use super::want::{Mode, Want};
use super::{Rules, Shape};

/// Any Kubernetes object, found through the cluster's discovery.
#[derive(JsonSchema)]
pub(crate) struct Props {
    #[serde(flatten)]
    cluster: InCluster,
    /// Create and own the object (the default), own only these fields of an existing one, only read
    /// an existing one, or delete it whoever made it.
    #[schemars(extend("enum" = ["own", "patch", "read", "absent"]))]
    mode: Option<String>,
    /// The object, with `apiVersion`, `kind` and `metadata.name`.
    manifest: Value,
}

#[derive(JsonSchema)]
pub(crate) struct Attributes {
    #[serde(flatten)]
    found: FoundOne,
}

pub(crate) struct Object;

impl Shape for Object {
    const NAME: &str = "Kubernetes.Object";
    const KEYS: &[&str] = &["cluster", "manifest"];
    const IMMUTABLE: &[&str] = &[
        "/cluster/context",
        "/cluster/eks",
        "/manifest/kind",
        "/manifest/metadata/name",
        "/manifest/metadata/namespace",
    ];
    const RULES: Rules = Rules { check, wants, single: true, ..Rules::PLAIN };
    type Props = Props;
    type Attributes = Attributes;
}

fn check(props: &Value, problems: &mut Problems) {
    let manifest = &props["manifest"];
    for path in ["/apiVersion", "/kind", "/metadata/name"] {
        let value = manifest.pointer(path).map(text).unwrap_or_default();
        let slashes = usize::from(path == "/apiVersion");
        let is_plain = value.matches('/').count() <= slashes
            && value.split('/').all(|part| !matches!(part, "" | "." | ".."));
        problems.require(
            is_plain,
            &format!("/manifest{path}"),
            "this is required, as one plain name",
        );
    }
    let holds_values = manifest["kind"] == "Secret"
        && (manifest.get("data").or(manifest.get("stringData"))).is_some();
    problems.require(
        !holds_values,
        "/manifest/kind",
        "use Kubernetes.Secret, which keeps values out of plans and state",
    );
    for path in ["/status", "/metadata/resourceVersion", "/metadata/uid", "/metadata/managedFields"]
    {
        let is_set = manifest.pointer(path).is_some_and(|value| !super::want::is_zero(value));
        problems.require(
            !is_set,
            &format!("/manifest{path}"),
            "the cluster sets this, so leave it out",
        );
    }
    let annotations = &manifest["metadata"]["annotations"];
    problems.require(
        annotations.is_null() || annotations.is_object(),
        "/manifest/metadata/annotations",
        "expected a mapping",
    );
}

fn wants(props: &Value, _: &[Value], _: &Ownership) -> Vec<Want> {
    let mut manifest = Some(props["manifest"].clone())
        .filter(|it| it["metadata"].is_object())
        .unwrap_or(json!({ "metadata": {} }));
    ekstep_resource::aws::rest::drop_nulls(&mut manifest);
    vec![Want { mode: Mode::of(props), plural: None, manifest }]
}
