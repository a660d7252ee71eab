use std::sync::{Arc, Mutex};

use ekstep_host::{BoxFuture, Grants, Host, Kubernetes, Reply, Request, Transport};

use super::reconcilers::{AWS_AUTH, roles};
use super::*;
use crate::support::wire::Wire;

/// The real transport, with room for a crash or a rival. The simulator plays AWS.
pub struct Tapped {
    pub cluster: Kubernetes,
    wire: Arc<Wire>,
    /// How many half steps are left: each request can crash before it is sent, and after.
    pub crash_in: Mutex<Option<usize>>,
    /// Sent once, just before the next write.
    rival: Mutex<Option<Request>>,
    pub meanwhile: Mutex<Option<Meanwhile>>,
}

/// Sees each request first, and may give another to be sent before it.
pub type Meanwhile = Box<dyn FnMut(&Request) -> Option<Request> + Send>;

impl Tapped {
    async fn half_step(&self) {
        let left = self
            .crash_in
            .lock()
            .unwrap()
            .as_mut()
            .map(|left| std::mem::replace(left, left.saturating_sub(1)));
        if left == Some(0) {
            self.wire.crashed.notify_one();
            std::future::pending::<()>().await;
        }
    }
}

impl Transport for Tapped {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            self.half_step().await;
            let rival = self.rival.lock().unwrap().take_if(|_| request.method != "GET");
            let other = self.meanwhile.lock().unwrap().as_mut().and_then(|hook| hook(request));
            if let Some(rival) = rival.or(other) {
                assert!(self.cluster.send(&rival).await.unwrap().status < 300);
            }
            let reply = match request.service.as_str() {
                "kubernetes" => self.cluster.send(request).await,
                _ => self.wire.send(request).await,
            };
            self.half_step().await;
            reply
        })
    }
}

pub fn tapped(server: &ApiServer) -> (World, Arc<Tapped>) {
    let mut world = World::new();
    let cluster = Kubernetes::with_kubeconfig(None, vec![server.user.path("kubeconfig")]);
    let tap = Arc::new(Tapped {
        cluster,
        wire: world.wire.clone(),
        crash_in: Mutex::default(),
        rival: Mutex::default(),
        meanwhile: Mutex::default(),
    });
    world.host = Host::new(world::COMPONENT.clone(), tap.clone(), world.wire.clone())
        .with_grants(Grants::as_requested().allow("kubernetes:Evict"));
    (world, tap)
}

pub fn a_crash_at_every_step(server: &ApiServer) {
    let version = |name: &str| {
        let resources = json!({
            "Own": resource("Secret", json!({ "name": name, "stringData": { name: "x" } })),
            "Theirs": resource("Secret", json!({ "mode": "patch", "stringData": { name: "x" } })),
            "Web": resource("Service", json!({ "port": { "port": 80, "name": name } })),
        });
        in_cluster(with(resources, roles(&[name])))
    };
    let (world, tap) = tapped(server);
    let everything = || {
        let read = |path: &str| {
            let request = Request {
                service: "kubernetes".into(),
                scope: Some("context:test".into()),
                method: "GET".into(),
                path: path.into(),
                headers: vec![],
                body: vec![],
                sensitive: false,
            };
            String::from_utf8(world.drive(tap.cluster.send(&request)).unwrap().unwrap().body)
                .unwrap()
        };
        ["/api/v1/namespaces/default/secrets", "/api/v1/namespaces/default/services", AWS_AUTH]
            .map(read)
            .concat()
    };
    let steps = [
        (version("earlier"), Goal::Apply),
        (version("later"), Goal::Apply),
        (version("later"), Goal::Destroy),
    ];
    for step in 0.. {
        let mut crashed = false;
        for ((stack, goal), expected) in
            steps.iter().zip([[true, false], [false, true], [false, false]])
        {
            *tap.crash_in.lock().unwrap() = Some(step);
            crashed |= world.attempt(stack, *goal).is_none();
            *tap.crash_in.lock().unwrap() = None;
            // Several operations may have signalled the one crash.
            world.drive(async {});
            if *goal == Goal::Apply {
                drop(world.apply(stack))
            } else {
                world.destroy(stack)
            }
            let found = everything();
            assert_eq!(
                [found.contains("earlier"), found.contains("later")],
                expected,
                "after a crash at {step}: {found}"
            );
            assert!(found.contains("role/node") && found.contains("\"kept\""));
        }
        if !crashed {
            return assert!(step > 30);
        }
    }
}

pub fn aws_auth_survives_a_concurrent_writer(server: &ApiServer) {
    let (world, tap) = tapped(server);
    *tap.rival.lock().unwrap() = Some(Request {
        service: "kubernetes".into(),
        scope: Some("context:test".into()),
        method: "PATCH".into(),
        path: AWS_AUTH.into(),
        headers: vec![("content-type".into(), "application/merge-patch+json".into())],
        body:
            json!({ "data": { "mapRoles": "- rolearn: arn:aws:iam::123456789012:role/rival\n" } })
                .to_string()
                .into(),
        sensitive: false,
    });
    world.apply(&in_cluster(roles(&["ours"])));
    assert_contains(&server.get(AWS_AUTH)["data"]["mapRoles"], &["role/rival", "role/ours"]);
}
