//! Capabilities, with their roles and their access to the cluster.

use serde_json::json;

use crate::access;
use crate::config::Field;
use crate::roles::Role;
use crate::stack::{CLUSTER_NAME, Stack, props};

pub(crate) fn declare(stack: &mut Stack, root: &Field) {
    for entry in root.get("capabilities").items() {
        let Some(name) = entry.get("name").required() else { continue };
        let role_arn = entry.get("roleArn").text().unwrap_or_else(|| {
            let mut role = Role::preset("capability");
            role.boundary = entry.get("permissionsBoundary").text();
            role.attach(&entry);
            role.declare(stack, &name)
        });
        let props = props! {
            "clusterName": CLUSTER_NAME,
            "capabilityName": name,
            "type": entry.get("type").required(),
            "roleArn": role_arn,
            "deletePropagationPolicy": entry.get("deletePropagationPolicy").text(),
            "configuration": json!({ "argoCd": entry.get("configuration").get("argocd").whole() }),
            "tags": entry.get("tags").texts_by_key(),
        };
        let capability = stack.declare(&name, "AWS.EKS.Capability", props);
        if let Some(policies) = access::policies(&entry) {
            let props = props! { "clusterName": CLUSTER_NAME, "principalArn": role_arn, "accessPolicies": policies };
            stack.declare_after(&format!("{name} Access"), access::ENTRY, &[capability], props);
        }
    }
}
