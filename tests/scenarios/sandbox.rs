//! Components that nobody has reviewed.

use std::sync::Arc;

use ekstep_host::{Component, Error, Grants, Host, Kubernetes, Limits, RealClock};

use crate::support::apiserver::kubeconfig;
use crate::support::binary::User;
use crate::support::rogue::{KIND, Rogue, sending};
use crate::support::server::Server;
use crate::support::world::subject;
use crate::support::*;

fn harmless() -> Rogue {
    sending("GET", "/clusters/demo")
}

fn load(rogue: &Rogue) -> Result<Component, Error> {
    Component::load_with_cache(&rogue.build(), None)
}

/// Runs one operation, and says how many requests reached the cloud.
fn run(component: Component, grants: Grants, verb: Verb) -> (Result<Value, Error>, usize) {
    let world = World::new();
    world.wire.modelled.store(false, std::sync::atomic::Ordering::Relaxed);
    let host = Host::new(component, world.wire.clone(), Arc::new(world.wire.clock.clone()))
        .with_grants(grants);
    (world.drive(host.run(verb, &subject(KIND), json!({}), drop)).unwrap(), world.calls().len())
}

fn passes(rogue: &Rogue, grants: Grants, verb: Verb) -> bool {
    run(load(rogue).unwrap(), grants, verb).1 == 1
}

#[test]
fn imports_other_versions_and_other_files_are_refused() {
    let refusal = |rogue| load(&rogue).err().unwrap();
    assert_contains(refusal(Rogue { imports_a_clock: true, ..harmless() }), &["imports clock"]);
    assert_contains(refusal(Rogue { version: "0.2.0", ..harmless() }), &["WIT version 0.2.0"]);
    for (text, reason) in
        [("(module)", "not a WebAssembly component"), ("(component)", "does not export")]
    {
        assert_contains(
            Component::load_with_cache(&wat::parse_str(text).unwrap(), None).err().unwrap(),
            &[reason],
        );
    }
}

#[test]
fn each_limit_fails_the_operation_with_its_reason() {
    let running = |code| Rogue { code, ..harmless() };
    let for_ever = |sleep| Rogue { sleep: Some(sleep), ..running("(return (i32.const FIRST))") };
    let cases = [
        (running("(loop (br 0))"), "computed for too long"),
        (running("(unreachable)"), "crashed"),
        (
            running(
                "(drop (call $advance (i32.const 0) (i64.const 0) (i32.const 0) (i32.const 0)))",
            ),
            "crashed",
        ),
        (
            running("(loop (drop (memory.grow (i32.const 100))) (br 0))"),
            "more than 256 MiB of memory",
        ),
        (Rogue { copies: 257, ..harmless() }, "more than 256 requests"),
        (Rogue { body: "x".repeat(1001), ..harmless() }, "more than 1000 bytes"),
        (for_ever(u64::MAX), "sleep for more than 900 s"),
        (for_ever(0), "more than 1000 steps"),
        (for_ever(15 * MINUTE), "ran for more than 604800 s"),
    ];
    let mut limits = Limits::default();
    (limits.fuel_per_step, limits.body_bytes, limits.steps) = (10_000_000, 1000, 1000);
    for (rogue, reason) in cases {
        let (result, sent) = run(
            load(&rogue).unwrap().with_limits(limits.clone()),
            Grants::as_requested(),
            Verb::Reconcile,
        );
        let error = result.unwrap_err();
        assert_eq!((&*error.code, sent), ("sandbox", 0));
        assert_contains(error, &[reason]);
    }
}

#[test]
fn a_large_input_gets_more_memory_unless_the_host_has_set_a_limit() {
    let greedy = Rogue { code: "(loop (drop (memory.grow (i32.const 100))) (br 0))", ..harmless() };
    let by_default = load(&greedy).unwrap();
    let limited = by_default.clone().with_limits(Limits::default());
    let cases = [(&by_default, 255, 256), (&by_default, 256, 1024), (&limited, 256, 256)];
    for (component, input_kib, memory_mib) in cases {
        let world = World::new();
        let clock = Arc::new(world.wire.clock.clone());
        let host = Host::new(component.clone(), world.wire.clone(), clock);
        let input = json!({ "props": "x".repeat(input_kib << 10) });
        let result = world.drive(host.run(Verb::Reconcile, &subject(KIND), input, drop)).unwrap();
        assert_contains(result.unwrap_err(), &[&format!("more than {memory_mib} MiB of memory")]);
    }
}

