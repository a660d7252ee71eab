//! What would take too long in real time: the engine against the simulator, on a virtual clock.

use std::collections::VecDeque;
use std::sync::Arc;

use ekstep_engine::{Approval, Goal, RunOptions, Stack, Workspace};
use ekstep_host::typed::Client;
use ekstep_host::{
    BoxFuture, Clock, Component, Grants, Host, Reply, Request, Response, Transport, VirtualClock,
};
use ekstep_sim::{Cloud, Settings};
use ekstep_state::{Memory, Run, State};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::Outcome;

const LATENCY_MS: u64 = 30;
const ROLL_MS: u64 = 20 * 60_000;

pub struct World {
    pub clock: VirtualClock,
    inner: Mutex<Inner>,
}

pub struct Inner {
    pub cloud: Cloud,
    /// The most requests that it accepts in any second.
    limit: usize,
    accepted_ms: VecDeque<u64>,
    /// The time, path and status of each request.
    log: Vec<(u64, String, u16)>,
}

impl World {
    pub fn new(limit: usize) -> Outcome<Arc<Self>> {
        let mut settings = Settings::default();
        settings.quotas.set("nodegroups-per-cluster", 1000)?;
        let inner = Inner {
            cloud: Cloud::new(settings),
            limit,
            accepted_ms: VecDeque::new(),
            log: Vec::new(),
        };
        Ok(Arc::new(World {
            clock: VirtualClock::new(1_750_000_000_000),
            inner: Mutex::new(inner),
        }))
    }

    pub fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock()
    }

    pub fn answer(&self, request: &Request) -> Response {
        let (mut inner, now) = (self.lock(), self.clock.now_ms());
        inner.accepted_ms.retain(|at| now - at < 1000);
        let response = if inner.accepted_ms.len() < inner.limit {
            inner.accepted_ms.push_back(now);
            let Request { service, method, path, headers, body, .. } = request.clone();
            let reply = inner
                .cloud
                .handle(now, &ekstep_sim::Request { service, method, path, headers, body });
            Response { status: reply.status, headers: reply.headers, body: reply.body }
        } else {
            Response {
                status: 429,
                headers: Vec::new(),
                body: br#"{"code":"TooManyRequestsException"}"#.into(),
            }
        };
        inner.log.push((now, request.path.clone(), response.status));
        response
    }

    /// Applies each stack in turn. Returns how many resources of the last one succeeded.
    async fn apply(self: &Arc<Self>, stacks: &[Value]) -> Outcome<usize> {
        let component = Component::load(ekstep_embedded::COMPONENT)?;
        let host = Host::new(component, self.clone(), Arc::new(self.clock.clone()))
            .with_grants(Grants::as_requested());
        let (client, store) = (Client::new(host)?, Arc::new(Memory::default()));
        let mut succeeded = 0;
        for stack in stacks {
            self.lock().log.clear();
            let stack = Stack::parse("bench", &stack.to_string(), &client, &|_: &str| None)
                .map_err(|it| format!("{it:?}"))?;
            let Settings { account, region, .. } = Settings::default();
            let cloud = ekstep_engine::Cloud { client: client.clone(), account, region };
            let state = Arc::new(State::lease(store.clone(), &Run::new("apply", "bench")).await?);
            let workspace = Workspace::open(stack, state, cloud, RunOptions::default())?;
            let plan = self
                .clock
                .run(workspace.plan(Goal::Apply))
                .await
                .map_err(|it| format!("{it:?}"))?;
            let report = self.clock.run(workspace.apply(plan, Approval::Unattended)).await?;
            succeeded = report.outcomes.iter().filter(|outcome| outcome.error.is_none()).count();
        }
        Ok(succeeded)
    }
}

impl Transport for World {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            self.clock.sleep(LATENCY_MS).await;
            Ok(self.answer(request))
        })
    }
}

pub fn props(release: Option<&str>) -> Value {
    json!({
        "clusterName": "demo",
        "nodeRole": "arn:aws:iam::123456789012:role/node",
        "subnets": ["subnet-0a", "subnet-0b"],
        "releaseVersion": release,
    })
}

fn groups(count: usize, release: Option<&str>) -> Value {
    let group = |index| {
        (format!("G{index}"), json!({ "type": "AWS.EKS.Nodegroup", "props": props(release) }))
    };
    json!({ "stack": "bench", "resources": (0..count).map(group).collect::<Value>() })
}

/// Several rolls, because jitter decides how soon the end is noticed.
pub async fn roll() -> Outcome<Value> {
    let mut runs = Vec::new();
    for _ in 0..25 {
        let world = World::new(usize::MAX)?;
        {
            let mut inner = world.lock();
            let durations = &mut inner.cloud.settings_mut().durations;
            (durations.roll_base, durations.roll_per_node) = (ROLL_MS, 0);
        }
        if world
            .apply(&["1.31.3-20250103", "1.31.7-20250519"].map(|it| groups(1, Some(it))))
            .await?
            != 1
        {
            return Err("the roll failed".into());
        }
        let log = &world.lock().log;
        let start = log
            .iter()
            .position(|(_, path, _)| path.ends_with("update-version"))
            .ok_or("no roll")?;
        runs.push(json!({ "calls": log.len() - start - 1, "lateMs": world.clock.now_ms() - log[start].0 - ROLL_MS }));
    }
    Ok(runs.into())
}

pub async fn throttle() -> Outcome<Value> {
    let world = World::new(10)?;
    let started_ms = world.clock.now_ms();
    let succeeded = world.apply(&[groups(1000, None)]).await?;
    let log = &world.lock().log;
    let throttled = log.iter().filter(|(.., status)| *status == 429).count();
    let minutes = (world.clock.now_ms() - started_ms) / 60_000;
    Ok(
        json!({ "succeeded": succeeded, "calls": log.len(), "throttled": throttled, "minutes": minutes }),
    )
}
