//! The props that describe an existing config.

use ekstep_resource::error::to_json;
use ekstep_resource::resource::Declaration;

use super::model::Attributes;

pub(super) fn export(config: &Attributes) -> Declaration {
    Declaration {
        title: config.oidc.identity_provider_config_name.clone(),
        props: to_json(&config.oidc),
    }
}
