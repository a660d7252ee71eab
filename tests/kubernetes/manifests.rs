//! Short ways to write the objects that hold each other: namespaces, definitions and their contents.

use super::*;

pub fn object(manifest: Value) -> Value {
    resource("Object", json!({ "manifest": manifest }))
}

pub fn namespace(name: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } })
}

pub fn config_map(namespace: &str, name: &str) -> Value {
    let metadata = json!({ "namespace": namespace, "name": name });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "a": "1" } })
}

/// Defines the kind `Gateway` in `group`, under a plural that nobody could guess from the kind.
pub fn definition(group: &str) -> Value {
    let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("doors.{group}") },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": { "kind": "Gateway", "plural": "doors" },
            "versions": [
                { "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } },
            ],
        },
    })
}

pub fn gateway(group: &str, namespace: &str, name: &str) -> Value {
    let metadata = json!({ "namespace": namespace, "name": name });
    json!({ "apiVersion": format!("{group}/v1"), "kind": "Gateway", "metadata": metadata })
}

fn pods(name: &str, image: &str) -> Value {
    let containers =
        json!([{ "name": "web", "image": image }, { "name": "proxy", "image": "envoy" }]);
    json!({ "metadata": { "labels": { "app": name } }, "spec": { "containers": containers } })
}

pub fn deployment(name: &str, image: &str) -> Value {
    let spec =
        json!({ "selector": { "matchLabels": { "app": name } }, "template": pods(name, image) });
    let metadata = json!({ "namespace": "default", "name": name });
    json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec })
}

pub fn with_another_selector(deployment: Value) -> Value {
    let labels = json!({ "app": "other" });
    let selecting = edited(deployment, "/spec/selector/matchLabels", labels.clone());
    edited(selecting, "/spec/template/metadata/labels", labels)
}

pub fn job(name: &str, image: &str) -> Value {
    let template = edited(pods(name, image), "/spec/restartPolicy", json!("Never"));
    let metadata = json!({ "namespace": "default", "name": name });
    json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": { "template": template } })
}

/// A webhook that every write to `resources` of `group` must pass.
pub fn webhook(group: &str, resources: &str, client: Value) -> Value {
    let rule = json!({ "apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resources] });
    let hook = json!({
        "name": "check.example.com", "clientConfig": client, "rules": [rule],
        "sideEffects": "None", "admissionReviewVersions": ["v1"],
    });
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": "check" },
        "webhooks": [hook],
    })
}

/// `value` with `new` at `pointer`, whose parent must exist.
pub fn edited(mut value: Value, pointer: &str, new: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap()[key] = new;
    value
}

/// Just enough of a manifest to say which object is meant.
pub fn bare(manifest: &Value) -> Value {
    ["apiVersion", "kind", "metadata"].map(|key| (key, manifest[key].clone())).into_iter().collect()
}

pub fn in_mode(mode: &str, mut resource: Value) -> Value {
    resource["props"]["mode"] = mode.into();
    resource
}

/// `guard` is `protect` or `retain`.
pub fn guarded(guard: &str, resource: Value) -> Value {
    with(resource, json!({ guard: true }))
}

pub fn after(id: &str, resource: Value) -> Value {
    with(resource, json!({ "dependsOn": id }))
}

/// Where the API server keeps the object of one of these manifests.
pub fn path(manifest: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (version, metadata) = (text(&manifest["apiVersion"]), &manifest["metadata"]);
    let root = if version.contains('/') { "apis" } else { "api" };
    let namespace = metadata["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
    let plural = match text(&manifest["kind"]).to_lowercase().as_str() {
        "gateway" => "doors".to_owned(),
        kind => format!("{kind}s"),
    };
    format!(
        "/{root}/{version}{}/{plural}/{}",
        namespace.unwrap_or_default(),
        text(&metadata["name"])
    )
}
