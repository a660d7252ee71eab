//! Reaching an emulator from a test's own transport, and starting ministack.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use ekstep_host::{Request, Response};

use super::binary::{Running, User};
use super::moto::python_tool;

/// It blocks, so that a virtual clock stands still meanwhile. Emulators read only the scope of a
/// signature.
pub fn forward(url: &str, request: &Request) -> Response {
    let Request { service, method, path, headers, body, scope, .. } = request;
    let address = url.strip_prefix("http://").unwrap();
    let bucket = scope.as_ref().map(|bucket| format!("/{bucket}")).unwrap_or_default();
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "{method} {bucket}{path} HTTP/1.0\r\nhost: {address}\r\ncontent-length: {}\r\n{headers}\
         authorization: AWS4-HMAC-SHA256 Credential=dummy-key/20260101/us-east-1/{service}/aws4_request, \
         SignedHeaders=host, Signature=0\r\n\r\n",
        body.len()
    );
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    Response { status: head[9..12].parse().unwrap(), headers, body: body.into() }
}

/// Starts ministack and points `user` at it.
pub fn ministack(user: &mut User) -> Running {
    let address = super::port::free_address();
    let mut command = user.program(python_tool("ministack"));
    // By default it would bind every address and look for Docker.
    command.envs([
        ("BIND_HOST", "127.0.0.1"),
        ("MINISTACK_HOST", "127.0.0.1"),
        ("SFTP_ENABLED", "0"),
        ("IOT_MTLS_ENABLED", "0"),
    ]);
    command
        .env("GATEWAY_PORT", address.port().to_string())
        .env("MINISTACK_ACCOUNT_ID", "123456789012");
    command.env("DOCKER_HOST", format!("unix://{}", user.path("no-docker.sock").display()));
    let mut server = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    while TcpStream::connect(address).is_err() {
        assert!(server.0.try_wait().unwrap().is_none(), "ministack did not start");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    user.set("AWS_ENDPOINT_URL", &format!("http://{address}"));
    server
}
