//! Everything that can go wrong during one run.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use ekstep_host::{Response, TransportError};
use ekstep_sim::Cloud;
use fastrand::Rng;

use super::draw::{pairs, pick};
use super::invariants::{arn, id, name, objects, path};
use crate::support::wire::Call;
use crate::support::*;

/// How long after a write a read may still show the cloud as it was.
pub const STALE: u64 = 3000;

pub struct Chaos {
    rng: Rng,
    /// One call in this many meets a fault, or none if it is zero.
    odds: u32,
    /// Whether others change our objects during the run, after which success proves nothing.
    pub meddling: bool,
    crash_in: Option<usize>,
    /// How many writes pass before one is refused for good, which fails a plan half-way.
    refusal_in: Option<usize>,
    /// A fault that lasts: the kind, and for how many more calls.
    burst: (u8, u32),
    skew: Arc<AtomicI64>,
}

/// The cloud before the latest write, and when that was. It outlives a crash.
pub type Past = Option<(u64, Cloud)>;

impl Chaos {
    pub fn new(rng: &mut Rng, world: &World) -> Self {
        Chaos {
            odds: pick(rng, &[0, 4, 10, 30]),
            meddling: rng.u8(..4) == 0,
            crash_in: (rng.u8(..3) == 0).then(|| rng.usize(..30)),
            refusal_in: (rng.u8(..4) == 0).then(|| rng.usize(..6)),
            burst: (0, 0),
            skew: world.wire.skew.clone(),
            rng: rng.fork(),
        }
    }

    pub fn twist(&mut self, call: &Call, cloud: &mut Cloud, past: &mut Past) -> Twist {
        if self.meddling && self.rng.u8(..12) == 0 {
            meddle(&mut self.rng, cloud, call.at);
        }
        if call.is_write() {
            *past = Some((call.at, cloud.clone()));
        }
        if count_down(&mut self.crash_in) {
            return Twist::Crash { delivered: self.rng.bool() };
        }
        if call.is_write() && count_down(&mut self.refusal_in) {
            return aws_error(403, "AccessDeniedException", "a service control policy forbids it");
        }
        if self.odds == 0 {
            return Twist::Pass;
        }
        if let Some((at, before)) = past
            && !call.is_write()
            && call.at <= *at + STALE
            && self.rng.bool()
        {
            return Twist::Answer(Ok(call.deliver(before)));
        }
        if self.burst.1 == 0 && self.rng.u32(..self.odds) == 0 {
            self.burst = (self.rng.u8(..8), pick(&mut self.rng, &[1, 1, 1, 1, 1, 1, 2, 12]));
        }
        let Some(left) = self.burst.1.checked_sub(1) else { return Twist::Pass };
        self.burst.1 = left;
        match self.burst.0 {
            0 => aws_error(429, "TooManyRequestsException", "Rate exceeded"),
            1 => aws_error(pick(&mut self.rng, &[500, 503]), "ServerException", "internal failure"),
            2 => Twist::Answer(Err(TransportError::NoReply("timed out".into()))),
            3 => Twist::LoseReply,
            4 => Twist::Edit(|reply| reply.body.truncate(reply.body.len() / 2)),
            5 => {
                let status = pick(&mut self.rng, &[200, 404, 502]);
                Twist::Answer(Ok(Response {
                    status,
                    headers: vec![],
                    body: "<html><p>Oops</p></html>".into(),
                }))
            }
            6 => aws_error(403, "ExpiredTokenException", "The security token is expired"),
            _ => {
                self.skew.store(
                    pick(&mut self.rng, &[-3_600_000, 0, 20_000, 3_600_000]),
                    Ordering::Relaxed,
                );
                Twist::Pass
            }
        }
    }
}

/// Is true once, when the count has run out.
fn count_down(count: &mut Option<usize>) -> bool {
    let is_due = *count == Some(0);
    *count = count.and_then(|count| count.checked_sub(1));
    is_due
}

/// Now and then has the cloud fail its next piece of work of one sort.
pub fn doom(rng: &mut Rng, world: &World) {
    let dooms = [
        Doom::NodegroupCreate,
        Doom::NodegroupDelete,
        Doom::ConfigUpdate,
        Doom::VersionUpdate,
        Doom::ProfileCreate,
        Doom::ProfileDelete,
        Doom::ClusterUpdate,
        Doom::AddonUpdate,
    ];
    if rng.u8(..4) == 0 {
        world.cloud().doom(pick(rng, &dooms));
    }
}

/// Sends a request as some other tool would, and says whether EKS accepted it.
pub fn send(cloud: &mut Cloud, now: u64, method: &str, path: String, body: Option<Value>) -> bool {
    let request = ekstep_sim::Request {
        service: "eks".into(),
        method: method.into(),
        path,
        headers: vec![],
        body: body.map_or(Vec::new(), |body| body.to_string().into()),
    };
    cloud.handle(now, &request).status == 200
}

/// Someone else does something to one of our objects: a person, an autoscaler or a rival tool.
pub fn meddle(rng: &mut Rng, cloud: &mut Cloud, now: u64) {
    let mut ours = objects(cloud, now);
    ours.retain(|object| id(object).is_some() && object["clusterName"].is_string());
    let Some(object) = rng.choice(ours) else { return };
    let is_group = object["nodegroupName"].is_string();
    let (arn, path) = (arn(&object), path(&object));
    let cluster = object["clusterName"].as_str().unwrap();
    let labels =
        json!({ "labels": { "addOrUpdateLabels": with(pairs(rng), json!({ "rival": "x" })) } });
    match rng.u8(..6) {
        0 => send(cloud, now, "DELETE", path, None),
        1 if is_group => send(cloud, now, "POST", path + "/update-config", Some(labels)),
        2 | 3 if is_group => cloud.autoscale(now, cluster, name(&object), rng.u32(..6)),
        4 if is_group => cloud.degrade(
            now,
            "demo",
            name(&object),
            rng.bool().then_some("AsgInstanceLaunchFailures"),
        ),
        _ => cloud.force_tag(arn, pick(rng, &["a", "rival"]), rng.bool().then_some("x")),
    };
}
