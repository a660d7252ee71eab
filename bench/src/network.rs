//! The two ends of the race that are not under test.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use crate::Outcome;

/// Passes connections on to `upstream`, holding each request back. It prints its URL, and for each
/// line of input the number of requests since the last, and when the first of them came.
pub fn relay(upstream: &str, latency_ms: u64) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}", listener.local_addr()?);
    let (upstream, arrivals) =
        (upstream.trim_start_matches("http://").to_owned(), Arc::new(Mutex::new(Vec::new())));
    let noted = arrivals.clone();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (upstream, noted) = (upstream.clone(), noted.clone());
            thread::spawn(move || {
                carry(client, &upstream, Duration::from_millis(latency_ms), &noted)
            });
        }
    });
    for _ in io::stdin().lines() {
        let times = std::mem::take(&mut *arrivals.lock());
        println!("{} {}", times.len(), times.first().map_or(0.0, Duration::as_secs_f64));
    }
    Ok(())
}

fn carry(
    mut client: TcpStream,
    upstream: &str,
    latency: Duration,
    arrivals: &Mutex<Vec<Duration>>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(upstream)?;
    [&client, &server].iter().try_for_each(|stream| stream.set_nodelay(true))?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to));
    let mut buffer = [0; 16 << 10];
    while let length @ 1.. = client.read(&mut buffer)? {
        if ["GET /", "POST /", "PUT /", "DELETE /"]
            .iter()
            .any(|start| buffer.starts_with(start.as_bytes()))
        {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            arrivals.lock().push(now);
            thread::sleep(latency);
        }
        server.write_all(&buffer[..length])?;
    }
    server.shutdown(Shutdown::Both)
}

/// Sends the requests of a no-change plan, unsigned, and reads the replies without parsing them.
pub async fn floor(url: &str, prefix: &str, count: usize, width: usize) -> Outcome {
    let client = reqwest::Client::builder().tls_certs_only([]).no_proxy().build()?;
    let send = async |request: reqwest::RequestBuilder, service: &str| {
        let scope =
            format!("AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/{service}/aws4_request");
        request
            .header("authorization", scope)
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await
            .map(drop)
    };
    send(client.get(format!("{url}/?Action=GetCallerIdentity&Version=2011-06-15")), "sts").await?;
    let describe =
        |index| send(client.get(format!("{url}/clusters/demo/node-groups/{prefix}{index}")), "eks");
    Ok(stream::iter(0..count).map(describe).buffer_unordered(width).try_collect().await?)
}
