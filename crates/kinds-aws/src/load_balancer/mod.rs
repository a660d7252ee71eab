//! `AWS.ELB.LoadBalancer`: classic, network or application.

mod classic;
mod listeners;
mod model;
mod modern;
mod targets;

use ekstep_machine::Io;
use ekstep_resource::aws::api::{CLASSIC_ELB, ELB};
use ekstep_resource::error::Result;
use ekstep_resource::json::{except, items, or, set, set_of, sorted, text};
use ekstep_resource::kind::{Actions, Declared};
use serde_json::{Value, json};

use super::ec2::{filtered, lookup};
use super::plan::Plan;
use super::site::Site;
use super::{Rules, kind};

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.ELB.LoadBalancer",
    &RULES,
    [&["/name", "/scheme", "/type"], &["name", "dnsName", "arn"]],
    15,
);

const RULES: Rules = Rules {
    noun: "load balancer",
    longest_name: 32,
    lower_case: false,
    anchor: "dnsName",
    actions: Actions {
        read: &[
            "ec2:DescribeSecurityGroups",
            "ec2:DescribeSubnets",
            "elasticloadbalancing:DescribeListeners",
            "elasticloadbalancing:DescribeLoadBalancerAttributes",
            "elasticloadbalancing:DescribeLoadBalancers",
            "elasticloadbalancing:DescribeTags",
            "elasticloadbalancing:DescribeTargetGroupAttributes",
            "elasticloadbalancing:DescribeTargetGroups",
        ],
        write: &[
            "elasticloadbalancing:AddTags",
            "elasticloadbalancing:ApplySecurityGroupsToLoadBalancer",
            "elasticloadbalancing:AttachLoadBalancerToSubnets",
            "elasticloadbalancing:ConfigureHealthCheck",
            "elasticloadbalancing:CreateListener",
            "elasticloadbalancing:CreateLoadBalancer",
            "elasticloadbalancing:CreateLoadBalancerListeners",
            "elasticloadbalancing:CreateTargetGroup",
            "elasticloadbalancing:DeleteListener",
            "elasticloadbalancing:DeleteLoadBalancer",
            "elasticloadbalancing:DeleteLoadBalancerListeners",
            "elasticloadbalancing:DeleteTargetGroup",
            "elasticloadbalancing:DetachLoadBalancerFromSubnets",
            "elasticloadbalancing:ModifyListener",
            "elasticloadbalancing:ModifyLoadBalancerAttributes",
            "elasticloadbalancing:ModifyTargetGroup",
            "elasticloadbalancing:ModifyTargetGroupAttributes",
            "elasticloadbalancing:RemoveTags",
            "elasticloadbalancing:SetSecurityGroups",
            "elasticloadbalancing:SetSubnets",
        ],
        list: &[],
    },
    arns: &[],
    indirect: &[
        ("ec2:DescribeAccountAttributes", "*"),
        ("ec2:DescribeInternetGateways", "*"),
        ("ec2:DescribeVpcs", "*"),
        (
            "iam:CreateServiceLinkedRole",
            "arn:*:iam::*:role/aws-service-role/elasticloadbalancing.amazonaws.com/*",
        ),
    ],
    check: listeners::check,
    resolve: |site| Box::pin(lookup::filters(site)),
    observe: |site| Box::pin(observe(site)),
    describe,
    converge,
    remove,
    loss: "its DNS name stops answering",
    names: Some(|io| Box::pin(names(io))),
};

fn flavour(props: &Value) -> &str {
    props["type"].as_str().unwrap_or("network")
}

async fn names(io: &Io) -> Result<Value> {
    let modern = ELB.request("DescribeLoadBalancers", json!({})).pages(io, "LoadBalancers").await?;
    let classic = CLASSIC_ELB
        .request("DescribeLoadBalancers", json!({}))
        .pages(io, "LoadBalancerDescriptions")
        .await?;
    Ok(sorted([&modern, &classic].map(|it| set_of(it, "LoadBalancerName")).concat()).into())
}

async fn observe(site: &Site<'_>) -> Result<Value> {
    let declared = site.place("type");
    let mut seen = if declared == "classic" { json!({}) } else { modern::observe(site).await? };
    if seen["tags"].is_null() && matches!(declared, "classic" | "") {
        seen = classic::observe(site).await?;
    }
    let joining = except(&set(&site.props()["subnets"]), &set(&seen["subnets"]));
    if let (Some(subnet), true) = (joining.first(), seen["dnsName"].is_string()) {
        let found = filtered("DescribeSubnets", &[("subnet-id", &[subnet])])
            .pages(site.io, "subnetSet")
            .await?;
        seen["wantedVpcId"] = found[0]["vpcId"].clone();
    }
    // Certificates and kubeconfigs hold its DNS name, so one that has vanished is not simply absent.
    if seen["dnsName"].is_null()
        && site.stored()["dnsName"].is_string()
        && !site.call.options.interrupted
    {
        (seen["tags"], seen["type"]) =
            (or(&seen["tags"], site.stored()["tags"].clone()), json!(declared));
    }
    Ok(seen)
}

fn describe(_: &Site, seen: &Value) -> Value {
    let mut attributes = json!({ "targetGroupArns": items(&seen["listeners"]).filter_map(|it| it.get("group")).cloned().collect::<Value>() });
    for key in ["dnsName", "hostedZoneId", "arn", "type", "scheme", "subnets"] {
        attributes[key] = seen[key].clone();
    }
    attributes
}

fn converge(plan: &mut Plan) {
    let (props, seen) = (plan.props, plan.seen);
    if seen["dnsName"].is_string() {
        plan.fixed("/vpcId", &seen["vpcId"], &or(&seen["wantedVpcId"], seen["vpcId"].clone()));
        plan.fixed("/type", &seen["type"], &json!(flavour(props)));
        plan.fixed("/scheme", &seen["scheme"], &or(&props["scheme"], "internet-facing"));
    } else if plan.input.attributes["dnsName"].is_string() && props["recreate"] != true {
        let lost = text(&plan.input.attributes["dnsName"]);
        let message = format!(
            "the balancer at {lost} is gone, and a new one has another DNS name; `recreate: true` consents"
        );
        return plan.diff.problems.add("/recreate", message);
    }
    match flavour(props) {
        _ if plan.diff.replaces() => plan.unsettle(&["targetGroupArns"]),
        "classic" => classic::converge(plan),
        _ => modern::converge(plan),
    }
}

fn remove(plan: &mut Plan) {
    match (&plan.seen["arn"], plan.seen["dnsName"].is_string()) {
        (_, false) => {}
        (Value::Null, _) => {
            plan.drop("", "balancer", classic::request(plan, "DeleteLoadBalancer", json!({})))
        }
        // Its listeners go with it.
        (arn, _) => plan.drop(
            "",
            "balancer",
            ELB.request("DeleteLoadBalancer", json!({ "LoadBalancerArn": arn })),
        ),
    }
    plan.then();
    targets::sweep(plan, &[]);
}
