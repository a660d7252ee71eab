//! One process from its start to its end: it stands by, leads, and shuts down.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ekstep_host::typed::Wasm;
use ekstep_state::{Namespace, RealTimer, Storage};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use crate::args::Settings;
use crate::clouds::Clouds;
use crate::election::{Election, Leadership};
use crate::metrics::Metrics;
use crate::roster::Roster;
use crate::slots::Lanes;
use crate::{Fatal, fleet, probes};

/// Kubernetes kills a pod 30 s after it has asked it to stop.
const GRACE: Duration = Duration::from_secs(20);
/// A healthy watch is renewed sooner than this, so a connection that is silent for so long is dead.
const SILENCE: Duration = Duration::from_secs(300);

/// What lasts as long as the process.
pub struct Operator {
    pub settings: Settings,
    /// The way to the cluster that holds the objects. No stack ever gets it.
    pub client: kube::Client,
    /// The pod's name.
    pub name: String,
    /// Where the states are kept that no Account sends to S3.
    pub states: Arc<Storage>,
    pub clouds: Clouds,
    pub lanes: Lanes,
    pub metrics: Arc<Metrics>,
}

/// What lasts for one term as the leader.
pub struct Leader {
    pub operator: Arc<Operator>,
    pub leadership: Arc<Leadership>,
    pub roster: Roster,
}

pub async fn run(settings: Settings) -> Result<(), Fatal> {
    let mut stop = pin!(stop_signal()?);
    let listening = TcpListener::bind(settings.listen).await;
    let listener =
        listening.map_err(|why| format!("cannot listen on {}: {why}", settings.listen))?;
    let address = listener.local_addr()?;
    let metrics = Arc::new(Metrics::new()?);
    tokio::spawn(probes::serve(listener, metrics.clone()));

    let client = connect().await?;
    let namespace = settings.namespace.clone().unwrap_or(client.default_namespace().into());
    let name = gethostname::gethostname().to_string_lossy().into_owned();
    info!(%address, namespace, shard = settings.shard, version = env!("CARGO_PKG_VERSION"), "started");
    let wasm = Wasm::embedded(ekstep_embedded::COMPONENT, ekstep_embedded::DIGEST);
    let component = tokio::task::spawn_blocking(move || wasm.load());
    let election = Election::new(&client, &namespace, &name, &settings, metrics.clone());
    let operator = Arc::new(Operator {
        clouds: Clouds::new(component.await??, settings.time_scale, metrics.clone())?,
        lanes: Lanes::new(&settings, &metrics),
        states: Arc::new(Storage::Kubernetes {
            namespace: Namespace { name: namespace, context: None },
            client: client.clone(),
            timer: Arc::new(RealTimer::default()),
        }),
        settings,
        client,
        name,
        metrics,
    });
    loop {
        let leadership = tokio::select! {
            leadership = election.win() => leadership,
            () = &mut stop => return Ok(()),
        };
        info!(term = leadership.term.number, "leading");
        let roster = Roster::default();
        let leader = Arc::new(Leader { operator: operator.clone(), leadership, roster });
        let mut renewing = pin!(election.keep(&leader.leadership));
        tokio::select! {
            () = &mut renewing => warn!("no longer the leader, because the Lease was not renewed"),
            never = fleet::watch(&leader) => match never {},
            () = &mut stop => {
                info!("stopping");
                // The workers release their states, which they may do only while this still leads.
                tokio::select! {
                    _ = tokio::time::timeout(GRACE, leader.roster.dismiss_all()) => {}
                    () = &mut renewing => {}
                }
                election.resign(&leader.leadership).await;
                return Ok(());
            }
        }
        tokio::select! {
            () = leader.roster.dismiss_all() => {}
            () = &mut stop => return Ok(()),
        }
    }
}

async fn connect() -> Result<kube::Client, Fatal> {
    let nowhere = |why| format!("no cluster was found; set KUBECONFIG, or run in a pod: {why}");
    let mut config = kube::Config::infer().await.map_err(nowhere)?;
    config.read_timeout = Some(SILENCE);
    Ok(config.try_into()?)
}

/// The signals are caught from the call on, so one that comes during the start is not missed.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
