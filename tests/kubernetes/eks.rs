//! The simulator plays EKS and hands out a real API server's address, whose webhook plays IAM.

use std::sync::Mutex;

use super::*;
use crate::support::binary::Ran;
use crate::support::server::Server;

/// `on_request` hears each request to EKS, and `is_let_in` judges each use of an EKS token. The
/// second result is the webhook.
pub fn start(
    on_request: impl Fn(&str) + Send + 'static,
    is_let_in: impl Fn() -> bool + Send + 'static,
) -> Option<(ApiServer, Server)> {
    let iam = Server::start(move |request| {
        let user = json!({ "username": "me", "groups": ["system:masters"] });
        let status = json!({ "authenticated": request.contains("\"k8s-aws-v1.") && is_let_in(), "user": user });
        ("200 OK\r\ncontent-type: application/json".into(), json!({ "apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "status": status }).to_string())
    });
    let mut server = ApiServer::start(Some(&iam.url()))?;
    let authority = Ran::of(server.user.program("/usr/bin/openssl").args([
        "base64",
        "-A",
        "-in",
        "certs/apiserver.crt",
    ]))
    .out;
    let (url, cloud) =
        (server.url.clone(), Mutex::new((ekstep_sim::Cloud::new(Default::default()), 0)));
    let eks = Server::start(move |request| {
        on_request(request);
        let (words, body): (Vec<_>, _) =
            (request.splitn(3, ' ').collect(), request.split_once("\r\n\r\n").unwrap().1);
        let request = ekstep_sim::Request {
            service: "eks".into(),
            method: words[0].into(),
            path: words[1].into(),
            headers: vec![],
            body: body.into(),
        };
        let (cloud, now) = &mut *cloud.lock().unwrap();
        *now += 5 * MINUTE;
        let reply = cloud.handle(*now, &request);
        let mut body: Value = serde_json::from_slice(&reply.body).unwrap();
        if body["cluster"]["endpoint"].is_string() {
            (body["cluster"]["endpoint"], body["cluster"]["certificateAuthority"]["data"]) =
                (json!(url), json!(authority.trim()));
        }
        (
            reply.headers.iter().fold(format!("{} X", reply.status), |head, (name, value)| {
                format!("{head}\r\n{name}: {value}")
            }),
            body.to_string(),
        )
    });
    server.user.set("AWS_ENDPOINT_URL", &eks.url());
    Some((server, iam))
}
