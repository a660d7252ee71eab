//! Draining a node group, with the real disruption controller. The simulator plays EKS.
//!
//! No kubelet runs, so the tests set each pod's status, and give it no grace period.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ekstep_host::{Clock, Grants, Host, Request, Transport};

use super::crashes::{Tapped, tapped};
use super::*;

const NODES: &str = "/api/v1/nodes";
const PODS: &str = "/api/v1/namespaces/default/pods";
const BUDGETS: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

/// A group `It` that has been applied, with the nodes `a` and `b`. The node `next` is that of its
/// successor, and `other` that of neither.
struct Scene {
    world: World,
    tap: Arc<Tapped>,
    group_arn: Value,
}

/// Another disk size takes a new group.
fn nodes(disk_size: u32, drain: Value) -> Value {
    let drain = with(json!({ "cluster": "main" }), drain);
    let name = format!("disk-{disk_size}");
    in_cluster(
        json!({ "It": group(json!({ "nodegroupName": name, "diskSize": disk_size, "drain": drain })) }),
    )
}

fn plain(disk_size: u32) -> Value {
    nodes(disk_size, json!({}))
}

fn owned_by(kind: &str, name: &str) -> Value {
    json!({ "ownerReferences": [{ "apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": true }] })
}

fn node(name: &str, group: &str) -> Value {
    json!({ "metadata": { "name": name, "labels": { "eks.amazonaws.com/nodegroup": group } } })
}

