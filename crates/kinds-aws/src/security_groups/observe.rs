//! Reading a set of security groups.

use std::collections::BTreeMap;

use ekstep_machine::Io;
use ekstep_resource::aws::unless_forbidden;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};

use super::model::Attributes;
use super::{SecurityGroups, preset};
use crate::ec2::firewall::SecurityGroup;
use crate::ec2::interfaces::{self, Occupant, has_no_cluster};
use crate::ec2::parts::{self, Assembly, Object, Parts};
use crate::plan::{Outcome, Progress};
use crate::planned::{Context, earlier};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// Each group is named by its role.
    pub parts: Parts<SecurityGroup>,
    pub tags: Option<Tags>,
    /// An interface that keeps a group from being deleted, and is not ours to remove.
    #[serde(skip)]
    pub stranger: Option<Occupant>,
    /// The ids of such interfaces that EKS has left behind.
    #[serde(skip)]
    pub leftovers: Vec<String>,
}

pub(super) async fn observe(cx: &Context<'_, SecurityGroups>, progress: &Progress) -> Result<Seen> {
    let known = earlier(cx.input).map(|seen| &seen.parts);
    let Assembly { parts, tags } =
        parts::observe(cx.call, &cx.place.name, &[&SecurityGroup::CLASS], known).await?;
    let mut seen = Seen { parts, tags, ..Seen::default() };
    if cx.call.verb == Verb::Delete
        && progress.has_met(SecurityGroup::CLASS.delete, Outcome::Blocked)
    {
        add_users(cx.io, &mut seen).await?;
    }
    Ok(seen)
}

async fn add_users(io: &Io, seen: &mut Seen) -> Result<()> {
    for id in seen.parts.ids() {
        let users = unless_forbidden(interfaces::find(io, ("group-id", &[id])).await)?;
        for interface in users.into_iter().flatten() {
            if interface.is_of_eks() && has_no_cluster(io, &interface.vpc_id).await? {
                seen.leftovers.push(interface.network_interface_id);
            } else {
                seen.stranger.get_or_insert_with(|| interface.occupying(id));
            }
        }
    }
    Ok(())
}

pub(super) fn attributes(seen: &Seen) -> Attributes {
    let groups = seen.parts.current().map(|(role, group)| (role.to_owned(), group.id.clone()));
    let group_ids: BTreeMap<_, _> = groups.collect();
    Attributes {
        vpc_id: seen.parts.current().last().map(|(_, group)| group.object.vpc_id.clone()),
        node_group_ids: of_roles(&group_ids, preset::NODE_ROLES),
        control_plane_group_ids: of_roles(&group_ids, preset::CONTROL_PLANE_ROLES),
        group_ids,
    }
}

/// The ids of those of some roles that the set has.
pub(super) fn of_roles<T: Clone>(ids: &BTreeMap<String, T>, roles: &[&str]) -> Vec<T> {
    roles.iter().filter_map(|role| ids.get(*role).cloned()).collect()
}
