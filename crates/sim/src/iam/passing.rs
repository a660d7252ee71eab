//! What other services check about a role that is passed to them, or that a policy names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_name;
use crate::error::{Refusal, Result, require};
use crate::policy::{BadPolicy, Policy};
use crate::world::World;

/// New roles take time to reach the other services.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Roles {
    usable_at: BTreeMap<String, u64>,
}

impl Roles {
    pub fn delay(&mut self, arn: &str, usable_at: u64) {
        self.usable_at.insert(arn.into(), usable_at);
    }
}

/// The parts of an IAM ARN.
pub(crate) struct Principal<'a> {
    pub account: &'a str,
    /// `role`, `user` or `root`.
    pub kind: &'a str,
    /// The name without its path.
    pub name: &'a str,
}

impl<'a> Principal<'a> {
    pub fn parse(world: &World, arn: &'a str) -> Option<Principal<'a>> {
        let rest = arn.strip_prefix("arn:")?.strip_prefix(world.settings.partition())?;
        let (account, resource) = rest.strip_prefix(":iam::")?.split_once(':')?;
        let (kind, name) = match resource.split_once('/') {
            Some((kind @ ("role" | "user"), path)) => (kind, path.rsplit('/').next()?),
            None if resource == "root" => (resource, resource),
            _ => return None,
        };
        let well_formed = account.len() == 12
            && account.bytes().all(|byte| byte.is_ascii_digit())
            && is_name(name, 64);
        well_formed.then_some(Principal { account, kind, name })
    }

    /// A role of any account.
    pub fn role(world: &World, arn: &'a str) -> Result<Principal<'a>> {
        let role = Principal::parse(world, arn).filter(|principal| principal.kind == "role");
        role.ok_or_else(|| Refusal::invalid(format!("The role ARN '{arn}' is not valid.")))
    }
}

/// What a role must be like for one use of it.
pub(crate) struct Use {
    /// The service that must be able to assume it, if a service does.
    pub service: Option<&'static str>,
    /// The actions that its trust policy must allow that service.
    pub actions: &'static [&'static str],
    /// The names of AWS's policies of which it needs one, if it needs any.
    pub policies: &'static [&'static str],
}

impl Use {
    const ASSUME: &[&str] = &["sts:AssumeRole"];
    const ASSUME_WITH_TAGS: &[&str] = &["sts:AssumeRole", "sts:TagSession"];

    pub const CLUSTER: Use = Use::by("eks.amazonaws.com", Use::ASSUME);
    pub const AUTO_MODE_NODE: Use = Use::by("ec2.amazonaws.com", Use::ASSUME);
    pub const NODE: Use = Use { policies: &["AmazonEKSWorkerNodePolicy"], ..Use::AUTO_MODE_NODE };
    pub const FARGATE: Use = Use::by("eks-fargate-pods.amazonaws.com", Use::ASSUME);
    pub const POD_IDENTITY: Use = Use::by("pods.eks.amazonaws.com", Use::ASSUME_WITH_TAGS);
    pub const CAPABILITY: Use = Use::by("capabilities.eks.amazonaws.com", Use::ASSUME_WITH_TAGS);
    /// A service account assumes its role itself, with a token.
    pub const SERVICE_ACCOUNT: Use = Use { service: None, actions: &[], policies: &[] };

    const fn by(service: &'static str, actions: &'static [&'static str]) -> Use {
        Use { service: Some(service), actions, policies: &[] }
    }
}

/// Checks a role. Each operation has its own `unfit` message, and clients retry on its wording.
///
/// A role that was never made in this cloud is taken to exist and to be fit.
pub(crate) fn pass_role(world: &World, arn: &str, needs: &Use, unfit: &str) -> Result<()> {
    let Principal { account, name, .. } = Principal::role(world, arn)?;
    if account != world.settings.account {
        return Err(cross_account());
    }
    world.authorize("iam:PassRole", arn)?;
    check_propagated(world, arn, unfit)?;
    let Some(role) = world.iam.roles.get(&name.to_lowercase()) else { return Ok(()) };
    let trusts = |service| needs.actions.iter().all(|it| role.trust.admits("Service", service, it));
    let has = |name: &&str| role.attached.iter().any(|arn| arn.ends_with(&format!("/{name}")));
    require!(
        needs.service.is_none_or(trusts)
            && (needs.policies.is_empty() || needs.policies.iter().any(has)),
        "{unfit}"
    );
    Ok(())
}

pub(crate) fn check_propagated(world: &World, arn: &str, too_new: &str) -> Result<()> {
    require!(is_usable(world, arn), "{too_new}");
    Ok(())
}

/// A policy of a resource can name only principals that exist.
pub(crate) fn check_principals(
    world: &World,
    policy: &Policy,
) -> std::result::Result<(), BadPolicy> {
    match policy.principals("AWS").find(|arn| !is_usable(world, arn)) {
        Some(arn) => Err(BadPolicy(format!("Invalid principal in policy: \"AWS\":\"{arn}\""))),
        None => Ok(()),
    }
}

fn is_usable(world: &World, arn: &str) -> bool {
    !world.iam.deleted.contains(arn)
        && world.roles.usable_at.get(arn).is_none_or(|&at| at <= world.now)
}

pub(crate) fn cross_account() -> Refusal {
    Refusal::denied("Cross-account pass role is not allowed.")
}
