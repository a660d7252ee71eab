//! IAM: roles, instance profiles, managed policies and OpenID Connect providers.

mod oidc;
mod passing;
mod policies;
mod profiles;
mod roles;

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::passing::{
    Principal, Roles, Use, check_principals, check_propagated, cross_account, pass_role,
};
use crate::error::{Refusal, Result};
use crate::ids;
use crate::params::{Params, Tags, shown_tags};
use crate::policy::BadPolicy;
use crate::query::{Dialect, timestamp};
use crate::service::{Protocol, Service, page};
use crate::world::World;

pub(crate) const SERVICE: Service = Service {
    name: "iam",
    protocol: Protocol::Query {
        dialect: Dialect::Usual,
        version: "2010-05-08",
        namespace: "https://iam.amazonaws.com/doc/2010-05-08/",
    },
    actions: &[roles::ACTIONS, profiles::ACTIONS, policies::ACTIONS, oidc::ACTIONS],
    authorize,
};

const TAG_MEMBERS: [&str; 2] = ["Key", "Value"];

/// Roles and profiles are kept by their names in lower case, and the others by their ARNs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Iam {
    roles: BTreeMap<String, roles::Role>,
    profiles: BTreeMap<String, profiles::Profile>,
    policies: BTreeMap<String, policies::ManagedPolicy>,
    providers: BTreeMap<String, oidc::Provider>,
    /// The ARNs of what has been deleted and not made again. Any other ARN is taken to exist.
    deleted: BTreeSet<String>,
}

/// What roles, profiles and policies have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entity {
    arn: String,
    name: String,
    path: String,
    id: String,
    created_at: u64,
    visible_at: u64,
    tags: Tags,
}

/// How IAM spells one sort of entity.
struct Sort {
    /// What the names of its parameters and members start with.
    member: &'static str,
    arn_type: &'static str,
    id_prefix: &'static str,
    name_length_max: usize,
}

impl Sort {
    fn arn(&self, world: &World, params: &Params) -> String {
        let name = params.text(&format!("{}Name", self.member)).unwrap_or_default();
        let path = params.text("Path").unwrap_or("/");
        world.settings.iam_arn(&format!("{}{path}{name}", self.arn_type))
    }

    /// The entity that a create call asks for.
    fn entity(&self, world: &World, params: &Params) -> Result<Entity> {
        let name = params.required(&format!("{}Name", self.member))?;
        if !is_name(name, self.name_length_max) {
            return Err(invalid(format!("The specified value '{name}' for the name is invalid.")));
        }
        let path = params.text("Path").unwrap_or("/");
        if !path.starts_with('/') || !path.ends_with('/') || path.len() > 512 {
            return Err(invalid("The specified value for path is invalid."));
        }
        let seed = ids::hash(&[name.as_bytes(), &world.now.to_le_bytes()]);
        Ok(Entity {
            arn: self.arn(world, params),
            name: name.into(),
            path: path.into(),
            id: format!("{}{}", self.id_prefix, ids::hex32(seed)[..17].to_uppercase()),
            created_at: world.now,
            visible_at: world.visible_at(),
            tags: tagged(&Tags::new(), params)?,
        })
    }

    /// What a list shows, which leaves out the tags.
    fn summary(&self, entity: &Entity) -> Value {
        json!({
            format!("{}Name", self.member): entity.name,
            format!("{}Id", self.member): entity.id,
            "Arn": entity.arn,
            "Path": entity.path,
            "CreateDate": timestamp(entity.created_at),
        })
    }
}

