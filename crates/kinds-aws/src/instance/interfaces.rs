//! Existing network interfaces that an instance uses. They are somebody else's, and outlive it.
//!
//! Before an interface gets one of the instance's security groups, it gets a tag that says so. Only
//! a group with such a tag is ever taken off again, so the interface ends with the groups that it had.

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::aws::tag_list::{keys, pairs};
use ekstep_resource::error::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Instance;
use super::model::Props;
use super::observe::GroupId;
use crate::ec2::filtered;
use crate::plan::Plan;
use crate::planned::{Context, earlier};
use crate::reply::{Read, TagList};
use crate::values::{Set, except, set};

/// What the key of such a tag has before the group's id. Its value is the resource's name.
const ADDED: &str = "ekstep::added ";

/// By id.
pub(crate) type Borrowed = BTreeMap<String, Interface>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Interface {
    subnet_id: String,
    groups: Set,
    /// The groups that it has, or is about to get, for this resource's sake.
    pub added: Set,
}

pub(super) async fn observe(cx: &Context<'_, Instance>) -> Result<Borrowed> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Described {
        network_interface_id: String,
        subnet_id: String,
        group_set: Vec<GroupId>,
        tag_set: TagList,
    }
    let before = earlier(cx.input).into_iter().flat_map(|seen| seen.borrowed.keys());
    let ids = set(before.chain(&cx.input.props.network_interface_ids));
    if ids.is_empty() {
        return Ok(Borrowed::new());
    }
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    let request = filtered("DescribeNetworkInterfaces", &[("network-interface-id", &ids)]);
    let found: Vec<Described> = request.read_all(cx.io, "networkInterfaceSet").await?;
    let interface = |it: Described| {
        let ours = it.tag_set.0.iter().filter(|(_, name)| **name == cx.place.name);
        let added = set(ours.filter_map(|(key, _)| key.strip_prefix(ADDED)));
        let groups = set(it.group_set.iter().map(|group| &group.group_id));
        (it.network_interface_id, Interface { subnet_id: it.subnet_id, groups, added })
    };
    Ok(found.into_iter().map(interface).collect())
}

/// Fails for interfaces with which no instance can be launched as the props describe it.
pub(super) fn require_usable(plan: &mut Plan, props: &Props, borrowed: &Borrowed) {
    let ids = &props.network_interface_ids;
    if let Some(id) = ids.iter().find(|id| !borrowed.contains_key(*id)) {
        plan.fail(Error::new(Code::NotFound, format!("there is no network interface {id}")));
    } else if let Some((id, first)) = ids.first().and_then(|id| borrowed.get_key_value(id))
        && first.subnet_id != props.subnet_id
    {
        plan.diff.problems.add("/subnetId", format!("{id} is in {}", first.subnet_id));
    }
}

/// What `RunInstances` takes for them.
pub(super) fn attachments(props: &Props) -> Value {
    let attach = |(index, id): (usize, _)| {
        json!({
            "DeviceIndex": index,
            "NetworkInterfaceId": id,
            "DeleteOnTermination": false,
        })
    };
    props.network_interface_ids.iter().enumerate().map(attach).collect()
}

/// Gives each interface the groups `wanted` beside its own, and no others of ours.
pub(super) fn converge(plan: &mut Plan, borrowed: &Borrowed, wanted: &Set) {
    let tag_keys =
        |groups: Vec<&String>| Vec::from_iter(groups.iter().map(|id| format!("{ADDED}{id}")));
    for (id, Interface { groups, added, .. }) in borrowed {
        let unmarked = tag_keys(except(&(wanted - groups), added));
        if !unmarked.is_empty() {
            let tags = unmarked.into_iter().map(|key| (key, plan.name.to_owned())).collect();
            plan.send(
                id,
                EC2.request("CreateTags", json!({ "ResourceId": [id], "Tag": pairs(&tags) })),
            );
        }
    }
    plan.then();
    for (id, Interface { groups, added, .. }) in borrowed {
        let all = &(groups - added) | wanted;
        // EC2 leaves no interface without a group, so one that has lost its own keeps ours.
        if !all.is_empty() {
            let request = json!({ "NetworkInterfaceId": id, "SecurityGroupId": all });
            let modify = EC2.request("ModifyNetworkInterfaceAttribute", request);
            plan.change(&pointer::child("/interfaceGroups", id), groups, &all, modify);
        }
    }
    plan.then();
    for (id, Interface { added, .. }) in borrowed {
        let stale = tag_keys(except(added, wanted));
        if !stale.is_empty() {
            let request =
                EC2.request("DeleteTags", json!({ "ResourceId": [id], "Tag": keys(&stale) }));
            plan.remove("/interfaceTags", id, request);
        }
    }
    plan.then();
}
