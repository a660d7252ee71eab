//! Reading a network: its own parts, and what else in its VPC matters.

use ekstep_machine::Io;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::{Result, to_json};
use ekstep_resource::json::{items, members, set, set_of, sorted, text};
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use super::classes::{ADDRESSES, ALL, EGRESS_ONLY, INTERNET, NAT, SUBNETS, TABLES, VPC};
use super::layout::only_borrows;
use crate::ec2::cidr::Cidr;
use crate::ec2::parts::{self, Class};
use crate::ec2::{filtered, zones};
use crate::site::Site;

pub(super) const DNS: [(&str, &str); 2] =
    [("enableDnsSupport", "EnableDnsSupport"), ("enableDnsHostnames", "EnableDnsHostnames")];

/// In an existing VPC there may be subnets alone.
pub(super) async fn names(io: &Io) -> Result<Value> {
    let (vpcs, subnets) = (VPC.names(io, "").await?, SUBNETS.names(io, "").await?);
    Ok(sorted([set(&vpcs), set(&subnets)].concat()).into())
}

pub(super) async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, mut seen) = (site.io, parts::observe(site, &ALL).await?);
    let zones = zones(io).await?;
    (seen["zones"], seen["region"]) =
        (json!(set_of(&zones, "zoneName")), zones[0]["regionName"].clone());
    let mut vpc = VPC.get(&seen, "").clone();
    if vpc.is_null() {
        let inside = SUBNETS.among(&seen).map(|(_, subnet)| text(&subnet["vpcId"])).next();
        let key = if site.stored().is_null() { "existingVpcId" } else { "vpcId" };
        let id = inside.unwrap_or(site.place(key)).to_owned();
        if !id.is_empty() {
            vpc = VPC.find(io, &[("vpc-id", &[&id])]).await?.pop().unwrap_or_default();
        }
    }
    let Some(id) = vpc["id"].as_str() else { return Ok(seen) };
    let in_vpc: [(_, &[_]); 1] = [("vpc-id", &[id])];
    let tables = TABLES.find(io, &in_vpc).await?;
    seen["associations"] = json!({});
    for association in tables.iter().flat_map(|table| items(&table["associationSet"])) {
        seen["associations"][text(&association["subnetId"])] = association.clone();
    }
    // moto leaves an address with the interface of a deleted gateway.
    if ADDRESSES.among(&seen).filter(|(_, it)| it["associationId"].is_string()).count()
        > NAT.among(&seen).count()
    {
        let all = filtered(NAT.describe, &in_vpc).pages(io, NAT.list).await?;
        let dead = items(&all).filter(|it| it["state"] == "deleted");
        seen["deadInterfaces"] =
            dead.map(|it| it["natGatewayAddressSet"][0]["networkInterfaceId"].clone()).collect();
    }
    if site.props()["ipv6"] == true {
        let subnets = SUBNETS.find(io, &in_vpc).await?;
        seen["ipv6Taken"] = json!(sorted(
            subnets.iter().map(|it| text(&ipv6_range(it)["ipv6CidrBlock"])).collect()
        ));
    }
    if VPC.get(&seen, "").is_null() {
        add_theirs(site, id, &tables, &mut seen).await?;
    } else {
        for (name, _) in DNS {
            let request =
                EC2.request("DescribeVpcAttribute", json!({ "VpcId": id, "Attribute": name }));
            seen[name] = request.find(io).await?[name]["value"].clone();
        }
    }
    seen["vpc"] = vpc;
    if site.writing || site.deleting {
        let occupant = super::occupants::find(site, &seen).await?;
        if occupant.is_array() {
            seen["occupant"] = occupant;
        }
    }
    Ok(seen)
}

