//! The cost of a step, in the sandbox and natively.
//!
//! The operation waits for a node group that never becomes ready. So half of its steps read a
//! DescribeNodegroup reply, and half send the next request. The replies cost nothing to make.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ekstep_host::{
    BoxFuture, Clock, Component, Grants, Host, Reply, Request, Response, Subject, Transport, Verb,
};
use ekstep_machine::Next;
use ekstep_resource::Provider;
use ekstep_resource::kind::Entry;
use ekstep_resource::provider::{count, entries, generate};
use serde_json::{Value, json};

use crate::Outcome;
use crate::kinds::FAMILIES;
use crate::simulated::{World, props};

const KINDS: [Entry; count(FAMILIES)] = entries(FAMILIES);
const HOURS: u64 = 24;

/// A transport and a clock that do no work, once the group is being created.
struct Stuck {
    world: Arc<World>,
    creating: OnceLock<Response>,
    now_ms: AtomicU64,
    steps: AtomicU64,
}

impl Transport for Stuck {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        self.steps.fetch_add(1, Ordering::Relaxed);
        let response = self.creating.get().cloned().unwrap_or_else(|| self.world.answer(request));
        if request.method == "POST" {
            self.creating.get_or_init(|| response.clone());
        }
        Box::pin(async { Ok(response) })
    }
}

impl Clock for Stuck {
    fn now_ms(&self) -> u64 {
        self.now_ms.load(Ordering::Relaxed)
    }

    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()> {
        self.steps.fetch_add(1, Ordering::Relaxed);
        self.now_ms.fetch_add(duration_ms, Ordering::Relaxed);
        Box::pin(async {})
    }
}

pub async fn measure() -> Outcome<Value> {
    let (world, (creating, now_ms, steps)) = (World::new(usize::MAX)?, Default::default());
    let stuck = Arc::new(Stuck { world, creating, now_ms, steps });
    let component = Component::load(ekstep_embedded::COMPONENT)?;
    let host =
        Host::new(component, stuck.clone(), stuck.clone()).with_grants(Grants::as_requested());
    let [kind, stack, stage, id] = ["AWS.EKS.Nodegroup", "bench", "dev", "G"].map(String::from);
    let subject = Subject { kind, stack, stage, id, instance_id: host.unique() };
    let input = json!({ "props": props(None), "nonce": "bench", "options": { "timeoutMs": HOURS * 3_600_000 } });
    let (manifest, schemas) = generate(FAMILIES);
    let provider = Provider { kinds: &KINDS, manifest: manifest.leak(), schemas: schemas.leak() };
    let mut runs = Vec::new();
    for _ in 0..7 {
        let started = Instant::now();
        let failure = host.run(Verb::Reconcile, &subject, input.clone(), drop).await.err();
        let sandboxed =
            started.elapsed().as_secs_f64() / stuck.steps.swap(0, Ordering::Relaxed) as f64;
        let reply =
            stuck.creating.get().filter(|_| failure.is_some_and(|it| it.code == "timed-out"));
        let native = natively(provider, &subject, &input, reply.ok_or("it did not wait")?)?;
        runs.push(json!({ "sandboxed": sandboxed, "native": native }));
    }
    Ok(runs.into())
}

fn natively(
    provider: Provider,
    subject: &Subject,
    input: &Value,
    reply: &Response,
) -> Outcome<f64> {
    let Subject { kind, stack, stage, id, instance_id } = subject.clone();
    let subject = ekstep_resource::Subject { kind, stack, stage, id, instance_id };
    let Response { status, headers, body } = reply.clone();
    let (reply, started) = (ekstep_machine::Response { status, headers, body }, Instant::now());
    let mut operation =
        provider.start(ekstep_resource::Verb::Reconcile, subject, &input.to_string());
    let (mut now_ms, mut replies, mut steps) = (0, Vec::new(), 0.0);
    loop {
        steps += 1.0;
        match operation.advance(now_ms, std::mem::take(&mut replies)).next {
            Next::Http(_) => replies.push(Ok(reply.clone())),
            Next::Sleep(duration_ms) => now_ms += duration_ms,
            Next::Done(Err(failure)) if failure.code == "timed-out" => {
                return Ok(started.elapsed().as_secs_f64() / steps);
            }
            Next::Done(_) => return Err("it did not wait natively".into()),
        }
    }
}
