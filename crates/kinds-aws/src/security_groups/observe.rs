//! Reading a set of security groups.

use std::collections::BTreeMap;

use ekstep_resource::error::Result;

use super::model::Attributes;
use super::{SecurityGroups, preset};
use crate::ec2::firewall::SecurityGroup;
use crate::ec2::parts::{self, Assembly, Object, Parts};
use crate::planned::{Context, earlier};

/// Each group is named by its role.
pub(crate) type Seen = Assembly<Parts<SecurityGroup>>;

pub(super) async fn observe(cx: &Context<'_, SecurityGroups>) -> Result<Seen> {
    let known = earlier(cx.input).map(|seen| &seen.parts);
    parts::observe(cx.call, &cx.place.name, &[&SecurityGroup::CLASS], known).await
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
