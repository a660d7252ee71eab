//! A network or application load balancer, and its listeners.

use ekstep_machine::Io;
use ekstep_resource::aws::api::ELB;
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::facts::Health;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::model::Props;
use super::observe::{Api, Balancer, Common, Seen};
use super::settings::{self, AttributeMap, OF_BALANCER};
use super::{listeners, targets};
use crate::plan::Plan;
use crate::reply::Read;
use crate::values::{Set, set};

pub(super) const DELETION_PROTECTION: &str = "deletion_protection.enabled";
/// TLS 1.2 and 1.3. The API's own default also allows 1.0.
const TLS_POLICY: &str = "ELBSecurityPolicy-TLS13-1-2-2021-06";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Modern {
    pub arn: String,
    state: Status,
    attributes: AttributeMap,
    /// In the order of their ports.
    pub listeners: Vec<Listener>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Status {
    code: String,
    reason: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Listener {
    arn: String,
    port: Option<i64>,
    protocol: String,
    certificate: Option<String>,
    /// The ARN of the target group that it forwards to.
    pub group: Option<String>,
}

impl Modern {
    pub fn health(&self) -> Health {
        match self.state.code.as_str() {
            "provisioning" => Health::Changing,
            "active_impaired" => Health::Degraded,
            "failed" => Health::Failed,
            _ => Health::Healthy,
        }
    }

    pub fn failure(&self) -> Option<Error> {
        (self.health() == Health::Failed).then(|| {
            Error::new(
                Code::CreateFailed,
                format!("the balancer has failed: {}", self.state.reason),
            )
            .hint("remove the cause; the next apply replaces it")
        })
    }

    pub fn is_protected(&self) -> bool {
        self.attributes.get(DELETION_PROTECTION).is_some_and(|value| value == "true")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    load_balancer_arn: String,
    r#type: String,
    state: Status,
    vpc_id: String,
    #[serde(rename = "DNSName")]
    dns_name: String,
    canonical_hosted_zone_id: Option<String>,
    scheme: String,
    availability_zones: Vec<Zone>,
    security_groups: Set,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Zone {
    subnet_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DescribedListener {
    listener_arn: String,
    port: Option<i64>,
    protocol: String,
    certificates: Vec<Certificate>,
    default_actions: Vec<Action>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Certificate {
    certificate_arn: Option<String>,
}

/// It names its target group in either of two places.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Action {
    target_group_arn: Option<String>,
    forward_config: Forward,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Forward {
    target_groups: Vec<ForwardTarget>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ForwardTarget {
    target_group_arn: Option<String>,
}

impl From<DescribedListener> for Listener {
    fn from(described: DescribedListener) -> Self {
        let group = described.default_actions.into_iter().next().and_then(|action| {
            let first = action.forward_config.target_groups.into_iter().next();
            action.target_group_arn.or(first.and_then(|it| it.target_group_arn))
        });
        Listener {
            arn: described.listener_arn,
            port: described.port,
            protocol: described.protocol,
            certificate: described
                .certificates
                .into_iter()
                .next()
                .and_then(|it| it.certificate_arn),
            group,
        }
    }
}

pub(super) async fn observe(io: &Io, name: &str) -> Result<Option<(Balancer, Tags)>> {
    let request = ELB.request("DescribeLoadBalancers", json!({ "Names": [name] }));
    let found: Vec<Described> = request.read_all(io, "LoadBalancers").await?;
    let Some(described) = found.into_iter().next() else { return Ok(None) };
    let arn = described.load_balancer_arn;
    let Some(tags) = settings::tags_of(io, &arn).await? else { return Ok(None) };
    let request = ELB.request("DescribeListeners", json!({ "LoadBalancerArn": arn }));
    let listeners: Vec<DescribedListener> = request.read_all(io, "Listeners").await?;
    let mut listeners: Vec<_> = listeners.into_iter().map(Listener::from).collect();
    listeners.sort_by_key(|listener| listener.port);
    let common = Common {
        r#type: described.r#type,
        scheme: described.scheme,
        dns_name: described.dns_name,
        hosted_zone_id: described.canonical_hosted_zone_id,
        vpc_id: described.vpc_id,
        subnets: set(described.availability_zones.into_iter().map(|zone| zone.subnet_id)),
        security_group_ids: described.security_groups,
    };
    let attributes = OF_BALANCER.read(io, &arn).await?;
    let modern = Modern { arn, state: described.state, attributes, listeners };
    Ok(Some((Balancer { common, api: Api::Modern(modern) }, tags)))
}

pub(super) fn create(plan: &mut Plan, props: &Props) {
    let parameters = json!({
        "Name": plan.name,
        "Type": props.r#type,
        "Scheme": props.scheme,
        "Subnets": set(&props.subnets),
        "SecurityGroups": set(&props.security_group_ids),
        "Tags": pairs(&plan.tags(&[])),
    });
    plan.add("", "balancer", ELB.request("CreateLoadBalancer", parameters));
}

pub(super) fn update(
    plan: &mut Plan,
    props: &Props,
    seen: &Seen,
    common: &Common,
    modern: &Modern,
) {
    let arn = &modern.arn;
    if let Some(tags) = &seen.tags {
        settings::retag(plan, arn, tags);
    }
    if modern.health() == Health::Changing {
        plan.wait("the balancer", "provisioning");
    }
    plan.then();
    let (subnets, groups) = (set(&props.subnets), set(&props.security_group_ids));
    if !groups.is_empty() {
        let request = json!({ "LoadBalancerArn": arn, "SecurityGroups": groups });
        plan.change(
            "/securityGroupIds",
            &common.security_group_ids,
            groups,
            ELB.request("SetSecurityGroups", request),
        );
    }
    let request = ELB.request("SetSubnets", json!({ "LoadBalancerArn": arn, "Subnets": subnets }));
    plan.change("/subnets", &common.subnets, subnets, request);
    OF_BALANCER.converge(plan, arn, &modern.attributes, &props.attributes);

    let wanted = listeners::wanted(props);
    let names: Vec<_> =
        wanted.iter().map(|it| targets::ensure(plan, props, seen, &common.vpc_id, it)).collect();
    plan.then();
    for old in
        modern.listeners.iter().filter(|old| wanted.iter().all(|new| old.port != Some(new.port)))
    {
        let delete = ELB.request("DeleteListener", json!({ "ListenerArn": old.arn }));
        plan.remove("/listener", &old.port.unwrap_or_default().to_string(), delete);
        plan.unsettle(&["targetGroupArns"]);
    }
    for (new, name) in wanted.iter().zip(&names) {
        listen(plan, modern, new, seen.groups.get(name).map_or("a new target group", |it| &it.arn));
    }
    plan.then();
    targets::sweep(plan, seen, &names);
}

fn listen(plan: &mut Plan, modern: &Modern, new: &listeners::Listener, group: &str) {
    let mut request = json!({
        "Port": new.port,
        "Protocol": new.protocol,
        "Certificates": [{ "CertificateArn": new.certificate_arn }],
        "DefaultActions": [{ "Type": "forward", "TargetGroupArn": group }],
    });
    let old = modern.listeners.iter().find(|old| old.port == Some(new.port));
    // A listener that is secure already keeps its policy, which somebody may have chosen.
    if new.certificate_arn.is_some() && old.is_none_or(|old| old.certificate.is_none()) {
        request["SslPolicy"] = TLS_POLICY.into();
    }
    if old.is_none_or(|old| old.group.as_deref() != Some(group)) {
        plan.unsettle(&["targetGroupArns"]);
    }
    let Some(old) = old else {
        request["LoadBalancerArn"] = modern.arn.as_str().into();
        return plan.add(
            "/listener",
            &new.port.to_string(),
            ELB.request("CreateListener", request),
        );
    };
    request["ListenerArn"] = old.arn.as_str().into();
    plan.change(
        &format!("/listener/{}", new.port),
        (&old.protocol, &old.certificate, &old.group),
        (new.protocol, &new.certificate_arn, group),
        ELB.request("ModifyListener", request),
    );
}
