//! What most commands need: the component, and a way to the cloud that the flags chose.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use ekstep_engine::{Header, Inputs, Remote, Stack, StackFile};
use ekstep_host::typed::{Client, Role};
use ekstep_host::{
    Aws, BoxFuture, Clock, Code, Component, Error, Grants, Host, Journal, Kubernetes, RealClock,
    Reply, Request, Transport, TransportError,
};

use crate::args::{Choice, Shared};
use crate::failure::{self, Failure, about};
use crate::files;
use crate::registry;
use crate::rehearsal::Recording;
use crate::simulated::{self, Simulated};
use crate::states::simulated_cloud;
use crate::view;

pub struct Session<'a> {
    pub shared: &'a Shared,
    grants: Grants,
    /// Reaches no cloud.
    pub offline: Client,
    /// With one, only reads reach the cloud, and it keeps their replies.
    pub recording: Option<Recording>,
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
    pub fn real_clock(&self) -> RealClock {
        RealClock::scaled(RealClock::default().now_ms(), self.time_scale.unwrap_or(1.0))
    }
}

impl Choice {
    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { stage: self.stage.as_deref(), vars: &self.vars, machine: &environment }
    }
}

fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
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
    // No pattern covers this action.
    if shared.allow.is_empty() && is_built_in {
        grants = grants.allow("kubernetes:Evict");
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
    if shared.allow_iam.is_empty() && is_built_in {
        grants = grants.allow_iam("/");
    }
    for pattern in &shared.allow_iam {
        grants = grants.allow_iam(pattern);
    }
    if let Some(boundary) = &shared.iam_boundary {
        grants = grants.require_iam_boundary(boundary);
    }
    grants
}

impl<'a> Session<'a> {
    pub async fn start(shared: &'a Shared) -> Result<Self, Error> {
        let bytes = component_bytes(shared.component.as_deref()).await?;
        let component = Component::load(&bytes)?;
        let offline = Host::new(component, Arc::new(Nowhere), Arc::new(RealClock::default()));
        let grants = grants(shared, *bytes == *ekstep_embedded::COMPONENT);
        Ok(Session { shared, grants, offline: Client::new(offline)?, recording: None })
    }

    /// A host with the grants of the flags, and with no journal.
    pub fn plain_host(&self, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Host {
        Host::new(self.offline.host().component().clone(), transport, clock)
            .with_grants(self.grants.clone())
    }

    fn host(
        &self,
        mut transport: Arc<dyn Transport>,
        clock: Arc<dyn Clock>,
    ) -> Result<Host, Error> {
        if let Some(recording) = &self.recording {
            transport = recording.reads_through(transport);
        }
        let (host, component) =
            (self.plain_host(transport, clock), self.offline.host().component());
        let Some(path) = &self.shared.record else { return Ok(host) };
        files::require_outside_state(path, self.shared)?;
        Ok(host.with_journal(Arc::new(Journal::create(path, component)?)))
    }

    /// Checks a stack file offline.
    pub fn load(&self, path: &Path, choice: &Choice) -> Result<(StackFile, Stack), Failure> {
        let file = StackFile::read(path)?;
        let stack = file.load(&self.offline, choice.inputs(), &Remote::default())?;
        failure::show_warnings(&stack.warnings);
        Ok((file, stack))
    }

    /// For a stack that needs nothing of AWS, not even credentials.
    pub fn connect_without_aws(&self) -> Result<Connection, Error> {
        let host =
            self.host(Arc::new(Kubernetes::from_env(None)), Arc::new(self.shared.real_clock()))?;
        Ok(Connection { host, region: String::new(), cloud: Cloud::None })
    }

    /// For a command that has no stack file. Sends nothing yet.
    pub async fn connect(
        &self,
        region: Option<&str>,
        stage: Option<&str>,
    ) -> Result<Connection, Error> {
        if self.shared.simulate {
            let folder = self.shared.simulated_folder(&self.shared.location(None))?;
            let own = stage.map(|stage| simulated_cloud(&folder, stage)).filter(|it| it.exists());
            return self.simulate(&own.unwrap_or(folder), region, None);
        }
        self.connect_to_aws(region, None).await
    }

    /// The simulator plays whichever account the file asks for.
    pub fn simulate(
        &self,
        folder: &Path,
        region: Option<&str>,
        header: Option<&Header>,
    ) -> Result<Connection, Error> {
        let mut settings = simulated::settings(self.shared, region);
        let of_the_role = |header: &Header| {
            Role::account_in(&header.assume_role.as_ref()?.role_arn).map(String::from)
        };
        if let Some(account) =
            header.and_then(|header| header.account.clone().or_else(|| of_the_role(header)))
        {
            settings.account = account;
        }
        let cloud = Arc::new(Simulated::open(folder, self.shared, settings)?);
        let host = self.host(cloud.clone(), cloud.clock.clone())?;
        Ok(Connection {
            host,
            region: cloud.settings.region.clone(),
            cloud: Cloud::Simulated(cloud),
        })
    }

    pub async fn connect_to_aws(
        &self,
        region: Option<&str>,
        role: Option<&Role>,
    ) -> Result<Connection, Error> {
        let of_the_simulator = [
            ("--quota", !self.shared.quota.is_empty()),
            ("--caller-policy", self.shared.caller_policy.is_some()),
        ];
        if let Some((flag, _)) = of_the_simulator.into_iter().find(|(_, is_given)| *is_given) {
            return Err(Error::of(Code::Usage, format!("{flag} is for the simulator"))
                .with_hint("add --simulate, or leave it out"));
        }
        let mut aws = Aws::from_env(region).await?;
        if let Some(role) = role {
            aws = aws.assume_role(role).await?;
        }
        let aws = Arc::new(aws);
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
