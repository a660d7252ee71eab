//! The access policies that are associated with an entry.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entry;
use crate::eks::call::Call;
use crate::eks::shapes::{check_enum, check_length, timestamp};
use crate::eks::{Eks, paging};
use crate::error::{Refusal, Result, require};
use crate::world::World;

const CLUSTER_ADMIN: &str = "AmazonEKSClusterAdminPolicy";
const NAMES: &[&str] = &[
    CLUSTER_ADMIN,
    "AmazonEKSAdminPolicy",
    "AmazonEKSAdminViewPolicy",
    "AmazonEKSEditPolicy",
    "AmazonEKSViewPolicy",
    "AmazonEKSSecretReaderPolicy",
    "AmazonEKSAutoNodePolicy",
    "AmazonEKSHybridPolicy",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Policy {
    scope: Scope,
    associated_at: u64,
    modified_at: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scope {
    r#type: String,
    #[serde(default)]
    namespaces: Vec<String>,
}

impl Policy {
    pub fn describe(&self, arn: &str) -> Value {
        json!({
            "policyArn": arn,
            "accessScope": self.scope,
            "associatedAt": timestamp(self.associated_at),
            "modifiedAt": timestamp(self.modified_at),
        })
    }
}

/// What a cluster's creator gets, with its ARN.
pub(super) fn cluster_admin(world: &World) -> (String, Policy) {
    let scope = Scope { r#type: "cluster".into(), namespaces: Vec::new() };
    (arn(world, CLUSTER_ADMIN), Policy { scope, associated_at: world.now, modified_at: world.now })
}

fn arn(world: &World, name: &str) -> String {
    format!("arn:{}:eks::aws:cluster-access-policy/{name}", world.settings.partition())
}

pub(super) fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let entry = entry(eks, call)?;
    let show = |arn: &str, policy: &Policy| Some(policy.describe(arn));
    // The API model gives this operation no `InvalidParameterException`.
    let mut page =
        paging::page_with(world, call, "associatedAccessPolicies", &entry.policies, show)
            .map_err(|refusal| Refusal::invalid_request(refusal.message))?;
    page["clusterName"] = json!(entry.cluster);
    page["principalArn"] = json!(entry.principal);
    Ok(page)
}

/// Associating a policy again replaces its scope.
pub(super) fn associate(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        policy_arn: String,
        access_scope: Scope,
    }
    let Input { policy_arn, access_scope: scope } = call.input()?;
    check_enum("access scope type", Some(&scope.r#type), &["cluster", "namespace"])?;
    require!(
        (scope.r#type == "cluster") == scope.namespaces.is_empty(),
        "A namespace scope needs namespaces, and a cluster scope can have none."
    );
    scope.namespaces.iter().try_for_each(|name| check_length("namespace", name, 1..=63))?;
    let entry = entry(eks, call)?;
    require!(entry.kind.takes_policies(), "This type of access entry cannot have access policies.");
    if !NAMES.iter().any(|name| arn(world, name) == policy_arn) {
        return Err(Refusal::not_found(format!(
            "The policyArn '{policy_arn}' could not be found. The simulator has {}.",
            NAMES.join(", ")
        )));
    }

    let associated_at = entry.policies.get(&policy_arn).map_or(world.now, |old| old.associated_at);
    let policy = Policy { scope, associated_at, modified_at: world.now };
    let described = policy.describe(&policy_arn);
    entry.policies.insert(policy_arn, policy);
    Ok(json!({
        "clusterName": entry.cluster,
        "principalArn": entry.principal,
        "associatedAccessPolicy": described,
    }))
}

pub(super) fn disassociate(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    let arn = call.label(2);
    let missing = || Refusal::not_found(format!("The policy '{arn}' is not associated."));
    entry(eks, call)?.policies.remove(arn).ok_or_else(missing)?;
    Ok(json!({}))
}
