//! How many nodes a group has at a moment, which the API of EKS does not say.

use super::{Nodegroup, Phase, Work};
use crate::world::World;

/// The nodes of one group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fleet {
    /// How many it is meant to have.
    pub size: u32,
    /// How many can run pods.
    pub ready: u32,
    /// How many a roll has yet to replace.
    pub outdated: u32,
    /// How many its rolls have replaced so far.
    pub rolled: u32,
}

impl Nodegroup {
    pub fn fleet(&self, world: &World) -> Fleet {
        let size = self.config.scaling.desired;
        let fleet = Fleet { size, ready: size, outdated: 0, rolled: self.rolled };
        let (work, until, fails) = match &self.phase {
            Phase::Active => return fleet,
            Phase::CreateFailed(_) | Phase::DeleteFailed(_) => return Fleet { ready: 0, ..fleet },
            Phase::Busy { work, until, failure } => (&**work, *until, failure.is_some()),
        };
        match *work {
            Work::Create | Work::Delete => Fleet { ready: 0, ..fleet },
            Work::Reconfigure { .. } => fleet,
            Work::Roll { nodes, surge, .. } => {
                let batch = self.config.update.batch(nodes);
                let per_batch = world.settings.durations.roll_per_node.max(1);
                let batches_left = until.saturating_sub(world.now).div_ceil(per_batch);
                let left = u32::try_from(batches_left).unwrap_or(u32::MAX).saturating_mul(batch);
                let outdated = if fails { nodes } else { nodes.min(left) };
                Fleet {
                    // The nodes of the surge are there before the first batch is drained.
                    ready: size.saturating_add(surge).saturating_sub(batch.min(outdated)),
                    outdated,
                    rolled: self.rolled.saturating_add(nodes - outdated),
                    ..fleet
                }
            }
        }
    }
}
