//! `UpdateClusterVersion`: on to the next minor, or back to the one before.

use serde::Deserialize;
use serde_json::Value;

use super::config::SupportType;
use super::update::{Change, begin, updatable};
use super::{Cluster, PLATFORM_VERSION, versions};
use crate::eks::call::Call;
use crate::eks::releases::{SKEW_MAX, check_offered, minor};
use crate::eks::shapes::check_range;
use crate::eks::updates::Params;
use crate::eks::{Eks, insights};
use crate::error::{Refusal, Result, require};
use crate::world::World;

const UPGRADE: &str = "VersionUpdate";
const ROLLBACK: &str = "VersionRollback";
const WINDOW_MS: u64 = 7 * 24 * 3_600_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Input {
    version: String,
    /// It overrides the insights, and no other check.
    force: Option<bool>,
    rollback_config: Option<RollbackConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RollbackConfig {
    timeout_minutes: Option<u32>,
}

pub(super) fn run(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let Input { version, force, rollback_config } = call.input()?;
    check_range("timeoutMinutes", rollback_config.and_then(|it| it.timeout_minutes), 120..=10_080)?;
    let cluster = updatable(eks, world, call)?;
    check_offered(world, &version)?;
    let (old, new) = (minor(&cluster.version)?, minor(&version)?);
    require!(
        old.abs_diff(new) == 1,
        "Unsupported Kubernetes minor version update from {} to {version}",
        cluster.version
    );
    let (kind, category) = if new > old {
        check_nodes_keep_up(cluster, new)?;
        (UPGRADE, insights::UPGRADE)
    } else {
        check_rollback(world, cluster, &version)?;
        (ROLLBACK, insights::ROLLBACK)
    };
    if force != Some(true) {
        insights::check_passing(world, cluster, category, &version)?;
    }
    let mut params = Params::default();
    params.add("Version", Some(&version));
    params.add("PlatformVersion", Some(PLATFORM_VERSION));
    begin(world, cluster, kind, params, Change::Version(version))
}

fn check_nodes_keep_up(cluster: &Cluster, new: u32) -> Result<()> {
    for (name, group) in &cluster.nodegroups {
        require!(
            minor(group.version())? + SKEW_MAX >= new,
            "Node group {name} at {} would be more than {SKEW_MAX} minor versions behind 1.{new}. \
             Update it first.",
            group.version()
        );
    }
    Ok(())
}

fn check_rollback(world: &World, cluster: &Cluster, version: &str) -> Result<()> {
    cluster.way_back(world)?;
    require!(
        cluster.config.support == SupportType::Extended || !versions::is_extended(world, version),
        "Version {version} is in extended support, which the upgrade policy does not allow."
    );
    Ok(())
}

impl Cluster {
    /// The minor that it may be rolled back to, or why there is none.
    pub(in crate::eks) fn way_back(&self, world: &World) -> Result<u32> {
        let took_ms = world.settings.durations.cluster_version_update;
        let why = match self.updates.latest_success(&[UPGRADE, ROLLBACK]) {
            Some((UPGRADE, began))
                if world.now < began.saturating_add(took_ms).saturating_add(WINDOW_MS) =>
            {
                return Ok(minor(&self.version)?.saturating_sub(1));
            }
            Some((UPGRADE, _)) => "it was upgraded more than 7 days ago",
            _ => "it was not upgraded to its current version",
        };
        Err(Refusal::invalid(format!("Cluster {} cannot be rolled back: {why}.", self.name)))
    }
}
