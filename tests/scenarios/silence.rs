//! Servers that take a request and never answer. Each test waits out one short `timeout`.

use std::net::TcpListener;

use crate::support::binary::User;
use crate::support::server::Server;
use crate::support::*;

fn impatient(resource: Value) -> Value {
    with(resource, json!({ "timeout": "6s" }))
}

/// The system accepts connections to it, and nothing reads them.
fn silent_server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

#[test]
fn the_account_lookup_is_reported_and_ends_with_the_timeout() {
    let mut user = User::with(&only(impatient(group(json!({})))));
    let (_listener, url) = silent_server();
    user.set("AWS_ENDPOINT_URL", &url);
    assert_contains(
        user.fails("plan -f s.yaml"),
        &["still waiting for a reply from AWS (STS), after 5s", "did not answer within 6s"],
    );
}

#[test]
fn a_request_to_aws_is_reported_and_ends_with_the_timeout() {
    let groups = json!({ "A": impatient(group(json!({}))), "B": impatient(group(json!({}))) });
    let mut user = User::with(&stack(groups));
    let sts = Server::quiet();
    let (_listener, url) = silent_server();
    user.set("AWS_ENDPOINT_URL", &sts.url());
    user.set("AWS_ENDPOINT_URL_EKS", &url);
    let said = user.fails("plan -f s.yaml");
    assert_contains(
        &said,
        &[
            "AWS.EKS.Nodegroup: still waiting for a reply from eks, after 5s",
            "got no reply: nothing came within the timeout of 6s",
        ],
    );
    assert_eq!(said.matches("still waiting").count(), 1, "the search asked once:\n{said}");
}

#[test]
fn a_request_to_kubernetes_is_reported_and_ends_with_the_timeout() {
    let (_listener, url) = silent_server();
    let secret = json!({ "type": "Kubernetes.Secret", "props": { "cluster": { "context": "c" } } });
    let mut user = User::with(&only(impatient(secret)));
    let kubeconfig = json!({
        "contexts": [{ "name": "c", "context": { "cluster": "c" } }],
        "clusters": [{ "name": "c", "cluster": { "server": url } }],
    });
    // This is how Windows PowerShell saves what `ekstep kubeconfig` prints.
    let utf16 = format!("\u{FEFF}{kubeconfig}");
    user.write("config", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    user.set("KUBECONFIG", "config");
    assert_contains(
        user.fails("plan -f s.yaml"),
        &["still waiting for a reply from kubernetes, after 5s", "within the timeout of 6s"],
    );
}

#[test]
fn a_faster_clock_does_not_shorten_the_wait_for_a_reply() {
    let mut user = User::with(&only(impatient(group(json!({})))));
    let slow = Server::start(|_| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        (
            "403 Forbidden\r\nx-amzn-errortype: AccessDeniedException".into(),
            json!({ "message": "late but heard" }).to_string(),
        )
    });
    user.set("AWS_ENDPOINT_URL", &slow.url());
    assert_contains(user.fails("plan -f s.yaml --time-scale 100000"), &["late but heard"]);
}
