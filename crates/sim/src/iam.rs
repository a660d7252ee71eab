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

/// Checks a role. Each operation has its own `too_new` message, and clients retry on its wording.
pub(crate) fn pass_role(world: &World, arn: &str, too_new: &str) -> Result<()> {
    let Some(account) = role_account(arn, world.settings.partition()) else {
        return Err(Refusal::invalid(format!("The role ARN '{arn}' is not valid.")));
    };
    if account != world.settings.account {
        return Err(Refusal::denied("Cross-account pass role is not allowed."));
    }
    require!(world.roles.usable_at.get(arn).is_none_or(|&at| at <= world.now), "{too_new}");
    Ok(())
}

fn role_account<'a>(arn: &'a str, partition: &str) -> Option<&'a str> {
    let rest = arn.strip_prefix("arn:")?.strip_prefix(partition)?.strip_prefix(":iam::")?;
    let (account, path) = rest.split_once(":role/")?;
    let name = path.rsplit('/').next()?;
    let well_formed = account.len() == 12
        && account.bytes().all(|byte| byte.is_ascii_digit())
        && (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+=,.@_-".contains(c));
    well_formed.then_some(account)
}
