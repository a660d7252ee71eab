//! The JSON Schemas of the add-ons' configuration. Every version of an add-on has the same one.

use serde_json::{Value, json};

const CNI_VARIABLES: &[&str] = &[
    "AWS_VPC_ENI_MTU",
    "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG",
    "AWS_VPC_K8S_CNI_EXTERNALSNAT",
    "AWS_VPC_K8S_CNI_LOGLEVEL",
    "ENABLE_POD_ENI",
    "ENABLE_PREFIX_DELEGATION",
    "ENI_CONFIG_LABEL_DEF",
    "MINIMUM_IP_TARGET",
    "WARM_ENI_TARGET",
    "WARM_IP_TARGET",
    "WARM_PREFIX_TARGET",
];

pub(super) fn vpc_cni() -> Value {
    let variables = CNI_VARIABLES.iter().map(|&name| (name, of("string"))).collect();
    let init_env = closed(json!({ "DISABLE_TCP_EARLY_DEMUX": of("string") }));
    let root = pod(json!({
        "env": reference("Env"),
        "enableNetworkPolicy": { "type": "string", "enum": ["true", "false"] },
        "enableWindowsIpam": { "type": "string", "enum": ["true", "false"] },
        "init": closed(json!({ "env": init_env })),
    }));
    document("VpcCni", root, [("Env", closed(variables))])
}

pub(super) fn coredns() -> Value {
    let replicas = json!({ "type": "integer", "minimum": 2, "maximum": 1000 });
    let scaling =
        json!({ "enabled": of("boolean"), "minReplicas": replicas, "maxReplicas": replicas });
    let budget =
        json!({ "enabled": of("boolean"), "maxUnavailable": { "type": ["integer", "string"] } });
    let root = pod(json!({
        "computeType": of("string"),
        "corefile": of("string"),
        "replicaCount": { "type": "integer", "minimum": 0 },
        "autoScaling": reference("AutoScaling"),
        "podDisruptionBudget": closed(budget),
    }));
    document("Coredns", root, [("AutoScaling", closed(scaling))])
}

pub(super) fn kube_proxy() -> Value {
    let root = pod(json!({
        "mode": { "type": "string", "enum": ["iptables", "ipvs", "nftables"] },
        "ipvs": reference("Ipvs"),
    }));
    let scheduler = json!({ "type": "string", "enum": ["rr", "wrr", "lc", "wlc", "sh", "dh"] });
    document("KubeProxy", root, [("Ipvs", closed(json!({ "scheduler": scheduler })))])
}

pub(super) fn ebs_csi_driver() -> Value {
    let format = json!({ "type": "string", "enum": ["text", "json"] });
    let controller = pod(json!({
        "replicaCount": { "type": "integer", "minimum": 1 },
        "extraVolumeTags": reference("Strings"),
        "loggingFormat": format,
    }));
    let node = pod(json!({
        "tolerateAllTaints": of("boolean"),
        "volumeAttachLimit": { "type": ["integer", "null"], "minimum": 1 },
        "loggingFormat": format,
    }));
    let root = closed(json!({
        "controller": reference("Controller"),
        "node": reference("Node"),
        "defaultStorageClass": closed(json!({ "enabled": of("boolean") })),
    }));
    document("EbsCsiDriver", root, [("Controller", controller), ("Node", node)])
}

pub(super) fn pod_identity_agent() -> Value {
    let agent = closed(json!({ "additionalArgs": reference("Strings") }));
    document("PodIdentityAgent", pod(json!({ "agent": reference("Agent") })), [("Agent", agent)])
}

/// For an add-on whose settings the simulator does not know.
pub(super) fn open() -> Value {
    document("Values", of("object"), [])
}

/// A whole schema. As in the real ones, its root is only a reference.
fn document<const N: usize>(title: &str, root: Value, own: [(&str, Value); N]) -> Value {
    let quantities = closed(json!({ "cpu": of("string"), "memory": of("string") }));
    let resources =
        json!({ "limits": reference("Quantities"), "requests": reference("Quantities") });
    let toleration = json!({
        "key": of("string"),
        "operator": { "type": "string", "enum": ["Equal", "Exists"] },
        "value": of("string"),
        "effect": { "type": "string", "enum": ["NoSchedule", "PreferNoSchedule", "NoExecute"] },
        "tolerationSeconds": { "type": ["integer", "null"] },
    });
    let shared = [
        (title, root),
        ("Quantities", quantities),
        ("Resources", closed(resources)),
        ("Strings", json!({ "type": ["object", "null"], "additionalProperties": of("string") })),
        ("Toleration", closed(toleration)),
    ];
    json!({
        "$schema": "http://json-schema.org/draft-06/schema#",
        "$ref": format!("#/definitions/{title}"),
        "definitions": shared.into_iter().chain(own).collect::<Value>(),
    })
}

/// An object with these properties and those that every workload has.
fn pod(mut properties: Value) -> Value {
    properties["affinity"] = json!({ "type": ["object", "null"] });
    properties["nodeSelector"] = reference("Strings");
    properties["podAnnotations"] = reference("Strings");
    properties["podLabels"] = reference("Strings");
    properties["resources"] = reference("Resources");
    properties["tolerations"] = json!({ "type": "array", "items": reference("Toleration") });
    closed(properties)
}

fn closed(properties: Value) -> Value {
    json!({ "type": "object", "additionalProperties": false, "properties": properties })
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn of(kind: &str) -> Value {
    json!({ "type": kind })
}
