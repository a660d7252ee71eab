//! Reading a load balancer of any type.

use std::collections::BTreeMap;

use ekstep_machine::Io;
use ekstep_resource::aws::api::{ApiRequest, CLASSIC_ELB, ELB};
use ekstep_resource::error::Result;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::LoadBalancer;
use super::classic::{self, Classic};
use super::model::{Attributes, Type};
use super::modern::{self, Modern};
use super::targets::{self, TargetGroup};
use crate::ec2::lookup::vpc_of;
use crate::plan::Declared;
use crate::planned::{Context, earlier, stored};
use crate::reply::{Read, TagList, decode};
use crate::values::{Set, set, spelling};

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seen {
    #[serde(flatten)]
    pub balancer: Option<Balancer>,
    pub tags: Option<Tags>,
    /// Its target groups, by name.
    pub groups: BTreeMap<String, TargetGroup>,
    /// The VPC of the declared subnets, if it is not in all of them yet.
    pub wanted_vpc_id: Option<String>,
    /// The balancer as it was last seen, if it has been deleted since.
    pub vanished: Option<Balancer>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Balancer {
    #[serde(flatten)]
    pub common: Common,
    #[serde(flatten)]
    pub api: Api,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Common {
    pub r#type: String,
    pub scheme: String,
    pub dns_name: String,
    pub hosted_zone_id: Option<String>,
    pub vpc_id: String,
    pub subnets: Set,
    pub security_group_ids: Set,
}

/// What only one of the two APIs has.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Api {
    Classic(Classic),
    Modern(Modern),
}

impl Seen {
    pub fn common(&self) -> Option<&Common> {
        self.balancer.as_ref().map(|balancer| &balancer.common)
    }
}

impl Balancer {
    pub fn modern(&self) -> Option<&Modern> {
        match &self.api {
            Api::Modern(modern) => Some(modern),
            Api::Classic(_) => None,
        }
    }
}

impl<'de> Deserialize<'de> for Balancer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Value::deserialize(deserializer)?;
        let common: Common = decode(&stored)?;
        let api = if common.r#type == spelling(&Type::Classic) {
            Api::Classic(decode(&stored)?)
        } else {
            Api::Modern(decode(&stored)?)
        };
        Ok(Balancer { common, api })
    }
}

impl<'de> Deserialize<'de> for Seen {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Rest {
            dns_name: Option<String>,
            tags: Option<Tags>,
            groups: BTreeMap<String, TargetGroup>,
            wanted_vpc_id: Option<String>,
            vanished: Option<Balancer>,
        }
        let stored = Value::deserialize(deserializer)?;
        let Rest { dns_name, tags, groups, wanted_vpc_id, vanished } = decode(&stored)?;
        let balancer = dns_name.map(|_| decode(&stored)).transpose()?;
        Ok(Seen { balancer, tags, groups, wanted_vpc_id, vanished })
    }
}

pub(super) async fn names(io: &Io) -> Result<Set> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed {
        load_balancer_name: String,
    }
    let mut names = Set::new();
    for (service, list) in [(ELB, "LoadBalancers"), (CLASSIC_ELB, "LoadBalancerDescriptions")] {
        let all: Vec<Listed> =
            service.request("DescribeLoadBalancers", json!({})).read_all(io, list).await?;
        names.extend(all.into_iter().map(|it| it.load_balancer_name));
    }
    Ok(names)
}

/// Sends `DescribeTags`. Gives nothing for what another call shows and this one does not.
pub(super) async fn tags(io: &Io, request: ApiRequest) -> Result<Option<Tags>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        tag_descriptions: Vec<Description>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Description {
        tags: TagList,
    }
    let reply: Option<Reply> = request.read_optional(io).await?;
    Ok(reply.map(|it| it.tag_descriptions.into_iter().flat_map(|it| it.tags.0).collect()))
}

pub(super) async fn observe(cx: &Context<'_, LoadBalancer>) -> Result<Seen> {
    let (io, name, input) = (cx.io, &cx.place.name, cx.input);
    let mut seen = find(io, name, known_type(cx).as_deref()).await?;
    // Certificates and kubeconfigs hold its DNS name, so one that has vanished is not simply absent.
    if let Some(record) = &input.attributes
        && record.attributes.dns_name.is_some()
        && seen.balancer.is_none()
    {
        seen.tags.get_or_insert_with(|| record.tags.clone());
        seen.vanished = earlier(input).and_then(|it| it.balancer.clone().or(it.vanished.clone()));
    }
    let is_known = !input.json.unknown.iter().any(|path| path == "/subnets");
    if let Some(balancer) = seen.balancer.as_ref().or(seen.vanished.as_ref())
        && let Some(joining) = set(&input.props.subnets).difference(&balancer.common.subnets).next()
        && is_known
    {
        seen.wanted_vpc_id = vpc_of(io, joining).await?;
    }
    Ok(seen)
}

/// The type as it was last seen, or else as it is declared.
fn known_type(cx: &Context<'_, LoadBalancer>) -> Option<String> {
    match stored(cx.input) {
        Some(attributes) => attributes.r#type.clone(),
        None => Declared::of(&cx.input.json).has("/type").then(|| spelling(&cx.input.props.r#type)),
    }
}

/// Without a type, both APIs are asked.
async fn find(io: &Io, name: &str, known_type: Option<&str>) -> Result<Seen> {
    let is_classic = known_type.map(|it| it == spelling(&Type::Classic));
    let mut seen = Seen::default();
    if is_classic != Some(true) {
        seen.groups = targets::observe(io, name).await?;
        (seen.balancer, seen.tags) = modern::observe(io, name).await?.unzip();
        // Target groups outlast their balancer.
        seen.tags = seen.tags.or_else(|| Some(seen.groups.values().next()?.tags.clone()));
    }
    if seen.tags.is_none() && is_classic != Some(false) {
        (seen.balancer, seen.tags) = classic::observe(io, name).await?.unzip();
    }
    Ok(seen)
}

pub(super) fn attributes(cx: &Context<'_, LoadBalancer>, seen: &Seen) -> Attributes {
    let common = seen.common();
    let modern = seen.balancer.as_ref().and_then(Balancer::modern);
    let listeners = modern.into_iter().flat_map(|it| &it.listeners);
    Attributes {
        dns_name: common
            .map(|it| it.dns_name.clone())
            .or_else(|| stored(cx.input)?.dns_name.clone()),
        hosted_zone_id: common.and_then(|it| it.hosted_zone_id.clone()),
        arn: modern.map(|it| it.arn.clone()),
        r#type: common.map(|it| it.r#type.clone()).or_else(|| stored(cx.input)?.r#type.clone()),
        scheme: common.map(|it| it.scheme.clone()),
        subnets: common.into_iter().flat_map(|it| it.subnets.clone()).collect(),
        target_group_arns: listeners.filter_map(|listener| listener.group.clone()).collect(),
    }
}
