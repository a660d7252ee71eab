//! One machine of a team: its ways to the cloud and to the bucket, and what befalls it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use ekstep_host::{BoxFuture, Clock, Reply, Request, Response, Transport};
use ekstep_state::{Run, Store};
use fastrand::Rng;
use futures_util::FutureExt;
use serde::Deserialize;

use super::draw::pick;
use crate::support::World;
use crate::support::bucket::{Bucket, Watch, s3_error, store};
use crate::support::emulator::forward;
use crate::support::wire::Wire;

/// The cloud, and the bucket as seen from its own side.
pub struct Shared {
    wire: Arc<Wire>,
    url: String,
    prefix: String,
    /// The last head that the bucket accepted.
    head: Mutex<Head>,
    /// Requests that their senders have given up, each with the time at which it arrives.
    stragglers: Mutex<Vec<(u64, Request)>>,
}

#[derive(Default, Deserialize)]
struct Head {
    holder: Option<Run>,
    serial: u64,
}

impl Shared {
    pub fn new(bucket: &Bucket, prefix: &str, world: &World) -> Arc<Self> {
        let (wire, url, prefix) = (world.wire.clone(), bucket.url.clone(), prefix.into());
        Arc::new(Shared { wire, url, prefix, head: Mutex::default(), stragglers: Mutex::default() })
    }

    pub fn holder(&self) -> Option<String> {
        self.head.lock().unwrap().holder.as_ref().map(|run| run.by.clone())
    }

    fn deliver(&self, request: &Request) -> Response {
        let now = self.wire.clock.now_ms();
        for (_, late) in self.stragglers.lock().unwrap().extract_if(.., |(due, _)| *due <= now) {
            self.accept(&late);
        }
        self.accept(request)
    }

    fn accept(&self, request: &Request) -> Response {
        let reply = forward(&self.url, request);
        if request.method == "PUT" && request.path.ends_with("/state.json") && reply.status == 200 {
            let (new, mut old): (Head, _) =
                (serde_json::from_slice(&request.body).unwrap(), self.head.lock().unwrap());
            assert!(new.serial >= old.serial, "serial {} overwrote {}", new.serial, old.serial);
            *old = new;
        }
        reply
    }
}

/// What awaits a run. The default is nothing.
#[derive(Default)]
pub struct Fortune {
    /// One request to the bucket in this many meets a fault, or none if it is zero.
    odds: u32,
    /// What befalls it, and at which of its requests.
    blow: Option<(usize, Blow)>,
}

#[derive(Clone, Copy)]
enum Blow {
    Kill,
    /// The process stands still for this long, as under SIGSTOP.
    Pause(u64),
    /// The machine sleeps for this long, and its steady clock with it.
    Suspend(u64),
}

impl Fortune {
    pub fn draw(rng: &mut Rng) -> Self {
        let length_ms = pick(rng, &[2_000, 25_000, 33_000, 45_000, 90_000]);
        let blow = pick(rng, &[Blow::Kill, Blow::Pause(length_ms), Blow::Suspend(length_ms)]);
        let blow = (rng.u8(..4) > 0).then(|| (rng.usize(..40), blow));
        Fortune { odds: pick(rng, &[0, 0, 3, 10]), blow }
    }
}

pub struct Teammate {
    pub name: String,
    pub seed: u64,
    pub watch: Arc<Watch>,
    shared: Arc<Shared>,
    fortune: Fortune,
    life: Mutex<Life>,
}

struct Life {
    rng: Rng,
    /// Those that it has sent as the holder. Counting those of a waiter would waste most blows.
    requests: usize,
    struck: Option<Blow>,
}

