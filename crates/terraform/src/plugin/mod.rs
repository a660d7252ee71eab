//! Being a plugin: the handshake, the listener, and which call goes where.

pub mod messages;
pub mod schema;
mod tls;

use std::convert::Infallible;
use std::env;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use data_encoding::BASE64_NOPAD;
use ekstep_host::typed::Wasm;
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tonic::body::Body;
use tonic::server::Grpc;

use crate::provider::Provider;
use crate::resource;

/// Tells a start by Terraform from one by a person. It is the same for every provider.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const LARGEST_MESSAGE: usize = 64 << 20;

/// Serves `component` to the Terraform or OpenTofu that started this process, until that says to
/// end or is gone.
pub async fn serve(component: &Wasm) -> Result<(), Box<dyn Error>> {
    if env::var("TF_PLUGIN_MAGIC_COOKIE").as_deref() != Ok(COOKIE) {
        return Err("this is a plugin for Terraform and OpenTofu, which start it themselves".into());
    }
    let offered = env::var("PLUGIN_PROTOCOL_VERSIONS").unwrap_or_default();
    if !offered.split(',').any(|version| version == "6") {
        return Err("this provider needs plugin protocol 6: use Terraform 1.1 or later".into());
    }
    let client = env::var("PLUGIN_CLIENT_CERT")
        .map_err(|_| "this provider needs mutual TLS: unset TF_DISABLE_PLUGIN_TLS")?;
    let (acceptor, certificate) = tls::acceptor(&client)?;
    let provider = Arc::new(Provider::new(component)?);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("1|6|tcp|{}|grpc|{}", listener.local_addr()?, BASE64_NOPAD.encode(&certificate));

    // Ctrl-C reaches us too. Terraform follows it with a request to stop, and wants answers.
    tokio::spawn(async { while tokio::signal::ctrl_c().await.is_ok() {} });
    let end = Arc::new(Notify::new());
    tokio::spawn(end_if_orphaned(end.clone()));
    loop {
        let (stream, _) = tokio::select! {
            () = end.notified() => return Ok(()),
            accepted = listener.accept() => accepted?,
        };
        // This fails only when the peer has gone, which the handshake reports as well.
        let _ = stream.set_nodelay(true);
        let (acceptor, provider, end) = (acceptor.clone(), provider.clone(), end.clone());
        tokio::spawn(async move {
            let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
            let service = hyper::service::service_fn(move |request| {
                let (provider, end) = (provider.clone(), end.clone());
                async move { Ok::<_, Infallible>(route(&provider, &end, request).await) }
            });
            http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await.ok()
        });
    }
}

/// A killed Terraform says no goodbye, and nobody would record what we went on to do.
#[cfg_attr(not(unix), expect(unused_variables))]
async fn end_if_orphaned(end: Arc<Notify>) {
    #[cfg(unix)]
    {
        let parent = std::os::unix::process::parent_id();
        while std::os::unix::process::parent_id() == parent {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        end.notify_one();
    }
}

async fn route(
    provider: &Provider,
    end: &Notify,
    request: hyper::Request<Incoming>,
) -> hyper::Response<Body> {
    let path = request.uri().path().to_owned();
    match path.strip_prefix("/tfplugin6.Provider/").unwrap_or(&path) {
        "GetProviderSchema" => unary(request, |()| async { schema::all(provider) }).await,
        "ValidateProviderConfig" => unary(request, |()| async {}).await,
        "ConfigureProvider" => unary(request, |it| async { provider.configure(it) }).await,
        "ValidateResourceConfig" => unary(request, |it| resource::validate(provider, it)).await,
        "ValidateDataResourceConfig" => unary(request, |()| async {}).await,
        "UpgradeResourceState" => unary(request, |it| async { resource::upgrade(it) }).await,
        "ReadResource" => unary(request, |it| resource::refresh(provider, it)).await,
        "PlanResourceChange" => unary(request, |it| resource::plan(provider, it)).await,
        "ApplyResourceChange" => unary(request, |it| resource::apply(provider, it)).await,
        "ImportResourceState" => unary(request, |it| resource::import(provider, it)).await,
        "ReadDataSource" => unary(request, |it| resource::read_data_source(provider, it)).await,
        "StopProvider" => unary(request, |()| async { provider.stop() }).await,
        "/plugin.GRPCController/Shutdown" => unary(request, |()| async { end.notify_one() }).await,
        _ => tonic::Status::unimplemented(path).into_http(),
    }
}

async fn unary<In, Out, Answer>(
    request: hyper::Request<Incoming>,
    answer: impl Fn(In) -> Answer,
) -> hyper::Response<Body>
where
    In: Message + Default + 'static,
    Out: Message + 'static,
    Answer: Future<Output = Out>,
{
    let service = tower::service_fn(|request: tonic::Request<In>| {
        let answer = answer(request.into_inner());
        async { Ok(tonic::Response::new(answer.await)) }
    });
    let grpc = Grpc::new(tonic_prost::ProstCodec::<Out, In>::default());
    grpc.max_decoding_message_size(LARGEST_MESSAGE).unary(service, request).await
}
