//! The HTTP server for Prometheus and the kubelet.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use crate::metrics::Metrics;

pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Running out of descriptors passes once some connections close.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let metrics = metrics.clone();
        let service = service_fn(move |request: Request<_>| {
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &metrics)))
        });
        // With a timer, a client that sends nothing is dropped.
        let mut server = http1::Builder::new();
        tokio::spawn(
            server.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
        );
    }
}

fn answer(path: &str, metrics: &Metrics) -> Response<Full<Bytes>> {
    let (status, text) = match path {
        // A replica that stands by is ready too, or a rolling update would never end.
        "/readyz" if metrics.ready.get() == 0 => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the Lease or the definitions cannot be used; see the log\n".into(),
        ),
        "/healthz" | "/readyz" => (StatusCode::OK, "ok\n".into()),
        "/metrics" => match metrics.text() {
            Ok(text) => (StatusCode::OK, text),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        },
        _ => (StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n".into()),
    };
    let mut response = Response::new(text.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::TEXT_FORMAT));
    response
}
