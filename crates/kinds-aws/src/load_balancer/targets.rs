//! A balancer's target groups. Their names derive from the balancer's, so they are found even when
//! it is gone.

use ekstep_machine::Io;
use ekstep_resource::aws::api::ELB;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, members, or, text, typed};
use serde_json::{Value, json};

use super::flavour;
use super::modern::{retag, set_attributes};
use crate::plan::{Plan, digest};
use crate::site::Site;
use crate::tagging::{mapping, pairs};

/// The members of a health check, in props and in the API.
const CHECK: [(&str, &str); 7] = [
    ("protocol", "HealthCheckProtocol"),
    ("port", "HealthCheckPort"),
    ("path", "HealthCheckPath"),
    ("intervalSeconds", "HealthCheckIntervalSeconds"),
    ("timeoutSeconds", "HealthCheckTimeoutSeconds"),
    ("healthyThreshold", "HealthyThresholdCount"),
    ("unhealthyThreshold", "UnhealthyThresholdCount"),
];

fn prefix(balancer: &str) -> String {
    format!("ekstep-{}-", digest(balancer, 12))
}

/// Null for what one call shows and this one does not, yet or any more.
pub(super) async fn tags_of(io: &Io, arn: &Value) -> Result<Value> {
    let reply = ELB.request("DescribeTags", json!({ "ResourceArns": [arn] })).find(io).await?;
    Ok(if reply.is_null() { reply } else { mapping(&reply["TagDescriptions"][0]["Tags"]) })
}

/// By name.
pub(super) async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, mut groups) = (site.io, json!({}));
    let all = ELB.request("DescribeTargetGroups", json!({})).pages(io, "TargetGroups").await?;
    for group in
        items(&all).filter(|it| text(&it["TargetGroupName"]).starts_with(&prefix(&site.name)))
    {
        let arn = &group["TargetGroupArn"];
        let attributes = ELB
            .request("DescribeTargetGroupAttributes", json!({ "TargetGroupArn": arn }))
            .find(io)
            .await?;
        let mut seen = json!({ "arn": arn, "tags": tags_of(io, arn).await?, "attributes": mapping(&attributes["Attributes"]) });
        CHECK.iter().for_each(|(key, member)| seen["healthCheck"][key] = typed(&group[member]));
        if !seen["tags"].is_null() {
            groups[text(&group["TargetGroupName"])] = seen;
        }
    }
    Ok(groups)
}

/// Returns the name of the listener's target group. It holds a digest of what cannot change.
pub(super) fn ensure(plan: &mut Plan, listener: &Value) -> String {
    let (port, protocol) = (&listener["targetPort"], &listener["targetProtocol"]);
    let name = format!(
        "{}{}-{}",
        prefix(plan.name),
        listener["port"],
        digest(&format!("{protocol}{port}"), 6)
    );
    let (group, check, mut request) =
        (&plan.seen["groups"][&name], &listener["healthCheck"], json!({}));
    CHECK.iter().for_each(|(key, member)| request[member] = check[key].clone());
    if group.is_null() {
        (request["Name"], request["Port"], request["Protocol"]) =
            (json!(name), port.clone(), protocol.clone());
        (request["VpcId"], request["Tags"]) = (plan.seen["vpcId"].clone(), pairs(&plan.tags(&[])));
        plan.add("/targetGroup", &name, ELB.request("CreateTargetGroup", request));
        return name;
    }
    retag(plan, group);
    let mut observed = group["healthCheck"].clone();
    // A path that a TCP check has kept from before means nothing.
    observed["path"] = if check["path"].is_null() { Value::Null } else { observed["path"].take() };
    request["TargetGroupArn"] = group["arn"].clone();
    plan.change(
        &format!("/healthCheck/{}", listener["port"]),
        &observed,
        check,
        ELB.request("ModifyTargetGroup", request),
    );
    let mut attributes = or(&plan.props["targetGroupAttributes"], json!({}));
    if flavour(plan.props) == "network"
        && matches!(text(protocol), "TCP" | "TLS")
        && attributes.is_object()
    {
        attributes["preserve_client_ip.enabled"] =
            or(&attributes["preserve_client_ip.enabled"], "false");
    }
    set_attributes(
        plan,
        "/targetGroupAttributes",
        group,
        &attributes,
        ("ModifyTargetGroupAttributes", "TargetGroupArn"),
    );
    name
}

pub(super) fn sweep(plan: &mut Plan, wanted: &[String]) {
    for (name, group) in members(&plan.seen["groups"]).filter(|(name, _)| !wanted.contains(name)) {
        plan.drop(
            "/targetGroup",
            name,
            ELB.request("DeleteTargetGroup", json!({ "TargetGroupArn": group["arn"] })),
        );
    }
}
