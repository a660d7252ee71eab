//! A cluster in which Helm has installed the chart, and the operators that stand in for its pods.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

use crate::support::apiserver::ApiServer;
use crate::support::binary::{EKSTEP, Ran, Running, User};
use crate::support::served::Served;
use crate::support::*;

pub const SHOP: &str = "default/shop";
pub const TIME_SCALE: f64 = 200.0;
/// This only ends a test that would otherwise hang.
const DEADLINE: Duration = Duration::from_secs(240);

pub struct Lab {
    pub server: ApiServer,
    pub cloud: Served,
    /// The environment of the operator's pods.
    pub pod: User,
    client: kube::Client,
    pub runtime: Runtime,
}

pub struct Operator {
    pub process: Running,
    address: SocketAddr,
    log: PathBuf,
}

impl Lab {
    /// It has the namespaces `default` and `blog`, which may both use the Account `main`.
    pub fn start() -> Option<Self> {
        Lab::in_cluster(ApiServer::start(None)?)
    }

    pub fn in_cluster(mut server: ApiServer) -> Option<Self> {
        tool("helm/bin/helm")?;
        let cloud = Served::start(&mut server.user, TIME_SCALE);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(async { server.client() });
        let mut pod = User::new();
        pod.set("AWS_ENDPOINT_URL", server.user.endpoint());
        pod.set("KUBECONFIG", "kubeconfig");
        let lab = Lab { server, cloud, pod, client, runtime };

        lab.server.kubectl("create namespace blog");
        let chart = root().join("charts/ekstep-operator");
        let values = "--set tenantNamespaces={default} --set shards={east}";
        lab.helm(&format!(
            "install ekstep {} -n ekstep --create-namespace {values}",
            chart.display()
        ));
        let token = lab.server.kubectl("create token ekstep-operator -n ekstep --duration 2h");
        let authority = lab.server.user.path("certs/apiserver.crt");
        let cluster = json!({ "server": lab.server.url, "certificate-authority": authority });
        let kubeconfig = apiserver::kubeconfig(cluster, json!({ "token": token.trim() }));
        lab.pod.write(
            "kubeconfig",
            kubeconfig.replace(r#""user":"u""#, r#""user":"u","namespace":"ekstep""#),
        );
        lab.account("main", json!({}));
        Some(lab)
    }

    /// A lab, and one operator in it.
    pub fn running() -> Option<(Self, Operator)> {
        let lab = Lab::start()?;
        let operator = lab.operator("");
        Some((lab, operator))
    }

    #[track_caller]
    pub fn helm(&self, line: &str) -> String {
        let ran = self.try_helm(line);
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out + &ran.err
    }

    pub fn try_helm(&self, line: &str) -> Ran {
        Ran::of(self.server.user.program(tool("helm/bin/helm").unwrap()).args(line.split(' ')))
    }

    pub fn operator(&self, flags: &str) -> Operator {
        let address = port::free_address();
        let log = self.pod.path(&format!("{}.log", address.port()));
        let mut command = self.pod.program(Path::new(EKSTEP).with_file_name("ekstep-operator"));
        let line = format!("run --listen {address} --time-scale {TIME_SCALE} {flags}");
        command.args(line.split_whitespace()).stderr(File::create(&log).unwrap());
        Operator { process: Running(command.spawn().unwrap()), address, log }
    }

    /// Gives null for what does not exist.
    #[track_caller]
    fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Value {
        let request = http::Request::builder().method(method).uri(path);
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = request.header("content-type", content_type).body(body).unwrap();
        match self.runtime.block_on(self.client.request(request)) {
            Err(kube::Error::Api(status)) if status.is_not_found() && method == "GET" => {
                Value::Null
            }
            reply => reply.unwrap(),
        }
    }

    pub fn fetch(&self, path: &str) -> Value {
        self.send("GET", path, "application/json", &Value::Null)
    }

    #[track_caller]
    fn apply(&self, path: &str, kind: &str, spec: Value) {
        let metadata = json!({ "name": path.rsplit('/').next() });
        let object = json!({ "apiVersion": "ekstep.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec });
        let path = format!("{path}?fieldManager=test&force=true&fieldValidation=Strict");
        self.send("PATCH", &path, "application/apply-patch+yaml", &object);
    }

    #[track_caller]
    pub fn account(&self, name: &str, spec: Value) {
        let usual =
            json!({ "region": "us-east-1", "namespaces": ["default", "blog"], "allow": ["eks"] });
        let path = format!("/apis/ekstep.dev/v1alpha1/accounts/{name}");
        self.apply(&path, "Account", with(usual, spec));
    }

    /// Makes or replaces the object NAMESPACE/NAME. `spec` has the members besides the stack file.
    #[track_caller]
    pub fn put(&self, key: &str, stack: Value, spec: Value) {
        let spec = with(json!({ "account": "main", "stack": stack }), spec);
        self.apply(&path_of(key), "Stack", spec);
    }

    #[track_caller]
    pub fn patch(&self, key: &str, patch: Value) {
        self.send("PATCH", &path_of(key), "application/merge-patch+json", &patch);
    }

    /// Puts a stack, and waits until it is ready.
    #[track_caller]
    pub fn establish(&self, key: &str, stack: Value, spec: Value) -> Value {
        self.put(key, stack, spec);
        self.await_reason(key, "Reconciled")
    }

    pub fn get(&self, key: &str) -> Value {
        self.fetch(&path_of(key))
    }

    pub fn delete(&self, key: &str) {
        self.send("DELETE", &path_of(key), "application/json", &Value::Null);
    }

    /// Waits for a plan to be pending, approves it, and returns it.
    #[track_caller]
    pub fn approve(&self, key: &str) -> Value {
        let status = self.await_status(key, |status| status["pendingPlan"].is_object());
        self.patch(key, json!({ "spec": { "approvedPlan": status["pendingPlan"]["digest"] } }));
        status["pendingPlan"].clone()
    }

    /// Asks for a pass, and waits until that has begun.
    #[track_caller]
    pub fn request(&self, key: &str) {
        let token = fastrand::u64(..).to_string();
        self.patch(key, json!({ "metadata": { "annotations": { "ekstep.dev/request": token } } }));
        self.await_status(key, |status| status["lastHandledRequest"] == token);
    }

    /// Waits until the status is about the latest generation and has this reason, and returns it.
    #[track_caller]
    pub fn await_reason(&self, key: &str, reason: &str) -> Value {
        self.await_status(key, |status| status["conditions"][0]["reason"] == reason)
    }

    #[track_caller]
    pub fn await_status(&self, key: &str, is_awaited: impl Fn(&Value) -> bool) -> Value {
        let mut object = Value::Null;
        let is_reached = waits_for(|| {
            object = self.get(key);
            object["status"]["observedGeneration"] == object["metadata"]["generation"]
                && is_awaited(&object["status"])
        });
        assert!(is_reached, "{key} stays at {:#}", object["status"]);
        object["status"].take()
    }

    /// The Secrets that hold states, with their versions.
    pub fn states(&self) -> Vec<Value> {
        let listed = self.fetch("/api/v1/namespaces/ekstep/secrets?labelSelector=ekstep.dev/state");
        listed["items"].as_array().unwrap().iter().map(|it| it["metadata"].clone()).collect()
    }

    /// The Lease of the default shard.
    pub fn lease(&self) -> Value {
        self.fetch("/apis/coordination.k8s.io/v1/namespaces/ekstep/leases/ekstep-operator")
    }

    pub fn groups(&self) -> Vec<Value> {
        self.cloud.with(|cloud, now| cloud.nodegroups(now))
    }

    #[track_caller]
    pub fn group(&self) -> Value {
        let [group] = self.groups().try_into().unwrap();
        group
    }

    /// Changes a tag of the one group, as somebody in the console would.
    pub fn retag(&self, key: &str, value: &str) {
        let arn = self.group()["nodegroupArn"].take();
        assert!(self.cloud.with(|cloud, _| cloud.force_tag(
            arn.as_str().unwrap(),
            key,
            Some(value)
        )));
    }
}

impl Operator {
    /// The whole reply, or nothing while it does not listen.
    pub fn ask(&self, path: &str) -> Option<String> {
        let (mut stream, mut reply) = (TcpStream::connect(self.address).ok()?, String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nhost: operator\r\nconnection: close\r\n\r\n")
            .ok()?;
        stream.read_to_string(&mut reply).ok().map(|_| reply)
    }

    pub fn metrics(&self) -> String {
        let reply = self.ask("/metrics").unwrap_or_default();
        reply.split_once("\r\n\r\n").map_or(String::new(), |(_, body)| body.into())
    }

    /// The sum of the series that start like this.
    pub fn metric(&self, start: &str) -> f64 {
        let metrics = self.metrics();
        let series = metrics.lines().filter(|line| line.starts_with(start));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn leads(&self) -> bool {
        self.metric("ekstep_leader") == 1.0
    }

    /// Waits until this many more passes have ended.
    #[track_caller]
    pub fn await_passes(&self, count: u32) {
        let before = self.metric("ekstep_passes_total");
        until(|| self.metric("ekstep_passes_total") >= before + f64::from(count));
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.process.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("{}", &log[log.floor_char_boundary(log.len().saturating_sub(6000))..]);
        }
    }
}

fn path_of(key: &str) -> String {
    let (namespace, name) = key.split_once('/').unwrap();
    format!("/apis/ekstep.dev/v1alpha1/namespaces/{namespace}/stacks/{name}")
}

fn waits_for(mut is_so: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_so() {
        if started.elapsed() > DEADLINE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    true
}

#[track_caller]
pub fn until(is_so: impl FnMut() -> bool) {
    assert!(waits_for(is_so), "it never came about");
}

/// The types of the conditions that hold.
pub fn holding(status: &Value) -> Vec<&str> {
    let conditions = status["conditions"].as_array().unwrap().iter();
    conditions.filter(|it| it["status"] == "True").map(|it| it["type"].as_str().unwrap()).collect()
}

/// A stack of one group, of machines of this size.
pub fn sized(size: &str) -> Value {
    workers(json!({ "instanceTypes": [format!("m6i.{size}")], "tags": { "team": "shop" } }))
}

/// A stack of one group whose nodes take more than a day to replace.
pub fn slow_to_roll(release: &str) -> Value {
    workers(json!({ "releaseVersion": release, "scalingConfig": sizes(1, 400, 400) }))
}
