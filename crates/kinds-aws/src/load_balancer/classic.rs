//! A classic load balancer.

use ekstep_machine::Io;
use ekstep_protocol::pointer;
use ekstep_resource::aws::api::{ApiRequest, CLASSIC_ELB};
use ekstep_resource::aws::tag_list::{keys, pairs};
use ekstep_resource::error::Result;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::listeners;
use super::model::{Props, Type};
use super::observe::{Api, Balancer, Common, Seen, tags};
use crate::plan::Plan;
use crate::reply::Read;
use crate::tagging::Tagger;
use crate::values::{Set, except, set, spelling};

// Its two attributes go by their names in the newer API.
pub(super) const CROSS_ZONE: &str = "load_balancing.cross_zone.enabled";
pub(super) const IDLE_TIMEOUT: &str = "idle_timeout.timeout_seconds";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Classic {
    listeners: Vec<Listener>,
    health_check: HealthCheck,
    attributes: Attributes,
}

/// In a request's form, which is also a reply's.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listener {
    load_balancer_port: i64,
    protocol: String,
    instance_port: i64,
    instance_protocol: String,
    #[serde(rename = "SSLCertificateId")]
    certificate: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HealthCheck {
    target: String,
    interval: Option<i64>,
    timeout: Option<i64>,
    healthy_threshold: Option<i64>,
    unhealthy_threshold: Option<i64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Attributes {
    cross_zone_load_balancing: CrossZone,
    connection_settings: Connections,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct CrossZone {
    enabled: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Connections {
    idle_timeout: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Described {
    #[serde(rename = "VPCId")]
    vpc_id: String,
    #[serde(rename = "DNSName")]
    dns_name: String,
    #[serde(rename = "CanonicalHostedZoneNameID")]
    hosted_zone_id: Option<String>,
    scheme: String,
    subnets: Set,
    security_groups: Set,
    listener_descriptions: Vec<ListenerDescription>,
    health_check: HealthCheck,
    instances: Vec<Member>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListenerDescription {
    listener: Listener,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Member {
    instance_id: String,
}

impl Described {
    pub fn serves(&self, instance_id: &str) -> bool {
        self.instances.iter().any(|member| member.instance_id == instance_id)
    }
}

pub(crate) async fn find_classic(io: &Io, name: &str) -> Result<Option<Described>> {
    let request =
        CLASSIC_ELB.request("DescribeLoadBalancers", json!({ "LoadBalancerNames": [name] }));
    Ok(request.read_all(io, "LoadBalancerDescriptions").await?.into_iter().next())
}

pub(super) async fn observe(io: &Io, name: &str) -> Result<Option<(Balancer, Tags)>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        load_balancer_attributes: Attributes,
    }
    let Some(described) = find_classic(io, name).await? else { return Ok(None) };
    let request = CLASSIC_ELB.request("DescribeTags", json!({ "LoadBalancerNames": [name] }));
    let Some(tags) = tags(io, request).await? else { return Ok(None) };
    let request =
        CLASSIC_ELB.request("DescribeLoadBalancerAttributes", json!({ "LoadBalancerName": name }));
    let reply: Option<Reply> = request.read_optional(io).await?;
    let common = Common {
        r#type: spelling(&Type::Classic),
        scheme: described.scheme,
        dns_name: described.dns_name,
        hosted_zone_id: described.hosted_zone_id,
        vpc_id: described.vpc_id,
        subnets: described.subnets,
        security_group_ids: described.security_groups,
    };
    let classic = Classic {
        listeners: described.listener_descriptions.into_iter().map(|it| it.listener).collect(),
        health_check: described.health_check,
        attributes: reply.map(|it| it.load_balancer_attributes).unwrap_or_default(),
    };
    Ok(Some((Balancer { common, api: Api::Classic(classic) }, tags)))
}

pub(super) fn request(plan: &Plan, action: &'static str, mut parameters: Value) -> ApiRequest {
    parameters["LoadBalancerName"] = plan.name.into();
    CLASSIC_ELB.request(action, parameters)
}

impl Listener {
    fn all_wanted(props: &Props) -> Vec<Self> {
        let listener = |it: listeners::Listener| Listener {
            load_balancer_port: it.port,
            protocol: spelling(&it.protocol),
            instance_port: it.target_port,
            instance_protocol: spelling(&it.target_protocol),
            certificate: it.certificate_arn,
        };
        listeners::wanted(props).into_iter().map(listener).collect()
    }

    /// AWS may change the letter case of a protocol.
    fn satisfies(&self, wanted: &Listener) -> bool {
        self.load_balancer_port == wanted.load_balancer_port
            && self.instance_port == wanted.instance_port
            && self.protocol.eq_ignore_ascii_case(&wanted.protocol)
            && self.instance_protocol.eq_ignore_ascii_case(&wanted.instance_protocol)
            && (wanted.certificate.is_none() || self.certificate == wanted.certificate)
    }
}

pub(super) fn create(plan: &mut Plan, props: &Props) {
    let parameters = json!({
        "Listeners": Listener::all_wanted(props),
        "Subnets": set(&props.subnets),
        "SecurityGroups": set(&props.security_group_ids),
        "Scheme": props.scheme,
        "Tags": pairs(&plan.tags(&[])),
    });
    plan.add("", "balancer", request(plan, "CreateLoadBalancer", parameters));
}

pub(super) fn update(
    plan: &mut Plan,
    props: &Props,
    seen: &Seen,
    common: &Common,
    classic: &Classic,
) {
    let name = plan.name;
    let tagging = |action, tags| {
        CLASSIC_ELB.request(action, json!({ "LoadBalancerNames": [name], "Tags": tags }))
    };
    let tagger = Tagger {
        remove: &|gone| tagging("RemoveTags", keys(gone)),
        set: &|tags| tagging("AddTags", pairs(tags)),
    };
    if let Some(tags) = &seen.tags {
        plan.retag(tags, &plan.tags(&[]), tagger);
    }
    let groups = set(&props.security_group_ids);
    if !groups.is_empty() {
        let apply =
            request(plan, "ApplySecurityGroupsToLoadBalancer", json!({ "SecurityGroups": groups }));
        plan.change("/securityGroupIds", &common.security_group_ids, groups, apply);
    }
    health_check(plan, props, classic);
    attributes(plan, props, &classic.attributes);
    subnets_and_listeners(plan, props, common, classic);
}

fn health_check(plan: &mut Plan, props: &Props, classic: &Classic) {
    let Some(first) = listeners::wanted(props).into_iter().next() else { return };
    let check = first.health_check;
    let wanted = HealthCheck {
        target: format!("{}:{}{}", check.protocol, check.port, check.path.unwrap_or_default()),
        interval: check.interval_seconds,
        timeout: check.timeout_seconds,
        healthy_threshold: check.healthy_threshold,
        unhealthy_threshold: check.unhealthy_threshold,
    };
    let configure = request(plan, "ConfigureHealthCheck", json!({ "HealthCheck": wanted }));
    plan.change("/healthCheck", &classic.health_check, wanted, configure);
}

fn attributes(plan: &mut Plan, props: &Props, observed: &Attributes) {
    for (key, group, member, present) in [
        (
            CROSS_ZONE,
            "CrossZoneLoadBalancing",
            "Enabled",
            &observed.cross_zone_load_balancing.enabled,
        ),
        (
            IDLE_TIMEOUT,
            "ConnectionSettings",
            "IdleTimeout",
            &observed.connection_settings.idle_timeout,
        ),
    ] {
        if let Some(wanted) = props.attributes.get(key) {
            let parameters = json!({ "LoadBalancerAttributes": { group: { member: wanted } } });
            let modify = request(plan, "ModifyLoadBalancerAttributes", parameters);
            plan.change(&pointer::child("/attributes", key), present, wanted, modify);
        }
    }
}

/// It takes one subnet in a zone and one listener on a port, so the old ones go first. Its last
/// subnet cannot go, so that one stays until the new ones are there.
fn subnets_and_listeners(plan: &mut Plan, props: &Props, common: &Common, classic: &Classic) {
    let (subnets, listeners) = (set(&props.subnets), Listener::all_wanted(props));
    plan.differs("/subnets", &common.subnets, &subnets);
    let mut leaving = except(&common.subnets, &subnets);
    leaving.truncate(common.subnets.len().saturating_sub(1));
    if !leaving.is_empty() {
        plan.send(
            "subnets",
            request(plan, "DetachLoadBalancerFromSubnets", json!({ "Subnets": leaving })),
        );
    }
    for old in
        classic.listeners.iter().filter(|old| !listeners.iter().any(|new| old.satisfies(new)))
    {
        let port = old.load_balancer_port;
        let delete =
            request(plan, "DeleteLoadBalancerListeners", json!({ "LoadBalancerPorts": [port] }));
        plan.remove("/listener", &port.to_string(), delete);
    }
    plan.then();
    for subnet in except(&subnets, &common.subnets) {
        plan.send(
            subnet,
            request(plan, "AttachLoadBalancerToSubnets", json!({ "Subnets": [subnet] })),
        );
    }
    for new in
        listeners.iter().filter(|new| !classic.listeners.iter().any(|old| old.satisfies(new)))
    {
        let create = request(plan, "CreateLoadBalancerListeners", json!({ "Listeners": [new] }));
        plan.add("/listener", &new.load_balancer_port.to_string(), create);
    }
}
