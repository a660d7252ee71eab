//! The provider block.

use ekstep_host::Error;
use ekstep_protocol::{Code, has_unknown};
use serde::Deserialize;
use serde_json::Value;

use crate::types::{Field, Role, Type};

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub stack: String,
    pub stage: String,
    pub tag_prefix: Option<String>,
    pub ignore_tags: Vec<String>,
    pub record: Option<String>,
    pub time_scale: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            region: None,
            profile: None,
            stack: "terraform".into(),
            stage: "default".into(),
            tag_prefix: None,
            ignore_tags: Vec::new(),
            record: None,
            time_scale: 1.0,
        }
    }
}

impl Settings {
    pub fn fields() -> Vec<Field> {
        let text = |key, description| Field::new(key, Type::Text, Role::Optional, description);
        vec![
            text("region", "The AWS region. Default: the AWS environment's."),
            text("profile", "An AWS profile. Default: the AWS environment's."),
            text("stack", "For ownership tags and generated names. Default: terraform."),
            text("stage", "For ownership tags and generated names. Default: default."),
            text("tagPrefix", "The prefix of the ownership tags. Default: ekstep."),
            Field::new(
                "ignoreTags",
                Type::List(Box::new(Type::Text)),
                Role::Optional,
                "Prefixes of tags that others manage.",
            ),
            text("record", "A folder that gets a journal of each plan and apply."),
            Field::new(
                "timeScale",
                Type::Number,
                Role::Optional,
                "For emulators: waits pass this many times faster.",
            ),
        ]
    }

    /// `block` holds the values of [`Settings::fields`].
    pub fn parse(block: &Value) -> Result<Self, Error> {
        let usage = |why: &str| Error::of(Code::Usage, why);
        if has_unknown(block) {
            return Err(usage("the provider's settings must be known at plan time"));
        }
        if block["ignoreTags"].as_array().is_some_and(|all| all.contains(&Value::Null)) {
            return Err(usage("ignore_tags cannot hold null"));
        }
        let settings = Option::<Settings>::deserialize(block)
            .map_err(|cause| usage(&format!("the provider's settings are not valid: {cause}")))?
            .unwrap_or_default();
        if settings.time_scale <= 0.0 {
            return Err(usage("time_scale must be above zero"));
        }
        let names = [Some(&settings.stack), Some(&settings.stage), settings.tag_prefix.as_ref()];
        if names.into_iter().flatten().any(String::is_empty) {
            return Err(usage("stack, stage and tag_prefix cannot be empty"));
        }
        Ok(settings)
    }
}
