//! Identity provider configs: the OpenID Connect issuers whose tokens a cluster accepts. Adding or
//! removing one is an update of the cluster.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{Call, Route};
use super::cluster::Cluster;
use super::cluster::update;
use super::shapes::{check_enum, check_length, without_nulls};
use super::tags::{self, Tags};
use super::{Eks, paging};
use crate::error::{Refusal, Result, require};
use crate::ids;
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("ListIdentityProviderConfigs", "GET", "/clusters/*/identity-provider-configs", list)
        .query(paging::QUERY),
    Route::new("DescribeIdentityProviderConfig", "POST", DESCRIBE, describe),
    Route::new("AssociateIdentityProviderConfig", "POST", ASSOCIATE, associate).with_token(),
    Route::new("DisassociateIdentityProviderConfig", "POST", DISASSOCIATE, disassociate)
        .with_token(),
];

const DESCRIBE: &str = "/clusters/*/identity-provider-configs/describe";
const ASSOCIATE: &str = "/clusters/*/identity-provider-configs/associate";
const DISASSOCIATE: &str = "/clusters/*/identity-provider-configs/disassociate";
const PROVIDERS_MAX: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IdentityProvider {
    pub arn: String,
    pub tags: Tags,
    cluster: String,
    oidc: Oidc,
    status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    Creating,
    Active,
    Deleting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Oidc {
    identity_provider_config_name: String,
    issuer_url: String,
    client_id: String,
    username_claim: Option<String>,
    username_prefix: Option<String>,
    groups_claim: Option<String>,
    groups_prefix: Option<String>,
    required_claims: Option<BTreeMap<String, String>>,
}

impl IdentityProvider {
    pub fn describe(&self) -> Value {
        let mut shown = json!(self.oidc);
        shown["identityProviderConfigArn"] = json!(self.arn);
        shown["clusterName"] = json!(self.cluster);
        shown["status"] = json!(self.status);
        shown["tags"] = json!(tags::shown(&self.tags));
        without_nulls(shown)
    }
}

/// The name of the config that a request is about, which exists.
fn named(eks: &mut Eks, call: &Call) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        identity_provider_config: Reference,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Reference {
        r#type: String,
        name: String,
    }
    let Reference { r#type, name } = call.input::<Input>()?.identity_provider_config;
    check_enum("type", Some(&r#type), &["oidc"])?;
    if !eks.cluster(call.label(0))?.identity_providers.contains_key(&name) {
        return Err(Refusal::not_found(format!(
            "No identity provider config found for name: {name}."
        )));
    }
    Ok(name)
}

fn describe(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    let name = named(eks, call)?;
    let oidc = eks.cluster(call.label(0))?.identity_providers[&name].describe();
    Ok(json!({ "identityProviderConfig": { "oidc": oidc } }))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let all = &eks.cluster(call.label(0))?.identity_providers;
    let show = |name: &str, _: &IdentityProvider| Some(json!({ "type": "oidc", "name": name }));
    paging::page_with(world, call, "identityProviderConfigs", all, show)
}

fn associate(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        oidc: Oidc,
        tags: Option<Tags>,
    }
    let Input { oidc, tags } = call.input()?;
    let (name, tags) = (oidc.identity_provider_config_name.clone(), tags::initial(tags)?);
    check_length("name", &name, 1..=100)?;
    require!(oidc.issuer_url.starts_with("https://"), "IssuerURL must use https:// scheme.");
    require!(
        [&oidc.username_prefix, &oidc.groups_prefix]
            .iter()
            .all(|it| it.as_deref() != Some("system:")),
        "The prefix system: is reserved for Kubernetes system use"
    );
    let cluster = update::updatable(eks, world, call)?;
    let others = &cluster.identity_providers;
    if others.contains_key(&name) || others.values().any(|it| it.oidc.issuer_url == oidc.issuer_url)
    {
        return Err(Refusal::in_use(
            "An identity provider config with this name or issuer already exists.",
        ));
    }
    if others.len() >= PROVIDERS_MAX {
        return Err(Refusal::over_quota(format!(
            "A cluster can have {PROVIDERS_MAX} identity providers."
        )));
    }
    let resource =
        format!("identityproviderconfig/{}/oidc/{name}/{}", cluster.name, ids::uuid(world.seed()));
    let provider = IdentityProvider {
        arn: world.settings.eks_arn(&resource),
        tags,
        cluster: cluster.name.clone(),
        oidc,
        status: Status::Creating,
    };
    cluster.identity_providers.insert(name.clone(), provider);
    update::change_provider(world, cluster, "AssociateIdentityProviderConfig", name)
}

fn disassociate(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let name = named(eks, call)?;
    let cluster = update::updatable(eks, world, call)?;
    cluster.identity_providers.entry(name.clone()).and_modify(|it| it.status = Status::Deleting);
    update::change_provider(world, cluster, "DisassociateIdentityProviderConfig", name)
}

/// A failed update leaves the cluster with the configs that it had before.
pub(super) fn finish(cluster: &mut Cluster, name: &str, has_failed: bool) {
    let Some(provider) = cluster.identity_providers.get_mut(name) else { return };
    if (provider.status == Status::Creating) == has_failed {
        cluster.identity_providers.remove(name);
    } else {
        provider.status = Status::Active;
    }
}