impl Teammate {
    pub fn new(name: &str, shared: &Arc<Shared>, fortune: Fortune, rng: &mut Rng) -> Arc<Self> {
        let watch = Watch::new(&shared.wire.clock);
        watch.ahead_ms.store(pick(rng, &[0, 20_000, 3_600_000]), Ordering::Relaxed);
        let life = Mutex::new(Life { rng: rng.fork(), requests: 0, struck: None });
        let (name, seed, shared) = (name.into(), rng.u64(..), shared.clone());
        Arc::new(Teammate { name, seed, watch, shared, fortune, life })
    }

    pub fn is_the_holder(&self) -> bool {
        self.shared.holder().as_ref() == Some(&self.name)
    }

    pub fn is_unlucky(&self) -> bool {
        self.fortune.odds > 0 || self.fortune.blow.is_some()
    }

    /// Runs `work` as this machine's process. Gives nothing if that was killed.
    pub async fn live<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, clock) = (pin!(work), &self.shared.wire.clock);
        loop {
            let until_struck = poll_fn(|context| match work.as_mut().poll(context) {
                Poll::Ready(result) => Poll::Ready(Ok(result)),
                Poll::Pending => match self.life.lock().unwrap().struck.take() {
                    Some(blow) => Poll::Ready(Err(blow)),
                    None => Poll::Pending,
                },
            });
            match until_struck.await {
                Ok(result) => return Some(result),
                Err(Blow::Kill) => return None,
                Err(Blow::Pause(length_ms)) => clock.sleep(length_ms).await,
                Err(Blow::Suspend(length_ms)) => {
                    clock.sleep(length_ms).await;
                    self.watch.suspended_ms.fetch_add(length_ms, Ordering::Relaxed);
                }
            }
        }
    }

    /// One leg of a request's journey. A blow can fall here, which is before the next leg.
    async fn travel(&self) {
        let duration_ms = {
            let mut life = self.life.lock().unwrap();
            if self.is_the_holder() {
                if let Some((_, blow)) = self.fortune.blow.filter(|it| it.0 == life.requests) {
                    life.struck = Some(blow);
                }
                life.requests += 1;
            }
            life.rng.u64(1..40)
        };
        self.shared.wire.clock.sleep(duration_ms).await;
    }

    pub fn store(self: &Arc<Self>) -> Arc<dyn Store> {
        let mate = self.clone();
        store(&self.shared.prefix, self.watch.clone(), move |request| {
            let mate = mate.clone();
            async move { mate.reach_the_bucket(request).await }.boxed()
        })
    }

    async fn reach_the_bucket(&self, request: Request) -> Option<Response> {
        let (odds, mut rng) = (self.fortune.odds, self.life.lock().unwrap().rng.fork());
        let clock = &self.shared.wire.clock;
        self.travel().await;
        let reply = match (odds > 0 && rng.u32(..odds) == 0).then(|| rng.u8(..6)) {
            Some(0) => None,
            Some(1) => Some(self.shared.deliver(&request)).filter(|_| false),
            Some(2) if request.method == "PUT" => Some(s3_error(409, "ConditionalRequestConflict")),
            Some(3) => Some(s3_error(503, "SlowDown")),
            Some(4) => {
                let due = clock.now_ms() + pick(&mut rng, &[100, 5_000, 40_000]);
                self.shared.stragglers.lock().unwrap().push((due, request));
                None
            }
            Some(5) => {
                let reply = self.shared.deliver(&request);
                clock.sleep(pick(&mut rng, &[2_000, 8_000, 35_000])).await;
                Some(reply)
            }
            _ => Some(self.shared.deliver(&request)),
        };
        self.travel().await;
        reply
    }
}

impl Transport for Teammate {
    /// A request arrives at once, because no lease can call back one that is under way.
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let (name, holder) = (&self.name, self.shared.holder());
            let is_read = request.method == "GET" || request.body.starts_with(b"Action=Describe");
            let may_send = is_read || self.is_the_holder();
            assert!(may_send, "{name} wrote {} while {holder:?} held the lease", request.path);
            let reply = self.shared.wire.send(request).await;
            self.travel().await;
            reply
        })
    }
}
