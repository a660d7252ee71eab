//! A cluster's settings, other than its VPC.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::auto_mode::{AutoMode, GatewayApi};
use super::extras::Extras;
use super::network::SERVICE_CIDR;
use crate::eks::shapes::check_enum;
use crate::eks::updates::Params;
use crate::error::{Refusal, Result, require};
use crate::kms;
use crate::world::World;

const LOG_TYPES: &[&str] = &["api", "audit", "authenticator", "controllerManager", "scheduler"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Config {
    /// `None` in an IPv6 cluster.
    pub service_ipv4_cidr: Option<String>,
    /// The log types that are enabled.
    pub logs: BTreeSet<String>,
    pub encryption_key: Option<String>,
    pub authentication: AuthenticationMode,
    pub support: SupportType,
    /// `None` until a request has mentioned it.
    pub auto_mode: Option<AutoMode>,
    pub deletion_protection: bool,
    pub gateway_api: Option<GatewayApi>,
    #[serde(default)]
    pub extras: Extras,
}

/// The settings of a cluster that was not made through the API.
impl Default for Config {
    fn default() -> Config {
        Config {
            service_ipv4_cidr: Some(SERVICE_CIDR.into()),
            logs: BTreeSet::new(),
            encryption_key: None,
            authentication: AuthenticationMode::ApiAndConfigMap,
            support: SupportType::Extended,
            auto_mode: None,
            deletion_protection: false,
            gateway_api: None,
            extras: Extras::default(),
        }
    }
}

/// In the only order that a cluster can pass through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum AuthenticationMode {
    ConfigMap,
    ApiAndConfigMap,
    Api,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum SupportType {
    Standard,
    Extended,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct UpgradePolicy {
    pub support_type: Option<SupportType>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Logging {
    #[serde(default)]
    cluster_logging: Vec<LogSetup>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LogSetup {
    types: Vec<String>,
    enabled: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Encryption {
    resources: Option<Vec<String>>,
    provider: Provider,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Provider {
    key_arn: String,
}

impl Config {
    pub fn is_auto(&self) -> bool {
        self.auto_mode.as_ref().is_some_and(|auto| auto.enabled)
    }

    /// Every log type reads back, in an enabled list and a disabled one. An empty list is left out.
    pub fn logging(&self) -> Value {
        let setups = [true, false].into_iter().filter_map(|enabled| {
            let types = LOG_TYPES.iter().filter(|kind| self.logs.contains(**kind) == enabled);
            let types: Vec<_> = types.collect();
            (!types.is_empty()).then(|| json!({ "types": types, "enabled": enabled }))
        });
        json!({ "clusterLogging": setups.collect::<Value>() })
    }

    pub fn encryption(&self) -> Option<Value> {
        let key = self.encryption_key.as_ref()?;
        Some(json!([{ "resources": ["secrets"], "provider": { "keyArn": key } }]))
    }

    /// A log type that the request doesn't mention stays as it is.
    pub fn set_logging(&mut self, logging: &Logging) -> Result<()> {
        let mut seen = BTreeSet::new();
        for setup in &logging.cluster_logging {
            for kind in &setup.types {
                check_enum("log type", Some(kind), LOG_TYPES)?;
                require!(seen.insert(kind), "The log type '{kind}' is given more than once.");
                if setup.enabled {
                    self.logs.insert(kind.clone());
                } else {
                    self.logs.remove(kind);
                }
            }
        }
        Ok(())
    }

    /// An alias reads back as the ARN of the key that it stood for.
    pub fn set_encryption(&mut self, world: &World, given: &[Encryption]) -> Result<()> {
        require!(given.len() <= 1, "A cluster can have only one encryptionConfig.");
        let Some(Encryption { resources, provider }) = given.first() else { return Ok(()) };
        require!(self.encryption_key.is_none(), "Encryption is already enabled on this cluster.");
        for resource in resources.iter().flatten() {
            check_enum("encrypted resource", Some(resource), &["secrets"])?;
        }
        let key = &provider.key_arn;
        let region = match key.splitn(7, [':', '/']).collect::<Vec<_>>()[..] {
            ["arn", _, "kms", region, _, "key" | "alias", id] if !id.is_empty() => region,
            ["alias", ..] => &world.settings.region,
            _ => {
                return Err(Refusal::invalid(format!(
                    "The keyArn '{key}' is not the ARN of a KMS key or alias."
                )));
            }
        };
        require!(
            region == world.settings.region || world.replays_first_release,
            "The keyArn for encryptionConfig is scoped to invalid aws region."
        );
        self.encryption_key = Some(kms::usable_key(world, key).map_err(Refusal::invalid)?);
        Ok(())
    }

    pub fn set_extras(&mut self, given: &Extras, params: &mut Params) -> Result<()> {
        self.extras.merge(given, params)?;
        require!(
            !self.extras.has_remote_nodes() || self.authentication != AuthenticationMode::ConfigMap,
            "AccessConfig AuthMode must be API_AND_CONFIG_MAP or API when remoteNetworkConfig is specified"
        );
        Ok(())
    }

    pub fn set_auto_mode(&mut self, auto: AutoMode) -> Result<()> {
        auto.check_follows(self.auto_mode.as_ref())?;
        // Auto Mode's nodes join through an access entry.
        require!(
            !auto.enabled || self.authentication != AuthenticationMode::ConfigMap,
            "EKS Auto Mode needs the authentication mode API or API_AND_CONFIG_MAP."
        );
        self.auto_mode = Some(auto);
        Ok(())
    }

    pub fn advance_authentication(&mut self, mode: AuthenticationMode) -> Result<()> {
        let old = self.authentication;
        require!(
            mode == old || mode as u8 == old as u8 + 1,
            "Unsupported authentication mode update from {} to {}",
            word(old),
            word(mode)
        );
        self.authentication = mode;
        Ok(())
    }
}

/// An enum value as the API spells it.
pub(super) fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}
