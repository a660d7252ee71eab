//! From an Account to its cloud. All the stacks of one Account share its credentials.

use std::collections::HashMap;
use std::sync::Arc;

use ekstep_engine::{Cloud, connect_bucket};
use ekstep_host::typed::{Client, Role};
use ekstep_host::{
    Aws, BoxFuture, Clock, Component, Error, Grants, Host, Kubernetes, RealClock, Reply, Request,
    Transport,
};
use ekstep_state::{Bucket, Storage};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::metrics::Metrics;

pub struct Clouds {
    /// It checks and compares, and has no grant to send anything.
    pub offline: Client,
    clock: Arc<dyn Clock>,
    /// By the name of the Account.
    connections: Mutex<HashMap<String, Arc<Cached>>>,
    /// By AWS account and region, a host whose rate limits all the others there share.
    rate_limiters: Mutex<HashMap<(String, String), Host>>,
    metrics: Arc<Metrics>,
}

/// The part of an Account that says how its cloud and its states are reached.
#[derive(Clone, PartialEq)]
pub struct Access {
    pub region: String,
    pub role: Option<Role>,
    pub bucket: Option<Bucket>,
}

/// The connection of an Account, once its first stack has made that.
struct Cached {
    access: Access,
    connection: OnceCell<Arc<Connection>>,
}

pub struct Connection {
    aws: Arc<Aws>,
    /// The AWS account's id.
    account: String,
    pub bucket: Option<Arc<Storage>>,
}

impl Clouds {
    pub fn new(
        component: Component,
        time_scale: f64,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let clock = Arc::new(RealClock::scaled(RealClock::default().now_ms(), time_scale));
        let nowhere = Arc::new(Kubernetes::with_kubeconfig(None, Vec::new()));
        Ok(Clouds {
            offline: Client::new(Host::new(component, nowhere, clock.clone()))?,
            clock,
            connections: Mutex::default(),
            rate_limiters: Mutex::default(),
            metrics,
        })
    }

    pub async fn connect(&self, account: &str, access: &Access) -> Result<Arc<Connection>, Error> {
        let cached = {
            let mut connections = self.connections.lock();
            let fresh = || Arc::new(Cached { access: access.clone(), connection: OnceCell::new() });
            let cached = connections.remove(account).filter(|cached| cached.access == *access);
            connections.entry(account.into()).or_insert(cached.unwrap_or_else(fresh)).clone()
        };
        cached.connection.get_or_try_init(|| access.connect()).await.cloned()
    }

    pub fn forget(&self, account: &str) {
        self.connections.lock().remove(account);
    }

    /// The cloud for one pass. It has no kubeconfig and no service account, so the only clusters
    /// that it reaches are those in EKS which let the Account's role in.
    pub fn cloud(&self, connection: &Connection, grants: Grants) -> Cloud {
        let (account, region) = (connection.account.clone(), connection.aws.region().to_owned());
        let transport = Arc::new(Counted {
            transport: Kubernetes::with_kubeconfig(Some(connection.aws.clone()), Vec::new()),
            metrics: self.metrics.clone(),
        });
        let host = self.offline.host().joined_to(transport, self.clock.clone()).with_grants(grants);
        let mut rate_limiters = self.rate_limiters.lock();
        let first = rate_limiters.entry((account.clone(), region.clone())).or_insert(host.clone());
        Cloud { client: self.offline.on(host.with_rate_limits_of(first)), account, region }
    }
}

impl Access {
    /// The bucket is reached with the operator's own credentials, so no stack's role needs it.
    async fn connect(&self) -> Result<Arc<Connection>, Error> {
        let own = Arc::new(Aws::from_env(Some(&self.region)).await?);
        let aws = match &self.role {
            Some(role) => Arc::new(own.assume_role(role).await?),
            None => own.clone(),
        };
        let account = aws.account().await?;
        let bucket = match &self.bucket {
            Some(bucket) => Some(Arc::new(connect_bucket(own, bucket).await?)),
            None => None,
        };
        Ok(Arc::new(Connection { aws, account, bucket }))
    }
}

struct Counted {
    transport: Kubernetes,
    metrics: Arc<Metrics>,
}

impl Transport for Counted {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        let access = if request.may_write() { "write" } else { "read" };
        self.metrics.requests.with_label_values(&[&request.service, access]).inc();
        self.transport.send(request)
    }
}
