//! Access entries, which let an IAM principal into a cluster. Every change is immediate.

mod identity;
mod policies;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::identity::Identity;
pub(super) use self::identity::Kind;
use self::policies::Policy;
use super::call::{Call, Route};
use super::cluster::Cluster;
use super::shapes::{timestamp, without_nulls};
use super::tags::{self, Tags};
use super::{Eks, paging};
use crate::error::{Refusal, Result, require};
use crate::iam::{self, Principal};
use crate::ids;
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("DescribeAccessEntry", "GET", "/clusters/*/access-entries/*", describe),
    Route::new("ListAccessEntries", "GET", "/clusters/*/access-entries", list).query(LIST_QUERY),
    Route::new("CreateAccessEntry", "POST", "/clusters/*/access-entries", create).with_token(),
    Route::new("UpdateAccessEntry", "POST", "/clusters/*/access-entries/*", update).with_token(),
    Route::new("DeleteAccessEntry", "DELETE", "/clusters/*/access-entries/*", delete),
    Route::new("ListAssociatedAccessPolicies", "GET", POLICIES, policies::list)
        .query(paging::QUERY),
    Route::new("AssociateAccessPolicy", "POST", POLICIES, policies::associate),
    Route::new(
        "DisassociateAccessPolicy",
        "DELETE",
        "/clusters/*/access-entries/*/access-policies/*",
        policies::disassociate,
    ),
];

const POLICIES: &str = "/clusters/*/access-entries/*/access-policies";
const LIST_QUERY: &[&str] = &["associatedPolicyArn", "maxResults", "nextToken"];
const INVALID_PRINCIPAL: &str = "The specified principalArn is invalid: invalid principal.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub arn: String,
    pub tags: Tags,
    cluster: String,
    principal: String,
    kind: Kind,
    identity: Identity,
    /// By policy ARN.
    policies: BTreeMap<String, Policy>,
    created_at: u64,
    modified_at: u64,
}

impl Entry {
    fn new(
        world: &World,
        cluster: &str,
        principal: &str,
        kind: Kind,
        identity: Identity,
        seed: u64,
    ) -> Result<Entry> {
        let Principal { account, kind: sort, name } = parse(world, principal)?;
        let resource =
            format!("access-entry/{cluster}/{sort}/{account}/{name}/{}", ids::uuid(seed));
        Ok(Entry {
            arn: world.settings.eks_arn(&resource),
            tags: Tags::new(),
            cluster: cluster.into(),
            principal: principal.into(),
            kind,
            identity,
            policies: BTreeMap::new(),
            created_at: world.now,
            modified_at: world.now,
        })
    }

    pub fn describe_with_policies(&self) -> Value {
        let mut described = self.describe();
        let policies = self.policies.iter().map(|(arn, policy)| policy.describe(arn));
        described["accessPolicies"] = policies.collect();
        described
    }

    fn describe(&self) -> Value {
        without_nulls(json!({
            "accessEntryArn": self.arn,
            "clusterName": self.cluster,
            "principalArn": self.principal,
            "type": self.kind,
            "username": self.identity.username,
            "kubernetesGroups": self.identity.groups,
            "createdAt": timestamp(self.created_at),
            "modifiedAt": timestamp(self.modified_at),
            "tags": tags::shown(&self.tags),
        }))
    }
}

/// The entry that makes the caller an administrator of a new cluster, with its key.
pub(super) fn creator(world: &World, cluster: &str, seed: u64) -> Option<(String, Entry)> {
    let arn = world.settings.caller_arn();
    let identity = Identity { username: arn.clone(), groups: Vec::new() };
    let mut entry = Entry::new(world, cluster, &arn, Kind::Standard, identity, seed).ok()?;
    entry.policies.extend([policies::cluster_admin(world)]);
    Some((arn, entry))
}

/// Adds the entry that EKS makes for a role that it uses, unless there is one. It never removes it.
pub(super) fn admit(world: &World, cluster: &mut Cluster, role: &str, kind: Kind) {
    if world.replays_first_release
        || !cluster.has_access_api()
        || cluster.entries.contains_key(role)
    {
        return;
    }
    let seed = ids::hash(&[role.as_bytes(), &world.now.to_le_bytes()]);
    let entry = kind
        .identity(world, role, None, None)
        .and_then(|identity| Entry::new(world, &cluster.name, role, kind, identity, seed));
    cluster.entries.extend(entry.map(|entry| (role.to_owned(), entry)));
}

fn parse<'a>(world: &World, arn: &'a str) -> Result<Principal<'a>> {
    // A client retries on the wording for a new principal, so this one differs.
    let malformed =
        || Refusal::invalid(format!("The principalArn '{arn}' is no IAM role or user."));
    Principal::parse(world, arn).ok_or_else(malformed)
}

fn cluster<'a>(eks: &'a mut Eks, call: &Call) -> Result<&'a mut Cluster> {
    let cluster = eks.cluster(call.label(0))?;
    check_api(cluster)?;
    Ok(cluster)
}

pub(super) fn check_api(cluster: &Cluster) -> Result<()> {
    if !cluster.has_access_api() {
        return Err(Refusal::invalid_request(
            "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to \
             perform this operation.",
        ));
    }
    Ok(())
}

fn entry<'a>(eks: &'a mut Eks, call: &Call) -> Result<&'a mut Entry> {
    let arn = call.label(1);
    let missing = || Refusal::not_found(format!("No access entry found for principal {arn}."));
    cluster(eks, call)?.entries.get_mut(arn).ok_or_else(missing)
}

fn describe(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    Ok(json!({ "accessEntry": entry(eks, call)?.describe() }))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let policy = call.param("associatedPolicyArn");
    paging::page_with(world, call, "accessEntries", &cluster(eks, call)?.entries, |arn, entry| {
        policy.is_none_or(|policy| entry.policies.contains_key(policy)).then(|| arn.into())
    })
}

fn create(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        principal_arn: String,
        r#type: Option<Kind>,
        username: Option<String>,
        kubernetes_groups: Option<Vec<String>>,
        tags: Option<Tags>,
    }
    let input: Input = call.input()?;
    let (arn, kind) = (input.principal_arn, input.r#type.unwrap_or(Kind::Standard));
    let tags = tags::initial(input.tags)?;
    let cluster = cluster(eks, call)?;
    cluster.check_active()?;
    let identity = kind.identity(world, &arn, input.username, input.kubernetes_groups)?;
    require!(
        !arn.contains(":role/aws-service-role/"),
        "A service-linked role cannot have an access entry."
    );
    iam::check_propagated(world, &arn, INVALID_PRINCIPAL)?;
    if cluster.entries.contains_key(&arn) {
        let message = "The specified access entry resource is already in use on this cluster.";
        return Err(Refusal::in_use(message));
    }

    let seed = world.seed();
    let entry = Entry { tags, ..Entry::new(world, &cluster.name, &arn, kind, identity, seed)? };
    Ok(json!({ "accessEntry": cluster.entries.entry(arn).or_insert(entry).describe() }))
}

/// AWS doesn't say what becomes of a member that is left out. Here it returns to its default.
fn update(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        username: Option<String>,
        kubernetes_groups: Option<Vec<String>>,
    }
    let Input { username, kubernetes_groups } = call.input()?;
    let entry = entry(eks, call)?;
    entry.identity = entry.kind.identity(world, &entry.principal, username, kubernetes_groups)?;
    entry.modified_at = world.now;
    Ok(json!({ "accessEntry": entry.describe() }))
}

fn delete(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    entry(eks, call)?;
    cluster(eks, call)?.entries.remove(call.label(1));
    Ok(json!({}))
}
