//! One `tracing` event for each request, with its status, its time and its request id.
//!
//! No event holds a header or a body, because those may hold keys and secret values.

use std::time::Instant;

use crate::{Reply, Request};

/// Where AWS's services and Kubernetes put the id of a request.
const ID_HEADERS: [&str; 3] = ["x-amzn-requestid", "x-amz-request-id", "audit-id"];

impl Request {
    /// Its action, and its path unless every request of the service has the same.
    pub(crate) fn title(&self) -> String {
        let action = self.action().unwrap_or_else(|| self.service.clone());
        match self.path.split('?').next().filter(|&path| path != "/") {
            Some(path) => format!("{action} {path}"),
            None => action,
        }
    }
}

/// Waits for the reply to the request that `title` describes.
pub(crate) async fn traced(
    title: impl Fn() -> String,
    reply: impl Future<Output = Reply>,
) -> Reply {
    let started = Instant::now();
    let reply = reply.await;
    let ms = started.elapsed().as_millis();
    match &reply {
        Ok(response) => {
            let is_id = |name: &str| ID_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it));
            let id = || response.headers.iter().find(|(name, _)| is_id(name)).map(|it| &*it.1);
            tracing::debug!(status = response.status, ms, request_id = id(), "{}", title());
        }
        Err(error) => tracing::debug!(error = error.why(), ms, "{}", title()),
    }
    reply
}