fn is_name(name: &str, length_max: usize) -> bool {
    (1..=length_max).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+=,.@_-".contains(c))
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    let iam = &world.iam;
    let key = |parameter| params.text(parameter).map(str::to_lowercase);
    let role = key("RoleName").map(|key| match iam.roles.get(&key) {
        Some(role) => role.entity.arn.clone(),
        None => roles::SORT.arn(world, params),
    });
    let profile = key("InstanceProfileName").map(|key| match iam.profiles.get(&key) {
        Some(profile) => profile.entity.arn.clone(),
        None => profiles::SORT.arn(world, params),
    });
    if let ("iam:AddRoleToInstanceProfile", Some(role)) = (action, &role) {
        world.authorize("iam:PassRole", role)?;
    }
    let named = params.text("PolicyArn").or(params.text("OpenIDConnectProviderArn"));
    let resource = profile
        .or(role)
        .or(named.map(String::from))
        .or(params.has("PolicyName").then(|| policies::SORT.arn(world, params)))
        .or(params.text("Url").map(|url| oidc::arn(world, url)))
        .unwrap_or("*".into());
    let as_iam_says = |refusal| Refusal { code: "AccessDenied", ..refusal };
    if let Some(created) = action.strip_prefix("iam:Create").filter(|_| params.has("Tags")) {
        world.authorize(&format!("iam:Tag{created}"), &resource).map_err(as_iam_says)?;
    }
    world.authorize(action, &resource).map_err(as_iam_says)
}

/// The tags that an entity has once it has been given those of the call.
fn tagged(present: &Tags, params: &Params) -> Result<Tags> {
    let added = params.tag_list("Tags", TAG_MEMBERS)?;
    let is_legal = |c: char| c.is_alphanumeric() || " _.:/=+-@".contains(c);
    if let Some(text) = added.iter().flat_map(<[_; 2]>::from).find(|it| !it.chars().all(is_legal)) {
        return Err(invalid(format!("The tag '{text}' has a character that is not allowed.")));
    }
    params.tagged(present, added).map_err(|refusal| invalid(refusal.message))
}

fn tag(tags: &mut Tags, params: &Params) -> Result<Value> {
    *tags = tagged(tags, params)?;
    Ok(json!({}))
}

fn untag(tags: &mut Tags, params: &Params) -> Result<Value> {
    tags.retain(|key, _| !params.texts("TagKeys").contains(&key.as_str()));
    Ok(json!({}))
}

fn list_tags(tags: &Tags) -> Result<Value> {
    Ok(json!({ "Tags": shown_tags(tags, TAG_MEMBERS), "IsTruncated": false }))
}

/// One page of `items`, under the result member `member`.
fn list<'a>(
    world: &World,
    params: &Params,
    member: &str,
    items: impl Iterator<Item = (&'a String, Value)>,
) -> Result<Value> {
    let (shown, marker) = page(world, params.text("Marker"), items);
    Ok(json!({ member: shown, "IsTruncated": marker.is_some(), "Marker": marker }))
}

/// IAM gives every policy document in percent-encoding.
fn encoded(document: &str) -> String {
    utf8_percent_encode(document, NON_ALPHANUMERIC).to_string()
}

/// IAM's limits on the size of a document do not count white space.
fn size(document: &str) -> usize {
    document.chars().filter(|c| !c.is_whitespace()).count()
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(400, "InvalidInput", message)
}

fn malformed(BadPolicy(message): BadPolicy) -> Refusal {
    Refusal::new(400, "MalformedPolicyDocument", message)
}

fn no_such(message: impl Into<String>) -> Refusal {
    Refusal::new(404, "NoSuchEntity", message)
}

fn exists(message: impl Into<String>) -> Refusal {
    Refusal::new(409, "EntityAlreadyExists", message)
}

fn delete_conflict(message: impl Into<String>) -> Refusal {
    Refusal::new(409, "DeleteConflict", message)
}

fn over_limit(message: impl Into<String>) -> Refusal {
    Refusal::new(409, "LimitExceeded", message)
}

impl Iam {
    /// The ARNs of everything in IAM.
    pub fn arns(&self) -> impl Iterator<Item = String> {
        let roles = self.roles.values().map(|role| &role.entity.arn);
        let profiles = self.profiles.values().map(|profile| &profile.entity.arn);
        roles.chain(profiles).chain(self.policies.keys()).chain(self.providers.keys()).cloned()
    }
}
