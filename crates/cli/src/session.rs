//! What most commands need: the component, and a way to the cloud that the flags chose.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstep_engine::Stack;
use ekstep_host::typed::Client;
use ekstep_host::{
    Aws, BoxFuture, Clock, Code, Component, Error, Grants, Host, Journal, Kubernetes, RealClock,
    Reply, Request, Transport, TransportError,
};
use ekstep_state::{Durability, Sqlite};

use crate::args::Shared;
use crate::failure::{self, Failure, about};
use crate::files;
use crate::registry;
use crate::simulated::Simulated;
use crate::view;

pub struct Session<'a> {
    pub shared: &'a Shared,
    grants: Grants,
    /// Reaches no cloud.
    pub offline: Client,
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
    /// Only the clusters of the kubeconfig.
    None,
}

impl Shared {
    /// Simulated state is kept apart, so that it can never be mistaken for the real thing.
    pub fn state_folder(&self) -> PathBuf {
        if self.simulate { self.simulated_folder() } else { self.state.clone() }
    }

    pub fn simulated_folder(&self) -> PathBuf {
        self.state.join("simulated")
    }

    pub fn store(&self) -> Arc<Sqlite> {
        let durability = if self.simulate { Durability::Kill } else { Durability::PowerCut };
        Arc::new(Sqlite::new(&self.state_folder(), durability))
    }

    pub fn real_clock(&self) -> RealClock {
        RealClock::scaled(RealClock::default().now_ms(), self.time_scale.unwrap_or(1.0))
    }
}

/// The bytes of the built-in component, or of the one that `source` names.
pub async fn component_bytes(source: Option<&str>) -> Result<Cow<'static, [u8]>, Error> {
    let Some(source) = source else { return Ok(ekstep_embedded::COMPONENT.into()) };
    if source.starts_with("oci://") {
        return Ok(registry::pull(source).await?.into());
    }
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the host to refuse it.
    let read = File::open(source)
        .and_then(|file| file.take(registry::LARGEST_BLOB as u64 + 1).read_to_end(&mut bytes));
    read.map_err(about(source))?;
    Ok(bytes.into())
}

/// The built-in component gets what it asks for unless a flag narrows that. Any other gets only
/// what the flags say.
fn grants(shared: &Shared, is_built_in: bool) -> Grants {
    let or_all = |patterns: &[String]| {
        if patterns.is_empty() && is_built_in { vec!["*".into()] } else { patterns.to_vec() }
    };
    let mut grants = Grants::default();
    for action in or_all(&shared.allow) {
        grants = grants.allow(&action);
    }
    for namespace in or_all(&shared.allow_namespace) {
        grants = grants.allow_namespace(&namespace);
    }
    for kind in or_all(&shared.allow_kind) {
        grants = grants.allow_kind(&kind);
    }
    for cluster in or_all(&shared.allow_cluster) {
        grants = grants.allow_cluster(&cluster);
    }
    grants
}

impl<'a> Session<'a> {
    pub async fn start(shared: &'a Shared) -> Result<Self, Error> {
        let bytes = component_bytes(shared.component.as_deref()).await?;
        let component = Component::load(&bytes)?;
        let offline = Host::new(component, Arc::new(Nowhere), Arc::new(RealClock::default()));
        let grants = grants(shared, *bytes == *ekstep_embedded::COMPONENT);
        Ok(Session { shared, grants, offline: Client::new(offline)? })
    }

    fn host(&self, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Result<Host, Error> {
        let component = self.offline.host().component();
        let host = Host::new(component.clone(), transport, clock).with_grants(self.grants.clone());
        let Some(path) = &self.shared.record else { return Ok(host) };
        files::require_outside_state(path, self.shared)?;
        Ok(host.with_journal(Arc::new(Journal::create(path, component)?)))
    }

    pub fn load(&self, file: &Path) -> Result<Stack, Failure> {
        let stack = Stack::load(file, &self.offline)?;
        failure::show_warnings(&stack.warnings);
        Ok(stack)
    }

    /// For a stack that needs nothing of AWS, not even credentials.
    pub fn connect_without_aws(&self) -> Result<Connection, Error> {
        let host =
            self.host(Arc::new(Kubernetes::from_env(None)), Arc::new(self.shared.real_clock()))?;
        Ok(Connection { host, region: String::new(), cloud: Cloud::None })
    }

    /// Sends nothing yet.
    pub async fn connect(&self, region: Option<&str>) -> Result<Connection, Error> {
        if self.shared.simulate {
            let cloud =
                Arc::new(Simulated::open(&self.shared.state_folder(), self.shared, region)?);
            let host = self.host(cloud.clone(), cloud.clock.clone())?;
            return Ok(Connection {
                host,
                region: cloud.settings.region.clone(),
                cloud: Cloud::Simulated(cloud),
            });
        }
        if !self.shared.quota.is_empty() {
            return Err(Error::of(Code::Usage, "--quota is for the simulator")
                .with_hint("add --simulate, or leave it out"));
        }
        let aws = Arc::new(Aws::from_env(region).await?);
        let host = self.host(
            Arc::new(Kubernetes::from_env(Some(aws.clone()))),
            Arc::new(self.shared.real_clock()),
        )?;
        Ok(Connection { host, region: aws.region().to_owned(), cloud: Cloud::Real(aws) })
    }
}

impl Connection {
    /// Also proves that the credentials work. `timeout_ms` bounds the wait for AWS.
    pub async fn account(&self, timeout_ms: Option<u64>) -> Result<String, Error> {
        match &self.cloud {
            Cloud::Real(aws) => aws.account_within(timeout_ms, view::note).await,
            Cloud::Simulated(cloud) => Ok(cloud.settings.account.clone()),
            Cloud::None => Ok(String::new()),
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

/// The transport of a host that only checks and compares.
struct Nowhere;

impl Transport for Nowhere {
    fn send<'a>(&'a self, _: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async { Err(TransportError::Refused("this command works offline".into())) })
    }
}
