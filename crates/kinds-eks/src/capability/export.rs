//! The props that describe an existing capability, without what EKS would choose anyway.

use ekstep_resource::resource::Declaration;
use serde_json::json;

use super::model::{Attributes, RETAIN};

pub(super) fn export(capability: &Attributes) -> Declaration {
    let props = json!({
        "type": capability.capability_type,
        "roleArn": capability.role_arn,
        "configuration": capability.configuration,
        "deletePropagationPolicy": capability.delete_propagation_policy.as_ref().filter(|it| *it != RETAIN),
    });
    Declaration { title: capability.capability_name.clone(), props }
}
