//! The replies that a plan got from AWS, from which the simulator makes its copy.

use std::sync::Arc;

use ekstep_host::typed::reads_only;
use ekstep_host::{BoxFuture, Reply, Request, Response, Transport};
use parking_lot::Mutex;

use crate::simulated::for_the_simulator;

type Exchange = (ekstep_sim::Request, ekstep_sim::Response);

/// Clones share what they hold. It is only ever in memory.
#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<Vec<Exchange>>>);

struct Recorded {
    transport: Arc<dyn Transport>,
    recording: Recording,
}

impl Recording {
    /// A transport that refuses every write, and keeps the reply to every read.
    pub fn reads_through(&self, transport: Arc<dyn Transport>) -> Arc<dyn Transport> {
        reads_only(
            Arc::new(Recorded { transport, recording: self.clone() }),
            "a rehearsal only reads",
        )
    }

    pub(super) fn take(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.0.lock())
    }
}

impl Transport for Recorded {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let response = self.transport.send(request).await?;
            if request.service != "kubernetes" {
                let Response { status, headers, body } = response.clone();
                let reply = ekstep_sim::Response { status, headers, body };
                self.recording.0.lock().push((for_the_simulator(request), reply));
            }
            Ok(response)
        })
    }
}
