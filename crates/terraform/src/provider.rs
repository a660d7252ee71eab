//! What all of Terraform's requests share: the kinds, the settings and the host.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ekstep_host::typed::{Client, Wasm};
use ekstep_host::{Clock, Code, Component, Error, Grants, Host, Journal, RealClock};
use tokio::sync::watch;

use crate::diagnostics::errors;
use crate::kind::{Kind, type_name};
use crate::plugin::messages::{ConfigureRequest, DiagnosticsResponse};
use crate::settings::Settings;
use crate::transport::LazyTransport;
use crate::value::Received;

pub struct Provider {
    /// By resource type.
    pub kinds: BTreeMap<String, Kind>,
    /// Terraform validates before it configures. This has no grants, so it reaches no cloud.
    unconfigured: Connection,
    configured: OnceLock<Connection>,
    stopping: watch::Sender<bool>,
}

/// The component, joined to the cloud that some settings name.
pub struct Connection {
    pub settings: Settings,
    client: Client,
    transport: Arc<LazyTransport>,
    journal: Option<Arc<Journal>>,
}

impl Connection {
    /// A client that seals secrets with `salt`, and writes the journal if there is one.
    pub fn client(&self, salt: &str) -> Client {
        let host = self.client.host().clone().with_salt(salt);
        self.client.on(match &self.journal {
            Some(journal) => host.with_journal(journal.clone()),
            None => host,
        })
    }

    /// A client whose placeholders for secrets are the same in every run. A secret could be guessed
    /// from such a placeholder, so this client writes no journal.
    pub fn unsalted_client(&self) -> Client {
        self.client.on(self.client.host().clone().with_salt(""))
    }

    /// The AWS account of the credentials. Each call asks STS.
    pub async fn account(&self) -> Result<String, Error> {
        self.transport.account().await
    }

    /// 32 random hex digits.
    pub fn unique(&self) -> String {
        self.client.host().unique()
    }
}

impl Provider {
    pub fn new(component: &Wasm) -> Result<Self, Error> {
        let settings = Settings::default();
        let transport = Arc::new(LazyTransport::new(&settings));
        let clock = Arc::new(RealClock::default());
        let client = Client::new(Host::new(component.load()?, transport.clone(), clock))?;
        let kinds = client.manifest().kinds.iter();
        Ok(Provider {
            kinds: kinds.map(|(name, kind)| (type_name(name), Kind::new(name, kind))).collect(),
            unconfigured: Connection { settings, client, transport, journal: None },
            configured: OnceLock::new(),
            stopping: watch::channel(false).0,
        })
    }

    pub fn configure(&self, request: ConfigureRequest) -> DiagnosticsResponse {
        match self.connect(&request) {
            Ok(connection) => {
                self.configured.get_or_init(|| connection);
                DiagnosticsResponse::default()
            }
            Err(error) => DiagnosticsResponse { diagnostics: errors(&error, None) },
        }
    }

    fn connect(&self, request: &ConfigureRequest) -> Result<Connection, Error> {
        let block = Received::new(request.config.as_ref(), &Settings::fields())?;
        let settings = Settings::parse(&block.json)?;
        let component = self.unconfigured.client.host().component();
        let now_ms = RealClock::default().now_ms();
        let journal = match &settings.record {
            Some(folder) => Some(Arc::new(create_journal(folder, now_ms, component)?)),
            None => None,
        };
        let transport = Arc::new(LazyTransport::new(&settings));
        let clock = Arc::new(RealClock::scaled(now_ms, settings.time_scale));
        let host = Host::new(component.clone(), transport.clone(), clock)
            .with_grants(Grants::as_requested().allow_iam("/").allow("kubernetes:Evict"));
        Ok(Connection { settings, client: self.unconfigured.client.on(host), transport, journal })
    }

    pub fn connection(&self) -> &Connection {
        self.configured.get().unwrap_or(&self.unconfigured)
    }

    pub fn kind(&self, type_name: &str) -> Result<&Kind, Error> {
        let missing =
            || Error::of(Code::UnknownKind, format!("there is no resource type {type_name}"));
        self.kinds.get(type_name).ok_or_else(missing)
    }

    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    /// Runs `work` until it ends or Terraform asks us to stop.
    pub async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut stopping = self.stopping.subscribe();
        tokio::select! {
            biased;
            _ = stopping.wait_for(|stopping| *stopping) => {
                let error = Error::of(Code::Cancelled, "interrupted");
                Err(error.with_hint("the cloud may still be at work"))
            }
            result = work => result,
        }
    }
}

fn create_journal(folder: &str, now_ms: u64, component: &Component) -> Result<Journal, Error> {
    std::fs::create_dir_all(folder)
        .map_err(|error| Error::of(Code::Io, format!("cannot record in {folder}: {error}")))?;
    // Terraform starts a provider anew for the plan and for the apply, and once per alias.
    let name = format!("{now_ms}-{}.jsonl", std::process::id());
    Journal::create(&Path::new(folder).join(name), component)
}
