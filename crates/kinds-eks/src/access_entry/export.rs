//! The props that describe an existing access entry, without what EKS would choose anyway.

use ekstep_machine::Io;
use ekstep_resource::error::Result;
use ekstep_resource::resource::Declaration;
use serde_json::json;

use super::model::Attributes;
use super::origin;
use crate::cluster;

pub(super) async fn export(io: &Io, entry: &Attributes) -> Result<Option<Declaration>> {
    if is_automatic(io, entry).await? {
        return Ok(None);
    }
    let is_standard = entry.entry_type() == "STANDARD";
    let principal = &entry.principal_arn;
    let username = entry.username.as_ref().filter(|name| !is_default_name(name, principal));
    let props = json!({
        "type": entry.entry_type.as_ref().filter(|_| !is_standard),
        "kubernetesGroups": is_standard.then_some(&entry.kubernetes_groups),
        "username": username.filter(|_| is_standard),
        "accessPolicies": entry.access_policies,
    });
    let title = format!("{} access", principal.rsplit(['/', ':']).next().unwrap_or_default());
    Ok(Some(Declaration { title, props }))
}

/// EKS makes the entries of its own role and of the roles that it uses.
async fn is_automatic(io: &Io, entry: &Attributes) -> Result<bool> {
    let principal = &entry.principal_arn;
    if principal.contains("/aws-service-role/") || entry.entry_type() == "FARGATE_LINUX" {
        return Ok(true);
    }
    // A stack that has taken one over must go on declaring it, or would delete it.
    let cluster =
        cluster::describe(io, &entry.cluster_name).await?.filter(|_| entry.tags.is_empty());
    let Some(cluster) = cluster else { return Ok(false) };
    // EKS gives a capability's entry policies, to which people add their own.
    Ok(entry.entry_type() != "STANDARD" && !origin::users(io, &cluster, entry).await?.is_empty())
}

/// EKS names a user by its ARN, and a role by the ARN of its session.
fn is_default_name(username: &str, principal: &str) -> bool {
    let role = principal.rsplit('/').next().unwrap_or_default();
    let session = format!(":assumed-role/{role}/{{{{SessionName}}}}");
    username == principal || (username.starts_with("arn:") && username.ends_with(&session))
}
