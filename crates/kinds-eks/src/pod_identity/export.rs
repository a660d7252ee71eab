//! The props that describe an existing association, without what EKS would choose anyway.

use ekstep_resource::document;
use ekstep_resource::resource::Declaration;
use serde_json::json;

use super::diff::if_enabled;
use super::model::Attributes;

/// An association that an add-on made is declared with that add-on.
pub(super) fn export(association: &Attributes) -> Option<Declaration> {
    let props = json!({
        "roleArn": association.role_arn,
        "targetRoleArn": association.target_role(),
        "disableSessionTags": association.disable_session_tags.filter(|disabled| *disabled),
        "policy": association.policy().map(|text| document::parse(&text).unwrap_or(text)),
        "workloadIdentityConfig": association.workload_identity_config.as_ref().and_then(if_enabled),
    });
    let title = format!("{} identity", association.service_account);
    association.owner_arn.is_none().then_some(Declaration { title, props })
}
