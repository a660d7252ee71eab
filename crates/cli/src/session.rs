//! What most commands need: the component, and a way to the cloud that the flags chose.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstep_engine::{Kinds, Stack};
use ekstep_host::{
    Aws, BoxFuture, Clock, Component, Error, Host, RealClock, Reply, Request, Transport,
    TransportError,
};

use crate::args::Shared;
use crate::failure::Failure;
use crate::simulated::Simulated;

pub struct Session<'a> {
    pub shared: &'a Shared,
    component: Component,
    /// Reaches no cloud.
    pub offline: Host,
    pub kinds: Kinds,
}

/// A host joined to a real or a simulated cloud.
pub struct Connection {
    pub host: Host,
    pub region: String,
    cloud: Cloud,
}

enum Cloud {
    Real(Arc<Aws>),
    Simulated(Arc<Simulated>),
}

impl Shared {
    /// Simulated state is kept apart, so that it can never be mistaken for the real thing.
    pub fn state_folder(&self) -> PathBuf {
        if self.simulate { self.state.join("simulated") } else { self.state.clone() }
    }

    pub fn real_clock(&self) -> RealClock {
        RealClock::scaled(RealClock::default().now_ms(), self.time_scale.unwrap_or(1.0))
    }
}

impl<'a> Session<'a> {
    pub fn start(shared: &'a Shared) -> Result<Self, Error> {
        let component = Component::load(ekstep_embedded::COMPONENT)?;
        let offline =
            Host::new(component.clone(), Arc::new(Nowhere), Arc::new(RealClock::default()));
        Ok(Session { shared, component, kinds: Kinds::of(&offline)?, offline })
    }

    pub fn load(&self, file: &Path) -> Result<Stack, Failure> {
        Ok(Stack::load(file, &self.offline, &self.kinds)?)
    }

    /// Sends nothing yet.
    pub async fn connect(&self, region: Option<&str>) -> Result<Connection, Error> {
        let component = self.component.clone();
        if self.shared.simulate {
            let cloud =
                Arc::new(Simulated::open(&self.shared.state_folder(), self.shared, region)?);
            let host = Host::new(component, cloud.clone(), cloud.clock.clone());
            return Ok(Connection {
                host,
                region: cloud.settings.region.clone(),
                cloud: Cloud::Simulated(cloud),
            });
        }
        if !self.shared.quota.is_empty() {
            return Err(Error::new("usage", "--quota is for the simulator")
                .with_hint("add --simulate, or leave it out"));
        }
        let aws = Arc::new(Aws::from_env(region).await?);
        let host = Host::new(component, aws.clone(), Arc::new(self.shared.real_clock()));
        Ok(Connection { host, region: aws.region().to_owned(), cloud: Cloud::Real(aws) })
    }
}

impl Connection {
    /// Also proves that the credentials work.
    pub async fn account(&self) -> Result<String, Error> {
        match &self.cloud {
            Cloud::Real(aws) => aws.account().await,
            Cloud::Simulated(cloud) => Ok(cloud.settings.account.clone()),
        }
    }

    /// Runs `work`, moving the clock for it if that is virtual.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        match &self.cloud {
            Cloud::Simulated(cloud) if let Some(clock) = &cloud.virtual_clock => {
                clock.run(work).await
            }
            _ => work.await,
        }
    }

    /// To be called after writing.
    pub fn save(&self) -> Result<(), Error> {
        if let Cloud::Simulated(cloud) = &self.cloud { cloud.save() } else { Ok(()) }
    }
}

struct Nowhere;

impl Transport for Nowhere {
    fn send<'a>(&'a self, _: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async { Err(TransportError::Refused("this command works offline".into())) })
    }
}
