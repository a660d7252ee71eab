//! Reading a policy and its versions.

use ekstep_machine::Io;
use ekstep_resource::aws::api::IAM;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, text};
use ekstep_resource::operation::Verb;
use ekstep_resource::place::Place;
use ekstep_resource::syntax::numbers;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ManagedPolicy;
use super::model::Attributes;
use crate::iam;
use crate::planned::{Context, earlier, stored};
use crate::reply::{Read, TagList};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// The region that it was seen from.
    pub home: String,
    pub policy: Option<IamPolicy>,
    /// That of the default version, as text.
    pub document: Value,
    /// The ids of the other versions, oldest first. Only a call that writes looks.
    #[serde(skip)]
    pub old_versions: Vec<String>,
    /// What has it attached or as its boundary, in words. Only a delete looks.
    #[serde(skip)]
    pub users: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IamPolicy {
    pub arn: String,
    id: String,
    pub path: String,
    default_version: String,
    pub tags: Tags,
}

impl Seen {
    pub fn tags(&self) -> Option<&Tags> {
        self.policy.as_ref().map(|policy| &policy.tags)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    policy_name: String,
    policy_id: String,
    arn: String,
    path: String,
    default_version_id: String,
    tags: TagList,
}

/// Each place has the policy's ARN as its id.
pub(super) async fn candidates(io: &Io) -> Result<Vec<Place>> {
    let request = IAM.request("ListPolicies", json!({ "Scope": "Local", "MaxItems": 1000 }));
    let all: Vec<Described> = request.read_all(io, "Policies").await?;
    Ok(all
        .into_iter()
        .map(|it| Place { id: Some(it.arn), ..Place::named(it.policy_name) })
        .collect())
}

pub(super) async fn observe(cx: &Context<'_, ManagedPolicy>) -> Result<Seen> {
    let (io, call) = (cx.io, cx.call);
    let home = iam::home(call, earlier(cx.input).map(|seen| &seen.home)).await?;
    let Some(policy) = find(cx).await? else { return Ok(Seen { home, ..Seen::default() }) };
    let mut seen = Seen { home, ..Seen::default() };
    if !call.owner().is_outside(call.options.owned_by.as_ref(), &policy.tags) {
        seen.document = document(io, &policy).await?;
    }
    if matches!(call.verb, Verb::Reconcile | Verb::Delete) {
        seen.old_versions = old_versions(io, &policy.arn).await?;
    }
    if call.verb == Verb::Delete {
        seen.users = users(io, &policy.arn).await?;
    }
    Ok(Seen { policy: Some(policy), ..seen })
}

/// IAM reads a policy only by its ARN, which holds the account and the path.
async fn find(cx: &Context<'_, ManagedPolicy>) -> Result<Option<IamPolicy>> {
    let known = cx.place.id.as_ref().or_else(|| stored(cx.input)?.arn.as_ref());
    if let Some(arn) = known
        && let Some(policy) = get(cx.io, arn).await?
    {
        return Ok(Some(policy));
    }
    let mut listed = candidates(cx.io).await?.into_iter();
    let Some(place) = listed.find(|it| it.name.eq_ignore_ascii_case(&cx.place.name)) else {
        return Ok(None);
    };
    iam::require_spelling("policy", &cx.place.name, &place.name)?;
    get(cx.io, &place.id.unwrap_or_default()).await
}

async fn get(io: &Io, arn: &str) -> Result<Option<IamPolicy>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        policy: Described,
    }
    let reply: Option<Reply> =
        IAM.request("GetPolicy", json!({ "PolicyArn": arn })).read_optional(io).await?;
    Ok(reply.map(|Reply { policy }| IamPolicy {
        arn: policy.arn,
        id: policy.policy_id,
        path: policy.path,
        default_version: policy.default_version_id,
        tags: policy.tags.0,
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Version {
    version_id: String,
    is_default_version: bool,
    document: String,
}

async fn document(io: &Io, policy: &IamPolicy) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        policy_version: Version,
    }
    let parameters = json!({ "PolicyArn": policy.arn, "VersionId": policy.default_version });
    let reply: Option<Reply> =
        IAM.request("GetPolicyVersion", parameters).read_optional(io).await?;
    Ok(reply.map(|reply| iam::document(&reply.policy_version.document)).unwrap_or_default())
}

async fn old_versions(io: &Io, arn: &str) -> Result<Vec<String>> {
    let all: Vec<Version> = IAM
        .request("ListPolicyVersions", json!({ "PolicyArn": arn }))
        .read_all(io, "Versions")
        .await?;
    let mut ids: Vec<_> =
        all.into_iter().filter(|it| !it.is_default_version).map(|it| it.version_id).collect();
    ids.sort_by_key(|id| numbers(id));
    Ok(ids)
}

async fn users(io: &Io, arn: &str) -> Result<Vec<String>> {
    let reply = IAM.request("ListEntitiesForPolicy", json!({ "PolicyArn": arn })).find(io).await?;
    let mut users = Vec::new();
    for sort in ["Role", "User", "Group"] {
        let named =
            items(&reply[format!("Policy{sort}s")]).map(|it| text(&it[format!("{sort}Name")]));
        users.extend(named.map(|name| format!("the {} {name}", sort.to_lowercase())));
    }
    Ok(users)
}

pub(super) fn attributes(seen: &Seen) -> Attributes {
    let policy = seen.policy.as_ref();
    Attributes {
        arn: policy.map(|policy| policy.arn.clone()),
        policy_id: policy.map(|policy| policy.id.clone()),
        default_version_id: policy.map(|policy| policy.default_version.clone()),
    }
}
