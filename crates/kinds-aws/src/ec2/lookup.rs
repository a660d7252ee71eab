//! Props that list subnets or security groups, where a filter may stand for ids.

use ekstep_machine::Io;
use ekstep_protocol::{Members, ObjectId, pointer, unknown};
use ekstep_resource::aws::arn::check_ids;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::input::Untyped;
use ekstep_resource::operation::Verb;
use ekstep_resource::props::{Problems, UnknownPaths};
use serde::Deserialize;

use super::{Filter, filtered, objects};
use crate::reply::Read;
use crate::values::{Set, except, set};

/// A prop whose entries are ids, or filters such as `tag:Tier=private`.
#[derive(Clone, Copy)]
pub(crate) struct IdList<'a> {
    prop: &'static str,
    of: Listed,
    entries: &'a [String],
}

#[derive(Clone, Copy)]
enum Listed {
    Subnets,
    SecurityGroups,
}

/// A subnet or a security group.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Match {
    subnet_id: Option<String>,
    group_id: Option<String>,
    vpc_id: String,
}

impl Match {
    fn id(self) -> Option<String> {
        self.subnet_id.or(self.group_id)
    }
}

impl Listed {
    async fn find(self, io: &Io, filter: Filter<'_>) -> Result<Vec<Match>> {
        let (action, list) = match self {
            Listed::Subnets => ("DescribeSubnets", "subnetSet"),
            Listed::SecurityGroups => ("DescribeSecurityGroups", "securityGroupInfo"),
        };
        filtered(action, &[filter]).read_all(io, list).await
    }
}

impl<'a> IdList<'a> {
    pub fn subnets(entries: &'a [String]) -> Self {
        IdList { prop: "subnets", of: Listed::Subnets, entries }
    }

    /// The one subnet of an instance.
    pub fn subnet(id: &'a String) -> Self {
        IdList { prop: "subnetId", of: Listed::Subnets, entries: std::slice::from_ref(id) }
    }

    pub fn security_groups(entries: &'a [String]) -> Self {
        IdList { prop: "securityGroupIds", of: Listed::SecurityGroups, entries }
    }

    fn path(self) -> String {
        pointer::child("", self.prop)
    }

    /// The entries that are ids and known, as objects.
    pub fn objects(self) -> Vec<ObjectId> {
        objects(set(self.entries).iter().filter(|entry| !entry.contains('=')))
    }

    /// Those of some ids that the list does not hold. An entry that is not yet known is taken for
    /// another id, and is judged again once it is known.
    pub fn lacks<'i>(
        self,
        ids: impl IntoIterator<Item = &'i String>,
        unknown: &UnknownPaths,
    ) -> Vec<ObjectId> {
        let may_match = |entry: &String| entry.contains('=') && !unknown.touches(&self.path());
        let holds = |id: &String| self.entries.iter().any(|entry| entry == id || may_match(entry));
        objects(ids.into_iter().filter(|id| !holds(id)))
    }

    pub fn check(self, problems: &mut Problems) {
        let prefix = match self.of {
            Listed::Subnets => "subnet-",
            Listed::SecurityGroups => "sg-",
        };
        // A filter gets an id of its own here, so that the others keep their indexes.
        let id = |(index, entry): (usize, &String)| {
            if entry.contains('=') { format!("{prefix}-{index}") } else { entry.clone() }
        };
        let ids: Vec<_> = self.entries.iter().enumerate().map(id).collect();
        check_ids(&ids, prefix, &self.path(), problems);
    }

    /// The ids, with those that match in place of each `FILTER=VALUE`.
    async fn ids(self, call: &Call) -> Result<Set> {
        let mut ids = Set::new();
        for entry in set(self.entries) {
            let Some((name, value)) = entry.split_once('=') else {
                ids.insert(entry);
                continue;
            };
            let found = self.of.find(&call.io, (name, &[value])).await?;
            match self.require_one_vpc(&entry, &found) {
                Ok(()) => ids.extend(found.into_iter().filter_map(Match::id)),
                Err(error) if call.verb == Verb::Reconcile => return Err(error),
                // A plan to delete must not depend on what may have gone before it.
                Err(_) => _ = ids.insert(entry),
            }
        }
        Ok(ids)
    }

    /// A filter searches the whole region, so a new VPC can widen it without any edit.
    fn require_one_vpc(self, filter: &str, found: &[Match]) -> Result<()> {
        let prop = self.prop;
        if found.is_empty() {
            return Err(Error::new(
                Code::NotFound,
                format!("nothing matches `{filter}` in {prop}"),
            ));
        }
        let vpcs = Vec::from_iter(set(found.iter().map(|it| &it.vpc_id)));
        if vpcs.len() > 1 {
            let message =
                format!("`{filter}` in {prop} matches in several VPCs: {}", vpcs.join(", "));
            return Err(Error::new(Code::Ambiguous, message).hint("use a narrower filter, or ids"));
        }
        Ok(())
    }
}

/// The ids that the filters of some lists stand for, by the lists' JSON Pointers.
pub(crate) async fn resolve(call: &Call, input: &Untyped, lists: &[IdList<'_>]) -> Result<Members> {
    let mut resolved = Members::new();
    for list in lists {
        let has_filter = list.entries.iter().any(|entry| entry.contains('='));
        if has_filter && !input.unknown.touches(&list.path()) {
            let ids = list.ids(call).await?;
            // What this plan changes first may be among the matches.
            let ids = if input.waits_for_others() { unknown() } else { to_json(&ids) };
            resolved.insert(list.path(), ids);
        }
    }
    Ok(resolved)
}

/// Before the old resource is deleted, the ids that the new one names must exist.
pub(crate) async fn require_ids(
    call: &Call,
    unknown: &UnknownPaths,
    lists: &[IdList<'_>],
) -> Result<()> {
    let mut problems = Problems::ignoring(unknown.clone());
    for list in lists {
        let ids = set(list.entries);
        if !call.options.delete_first || ids.is_empty() {
            continue;
        }
        let filter = match list.of {
            Listed::Subnets => "subnet-id",
            Listed::SecurityGroups => "group-id",
        };
        let values: Vec<_> = ids.iter().map(String::as_str).collect();
        let found = list.of.find(&call.io, (filter, &values)).await?;
        for missing in except(&ids, &set(found.into_iter().filter_map(Match::id))) {
            problems.add(&list.path(), format!("there is no {missing}"));
        }
    }
    problems.finish().map(drop)
}

/// The VPC of a subnet, if there is such a subnet.
pub(crate) async fn vpc_of(io: &Io, subnet: &str) -> Result<Option<String>> {
    let found = Listed::Subnets.find(io, ("subnet-id", &[subnet])).await?;
    Ok(found.into_iter().next().map(|subnet| subnet.vpc_id))
}
