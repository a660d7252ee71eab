//! A real kube-apiserver and etcd on loopback, with kubectl as an independent client.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};

use super::binary::{Ran, Running, User};

/// Objects as etcd holds them, by key.
pub type Stored = BTreeMap<String, Value>;

pub struct ApiServer {
    /// Its `KUBECONFIG` has the context `test`, and `kubeconfig` is that file.
    pub user: User,
    pub url: String,
    bin: PathBuf,
    etcd_url: String,
    /// The flags of kube-apiserver.
    flags: String,
    etcd: Running,
    server: Running,
}

impl ApiServer {
    /// `webhook` is asked about tokens other than the administrator's.
    pub fn start(webhook: Option<&str>) -> Option<Self> {
        Self::launch(webhook, &Stored::new())
    }

    /// Starts with objects that [`ApiServer::stored`] gave. They keep their uids and field managers,
    /// which no request to the API server could set.
    pub fn restore(objects: &Stored) -> Option<Self> {
        Self::launch(None, objects)
    }

    fn launch(webhook: Option<&str>, objects: &Stored) -> Option<Self> {
        let bin = super::tool("kubernetes/bin/kube-apiserver")?.parent()?.to_owned();
        // Another process may take one of the free ports before the servers have bound it.
        let started = (0..3).find_map(|_| Self::try_launch(bin.clone(), webhook, objects));
        Some(started.expect("the API server did not start"))
    }

    /// Gives nothing if either server ends.
    fn try_launch(bin: PathBuf, webhook: Option<&str>, objects: &Stored) -> Option<Self> {
        let mut user = User::new();
        let [client, peer, secure] = [(); 3].map(|()| super::port::free_address());
        for line in
            ["genrsa -out sa.key 2048", "req -x509 -new -key sa.key -subj /CN=ca -out ca.crt"]
        {
            assert_eq!(Ran::of(user.program("/usr/bin/openssl").args(line.split(' '))).code, 0);
        }
        user.write("tokens.csv", "admin-token,admin,1,system:masters\n");
        let etcd = start(
            &user,
            bin.join("etcd"),
            &format!(
                "--data-dir etcd --unsafe-no-fsync --listen-client-urls http://{client} --advertise-client-urls http://{client} \
             --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer} --initial-cluster default=http://{peer}"
            ),
        );
        let etcd_url = format!("http://{client}");
        for (key, object) in objects {
            etcdctl(&user, &bin, &etcd_url, &["put", key, &object.to_string()]);
        }
        let hook = webhook.map_or(String::new(), |url| {
            user.write("webhook.json", kubeconfig(json!({ "server": url }), json!({})));
            "--authentication-token-webhook-config-file=webhook.json --authentication-token-webhook-version=v1 \
             --authentication-token-webhook-cache-ttl=0s".into()
        });
        let flags = format!(
            "--etcd-servers={etcd_url} --storage-media-type=application/json \
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={} \
             --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --client-ca-file=ca.crt \
             --authorization-mode=RBAC --service-account-issuer=https://{secure} --service-account-key-file=sa.key \
             --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.96.0.0/16,fd00:96::/112 {hook}",
            secure.port()
        );
        let server = start(&user, bin.join("kube-apiserver"), &flags);
        user.set("KUBECONFIG", "kubeconfig");
        let mut started = ApiServer {
            user,
            url: format!("https://{secure}"),
            bin,
            etcd_url,
            flags,
            etcd,
            server,
        };
        started.log_in(json!({ "token": "admin-token" }));
        started.becomes_ready().then_some(started)
    }

    fn becomes_ready(&mut self) -> bool {
        let is_ready = |it: &ApiServer| {
            // Each run of kubectl takes processor time from the server that it waits for.
            TcpStream::connect(it.url.trim_start_matches("https://")).is_ok()
                && ["/api/v1/namespaces/default/services/kubernetes", "/readyz"]
                    .iter()
                    .all(|path| it.try_kubectl(&format!("get --raw {path}"), "").code == 0)
        };
        while !is_ready(self) {
            if [&mut self.etcd, &mut self.server]
                .iter_mut()
                .any(|it| it.0.try_wait().unwrap().is_some())
            {
                return false;
            }
            std::thread::sleep(std::time::Duration::from_millis(300));
        }
        true
    }

    /// Kills kube-apiserver, and starts it again on the same etcd.
    pub fn restart(&mut self) {
        self.server.0.kill().unwrap();
        self.server.0.wait().unwrap();
        self.server = start(&self.user, self.bin.join("kube-apiserver"), &self.flags);
        assert!(self.becomes_ready());
    }

    /// An administrator's client, for a test that asks too often to run kubectl each time. It needs
    /// a Tokio runtime.
    pub fn client(&self) -> kube::Client {
        let file = kube::config::Kubeconfig::read_from(self.user.path("kubeconfig")).unwrap();
        kube::Config::try_from(file).unwrap().try_into().unwrap()
    }

    pub fn log_in(&self, user: Value) {
        self.user.write(
            "kubeconfig",
            kubeconfig(
                json!({ "server": self.url, "certificate-authority": "certs/apiserver.crt" }),
                user,
            ),
        );
    }

    pub fn try_kubectl(&self, line: &str, input: &str) -> Ran {
        self.user.write("input.json", input);
        Ran::of(self.user.program(self.bin.join("kubectl")).args(line.split(' ')))
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        let ran = self.try_kubectl(line, "");
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out
    }

    /// Applies a manifest as the manager `other`.
    #[track_caller]
    pub fn put(&self, manifest: Value) {
        let ran = self.try_kubectl("apply --server-side --force-conflicts --validate=false --field-manager other -f input.json", &manifest.to_string());
        assert_eq!(ran.code, 0, "{}", ran.err);
    }

    /// Every object in the cluster.
    pub fn stored(&self) -> Stored {
        let listed =
            etcdctl(&self.user, &self.bin, &self.etcd_url, &["get", "--prefix", "/registry/"]);
        // It prints each key, and then its value of one line.
        let lines: Vec<_> = listed.lines().filter(|line| !line.is_empty()).collect();
        let entry = |pair: &[&str]| (pair[0].to_owned(), serde_json::from_str(pair[1]).unwrap());
        lines.chunks(2).map(entry).collect()
    }

    /// The object at an API path, or null.
    pub fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.try_kubectl(&format!("get --raw {path}"), "").out)
            .unwrap_or_default()
    }
}

fn start(user: &User, program: PathBuf, flags: &str) -> Running {
    let mut command = user.program(program);
    command.args(flags.split_whitespace()).stdout(Stdio::null()).stderr(Stdio::null());
    Running(command.spawn().unwrap())
}

/// It waits for an etcd that is still starting.
fn etcdctl(user: &User, bin: &Path, url: &str, arguments: &[&str]) -> String {
    let mut command = user.program(bin.join("etcdctl"));
    command.args(["--endpoints", url, "--dial-timeout=2m", "--command-timeout=2m"]);
    let ran = Ran::of(command.args(arguments));
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.out
}

pub fn kubeconfig(cluster: Value, user: Value) -> String {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{ "name": "c", "cluster": cluster }],
        "users": [{ "name": "u", "user": user }],
        "contexts": [{ "name": "test", "context": { "cluster": "c", "user": "u" } }],
    })
    .to_string()
}
