//! Choosing the one replica of a shard that works, through a Lease.
//!
//! Each write of the Lease is conditional on the one before. A replica takes it over only after it
//! has itself seen it go unrenewed for its whole duration, so no two machines' clocks are compared.

use std::sync::Arc;
use std::time::Duration;

use ekstep_state::Term;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::warn;

use crate::args::Settings;
use crate::metrics::Metrics;
use crate::{Fatal, describe};

/// How long a replica that does not lead waits for the API server's answer.
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Election {
    api: Api<Lease>,
    lease_name: String,
    /// A restarted container has the name of its predecessor, so this has a random part.
    identity: String,
    seconds: u16,
    duration: Duration,
    metrics: Arc<Metrics>,
}

/// This replica's right to write, for one term.
pub struct Leadership {
    pub term: Term,
    /// It comes well before another replica may take over, so that a request on its way can land.
    ends: watch::Sender<Instant>,
}

impl Leadership {
    /// Whether this replica may write now. A process that was paused learns here that it may not.
    pub fn lasts(&self) -> bool {
        Instant::now() < *self.ends.borrow()
    }

    fn end(&self) {
        self.ends.send_replace(Instant::now());
    }
}

/// A version of the Lease that another replica holds, and when this one first saw it.
struct Watched {
    version: Option<String>,
    since: Instant,
}

impl Election {
    pub fn new(
        client: &Client,
        namespace: &str,
        pod: &str,
        settings: &Settings,
        metrics: Arc<Metrics>,
    ) -> Self {
        let shard = settings.shard.iter().map(|shard| format!("-{shard}")).collect::<String>();
        Election {
            api: Api::namespaced(client.clone(), namespace),
            lease_name: format!("ekstep-operator{shard}"),
            identity: format!("{pod}_{:08x}", fastrand::u32(..)),
            seconds: settings.lease_seconds,
            duration: settings.lease_duration(),
            metrics,
        }
    }

    /// Ends once this replica leads.
    pub async fn win(&self) -> Arc<Leadership> {
        let mut watched = None;
        loop {
            let trying = timeout(TIMEOUT, self.try_to_win(&mut watched)).await;
            let tried = trying.map_err(Fatal::from).flatten();
            self.metrics.ready.set(tried.is_ok().into());
            match tried {
                Ok(Some(leadership)) => {
                    self.metrics.leader.set(1);
                    return Arc::new(leadership);
                }
                Ok(None) => {}
                Err(error) => warn!(
                    error = describe(&*error),
                    lease = self.lease_name,
                    "the Lease cannot be used"
                ),
            }
            sleep(self.duration / 8).await;
        }
    }

    async fn try_to_win(&self, watched: &mut Option<Watched>) -> Result<Option<Leadership>, Fatal> {
        let existing = self.api.get_opt(&self.lease_name).await?;
        let is_free = match &existing {
            Some(lease) => self.is_free(lease, watched),
            // Whoever held a Lease that has been deleted may not have noticed yet.
            None => watched.is_none() || has_stayed(None, self.duration, watched),
        };
        if !is_free {
            return Ok(None);
        }
        let mut lease = existing.clone().unwrap_or_default();
        let number = lease.spec.and_then(|spec| spec.lease_transitions).map_or(0, |last| last + 1);
        lease.metadata.name = Some(self.lease_name.clone());
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.seconds.into()),
            lease_transitions: Some(number),
            acquire_time: Some(MicroTime(Timestamp::now())),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        });
        let (ends, params) = (self.end_of_a_term_renewed_now(), PostParams::default());
        let written = match existing {
            Some(_) => self.api.replace(&self.lease_name, &params, &lease).await,
            None => self.api.create(&params, &lease).await,
        };
        match written {
            Ok(lease) => {
                let election = lease.uid().ok_or("the Lease has no uid")?;
                let term = Term { election, number: number.try_into()? };
                Ok(Some(Leadership { term, ends: watch::Sender::new(ends) }))
            }
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn is_free(&self, lease: &Lease, watched: &mut Option<Watched>) -> bool {
        let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
        let duration =
            seconds.map_or(self.duration, |it| Duration::from_secs(it.unsigned_abs().into()));
        holder(lease).is_none_or(|holder| holder == self.identity)
            || has_stayed(lease.resource_version(), duration, watched)
    }

    fn end_of_a_term_renewed_now(&self) -> Instant {
        Instant::now() + self.duration * 2 / 3
    }

    /// Renews the Lease, and ends when the term does.
    pub async fn keep(&self, leadership: &Leadership) {
        loop {
            let ends = *leadership.ends.borrow();
            let renewal = async {
                sleep(self.duration / 8).await;
                let ends = self.end_of_a_term_renewed_now();
                let renew =
                    |spec: &mut LeaseSpec| spec.renew_time = Some(MicroTime(Timestamp::now()));
                Ok::<_, kube::Error>(self.edit_if_held(renew).await?.then_some(ends))
            };
            match timeout_at(ends, renewal).await {
                Ok(Ok(Some(ends))) if leadership.lasts() => {
                    leadership.ends.send_replace(ends);
                }
                Ok(Err(error)) if leadership.lasts() => {
                    warn!(error = describe(&error), "the Lease was not renewed")
                }
                _ => break,
            }
        }
        leadership.end();
        self.metrics.leader.set(0);
    }

    /// Lets another replica lead without a wait.
    pub async fn resign(&self, leadership: &Leadership) {
        leadership.end();
        let resigning =
            timeout(TIMEOUT, self.edit_if_held(|spec| spec.holder_identity = None)).await;
        if !matches!(resigning, Ok(Ok(_))) {
            warn!("the Lease was not released, and will lapse");
        }
    }

    /// Says whether this replica held it.
    async fn edit_if_held(&self, edit: impl FnOnce(&mut LeaseSpec)) -> kube::Result<bool> {
        let lease = self.api.get_opt(&self.lease_name).await?;
        let Some(mut lease) = lease.filter(|lease| holder(lease) == Some(&self.identity)) else {
            return Ok(false);
        };
        edit(lease.spec.get_or_insert_default());
        self.api.replace(&self.lease_name, &PostParams::default(), &lease).await?;
        Ok(true)
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// Whether this replica has seen the Lease at `version` for `duration`.
fn has_stayed(version: Option<String>, duration: Duration, watched: &mut Option<Watched>) -> bool {
    watched.take_if(|watched| watched.version != version);
    watched.get_or_insert(Watched { version, since: Instant::now() }).since.elapsed() >= duration
}
