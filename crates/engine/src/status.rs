//! How a stack's resources are doing. It goes by what was last applied, whatever the file says now.

use ekstep_host::Error;
use ekstep_protocol::{Claim, Health};
use ekstep_state::{Instance, Phase};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::plan::{Planner, Role};
use crate::{Change, Upgrade, Workspace};

/// One instance of a resource, or a resource that has none.
#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    /// The resource.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// What the cloud holds of it.
    pub standing: Standing,
}

/// What the cloud holds of an instance.
#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// The file declares it, and the state does not hold it.
    Unrecorded,
    /// The state holds it, and the cloud does not.
    Gone,
    /// Another resource has adopted it.
    Taken,
    /// It could not be read.
    Unreadable(Error),
    /// It exists.
    Present {
        /// Where it is.
        address: Option<String>,
        /// How it is doing.
        health: Health,
        /// What was last begun or finished.
        phase: Phase,
        /// Its attributes now.
        attributes: Value,
        /// The fields that have moved away from the props last applied, or why that cannot be told.
        drift: Result<Vec<Change>, Error>,
    },
}

impl Workspace {
    /// The upgrade that an apply has begun and not ended, if it has several waves.
    pub fn upgrade(&self) -> Option<Upgrade> {
        self.state.snapshot().upgrade.clone()
    }

    /// The declared resources in the file's order, then those that only the state holds.
    pub async fn status(&self) -> Vec<Status> {
        let mut wanted = Vec::new();
        {
            let snapshot = self.state.snapshot();
            let stored = |it: &Instance| (it.id.clone(), it.kind.clone(), Some(it.clone()));
            for resource in &self.stack.resources {
                match snapshot.instances(&resource.id) {
                    [] => wanted.push((resource.id.clone(), resource.kind.clone(), None)),
                    instances => wanted.extend(instances.iter().map(stored)),
                }
            }
            let departed =
                snapshot.resources.iter().filter(|(id, _)| self.stack.resource(id).is_none());
            wanted.extend(departed.flat_map(|(_, instances)| instances).map(stored));
        }
        if let Some(rehearsal) = &self.rehearsal {
            wanted.retain(|(id, ..)| rehearsal.resources.contains(id));
        }
        let planner = &Planner::sharing_reads(self);
        let look = |(id, kind, instance): (String, String, Option<Instance>)| async move {
            let standing = match instance {
                Some(it) => planner.standing(&it).await.unwrap_or_else(Standing::Unreadable),
                None => Standing::Unrecorded,
            };
            Status { id, kind, standing }
        };
        stream::iter(wanted).map(look).buffered(self.options.parallel).collect().await
    }
}

impl Planner {
    async fn standing(&self, instance: &Instance) -> Result<Standing, Error> {
        let Some(found) = self.read_for_drift(instance).await? else { return Ok(Standing::Gone) };
        if found.facts.claim == Claim::Taken {
            return Ok(Standing::Taken);
        }
        let drift = match &instance.props {
            Some(props) => self.compare(&found.instance, props, &Role::Final).map(|it| it.changes),
            None => Ok(Vec::new()),
        };
        Ok(Standing::Present {
            address: found.address,
            health: found.facts.health,
            phase: instance.phase,
            attributes: found.instance.attributes.map(|it| it.to_value()).unwrap_or_default(),
            drift: drift.map(|changes| changes.into_iter().map(Change::from).collect()),
        })
    }
}
