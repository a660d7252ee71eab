//! The settings of a kubeconfig, which work as they do for kubectl.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::manifests::*;
use super::*;
use crate::support::apiserver::kubeconfig;
use crate::support::binary::{Ran, User};

const CREDENTIAL: &str = r#"{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"admin-token"}}"#;

fn one_object() -> Value {
    json!({ "It": object(config_map("default", "a")) })
}

fn configure(server: &ApiServer, cluster: Value, user: Value) -> Value {
    let usual = json!({ "server": server.url, "certificate-authority": "certs/apiserver.crt" });
    let config = kubeconfig(with(usual, cluster), user);
    server.user.write("kubeconfig", &config);
    serde_json::from_str(&config).unwrap()
}

fn plugin(script: &str, settings: Value) -> Value {
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "IfAvailable",
        "command": "/bin/sh", "args": ["-c", script],
    });
    json!({ "exec": with(exec, settings) })
}

/// A SOCKS5 proxy that leads every connection to `target`, and counts them.
fn socks_proxy(target: String) -> (String, Arc<AtomicUsize>) {
    let (listener, count) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, counter) = (format!("socks5://{}", listener.local_addr().unwrap()), count.clone());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                assert!(client.read(&mut [0; 512]).unwrap() > 0);
                client.write_all(answer).unwrap();
            }
            counter.fetch_add(1, SeqCst);
            let server = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (url, count)
}

#[test]
fn a_socks_proxy_and_another_name_for_the_certificate_are_used() {
    let Some(server) = ApiServer::start(None) else { return };
    let (proxy, connections) = socks_proxy(server.url.replace("https://", ""));
    let token = json!({ "token": "admin-token" });
    // Nothing listens there, and the certificate is not for that address.
    let elsewhere = json!({ "server": "https://127.0.0.2:9", "proxy-url": proxy });
    configure(&server, elsewhere.clone(), token.clone());
    assert_contains(server.fails(one_object()), &["certificate"]);
    configure(&server, with(elsewhere, json!({ "tls-server-name": "kubernetes" })), token);
    connections.store(0, SeqCst);
    server.apply(one_object());
    assert!(connections.load(SeqCst) > 0);
}

#[test]
fn a_plugin_runs_once_learns_of_its_cluster_and_has_its_output_withheld() {
    let Some(server) = ApiServer::start(None) else { return };
    server.apply(one_object());
    let script = format!("echo \"$KUBERNETES_EXEC_INFO\" >>runs; echo '{CREDENTIAL}'");
    configure(&server, json!({}), plugin(&script, json!({ "provideClusterInfo": true })));
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    let told = serde_json::from_str::<Value>(&server.user.read("runs")).unwrap()["spec"].take();
    assert_eq!(
        [&told["cluster"]["server"], &told["interactive"]],
        [&json!(server.url), &json!(false)]
    );
    assert!(told["cluster"]["certificate-authority-data"].is_string());

    for (script, said) in [
        ("echo MARKER; echo log in first >&2; exit 3", "log in first"),
        ("echo '{MARKER'", "no ExecCredential"),
    ] {
        configure(&server, json!({}), plugin(script, json!({})));
        let error = server.user.fails("plan -f s.yaml");
        assert!(error.contains(said) && !error.contains("MARKER"), "{error}");
    }
    server.user.write("kubeconfig", "users:\n- name: u\n  user: { token: MARKER\n");
    let error = server.user.fails("plan -f s.yaml");
    assert!(error.contains("is not valid YAML") && !error.contains("MARKER"), "{error}");
}

#[test]
fn a_plugin_may_prompt_where_there_is_a_terminal() {
    let Some(server) = ApiServer::start(None) else { return };
    server.apply(one_object());
    let script =
        format!("echo 'Your code?' >&2; read code; [ \"$code\" = 1234 ] && echo '{CREDENTIAL}'");
    configure(&server, json!({}), plugin(&script, json!({ "interactiveMode": "Always" })));
    assert_contains(server.user.fails("plan -f s.yaml"), &["needs a terminal"]);

    server.user.write("typed", "1234\n");
    let mut terminal = server.user.program(tool("python/bin/python").unwrap());
    let ekstep = server.user.command("plan").get_program().to_owned();
    terminal
        .args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"])
        .arg(ekstep)
        .args(["plan", "-f", "s.yaml"]);
    let ran = Ran::of(terminal.stdin(std::fs::File::open(server.user.path("typed")).unwrap()));
    assert_contains(ran.out, &["Your code?", "No changes"]);
}