/// It has the label `app`, whose value is its name up to the first hyphen.
fn pod(name: &str, node: &str, metadata: Value, spec: Value) -> Value {
    let labels = json!({ "app": name.split('-').next() });
    let container = json!({ "name": "c", "image": "i", "env": [{ "name": "PASSWORD", "value": "dummy-password" }] });
    let base =
        json!({ "nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [container] });
    json!({ "metadata": with(json!({ "name": name, "labels": labels }), metadata), "spec": with(base, spec) })
}

fn request(method: &str, path: &str, body: Value) -> Request {
    let content_type =
        if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    Request {
        service: "kubernetes".into(),
        scope: Some("context:test".into()),
        method: method.into(),
        path: path.into(),
        headers: vec![("content-type".into(), content_type.into())],
        body: if body.is_null() { vec![] } else { body.to_string().into() },
        sensitive: false,
    }
}

impl Scene {
    fn new(server: &ApiServer, stack: &Value) -> Self {
        let (world, tap) = tapped(server);
        world.apply(stack);
        let scene = Scene { group_arn: world.group()["nodegroupArn"].take(), world, tap };
        for path in [PODS, BUDGETS, NODES] {
            scene.send("DELETE", &format!("{path}?gracePeriodSeconds=0"), Value::Null);
        }
        for (name, group) in
            [("a", "disk-20"), ("b", "disk-20"), ("next", "disk-40"), ("other", "theirs")]
        {
            scene.send("POST", NODES, node(name, group));
        }
        scene
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: Value) -> Value {
        let request = request(method, path, body);
        let log = self.world.calls();
        let reply = self.world.drive(self.tap.cluster.send(&request)).unwrap().unwrap();
        *self.world.wire.log.lock().unwrap() = log;
        let body: Value = serde_json::from_slice(&reply.body).unwrap();
        assert!(reply.status < 300, "{method} {path}: {body}");
        body
    }

    /// Adds a pod that is running and ready.
    fn odd_pod(&self, name: &str, node: &str, metadata: Value, spec: Value) {
        self.send("POST", PODS, pod(name, node, metadata, spec));
        self.set_status(
            name,
            json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] }),
        );
    }

    fn pod(&self, name: &str, node: &str) {
        self.odd_pod(name, node, owned_by("ReplicaSet", "set"), json!({}));
    }

    fn set_status(&self, pod: &str, status: Value) {
        self.send("PATCH", &format!("{PODS}/{pod}/status"), json!({ "status": status }));
    }

    /// Makes a budget for the pods of `app`, and waits until the controller has counted them.
    fn budget(&self, name: &str, app: &str, least: u32, healthy: u32) {
        let spec = json!({ "minAvailable": least, "selector": { "matchLabels": { "app": app } } });
        self.send("POST", BUDGETS, json!({ "metadata": { "name": name }, "spec": spec }));
        self.await_count(name, healthy);
    }

    fn await_count(&self, budget: &str, healthy: u32) {
        while self.send("GET", &format!("{BUDGETS}/{budget}"), Value::Null)["status"]["currentHealthy"]
            != healthy
        {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn names(&self, path: &str, is_wanted: fn(&Value) -> bool) -> Vec<String> {
        let listed = self.send("GET", path, Value::Null);
        let items = listed["items"].as_array().unwrap().iter().filter(|it| is_wanted(it));
        items.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }

    fn pods(&self) -> Vec<String> {
        self.names(PODS, |_| true)
    }

    fn cordoned(&self) -> Vec<String> {
        self.names(NODES, |node| {
            node["spec"]["unschedulable"] == true && node["metadata"]["name"] != "next"
        })
    }

    fn has_old_group(&self) -> bool {
        self.world
            .groups()
            .iter()
            .any(|it| it["nodegroupArn"] == self.group_arn && it["status"] != "DELETING")
    }
}

#[test]
fn scenarios() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controller = server.start_these_controllers("disruption");
    server.kubectl("create serviceaccount default");
    let containers = json!([{ "name": "c", "image": "i" }]);
    let template = json!({ "metadata": { "labels": { "app": "agent" } }, "spec": { "containers": containers } });
    let spec = json!({ "selector": { "matchLabels": { "app": "agent" } }, "template": template });
    server.put(json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": "agent" }, "spec": spec }));

    each_sort_of_pod_is_treated_as_kubectl_does(&server);
    a_budget_that_holds_out_keeps_the_group_and_its_nodes_open(&server);
    a_budget_that_gives_way_slowly_is_waited_for(&server);
    what_arrives_during_the_drain_is_drained_too(&server);
    a_pod_gets_its_grace_period(&server, 0);
    a_pod_gets_its_grace_period(&server, 15 * MINUTE as i64);
    a_context_that_shows_none_of_the_nodes_deletes_nothing(&server);
    a_journal_holds_no_container_and_replays(&server);
    the_plan_names_the_budgets_that_would_block_a_roll(&server);
    the_files_drain_counts_without_having_been_applied(&server);
    eviction_is_a_grant_of_its_own(&server);
    a_crash_at_every_step(&server);
}

fn each_sort_of_pod_is_treated_as_kubectl_does(server: &ApiServer) {
    let populate = |scene: &Scene| {
        scene.pod("web", "a");
        scene.pod("elsewhere", "other");
        scene.odd_pod("agent", "a", owned_by("DaemonSet", "agent"), json!({}));
        scene.odd_pod("orphan", "a", owned_by("DaemonSet", "gone"), json!({}));
        scene.odd_pod(
            "static",
            "a",
            json!({ "annotations": { "kubernetes.io/config.mirror": "x" } }),
            json!({}),
        );
        scene.odd_pod(
            "cache",
            "b",
            owned_by("ReplicaSet", "set"),
            json!({ "volumes": [{ "name": "v", "emptyDir": {} }] }),
        );
        scene.odd_pod("bare", "b", json!({}), json!({}));
        scene.odd_pod("done", "b", json!({}), json!({}));
        scene.set_status("done", json!({ "phase": "Succeeded" }));
    };
    let scene = Scene::new(server, &plain(20));
    populate(&scene);
    server.kubectl("drain a b --ignore-daemonsets --delete-emptydir-data --force");
    let left_by_kubectl = scene.pods();

    let scene = Scene::new(server, &plain(20));
    populate(&scene);
    let (all, objections) = (
        scene.pods(),
        [
            "default/cache has local data",
            "default/bare has no controller",
            "default/orphan has no controller",
        ],
    );
    assert_contains(scene.world.decision(&plain(40)).warnings.join("\n"), &objections);
    let error = scene.world.failure(&plain(40), Goal::Apply);
    assert_contains(&error, &objections);
    assert!(!error.message.contains("default/done"), "{error}");
    assert_eq!((scene.pods(), scene.cordoned(), scene.has_old_group()), (all, vec![], true));

    scene.world.apply(&nodes(40, json!({ "deleteEmptyDirData": true, "force": true })));
    assert_eq!(scene.pods(), ["agent", "elsewhere", "static"]);
    assert_eq!(
        (scene.pods(), scene.cordoned(), scene.has_old_group()),
        (left_by_kubectl, vec!["a".into(), "b".into()], false)
    );
}

fn a_budget_that_holds_out_keeps_the_group_and_its_nodes_open(server: &ApiServer) {
    let scene = Scene::new(server, &plain(20));
    server.kubectl("cordon b");
    scene.pod("db-0", "a");
    scene.pod("db-1", "other");
    scene.budget("quorum", "db", 2, 2);
    let warnings = scene.world.decision(&plain(40)).warnings.join("\n");
    assert_contains(warnings, &["the drain would fail", "default/quorum", "default/db-0"]);

    for goal in [Goal::Apply, Goal::Destroy] {
        let error = scene.world.failure(&plain(40), goal);
        assert_contains(&error, &["default/db-0", "quorum", "was not drained, and stays", "15m"]);
        assert_eq!((scene.pods().len(), scene.has_old_group()), (2, true));
        assert_eq!(scene.cordoned(), ["b"], "somebody else's cordon stays");
    }
    scene.pod("db-2", "other");
    scene.await_count("quorum", 3);
    scene.world.destroy(&plain(40));
    assert_eq!((scene.pods(), scene.has_old_group()), (vec!["db-1".into(), "db-2".into()], false));
}

fn a_budget_that_gives_way_slowly_is_waited_for(server: &ApiServer) {
    let scene = Scene::new(server, &plain(20));
    for app in ["first", "second"] {
        scene.pod(app, "a");
        scene.budget(app, app, 1, 1);
    }
    let (clock, start) = (scene.world.wire.clock.clone(), scene.world.now());
    let mut due = vec![(24, "second"), (12, "first")];
    *scene.tap.meanwhile.lock().unwrap() = Some(Box::new(move |_| {
        let (_, budget) = due.pop_if(|(minutes, _)| clock.now_ms() >= start + *minutes * MINUTE)?;
        Some(request("DELETE", &format!("{BUDGETS}/{budget}"), Value::Null))
    }));
    scene.world.destroy(&plain(20));
    assert!(scene.pods().is_empty() && scene.world.now() > start + 24 * MINUTE);
}

fn what_arrives_during_the_drain_is_drained_too(server: &ApiServer) {
    let arrive = |name: &str, node| {
        request("POST", PODS, pod(name, node, owned_by("ReplicaSet", "set"), json!({})))
    };
    let scene = Scene::new(server, &plain(20));
    scene.pod("web", "b");
    // These come while `b` is drained, which is after `a`.
    let mut arrivals = vec![
        arrive("on-the-new-node", "c"),
        request("POST", NODES, node("c", "disk-20")),
        arrive("tolerant", "a"),
    ];
    let mut has_begun = false;
    *scene.tap.meanwhile.lock().unwrap() = Some(Box::new(move |request| {
        has_begun |= request.path.ends_with("/web/eviction");
        arrivals.pop_if(|_| has_begun)
    }));
    scene.world.destroy(&plain(20));
    assert_eq!(
        (scene.pods(), scene.cordoned()),
        (vec![], ["a", "b", "c"].map(String::from).into())
    );

    // A pod that keeps coming back, to its own node or to the other, never lets the group go.
    for (nodes, last) in [(["a", "a"], "pod default/a-5"), (["a", "b"], "pod default/a-10")] {
        let scene = Scene::new(server, &plain(20));
        scene.pod("a-0", "a");
        let mut count = 0;
        *scene.tap.meanwhile.lock().unwrap() = Some(Box::new(move |request| {
            count += usize::from(request.path.ends_with("/eviction"));
            let node = nodes[count % 2];
            request.path.ends_with("/eviction").then(|| arrive(&format!("{node}-{count}"), node))
        }));
        assert_contains(scene.world.failure(&plain(20), Goal::Destroy), &["keep arriving", last]);
        assert_eq!((scene.cordoned().len(), scene.has_old_group()), (0, true));
    }
}

/// The host's clock jumps ahead by `jump_ms` while the pod is ending.
fn a_pod_gets_its_grace_period(server: &ApiServer, jump_ms: i64) {
    let scene = Scene::new(server, &plain(20));
    scene.odd_pod(
        "slow",
        "a",
        owned_by("ReplicaSet", "set"),
        json!({ "terminationGracePeriodSeconds": 600 }),
    );
    let (start, wire) = (scene.world.now(), scene.world.wire.clone());
    *scene.tap.meanwhile.lock().unwrap() = Some(Box::new(move |_| {
        if wire.clock.now_ms() > start + MINUTE {
            wire.skew.store(jump_ms, Ordering::Relaxed);
        }
        None
    }));
    scene.world.destroy(&plain(20));
    let deleted =
        scene.world.calls().into_iter().find(|call| call.action == "DeleteNodegroup").unwrap();
    assert_eq!((deleted.at - start) / MINUTE, 11);
    assert_contains(
        scene.world.notes.take().join("\n"),
        &["pod default/slow has outlasted its grace period"],
    );
}

fn a_context_that_shows_none_of_the_nodes_deletes_nothing(server: &ApiServer) {
    let scene = Scene::new(server, &plain(20));
    server.kubectl("delete node a b");
    assert_contains(scene.world.decision(&plain(40)).warnings.join("\n"), &["`drain` would fail"]);
    assert_contains(scene.world.failure(&plain(20), Goal::Destroy), &["shows none of its 2 nodes"]);
    assert!(scene.has_old_group());
}

fn a_journal_holds_no_container_and_replays(server: &ApiServer) {
    let mut scene = Scene::new(server, &plain(20));
    scene.pod("web", "a");
    let journal =
        ekstep_host::Journal::create(&server.user.path("drain.jsonl"), &world::COMPONENT).unwrap();
    scene.world.host = scene.world.host.clone().with_journal(Arc::new(journal));
    scene.world.destroy(&plain(20));
    let journal = server.user.read("drain.jsonl");
    assert!(journal.contains("/web/eviction") && !journal.contains("dummy-password"));
    server.user.ok("replay drain.jsonl");
}

fn the_plan_names_the_budgets_that_would_block_a_roll(server: &ApiServer) {
    let scene = Scene::new(server, &plain(20));
    for (app, least) in [("tight", 1), ("loose", 0), ("twice", 0)] {
        scene.pod(app, "a");
        scene.budget(app, app, least, 1);
    }
    scene.budget("again", "twice", 0, 1);
    // The server evicts a pod that is not ready as long as the others meet the budget.
    scene.pod("ailing-0", "a");
    scene.set_status("ailing-0", json!({ "conditions": [{ "type": "Ready", "status": "False" }] }));
    scene.pod("ailing-1", "other");
    scene.budget("ailing", "ailing", 1, 1);
    assert_eq!(scene.world.decision(&plain(20)).warnings, [""; 0]);
    scene.world.request.borrow_mut().roll = vec!["It".into()];
    let warnings = scene.world.decision(&plain(20)).warnings.join("\n");
    assert_contains(
        &warnings,
        &[
            "the roll would fail",
            "budget default/tight allows no eviction",
            "default/again and twice",
        ],
    );
    assert!(!warnings.contains("loose") && !warnings.contains("ailing"), "{warnings}");
}

fn the_files_drain_counts_without_having_been_applied(server: &ApiServer) {
    let without = |disk_size| {
        workers(json!({ "nodegroupName": format!("disk-{disk_size}"), "diskSize": disk_size }))
    };
    let cases = [
        (without(20), plain(40), Goal::Apply, 0),
        (without(20), plain(20), Goal::Destroy, 0),
        (plain(20), without(40), Goal::Apply, 1),
        (plain(20), without(20), Goal::Destroy, 1),
        (plain(20), only(profile(json!({}))), Goal::Apply, 0),
        (plain(20), stack(json!({ "Other": profile(json!({})) })), Goal::Apply, 0),
    ];
    for (applied, next, goal, pods_left) in cases {
        let scene = Scene::new(server, &applied);
        scene.pod("web", "a");
        assert!(scene.world.attempt(&next, goal).unwrap().unwrap().succeeded());
        assert_eq!((scene.pods().len(), scene.has_old_group()), (pods_left, false), "{next}");
    }
}

fn eviction_is_a_grant_of_its_own(server: &ApiServer) {
    let mut scene = Scene::new(server, &plain(20));
    scene.pod("web", "a");
    let grants = Grants::as_requested().allow("*").allow("kubernetes").allow("kubernetes:*");
    scene.world.host =
        Host::new(world::COMPONENT.clone(), scene.tap.clone(), scene.world.wire.clone())
            .with_grants(grants);
    assert_contains(
        scene.world.failure(&plain(20), Goal::Destroy),
        &["kubernetes:Evict", "not granted"],
    );
    assert_eq!((scene.pods().len(), scene.cordoned().len(), scene.has_old_group()), (1, 0, true));
}

/// After each crash, one run carries the replacement on and another takes it back.
fn a_crash_at_every_step(server: &ApiServer) {
    let mut was_cordoned = 0;
    for (step, carries_on) in (0..).flat_map(|step| [(step, true), (step, false)]) {
        let scene = Scene::new(server, &plain(20));
        let durations = World::brisk().cloud().settings_mut().durations.clone();
        scene.world.cloud().settings_mut().durations = durations;
        // The controller remembers the names of evicted pods for a while.
        let [first, second, third] =
            [0, 1, 2].map(|number| format!("db-{step}-{carries_on}-{number}"));
        for (pod, node) in [(&first, "a"), (&second, "b"), (&third, "other")] {
            scene.pod(pod, node);
        }
        scene.budget("quorum", "db", 1, 3);

        *scene.tap.crash_in.lock().unwrap() = Some(step);
        let crashed = scene.world.attempt(&plain(40), Goal::Apply).is_none();
        *scene.tap.crash_in.lock().unwrap() = None;
        // Several operations may have signalled the one crash.
        scene.world.drive(async {});
        let had_old_group = scene.has_old_group();
        assert!(
            had_old_group || scene.pods() == [third.clone()],
            "at {step}, it went with its pods"
        );
        was_cordoned += usize::from(had_old_group && !scene.cordoned().is_empty());

        scene.world.apply(&plain(if carries_on { 40 } else { 20 }));
        assert_eq!(scene.world.groups().len(), 1);
        if scene.has_old_group() {
            assert!(
                !carries_on && scene.cordoned().is_empty(),
                "at {step}: {:?}",
                scene.cordoned()
            );
        } else {
            assert_eq!(scene.pods(), [third], "at {step}");
        }
        if !crashed {
            return assert!(was_cordoned > 20, "{was_cordoned}");
        }
    }
}

#[test]
fn a_context_must_be_seen_to_lead_to_the_groups_own_cluster() {
    let issuer =
        |id: &str| json!({ "issuer": format!("https://oidc.eks.us-east-1.amazonaws.com/id/{id}") });
    let world = World::with(&plain(20));
    let own = world.cloud().clusters(world.now())[0]["identity"]["oidc"]["issuer"].take();
    let cases = [
        (200, issuer("ANOTHER"), Some("the context test does not lead to cluster demo")),
        (
            403,
            json!({ "kind": "Status", "message": "forbidden" }),
            Some("openid-configuration got HTTP 403"),
        ),
        (200, issuer(own.as_str().unwrap().rsplit('/').next().unwrap()), None),
    ];
    world.wire.modelled.store(false, std::sync::atomic::Ordering::Relaxed);
    for (status, body, refusal) in cases {
        world.intercept(move |call, _| {
            let (status, body) = match call.request.path.as_str() {
                _ if call.request.service != "kubernetes" => return Twist::Pass,
                "/.well-known/openid-configuration" => (status, body.clone()),
                _ => (404, json!({ "kind": "Status" })),
            };
            Twist::Answer(Ok(ekstep_host::Response {
                status,
                headers: vec![],
                body: body.to_string().into(),
            }))
        });
        match refusal {
            Some(refusal) => assert_contains(world.failure(&plain(20), Goal::Destroy), &[refusal]),
            None => world.destroy(&plain(20)),
        }
        assert_eq!(world.groups().len(), usize::from(refusal.is_some()));
    }
}

#[test]
fn only_a_plain_post_counts_as_an_eviction() {
    let action = |method, path: &str| request(method, path, Value::Null).action();
    let eviction = format!("{PODS}/web/eviction");
    assert_eq!(action("POST", &eviction).as_deref(), Some("kubernetes:Evict"));
    for (method, path) in [
        ("DELETE", eviction),
        ("POST", format!("{PODS}/web%2Fexec/eviction")),
        ("POST", format!("{PODS}/web/exec")),
    ] {
        assert_eq!(action(method, &path), None, "{method} {path}");
    }
}

#[test]
fn under_the_simulator_a_drain_finds_no_node_and_says_so() {
    let user = crate::support::binary::User::with(&plain(20));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", plain(40).to_string());
    assert_contains(user.ok("rehearse -f s.yaml --simulate"), &["It replaces 2 nodes"]);
    assert_contains(
        user.ok("apply -f s.yaml --simulate --yes"),
        &["shows none of its 2 nodes", "1 replaced"],
    );
}
