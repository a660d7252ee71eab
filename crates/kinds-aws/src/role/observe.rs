//! Reading a role, its policies and its instance profile.

use std::collections::BTreeMap;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::api::IAM;
use ekstep_resource::aws::{arn, policy};
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::place::Place;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Role;
use super::model::Attributes;
use crate::iam;
use crate::planned::{Context, earlier, stored};
use crate::reply::{Read, TagList};
use crate::values::{Set, set};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// The region that it was seen from.
    pub home: String,
    pub role: Option<IamRole>,
    /// The ARNs of its managed policies.
    pub attached: Set,
    /// Its inline policies by name, as text.
    pub inline: BTreeMap<String, Value>,
    /// The instance profile that has its name, whoever has made that.
    pub profile: Option<Profile>,
    /// The names of all the profiles that hold it. Only a delete looks.
    #[serde(skip)]
    pub holders: Set,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IamRole {
    pub arn: String,
    id: String,
    pub path: String,
    /// As text.
    pub trust: Value,
    pub description: String,
    pub max_session_duration: Option<i64>,
    pub boundary: Option<String>,
    pub tags: Tags,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Profile {
    arn: String,
    /// The name of the role that it holds.
    pub role: Option<String>,
    pub tags: Tags,
    /// Whether it is a part of this resource, as opposed to one that only has its name.
    pub is_ours: bool,
}

impl Seen {
    pub fn tags(&self) -> Option<&Tags> {
        self.role
            .as_ref()
            .map(|role| &role.tags)
            .or(self.own_profile().map(|profile| &profile.tags))
    }

    pub fn own_profile(&self) -> Option<&Profile> {
        self.profile.as_ref().filter(|profile| profile.is_ours)
    }

    /// The ARNs of the account's own policies and identity providers that it cannot be without.
    pub fn foundations(&self) -> Set {
        let Some(role) = &self.role else { return Set::new() };
        let policies = self.attached.iter().chain(&role.boundary).cloned();
        let own = policies.filter(|arn| !arn.contains("::aws:policy/"));
        set(own.chain(policy::providers(&role.trust)))
    }
}

impl IamRole {
    pub fn partition(&self) -> &str {
        arn::parse(&self.arn).map_or("aws", |arn| arn.partition)
    }
}

impl Profile {
    pub fn holds(&self, role: &str) -> bool {
        self.role.as_deref() == Some(role)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    role_name: String,
    role_id: String,
    arn: String,
    path: String,
    assume_role_policy_document: String,
    description: String,
    max_session_duration: Option<i64>,
    permissions_boundary: Boundary,
    tags: TagList,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Boundary {
    permissions_boundary_arn: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DescribedProfile {
    instance_profile_name: String,
    arn: String,
    roles: Vec<Described>,
    tags: TagList,
}

/// The roles that AWS keeps for itself are none of this kind.
pub(super) async fn candidates(io: &Io) -> Result<Vec<Place>> {
    let mut all: Vec<Described> =
        IAM.request("ListRoles", json!({ "MaxItems": 1000 })).read_all(io, "Roles").await?;
    all.retain(|role| {
        !role.path.starts_with("/aws-service-role/") && !role.path.starts_with("/aws-reserved/")
    });
    Ok(all.into_iter().map(|role| Place::named(role.role_name)).collect())
}

pub(super) async fn observe(cx: &Context<'_, Role>) -> Result<Seen> {
    let (io, name, ownership) = (cx.io, &cx.place.name, cx.call.owner());
    let home = iam::home(cx.call, earlier(cx.input).map(|seen| &seen.home)).await?;
    let mut seen = Seen { home, role: role(io, name).await?, ..Seen::default() };
    // An account may have thousands of roles, and IAM answers few requests a second.
    if seen.tags().is_some_and(|tags| ownership.is_outside(cx.call.options.owned_by.as_ref(), tags))
    {
        return Ok(seen);
    }
    let owner = |tags: &Tags| ownership.named_in(&iam::seen_from(&seen.home, &ownership, tags));
    seen.profile = profile(io, name).await?.map(|found| {
        let role = found.roles.into_iter().next().map(|role| role.role_name);
        let marks = iam::seen_from(&seen.home, &ownership, &found.tags.0);
        let is_ours = ownership.sibling(&marks).is_some();
        let profile = Profile { arn: found.arn, role, tags: found.tags.0, is_ours };
        // A declared profile comes along with the role that it holds, unless it has another owner.
        let comes_along = cx.input.props.instance_profile
            && profile.holds(name)
            && owner(&profile.tags).is_none_or(|its| {
                seen.role.iter().any(|it| owner(&it.tags).as_ref() == Some(&its))
            });
        Profile { is_ours: is_ours || comes_along, ..profile }
    });
    if seen.role.is_some() {
        seen.attached = attached(io, name).await?;
        seen.inline = inline(io, name).await?;
        if cx.call.verb == Verb::Delete {
            let request = IAM.request("ListInstanceProfilesForRole", json!({ "RoleName": name }));
            let holders: Vec<DescribedProfile> = request.read_all(io, "InstanceProfiles").await?;
            seen.holders = set(holders.into_iter().map(|profile| profile.instance_profile_name));
        }
    }
    Ok(seen)
}

async fn role(io: &Io, name: &str) -> Result<Option<IamRole>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        role: Described,
    }
    let reply: Option<Reply> =
        IAM.request("GetRole", json!({ "RoleName": name })).read_optional(io).await?;
    let Some(Reply { role }) = reply else { return Ok(None) };
    iam::require_spelling("role", name, &role.role_name)?;
    Ok(Some(IamRole {
        arn: role.arn,
        id: role.role_id,
        path: role.path,
        trust: iam::document(&role.assume_role_policy_document),
        description: role.description,
        max_session_duration: role.max_session_duration,
        boundary: role.permissions_boundary.permissions_boundary_arn,
        tags: role.tags.0,
    }))
}

async fn profile(io: &Io, name: &str) -> Result<Option<DescribedProfile>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        instance_profile: DescribedProfile,
    }
    let request = IAM.request("GetInstanceProfile", json!({ "InstanceProfileName": name }));
    Ok(request.read_optional::<Reply>(io).await?.map(|reply| reply.instance_profile))
}