/// What an existing VPC brings along.
async fn add_theirs(site: &Site<'_>, id: &str, tables: &[Value], seen: &mut Value) -> Result<()> {
    let attached: [(_, &[_]); 1] = [("attachment.vpc-id", &[id])];
    for (class, filters, key) in
        [(&INTERNET, &attached[..], "theirGateway"), (&EGRESS_ONLY, &[], "theirEgressOnly")]
    {
        let is_theirs = |gateway: &Value| {
            set_of(&gateway["attachmentSet"], "vpcId") == [id]
                && gateway["id"] != class.get(seen, "")["id"]
        };
        seen[key] = class
            .find(site.io, filters)
            .await?
            .into_iter()
            .find(is_theirs)
            .unwrap_or_default()["id"]
            .clone();
    }
    if !only_borrows(site.props()) {
        return Ok(());
    }
    let table = |key: &str, value: &Value| {
        tables.iter().find(|it| items(&it["associationSet"]).any(|it| it[key] == *value))
    };
    seen["borrowed"] = json!({});
    for subnet in SUBNETS.find(site.io, &[("vpc-id", &[id])]).await? {
        let table = table("subnetId", &subnet["id"]).or(table("main", &json!("true")));
        let is_public = table.is_some_and(|it| {
            items(&it["routeSet"]).any(|it| text(&it["gatewayId"]).starts_with("igw-"))
        });
        let part = SUBNETS.part(&format!(
            "{} {}",
            if is_public { "public" } else { "private" },
            text(&subnet["cidrBlock"])
        ));
        seen["borrowed"][part] =
            json!({ "id": subnet["id"], "availabilityZone": subnet["availabilityZone"] });
    }
    // Nothing carries tags then. It exists from when it is first applied.
    if seen["tags"].is_null() && (site.writing || !site.stored().is_null()) {
        seen["tags"] = to_json(&site.call.owner().complete(&Tags::new()));
    }
    Ok(())
}

/// The ranges that are associated with a VPC or a subnet, or are about to be.
pub(super) fn ranges<'a>(object: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    items(&object[list]).filter(|range| range_state(range).starts_with("associat"))
}

pub(super) fn range_state(range: &Value) -> &str {
    let state = text(&range.get("cidrBlockState").unwrap_or(&range["ipv6CidrBlockState"])["state"]);
    // moto wraps a subnet's in more text.
    if state.contains("'associated'") { "associated" } else { state }
}

pub(super) fn ipv6_range(object: &Value) -> &Value {
    ranges(object, "ipv6CidrBlockAssociationSet").next().unwrap_or(&Value::Null)
}

pub(super) fn describe(_: &Site, seen: &Value) -> Value {
    let is_single = |(part, _): &(&String, &Value)| !part.contains('#');
    let mut subnets: Vec<_> =
        SUBNETS.among(seen).filter(is_single).chain(members(&seen["borrowed"])).collect();
    subnets.sort_unstable_by_key(|(part, _)| {
        part.rsplit(' ').next().and_then(Cidr::parse).map(|cidr| cidr.start)
    });
    let tier = |tier| {
        subnets
            .iter()
            .filter(|(part, _)| part.contains(tier))
            .map(|(_, it)| it["id"].clone())
            .collect::<Value>()
    };
    let all = |class: &Class, key: &str| {
        class.among(seen).filter(is_single).map(|(_, it)| it[key].clone()).collect::<Value>()
    };
    json!({
        "vpcId": seen["vpc"]["id"],
        "cidrBlock": seen["vpc"]["cidrBlock"],
        "ipv6CidrBlock": ipv6_range(&seen["vpc"])["ipv6CidrBlock"],
        "zones": sorted(subnets.iter().map(|(_, it)| text(&it["availabilityZone"])).collect()),
        "publicSubnetIds": tier("public"),
        "privateSubnetIds": tier("private"),
        "podSubnetIds": tier("pod"),
        "natGatewayIds": all(&NAT, "id"),
        "natAddresses": all(&ADDRESSES, "publicIp"),
        "routeTableIds": all(&TABLES, "id"),
    })
}
