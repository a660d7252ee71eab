//! The provider block.

use ekstep_host::Error;
use ekstep_host::typed::Role as AssumedRole;
use ekstep_protocol::{Code, Members, has_unknown};
use serde::Deserialize;
use serde_json::Value;

use crate::types::{Field, Role, Type};

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub assume_role: Option<AssumedRole>,
    pub default_tags: Members,
    pub stack: String,
    pub stage: String,
    pub tag_prefix: Option<String>,
    pub ignore_tags: Vec<String>,
    pub rollback: bool,
    pub record: Option<String>,
    pub time_scale: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            region: None,
            profile: None,
            assume_role: None,
            default_tags: Members::new(),
            stack: "terraform".into(),
            stage: "default".into(),
            tag_prefix: None,
            ignore_tags: Vec::new(),
            rollback: false,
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
            Field::new(
                "assumeRole",
                Type::Object(vec![
                    Field::new("roleArn", Type::Text, Role::Required, "The role's ARN."),
                    text("externalId", "What its trust policy asks for."),
                    text("sessionName", "The session's name in CloudTrail. Default: ekstep."),
                ]),
                Role::Optional,
                "A role that manages the resources.",
            ),
            Field::new(
                "defaultTags",
                Type::Map(Box::new(Type::Text)),
                Role::Optional,
                "Tags for every resource that takes tags. A resource's own tags win.",
            ),
            text("stack", "For ownership tags and generated names. Default: terraform."),
            text("stage", "For ownership tags and generated names. Default: default."),
            text("tagPrefix", "The prefix of the ownership tags. Default: ekstep."),
            Field::new(
                "ignoreTags",
                Type::List(Box::new(Type::Text)),
                Role::Optional,
                "Prefixes of tags that others manage.",
            ),
            Field::new(
                "rollback",
                Type::Bool,
                Role::Optional,
                "Lets a cluster and its nodes go back to the minor before their last upgrade.",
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
        if let Some(role) = settings
            .assume_role
            .as_ref()
            .filter(|it| AssumedRole::account_in(&it.role_arn).is_none())
        {
            return Err(usage(&format!(
                "assume_role: `{}` is not the ARN of a role",
                role.role_arn
            )));
        }
        let names = [Some(&settings.stack), Some(&settings.stage), settings.tag_prefix.as_ref()];
        if names.into_iter().flatten().any(String::is_empty) {
            return Err(usage("stack, stage and tag_prefix cannot be empty"));
        }
        Ok(settings)
    }
}