async fn attached(io: &Io, name: &str) -> Result<Set> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Attached {
        policy_arn: String,
    }
    let request = IAM.request("ListAttachedRolePolicies", json!({ "RoleName": name }));
    let all: Vec<Attached> = request.read_all(io, "AttachedPolicies").await?;
    Ok(set(all.into_iter().map(|policy| policy.policy_arn)))
}

async fn inline(io: &Io, role: &str) -> Result<BTreeMap<String, Value>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        policy_document: String,
    }
    let listing = IAM.request("ListRolePolicies", json!({ "RoleName": role }));
    let names: Vec<String> = listing.read_all(io, "PolicyNames").await?;
    let fetch = async |name: String| -> Result<_> {
        let request = IAM.request("GetRolePolicy", json!({ "RoleName": role, "PolicyName": name }));
        let reply: Option<Reply> = request.read_optional(io).await?;
        Ok(reply.map(|reply| (name, iam::document(&reply.policy_document))))
    };
    Ok(try_join_all(names.into_iter().map(fetch)).await?.into_iter().flatten().collect())
}

pub(super) fn attributes(cx: &Context<'_, Role>, seen: &Seen) -> Attributes {
    let (role, profile) = (seen.role.as_ref(), seen.own_profile());
    Attributes {
        arn: role.map(|role| role.arn.clone()),
        role_id: role.map(|role| role.id.clone()).or_else(|| stored(cx.input)?.role_id.clone()),
        instance_profile_arn: profile.map(|profile| profile.arn.clone()),
        instance_profile_name: profile.map(|_| cx.place.name.clone()),
    }
}
