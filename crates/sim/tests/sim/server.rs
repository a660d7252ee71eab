use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use ekstep_sim::{Cloud, Settings, serve};
use parking_lot::Mutex;
use tokio::net::TcpListener;

const SIGNED: &str = "Authorization: AWS4-HMAC-SHA256 \
                      Credential=dummy/20250101/us-east-1/eks/aws4_request, Signature=0\r\n";

/// Sends raw requests down one connection and returns all that comes back.
async fn exchange(requests: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(serve(listener, Arc::new(Mutex::new(Cloud::new(Settings::default()))), || 0));
    let client = tokio::task::spawn_blocking(move || {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(requests.as_bytes()).unwrap();
        let mut replies = String::new();
        stream.read_to_string(&mut replies).unwrap();
        replies
    });
    client.await.unwrap()
}

#[tokio::test]
async fn one_connection_serves_a_signed_request_and_refuses_an_unsigned_one() {
    let get = "GET /clusters HTTP/1.1\r\nHost: sim\r\n";
    let replies = exchange(format!("{get}{SIGNED}\r\n{get}Connection: close\r\n\r\n")).await;
    let (first, second) = replies.split_once("HTTP/1.1 403").unwrap();
    assert!(first.ends_with(r#"{"clusters":["demo"]}"#), "{first}");
    assert!(second.contains("MissingAuthenticationTokenException"), "{second}");
}

#[tokio::test]
async fn an_oversized_body_is_refused() {
    let body = " ".repeat((1 << 20) + 1);
    let head = format!("POST /clusters HTTP/1.1\r\nConnection: close\r\n{SIGNED}");
    let reply = exchange(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len())).await;
    assert!(reply.starts_with("HTTP/1.1 413"), "{reply}");
}
