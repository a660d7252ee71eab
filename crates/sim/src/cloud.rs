//! The cloud and its one entrance.

use serde::{Deserialize, Serialize};

use crate::eks::Eks;
use crate::error::Refusal;
use crate::ids;
use crate::message::{Request, Response};
use crate::service::{SERVICES, Service};
use crate::settings::Settings;
use crate::world::World;

/// One region of one account.
///
/// Times are epoch milliseconds. A time earlier than one already seen counts as that one. Reads and
/// refused writes change nothing but the time, so the accepted writes alone rebuild a cloud.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cloud {
    pub(crate) world: World,
    pub(crate) eks: Eks,
}

impl Cloud {
    /// A cloud with one `ACTIVE` cluster, `demo`, at Kubernetes 1.31.
    pub fn new(settings: Settings) -> Cloud {
        let mut cloud = Cloud { world: World::default(), eks: Eks::default() };
        cloud.world.settings = settings;
        cloud.add_cluster("demo", "1.31");
        cloud
    }

    /// The settings, which may change at any time. Existing resources keep their ARNs.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.world.settings
    }

    /// Finishes the work that is due by `now`, then answers the request.
    pub fn handle(&mut self, now: u64, request: &Request) -> Response {
        self.advance(now);
        // A counter would make reads change the cloud.
        let id = ids::uuid(ids::hash(&[
            &self.world.now.to_le_bytes(),
            request.method.as_bytes(),
            request.path.as_bytes(),
            &request.body,
        ]));
        if request.service == "eks" {
            return self.eks.handle(&mut self.world, request, &id);
        }
        if let Some(service) = Service::named(&request.service) {
            return service.handle(&mut self.world, &self.eks, request, &id);
        }
        let served = SERVICES.map(|service| service.name).join(", ");
        let message = format!("The simulator serves eks, {served}, but not '{}'.", request.service);
        Refusal::denied(message).into_json(&id)
    }

    /// Whether a request, if it is accepted, may change the cloud.
    pub(crate) fn is_write(request: &Request) -> bool {
        match Service::named(&request.service) {
            Some(service) => service.is_write(request),
            None => Eks::is_write(request),
        }
    }

    pub(crate) fn advance(&mut self, now: u64) {
        self.world.now = self.world.now.max(now);
        while let Some((at, timers)) = self.world.ring() {
            for due in timers {
                self.eks.finish(&mut self.world, at, &due);
            }
        }
        self.world.ec2.advance(self.world.now);
    }
}
