//! What most commands need: the components, and a way to the cloud that the flags chose.

use std::path::Path;
use std::sync::Arc;

use ekstep_engine::{
    Allowance, ComponentRequest, Header, Inputs, Remote, Stack, StackFile, Threads,
};
use ekstep_host::typed::{Client, Role, Wasm};
use ekstep_host::{
    Aws, BoxFuture, Clock, Code, Error, Grants, Host, Journal, Kubernetes, RealClock, Reply,
    Request, Transport, TransportError,
};

use crate::args::{Choice, File, Shared};
use crate::components::approval::Terms;
use crate::components::is_built_in;
use crate::failure::{self, Failure};
use crate::files;
use crate::rehearsal::Recording;
use crate::simulated::{self, Simulated};
use crate::states::simulated_cloud;
use crate::view;

pub struct Session<'a> {
    pub shared: &'a Shared,
    /// Has the components with their grants, and reaches no cloud.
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

pub fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// The built-in component gets what it asks for unless a flag narrows that. Any other gets only
/// what the flags say.
fn grants(shared: &Shared, is_built_in: bool) -> Grants {
    let or_else = |given: &[String], all: &[&str]| match given {
        [] if is_built_in => all.iter().map(ToString::to_string).collect(),
        _ => given.to_vec(),
    };
    let allowance = Allowance {
        // No pattern covers evictions.
        allow: or_else(&shared.allow, &["*", "kubernetes:Evict"]),
        allow_cluster: or_else(&shared.allow_cluster, &["*"]),
        allow_namespace: or_else(&shared.allow_namespace, &["*"]),
        allow_kind: or_else(&shared.allow_kind, &["*"]),
        allow_iam: or_else(&shared.allow_iam, &["/"]),
        iam_boundary: shared.iam_boundary.clone(),
    };
    allowance.grants()
}

impl<'a> Session<'a> {
    /// For a command that has no stack.
    pub async fn start(shared: &'a Shared) -> Result<Self, Error> {
        Self::with_components(shared, &[]).await
    }

    /// For a stack that asks for these components.
    pub async fn with_components(
        shared: &'a Shared,
        requests: &[ComponentRequest],
    ) -> Result<Self, Error> {
        let main = shared.wasm(shared.component.as_deref()).await?;
        Self::with_main(shared, &main, requests).await
    }

    /// The same with the main component at hand. None of `requests` is fetched until the
    /// user has consented to them all.
    pub async fn with_main(
        shared: &'a Shared,
        main: &Wasm,
        requests: &[ComponentRequest],
    ) -> Result<Self, Error> {
        shared.require_use_for_key(!requests.is_empty())?;
        for request in requests {
            Terms::of(request)?.require_consent(&shared.approve)?;
        }
        let clock = Arc::new(RealClock::default());
        let mut host = Host::new(main.load()?, Arc::new(Nowhere), clock)
            .with_grants(grants(shared, is_built_in(main)));
        for request in requests {
            // The user's boundary holds for every component, whatever the file says.
            let iam_boundary =
                shared.iam_boundary.clone().or(request.allowance.iam_boundary.clone());
            let grants = Allowance { iam_boundary, ..request.allowance.clone() }.grants();
            let added = shared.requested_component(request).await;
            host = added.and_then(|it| host.with_component(it, grants)).map_err(|mut error| {
                error.message = format!("the component `{}`: {error}", request.name);
                error
            })?;
        }
        Ok(Session { shared, offline: Client::new(host)?, recording: None })
    }

    /// Loads the components that a stack file asks for, and checks the file offline.
    pub async fn of_file(
        shared: &'a Shared,
        File { file, choice }: &File,
    ) -> Result<(Self, StackFile, Stack), Failure> {
        let file = StackFile::read(file)?;
        let session = Self::with_components(shared, &file.components(choice.inputs())?).await?;
        let stack = file.load(&session.offline, choice.inputs(), &Remote::default())?;
        failure::show_warnings(&stack.warnings);
        Ok((session, file, stack))
    }

    /// A host with no journal.
    pub fn plain_host(&self, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Host {
        self.offline.host().joined_to(transport, clock)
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

    /// A simulated run stays on one thread, so that it can be repeated.
    pub fn threads(&self) -> Threads {
        match self.cloud {
            Cloud::Simulated(_) => Threads::Own,
            Cloud::Real(_) | Cloud::None => Threads::Of(tokio::runtime::Handle::current()),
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
