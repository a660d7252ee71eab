//! The simulator as a transport, for `--simulate`.

use std::path::Path;
use std::sync::Arc;

use ekstep_host::{
    BoxFuture, Clock, Error, RealClock, Reply, Request, Response, Transport, TransportError,
    VirtualClock,
};
use ekstep_sim::{Settings, Stored};
use parking_lot::{Mutex, MutexGuard};

use crate::args::Shared;
use crate::failure::about;

pub struct Simulated {
    cloud: Mutex<Stored>,
    pub settings: Settings,
    pub clock: Arc<dyn Clock>,
    /// The same clock, unless `--time-scale` asked for one that can be watched.
    pub virtual_clock: Option<VirtualClock>,
}

/// Whether the simulator has all that a kind needs.
pub fn models(kind: &str) -> bool {
    let families = ["AWS.EKS.", "AWS.IAM.", "AWS.KMS.", "AWS.Logs."];
    let of_ec2 = ["AWS.EC2.LaunchTemplate", "AWS.EC2.Network", "AWS.EC2.SecurityGroups"];
    families.iter().any(|family| kind.starts_with(family)) || of_ec2.contains(&kind)
}

pub fn settings(shared: &Shared, region: Option<&str>) -> Settings {
    let mut settings = Settings::default();
    settings.region = region.map_or(settings.region, String::from);
    settings.caller_policy.clone_from(&shared.caller_policy);
    for (name, value) in &shared.quota {
        // The names were checked with the other arguments.
        let _ = settings.quotas.set(name, *value);
    }
    settings
}

impl Simulated {
    pub fn open(folder: &Path, shared: &Shared, settings: Settings) -> Result<Self, Error> {
        let mut cloud = Stored::open(folder, settings.clone()).map_err(about(folder.display()))?;
        if !shared.quota.is_empty() {
            cloud.cloud_mut().settings_mut().quotas = settings.quotas.clone();
        }
        let start_ms = cloud.time().max(RealClock::default().now_ms());
        let virtual_clock = shared.time_scale.is_none().then(|| VirtualClock::new(start_ms));
        let clock: Arc<dyn Clock> = match &virtual_clock {
            Some(clock) => Arc::new(clock.clone()),
            None => Arc::new(RealClock::scaled(start_ms, shared.time_scale.unwrap_or(1.0))),
        };
        Ok(Simulated { cloud: Mutex::new(cloud), settings, clock, virtual_clock })
    }

    fn cloud(&self) -> MutexGuard<'_, Stored> {
        self.cloud.lock()
    }

    pub fn save(&self) -> Result<(), Error> {
        self.cloud().save().map_err(about("the simulated cloud cannot be saved"))
    }
}

impl Transport for Simulated {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            answer(request, |request| {
                self.cloud().handle(self.clock.now_ms(), request).map_err(|error| {
                    TransportError::Refused(format!("the simulated cloud cannot be saved: {error}"))
                })
            })
        })
    }
}

/// Has a simulator answer a host's request. It has no Kubernetes, so every cluster looks empty.
pub fn answer(
    request: &Request,
    handle: impl FnOnce(&ekstep_sim::Request) -> Result<ekstep_sim::Response, TransportError>,
) -> Reply {
    if request.service == "kubernetes" {
        let body = br#"{"kind":"Status","status":"Failure","reason":"NotFound","code":404}"#;
        return Ok(Response { status: 404, headers: Vec::new(), body: body.into() });
    }
    let ekstep_sim::Response { status, headers, body } = handle(&for_the_simulator(request))?;
    Ok(Response { status, headers, body })
}

pub fn for_the_simulator(request: &Request) -> ekstep_sim::Request {
    let Request { service, method, path, headers, body, .. } = request.clone();
    ekstep_sim::Request { service, method, path, headers, body }
}
