//! A scripted HTTP server on loopback, which remembers what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub struct Server {
    pub address: String,
    /// Each request, but for those to STS.
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` turns a request into a status with any headers, and a body. STS always answers.
    pub fn start(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> Self {
        Server::in_account("123456789012", answer)
    }

    pub fn in_account(
        account: &'static str,
        answer: impl Fn(&str) -> (String, String) + Send + 'static,
    ) -> Self {
        let identity = format!("<Result><Account>{account}</Account></Result>");
        Server::with_sts(("200 OK".into(), identity), answer)
    }

    pub fn with_sts(
        sts: (String, String),
        answer: impl Fn(&str) -> (String, String) + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Server { address: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let heads = server.heads.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).is_ok_and(|length| length > 2) {}
                let length = head.lines().find_map(|line| {
                    line.to_ascii_lowercase().strip_prefix("content-length: ")?.parse().ok()
                });
                let _ = reader.take(length.unwrap_or(0)).read_to_string(&mut head);
                let (status, body) = if head.contains("/sts/aws4_request") {
                    sts.clone()
                } else {
                    heads.lock().unwrap().push(head.clone());
                    answer(&head)
                };
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        server
    }

    pub fn quiet() -> Self {
        Server::start(|_| ("200 OK".into(), "{}".into()))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}