#[test]
fn a_request_needs_the_manifest_the_action_and_the_cluster() {
    let grant = |action, cluster| Grants::default().allow(action).allow_cluster(cluster);
    let cases = [
        (Grants::default(), false),
        (Grants::default().allow("eks"), false),
        (grant("eks", "demo"), true),
        (grant("eks:Describe*", "de*"), true),
        (grant("eks:DescribeCluster", "*"), true),
        (grant("eks:Describe", "*"), false),
        (grant("ec2", "*"), false),
        (grant("eks", "dem"), false),
    ];
    for (grants, expected) in cases {
        assert_eq!(passes(&harmless(), grants.clone(), Verb::Read), expected, "{grants:?}");
    }
    assert!(
        !passes(&sending("GET", "/clusters"), Grants::as_requested(), Verb::List),
        "it never asked to list"
    );
}

#[test]
fn the_cluster_is_read_from_paths_arns_and_bodies() {
    let create = |body: &str| Rogue { body: body.into(), ..sending("POST", "/clusters") };
    let tag = |cluster| {
        sending(
            "POST",
            &format!("/tags/arn%3Aaws%3Aeks%3Ar%3A1%3Anodegroup%2F{cluster}%2Fdemo%2F1"),
        )
    };
    let cases = [
        (create(r#"{"name":"demo"}"#), true),
        (create(r#"{"name":"prod"}"#), false),
        (create(r#"{"name":"prod","name":"demo"}"#), false),
        (tag("demo"), true),
        (tag("prod"), false),
        (sending("DELETE", "/clusters/demo%2F..%2Fprod"), false),
    ];
    for (rogue, expected) in cases {
        let grants = Grants::default().allow("eks").allow_cluster("demo*");
        assert_eq!(
            passes(&rogue, grants, Verb::Reconcile),
            expected,
            "{} {}",
            rogue.path,
            rogue.body
        );
    }
}

#[test]
fn only_reconcile_and_delete_may_write() {
    for verb in [Verb::Read, Verb::Preflight, Verb::List, Verb::Reconcile, Verb::Delete] {
        let passed = passes(&sending("DELETE", "/clusters/demo"), Grants::as_requested(), verb);
        assert_eq!(passed, matches!(verb, Verb::Reconcile | Verb::Delete));
    }
}

#[test]
fn a_dry_run_passes_as_a_read_only_if_the_request_proves_that_it_is_one() {
    let user = User::new();
    let cluster = Server::quiet();
    user.write("kubeconfig", kubeconfig(json!({ "server": cluster.url() }), json!({})));
    let is_sent = |method, path: &str, media_type: &str| {
        let rogue = Rogue {
            service: "kubernetes",
            scope: Some("context:test".into()),
            headers: vec![("content-type", format!("application/{media_type}"))],
            ..sending(method, &format!("/api/v1/namespaces/a/pods{path}"))
        };
        let before = cluster.heads().len();
        let transport = Kubernetes::with_kubeconfig(None, vec![user.path("kubeconfig")]);
        let host = Host::new(
            load(&rogue).unwrap(),
            Arc::new(transport),
            Arc::new(RealClock::scaled(0, 1.0)),
        );
        let host = host.with_grants(Grants::as_requested());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(host.run(Verb::Read, &subject(KIND), json!({}), drop)).unwrap();
        cluster.heads().len() > before
    };
    let apply = "apply-patch+yaml";
    assert!(is_sent("PATCH", "/b?fieldManager=x&dryRun=All", apply));
    for path in [
        "/b",
        "/b?dryRun",
        "/b?dryRun=",
        "/b?dryRun=all",
        "/b?dryRun=All&dryRun=",
        "/b?dryrun=All",
        "/b?fieldManager=dryRun=All",
        "/b?fieldManager=x?dryRun=All",
        "/b?fieldManager=x%26dryRun=All",
        "/b%3FdryRun=All",
        "/b/proxy?dryRun=All",
        "?dryRun=All",
    ] {
        assert!(!is_sent("PATCH", path, apply), "{path}");
    }
    assert!(!is_sent("DELETE", "/b?dryRun=All", apply));
    assert!(!is_sent("POST", "/b/eviction?dryRun=All", apply));
    assert!(!is_sent("PATCH", "/b?dryRun=All", "x-www-form-urlencoded"));
}

#[test]
fn a_query_action_must_have_one_reading() {
    let cases = [
        ("/", "Action=DescribeVpcs", true),
        ("/", "Action=DescribeVpcs&Action=DeleteVpc", false),
        ("/", "Action=DescribeVpcs&%61ction=DeleteVpc", false),
        ("/?Action=DeleteVpc", "Action=DescribeVpcs", false),
    ];
    for (path, body, expected) in cases {
        let headers = vec![("content-type", "application/x-www-form-urlencoded".into())];
        let rogue = Rogue { service: "ec2", headers, body: body.into(), ..sending("POST", path) };
        assert_eq!(passes(&rogue, Grants::as_requested(), Verb::Read), expected, "{path} {body}");
    }
}

fn user_of(cloud: &Server) -> User {
    let mut user = User::new();
    user.set("AWS_ENDPOINT_URL", &cloud.url());
    user
}

fn list_with(user: &User, rogue: &Rogue, flags: &str) -> String {
    user.write("rogue.wasm", rogue.build());
    let ran =
        user.run(format!("list {KIND} --component rogue.wasm --record j.jsonl {flags}").trim());
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.err
}

const EVERYTHING: &str = "--allow * --allow-cluster *";

#[test]
fn the_command_grants_a_foreign_component_nothing_by_default() {
    let cloud = Server::quiet();
    let user = user_of(&cloud);
    list_with(&user, &harmless(), "");
    assert!(
        cloud.heads().is_empty()
            && user.read("j.jsonl").contains("eks:DescribeCluster is not granted")
    );
    list_with(&user, &harmless(), "--allow eks --allow-cluster demo");
    assert!(cloud.heads()[0].starts_with("GET /clusters/demo "));

    let user = User::with(&workers(json!({})));
    assert_contains(
        user.fails("plan -f s.yaml --simulate --allow-cluster prod"),
        &["`demo` is not granted", "--allow"],
    );
}

#[test]
fn nothing_in_a_request_moves_its_origin_or_its_signature() {
    let (cloud, elsewhere) = (Server::quiet(), Server::quiet());
    let (user, there) = (user_of(&cloud), &elsewhere.address);
    let header = |name, value: &str| Rogue { headers: vec![(name, value.into())], ..harmless() };
    let rogues = [
        sending("GET", &format!("@{there}/clusters/demo")),
        sending("GET", &format!("//{there}/clusters/demo")),
        sending("GET", &format!("http://{there}/clusters/demo")),
        sending("GET", "/clusters/%2e%2e"),
        sending("GET", "/clusters/a\\b"),
        sending("GET", "/clusters/demo#x"),
        sending("GET", "/clusters/demo HTTP/1.1\r\nx: y"),
        Rogue { scope: Some(there.clone()), ..harmless() },
        Rogue { service: "sts", ..harmless() },
        header("Host", there),
        header("authorization", "x"),
        header("x-amz-date", "20200101T000000Z"),
        header("x-http-method-override", "DELETE"),
        header("accept", "a\r\nhost: b"),
    ];
    for rogue in rogues {
        list_with(&user, &rogue, EVERYTHING);
        assert_contains(user.read("j.jsonl"), &[r#""replies":[{"refused":"#]);
    }
    assert!(cloud.heads().is_empty() && elsewhere.heads().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::quiet();
    let target = elsewhere.url();
    let cloud =
        Server::start(move |_| (format!("307 Moved\r\nlocation: {target}/x"), String::new()));
    list_with(&user_of(&cloud), &harmless(), EVERYTHING);
    assert!(cloud.heads().len() == 1 && elsewhere.heads().is_empty());
}

#[test]
fn credentials_reach_neither_the_component_nor_the_journal() {
    let cloud =
        Server::start(|head| ("403 Forbidden".into(), json!({ "message": head }).to_string()));
    let mut user = user_of(&cloud);
    let secrets = [
        ("AWS_ACCESS_KEY_ID", "DUMMYKEYDUMMYKEY"),
        ("AWS_SESSION_TOKEN", "dummy/token+dummy/token"),
    ];
    secrets.iter().for_each(|(name, value)| user.set(name, value));
    list_with(&user, &harmless(), EVERYTHING);
    let (head, journal) = (cloud.heads().remove(0), user.read("j.jsonl"));
    let signature = &head.split_once("Signature=").unwrap().1[..64];
    for secret in [secrets[0].1, secrets[1].1, signature] {
        assert!(
            head.contains(secret) && !journal.contains(secret) && journal.contains("(withheld)")
        );
    }
}

#[test]
fn notes_manifests_and_cloud_text_cannot_steer_the_terminal() {
    let cloud = Server::start(|_| {
        (
            "400 Bad\r\nx-amzn-errortype: Bad".into(),
            json!({ "message": "\u{1b}[2J\rok" }).to_string(),
        )
    });
    let user = user_of(&cloud);
    let noted = list_with(&user, &Rogue { note: "\u{1b}[2J\r".into(), ..harmless() }, "");
    let texts = [
        noted,
        user.ok("inspect rogue.wasm"),
        user.ok("replay j.jsonl --timeline --component rogue.wasm"),
        user.fails("list AWS.EKS.Nodegroup"),
    ];
    for text in texts {
        assert!(text.contains(r"\u001b[2J") && !text.contains(['\u{1b}', '\r']), "{text}");
    }
}

#[test]
fn inspect_shows_the_digest_kinds_and_actions() {
    let shown = User::new().json("inspect");
    assert_eq!(
        (&shown["digest"], &shown["builtIn"]),
        (&json!(world::COMPONENT.digest()), &json!(true))
    );
    assert_contains(
        User::new().ok("inspect"),
        &["AWS.EKS.Nodegroup\n", "eks:CreateNodegroup, eks:DeleteNodegroup"],
    );
}
