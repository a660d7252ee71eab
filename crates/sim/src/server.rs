//! The cloud on a socket.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::cloud::Cloud;
use crate::error::{Refusal, Result};
use crate::ids;
use crate::message::{Request, Response};

const BODY_BYTES_MAX: usize = 1 << 20;
const ACCEPT_FAILURES_MAX: u32 = 100;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves the cloud over HTTP/1.1, asking `now` for the time of each request.
///
/// The service is the one in the SigV4 credential scope; signatures are not verified. Dropping the
/// future closes every connection. It returns only when the listener keeps failing.
pub async fn serve(
    listener: TcpListener,
    cloud: Arc<Mutex<Cloud>>,
    now: impl Fn() -> u64 + Send + Sync + 'static,
) -> io::Result<()> {
    let handle = move |request: &Request| Some(cloud.lock().handle(now(), request));
    serve_with(listener, handle).await
}

/// Like [`serve`], but `handle` answers each request. If it gives no answer, the client is left
/// waiting.
pub async fn serve_with(
    listener: TcpListener,
    handle: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> io::Result<()> {
    let handle = Arc::new(handle);
    let mut connections = JoinSet::new();
    let mut failures = 0;
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) if failures == ACCEPT_FAILURES_MAX => return Err(error),
            // Running out of descriptors passes once some connections close.
            Err(_) => {
                failures += 1;
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        failures = 0;
        // This fails only when the peer has gone, which the first read reports as well.
        let _ = stream.set_nodelay(true);
        let handle = Arc::clone(&handle);
        let service = service_fn(move |request| {
            let handle = Arc::clone(&handle);
            async move {
                let response = match read(request).await {
                    Ok(request) => handle(&request),
                    Err(refusal) => Some(refusal.into_json(&ids::uuid(0))),
                };
                let Some(response) = response else { return std::future::pending().await };
                Ok::<_, Infallible>(write(response))
            }
        });
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

async fn read(request: hyper::Request<Incoming>) -> Result<Request> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, BODY_BYTES_MAX).collect().await.map_err(|error| {
        if error.is::<LengthLimitError>() {
            Refusal::new(413, "RequestEntityTooLargeException", "The body is larger than 1 MiB.")
        } else {
            Refusal::new(400, "BadRequestException", "The body could not be read.")
        }
    })?;
    let headers = head.headers.iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    let mut request = Request {
        service: String::new(),
        method: head.method.to_string(),
        path: head.uri.path_and_query().map_or("/", |path| path.as_str()).into(),
        headers: headers.collect(),
        body: body.to_bytes().into(),
    };
    let authorization = request.header("authorization").ok_or_else(|| {
        Refusal::new(403, "MissingAuthenticationTokenException", "Missing Authentication Token")
    })?;
    let service = scoped_service(authorization).ok_or_else(|| {
        let message = "The Authorization header has no SigV4 credential scope.";
        Refusal::new(403, "IncompleteSignatureException", message)
    })?;
    request.service = service.into();
    Ok(request)
}

/// Reads `AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request, …`.
fn scoped_service(authorization: &str) -> Option<&str> {
    let (_, rest) = authorization.strip_prefix("AWS4-HMAC-SHA256")?.split_once("Credential=")?;
    let scope = rest.split([',', ' ']).next()?;
    match scope.split('/').collect::<Vec<_>>()[..] {
        [_, _, _, service, "aws4_request"] => Some(service),
        _ => None,
    }
}

fn write(response: Response) -> hyper::Response<Full<Bytes>> {
    let mut builder = hyper::Response::builder().status(response.status);
    for (name, value) in response.headers {
        builder = builder.header(name, value);
    }
    builder.body(response.body.into()).expect("no status or header comes from the request")
}
