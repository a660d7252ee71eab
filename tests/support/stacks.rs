//! Short ways to write stacks.

use serde_json::{Value, json};

pub const NODEGROUP: &str = "AWS.EKS.Nodegroup";
pub const PROFILE: &str = "AWS.EKS.FargateProfile";
pub const ROLE: &str = "arn:aws:iam::123456789012:role/node";

/// `base` with the members of `extra` put in.
pub fn with(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

pub fn group(props: Value) -> Value {
    let base =
        json!({ "clusterName": "demo", "nodeRole": ROLE, "subnets": ["subnet-0a", "subnet-0b"] });
    json!({ "type": NODEGROUP, "props": with(base, props) })
}

pub fn profile(props: Value) -> Value {
    let base = json!({ "clusterName": "demo", "podExecutionRoleArn": ROLE, "selectors": [{ "namespace": "a" }] });
    json!({ "type": PROFILE, "props": with(base, props) })
}

pub fn stack(resources: Value) -> Value {
    json!({ "stack": "shop", "resources": resources })
}

/// A stack whose one resource is called `It`.
pub fn only(resource: Value) -> Value {
    stack(json!({ "It": resource }))
}

/// A stack of one node group.
pub fn workers(props: Value) -> Value {
    only(group(props))
}

pub fn sizes(min: u32, desired: u32, max: u32) -> Value {
    json!({ "minSize": min, "desiredSize": desired, "maxSize": max })
}

pub fn delete_first(resource: Value) -> Value {
    with(resource, json!({ "deleteBeforeReplace": true }))
}

/// The cluster `main`.
pub fn cluster(props: Value) -> Value {
    let vpc = json!({ "subnetIds": ["subnet-0a", "subnet-0b"] });
    let base =
        json!({ "name": "main", "version": "1.31", "roleArn": ROLE, "resourcesVpcConfig": vpc });
    json!({ "type": "AWS.EKS.Cluster", "props": with(base, props) })
}

pub fn addon(name: &str, props: Value) -> Value {
    json!({ "type": "AWS.EKS.Addon", "props": with(json!({ "clusterName": "demo", "addonName": name }), props) })
}

pub fn entry(props: Value) -> Value {
    let base =
        json!({ "clusterName": "demo", "principalArn": "arn:aws:iam::123456789012:role/team/dev" });
    json!({ "type": "AWS.EKS.AccessEntry", "props": with(base, props) })
}

pub fn policy(name: &str, namespaces: &[&str]) -> Value {
    let scope = if namespaces.is_empty() {
        json!({ "type": "cluster" })
    } else {
        json!({ "type": "namespace", "namespaces": namespaces })
    };
    json!({ "policyArn": format!("arn:aws:eks::aws:cluster-access-policy/AmazonEKS{name}Policy"), "accessScope": scope })
}

pub fn identity(props: Value) -> Value {
    let base = json!({ "clusterName": "demo", "namespace": "shop", "serviceAccount": "web", "roleArn": ROLE });
    json!({ "type": "AWS.EKS.PodIdentityAssociation", "props": with(base, props) })
}

pub fn capability(props: Value) -> Value {
    let base = json!({ "clusterName": "demo", "capabilityName": "kro", "type": "KRO", "roleArn": format!("{ROLE}-kro") });
    json!({ "type": "AWS.EKS.Capability", "props": with(base, props) })
}

pub fn identity_provider(props: Value) -> Value {
    let base = json!({ "clusterName": "demo", "identityProviderConfigName": "login", "issuerUrl": "https://login.example.com", "clientId": "eks" });
    json!({ "type": "AWS.EKS.IdentityProviderConfig", "props": with(base, props) })
}

/// A resource moved into the cluster that its stack calls `C`.
pub fn inside(mut resource: Value) -> Value {
    resource["props"]["clusterName"] = json!("${C.name}");
    resource
}

/// A cluster with a group and two add-ons that follow its version.
pub fn following(version: &str) -> Value {
    let default = json!({ "addonVersion": "default" });
    stack(json!({
        "C": cluster(json!({ "version": version })),
        "G": inside(group(json!({ "version": "${C.version}" }))),
        "Cni": inside(addon("vpc-cni", default.clone())),
        "Proxy": inside(addon("kube-proxy", default)),
    }))
}
