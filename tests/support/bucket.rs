//! A bucket in ministack, and ways to it that a test can interfere with.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use ekstep_host::{BoxFuture, Clock, Request, Response, VirtualClock};
use ekstep_state::{Layout, StateName, Storage, Store, Timer};
use futures_util::FutureExt;
use http_body_util::BodyExt;
use object_store::aws::AmazonS3Builder;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, RetryConfig};

use super::binary::{Running, User};
use super::emulator::{forward, ministack};

pub const BUCKET: &str = "team";

pub struct Bucket {
    pub url: String,
    _server: (Running, User),
}

impl Bucket {
    pub fn start() -> Self {
        let mut owner = User::new();
        let server = ministack(&mut owner);
        let bucket = Bucket { url: owner.endpoint().into(), _server: (server, owner) };
        assert_eq!(bucket.send("PUT", "", "").status, 200);
        bucket
    }

    /// Sends the user's requests for S3 here, and leaves those for other services alone.
    pub fn serve(&self, user: &mut User) {
        user.set("AWS_ENDPOINT_URL_S3", &self.url);
    }

    pub fn send(&self, method: &str, key: &str, body: &str) -> Response {
        forward(&self.url, &request(method, format!("/{key}"), Vec::new(), body.into()))
    }

    #[track_caller]
    pub fn read(&self, key: &str) -> String {
        let reply = self.send("GET", key, "");
        assert_eq!(reply.status, 200, "{key}");
        String::from_utf8(reply.body).unwrap()
    }

    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let listing = self.read(&format!("?list-type=2&prefix={prefix}"));
        listing.split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap().into()).collect()
    }

    /// A store on a way that never fails.
    pub fn store(&self, prefix: &str, clock: &VirtualClock) -> Arc<dyn Store> {
        let url = self.url.clone();
        store(prefix, Watch::new(clock), move |request| {
            std::future::ready(Some(forward(&url, &request))).boxed()
        })
    }
}

fn request(method: &str, path: String, headers: Vec<(String, String)>, body: Vec<u8>) -> Request {
    let (service, scope) = ("s3".into(), Some(BUCKET.into()));
    Request { service, scope, method: method.into(), path, headers, body, sensitive: false }
}

pub fn s3_error(status: u16, code: &str) -> Response {
    let body = format!("<Error><Code>{code}</Code><Message>as the test wants</Message></Error>");
    Response { status, headers: Vec::new(), body: body.into() }
}

/// The state of the stack `shop` under `prefix`. `carry` gives nothing if no reply came.
pub fn store(
    prefix: &str,
    timer: Arc<Watch>,
    carry: impl Fn(Request) -> BoxFuture<'static, Option<Response>> + Send + Sync + 'static,
) -> Arc<dyn Store> {
    let objects = AmazonS3Builder::new()
        .with_bucket_name(BUCKET)
        .with_virtual_hosted_style_request(true)
        .with_endpoint("http://127.0.0.1:9")
        .with_skip_signature(true)
        .with_disable_bulk_delete(true)
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_http_connector(Way(Arc::new(carry)));
    let bucket = ekstep_state::Bucket { name: BUCKET.into(), prefix: prefix.into(), kms_key: None };
    let storage = Storage::S3 { bucket, objects: Arc::new(objects.build().unwrap()), timer };
    let name = StateName { stack: "shop".into(), stage: "dev".into() };
    storage.store(&name, Layout::Shared).now_or_never().unwrap().unwrap()
}

#[derive(Clone)]
struct Way(Arc<dyn Fn(Request) -> BoxFuture<'static, Option<Response>> + Send + Sync>);

impl fmt::Debug for Way {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a test's way")
    }
}

impl HttpConnector for Way {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Way {
    async fn call(&self, sent: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (parts, body) = sent.into_parts();
        let headers = parts.headers.iter().filter(|(name, _)| *name != "content-length");
        let headers = headers.map(|(name, it)| (name.to_string(), it.to_str().unwrap().into()));
        let path = parts.uri.path_and_query().unwrap().to_string();
        let body = body.collect().await?.to_bytes().to_vec();
        let Some(reply) =
            self.0(request(parts.method.as_str(), path, headers.collect(), body)).await
        else {
            return Err(HttpError::new_boxed(HttpErrorKind::Unknown, "no reply came".into()));
        };
        let mut response = http::Response::builder().status(reply.status);
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        Ok(response.body(reply.body.into()).unwrap())
    }
}

/// One machine's two clocks, in virtual time.
pub struct Watch {
    clock: VirtualClock,
    /// How long the machine has been suspended, which its steady clock did not count.
    pub suspended_ms: AtomicU64,
    /// How far its wall clock is ahead.
    pub ahead_ms: AtomicU64,
}

impl Watch {
    pub fn new(clock: &VirtualClock) -> Arc<Self> {
        Arc::new(Watch { clock: clock.clone(), suspended_ms: 0.into(), ahead_ms: 0.into() })
    }
}

impl Timer for Watch {
    fn steady_ms(&self) -> u64 {
        self.clock.now_ms() - self.suspended_ms.load(Ordering::Relaxed)
    }

    fn wall_ms(&self) -> u64 {
        self.clock.now_ms() + self.ahead_ms.load(Ordering::Relaxed)
    }

    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()> {
        self.clock.sleep(duration_ms)
    }
}
