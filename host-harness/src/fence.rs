//! Asking an engine, just before each write leaves, whether it may still write.

use std::sync::Arc;

use crate::{BoxFuture, Reply, Request, Transport, TransportError};

/// Says whether a run may still write, or else why not.
pub type Fence = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// It wraps the transport, so that no wait for the rate limit comes between the answer and the write.
pub(crate) struct Fenced {
    pub transport: Arc<dyn Transport>,
    pub fence: Fence,
}

impl Request {
    /// Whether it is anything but a known read. It serves ekstep's own engines.
    #[doc(hidden)]
    pub fn may_write(&self) -> bool {
        !self.action().is_some_and(|action| crate::action::only_reads(&action))
    }
}

impl Transport for Fenced {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            if request.may_write() {
                (self.fence)().await.map_err(TransportError::Refused)?;
            }
            self.transport.send(request).await
        })
    }
}

/// A transport that refuses every write, for the reason `why`, whatever a host would grant.
pub fn reads_only(transport: Arc<dyn Transport>, why: &'static str) -> Arc<dyn Transport> {
    Arc::new(Fenced {
        transport,
        fence: Arc::new(move || Box::pin(async move { Err(why.into()) })),
    })
}
