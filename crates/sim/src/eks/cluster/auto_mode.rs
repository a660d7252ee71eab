//! Auto Mode: one switch that a request has to give in three places.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::eks::shapes::check_enum;
use crate::error::{Result, require};
use crate::iam::{self, Use};
use crate::world::World;

/// `computeConfig`, in a request and in a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct AutoMode {
    pub enabled: bool,
    #[serde(default)]
    node_pools: BTreeSet<String>,
    pub node_role_arn: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Storage {
    block_storage: Switch,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    enabled: bool,
}

/// `elasticLoadBalancing`, in a request.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Balancing {
    enabled: bool,
    pub gateway_api: Option<GatewayApi>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GatewayApi {
    crds: Definitions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Definitions {
    managed: bool,
}

impl AutoMode {
    /// What a request asks for, if it mentions Auto Mode at all.
    pub fn asked(
        world: &World,
        compute: Option<AutoMode>,
        storage: Option<Storage>,
        balancing: Option<Balancing>,
    ) -> Result<Option<AutoMode>> {
        let enabled = compute.as_ref().map(|compute| compute.enabled);
        require!(
            enabled == storage.map(|storage| storage.block_storage.enabled)
                && enabled == balancing.map(|balancing| balancing.enabled),
            "For EKS Auto Mode, give computeConfig, storageConfig.blockStorage and \
             kubernetesNetworkConfig.elasticLoadBalancing together, all enabled or all disabled."
        );
        compute.as_ref().map_or(Ok(()), |compute| compute.check(world))?;
        Ok(compute)
    }

    pub fn check_follows(&self, old: Option<&AutoMode>) -> Result<()> {
        let old_role = old.and_then(|old| old.node_role_arn.as_ref());
        require!(
            old_role.zip(self.node_role_arn.as_ref()).is_none_or(|(old, new)| old == new),
            "The nodeRoleArn cannot be changed while EKS Auto Mode is enabled."
        );
        Ok(())
    }

    fn check(&self, world: &World) -> Result<()> {
        for pool in &self.node_pools {
            check_enum("node pool", Some(pool), &["general-purpose", "system"])?;
        }
        require!(
            self.node_pools.is_empty() || self.node_role_arn.is_some(),
            "When Compute Config nodeRoleArn is null or empty, nodePool list cannot be populated."
        );
        require!(
            !self.node_pools.is_empty() || self.node_role_arn.is_none(),
            "When Compute Config nodeRoleArn is not null or empty, nodePool value(s) must be provided."
        );
        let Some(role) = &self.node_role_arn else { return Ok(()) };
        require!(self.enabled, "Node pools need EKS Auto Mode to be enabled.");
        iam::pass_role(
            world,
            role,
            &Use::AUTO_MODE_NODE,
            &format!("The node role {role} does not exist."),
        )
    }
}
