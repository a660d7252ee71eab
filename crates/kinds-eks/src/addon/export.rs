//! The props that describe an existing add-on, without what EKS would choose anyway.

use ekstep_machine::Io;
use ekstep_resource::error::{Code, Result};
use ekstep_resource::resource::Declaration;
use serde_json::json;

use super::model::Attributes;
use super::versions::Offer;
use crate::cluster;

pub(super) async fn export(io: &Io, addon: &Attributes) -> Result<Declaration> {
    let version = addon.addon_version.as_deref();
    let is_default = version.is_some() && default_version(io, addon).await?.as_deref() == version;
    let props = json!({
        "addonVersion": if is_default { Some("default") } else { version },
        "configurationValues": addon.configuration().ok(),
        "serviceAccountRoleArn": addon.service_account_role_arn,
        "podIdentityAssociations": addon.pod_identity_associations,
        "namespaceConfig": { "namespace": addon.namespace().filter(|it| *it != "kube-system") },
    });
    Ok(Declaration { title: addon.addon_name.clone(), props })
}

async fn default_version(io: &Io, addon: &Attributes) -> Result<Option<String>> {
    let cluster = cluster::describe(io, &addon.cluster_name).await?;
    let Some(minor) = cluster.and_then(|cluster| cluster.minor()) else { return Ok(None) };
    match Offer::fetch(io, &addon.addon_name, minor).await {
        // An add-on stays installed after EKS has stopped offering it.
        Err(error) if error.code == Code::InvalidProps => Ok(None),
        offer => Ok(offer?.and_then(|offer| offer.default().map(String::from))),
    }
}
