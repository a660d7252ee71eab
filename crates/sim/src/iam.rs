//! What EKS checks about a role that is passed to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Refusal, Result, require};
use crate::world::World;

/// Every well-formed role of the account exists, except that new ones take time to reach EKS.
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
            && (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+=,.@_-".contains(c));
        well_formed.then_some(Principal { account, kind, name })
    }

    /// A role of any account.
    pub fn role(world: &World, arn: &'a str) -> Result<Principal<'a>> {
        let role = Principal::parse(world, arn).filter(|principal| principal.kind == "role");
        role.ok_or_else(|| Refusal::invalid(format!("The role ARN '{arn}' is not valid.")))
    }
}

/// Checks a role. Each operation has its own `too_new` message, and clients retry on its wording.
pub(crate) fn pass_role(world: &World, arn: &str, too_new: &str) -> Result<()> {
    if Principal::role(world, arn)?.account != world.settings.account {
        return Err(cross_account());
    }
    check_propagated(world, arn, too_new)
}

pub(crate) fn check_propagated(world: &World, arn: &str, too_new: &str) -> Result<()> {
    require!(world.roles.usable_at.get(arn).is_none_or(|&at| at <= world.now), "{too_new}");
    Ok(())
}

pub(crate) fn cross_account() -> Refusal {
    Refusal::denied("Cross-account pass role is not allowed.")
}
