//! The server behind `ekstep sim`, in this process, so that a test can reach into its cloud.

use std::sync::{Arc, Mutex};

use ekstep_host::{Clock, RealClock};
use ekstep_sim::{Cloud, Settings};
use serde_json::Value;
use tokio::sync::oneshot;

use super::binary::User;

pub struct Served {
    cloud: Arc<Mutex<Cloud>>,
    clock: RealClock,
    writes: Arc<Mutex<Vec<&'static str>>>,
    /// Dropping it ends the server.
    _alive: oneshot::Sender<()>,
}

impl Served {
    /// Starts it and points `user` at it.
    pub fn start(user: &mut User, time_scale: f64) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        user.set("AWS_ENDPOINT_URL", &format!("http://{}", listener.local_addr().unwrap()));
        let cloud = Arc::new(Mutex::new(Cloud::new(Settings::default())));
        let clock = RealClock::scaled(RealClock::default().now_ms(), time_scale);
        let (alive, ended) = oneshot::channel();
        let writes = Arc::<Mutex<Vec<_>>>::default();
        let served = Served {
            cloud: cloud.clone(),
            clock: clock.clone(),
            writes: writes.clone(),
            _alive: alive,
        };
        let handle = move |request: &ekstep_sim::Request| {
            writes.lock().unwrap().extend(Cloud::write_action(request));
            Some(cloud.lock().unwrap().handle(clock.now_ms(), request))
        };
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::select! {
                    result = ekstep_sim::serve_with(listener, handle) => result.unwrap(),
                    _ = ended => {}
                }
            });
        });
        served
    }

    /// The action of each write that it has been sent.
    pub fn writes(&self) -> Vec<&'static str> {
        self.writes.lock().unwrap().clone()
    }

    /// `act` gets the cloud and its time.
    pub fn with<T>(&self, act: impl FnOnce(&mut Cloud, u64) -> T) -> T {
        act(&mut self.cloud.lock().unwrap(), self.clock.now_ms())
    }
}

/// Calls EKS as some other tool would.
#[track_caller]
pub fn call_eks(cloud: &mut Cloud, now: u64, method: &str, path: &str, body: Value) -> Value {
    let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
    let request = ekstep_sim::Request {
        service: "eks".into(),
        method: method.into(),
        path: path.into(),
        headers: vec![],
        body,
    };
    let response = cloud.handle(now, &request);
    assert_eq!(response.status, 200, "{}", String::from_utf8_lossy(&response.body));
    serde_json::from_slice(&response.body).unwrap()
}