#[test]
fn a_plugin_that_hangs_holds_up_no_other_cluster() {
    let Some(server) = ApiServer::start(None) else { return };
    let mut config = configure(&server, json!({}), json!({ "token": "admin-token" }));
    // It answers once the other cluster has been applied to, or else ends with this test's folder.
    let script = format!(
        "while [ -e kubeconfig ] && [ -e hang ]; do /bin/sleep 0.1; done; echo '{CREDENTIAL}'"
    );
    let hung = json!({ "name": "hung", "user": plugin(&script, json!({})) });
    config["users"].as_array_mut().unwrap().push(hung);
    config["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "name": "hung", "context": { "cluster": "c", "user": "hung" } }));
    server.user.write("kubeconfig", config.to_string());
    server.user.write("hang", "");
    let stuck = resource(
        "Object",
        json!({ "cluster": { "context": "hung" }, "manifest": config_map("default", "b") }),
    );
    let resources = with(json!({ "A": with(stuck, json!({ "timeout": "3s" })) }), one_object());
    server.user.write("s.yaml", in_cluster(resources).to_string());
    let error = server.user.fails("plan -f s.yaml --record j.jsonl");
    assert_contains(error, &["nothing came within the timeout"]);
    // The other resource had been planned to the end before the first gave up.
    let journal = server.user.read("j.jsonl");
    assert!(
        journal.find("configmaps/a?fieldManager").unwrap() < journal.find("nothing came").unwrap()
    );
}

#[test]
fn the_namespace_of_a_context_is_the_default_of_a_new_set_and_of_nothing_else() {
    let Some(server) = ApiServer::start(None) else { return };
    let config = configure(&server, json!({}), json!({ "token": "admin-token" }));
    let enter = |name: &str| {
        server.put(namespace(name));
        server.user.write(
            "kubeconfig",
            edited(config.clone(), "/contexts/0/context/namespace", json!(name)).to_string(),
        );
    };
    let homeless = |name| edited(config_map("", name), "/metadata", json!({ "name": name }));
    let resources =
        json!({ "It": object(homeless("a")), "All": server.set("m.yaml", &[homeless("b")]) });
    enter("team");
    server.apply(resources.clone());
    assert!(
        server.live(&config_map("default", "a")).is_object()
            && server.live(&config_map("team", "b")).is_object()
    );
    enter("another");
    assert_eq!(server.apply(resources)["changed"], false);
}

#[test]
fn a_plugin_wins_over_a_token_beside_it() {
    let Some(server) = ApiServer::start(None) else { return };
    let plugin = plugin(&format!("echo '{CREDENTIAL}'"), json!({ "env": null }));
    configure(&server, json!({}), with(plugin, json!({ "token": "expired" })));
    assert_eq!(server.apply(one_object())["changed"], true);
}

#[test]
fn the_context_in_cluster_needs_a_pod() {
    let inside = resource("Secret", json!({ "cluster": { "context": "in-cluster" } }));
    let user = User::with(&stack(json!({ "It": inside })));
    assert_contains(user.fails("plan -f s.yaml"), &["context:in-cluster: this is not a pod"]);
}

#[test]
fn a_setting_of_the_wrong_type_is_named_and_not_quoted() {
    let usual =
        kubeconfig(json!({ "server": "https://127.0.0.1:9" }), json!({ "token": "MARKER" }));
    let mut user = User::with(&in_cluster(one_object()));
    user.set("KUBECONFIG", "kubeconfig");
    for (pointer, value, said) in [
        (
            "/clusters/0/cluster/insecure-skip-tls-verify",
            json!("MARKER"),
            "`insecure-skip-tls-verify` of its cluster",
        ),
        ("/users/0/user/token", json!(["MARKER"]), "`token` of its user"),
        ("/users/0/user/exec", json!({ "command": "a", "args": "MARKER" }), "`exec` of its user"),
        ("/contexts/0/context/namespace", json!(["MARKER"]), "its `namespace`"),
    ] {
        let config = edited(serde_json::from_str(&usual).unwrap(), pointer, value);
        user.write("kubeconfig", config.to_string());
        let error = user.fails("plan -f s.yaml");
        assert!(error.contains(said) && !error.contains("MARKER"), "{error}");
    }
}

#[test]
fn empty_settings_and_odd_entries_of_other_contexts_do_no_harm() {
    let Some(server) = ApiServer::start(None) else { return };
    let empty =
        json!({ "token": "", "client-certificate": "", "client-key": "", "as-groups": null });
    let version = "client.authentication.k8s.io/v1beta1";
    let unset = json!({ "apiVersion": version, "interactiveMode": "", "env": [{ "name": "A", "value": null }] });
    let script = format!("echo '{}'", CREDENTIAL.replace("/v1", "/v1beta1"));
    let user = with(empty, plugin(&script, unset));
    let cluster = json!({ "proxy-url": "", "extensions": [{ "name": "a" }] });
    let mut config = configure(&server, cluster, user);
    for (list, odd) in [
        ("contexts", json!({ "context": { "namespace": "a" } })),
        ("users", json!({ "user": { "auth-provider": { "name": "gcp", "config": null } } })),
        ("clusters", json!({ "cluster": { "extensions": [{ "name": "a" }] } })),
    ] {
        config[list].as_array_mut().unwrap().insert(0, with(odd, json!({ "name": "odd" })));
    }
    server.user.write("kubeconfig", config.to_string());
    server.apply(one_object());
    assert!(server.live(&config_map("default", "a")).is_object());
}
