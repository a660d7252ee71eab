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
