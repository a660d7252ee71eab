//! Draining a node group, with the real disruption controller. The simulator plays EKS.
//!
//! No kubelet runs, so the tests set each pod's status, and give it no grace period.

use std::sync::Arc;
use std::time::Duration;

use ekstep_host::{Grants, Host, Request, Transport};

use super::crashes::{Tapped, tapped};
use super::*;

const NODES: &str = "/api/v1/nodes";
const PODS: &str = "/api/v1/namespaces/default/pods";
const BUDGETS: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

/// A group `It` that has been applied, with the nodes `a` and `b`. The node `other` is not its own.
struct Scene {
    world: World,
    tap: Arc<Tapped>,
    group: String,
}

/// Another disk size takes a new group.
fn nodes(disk_size: u32, drain: Value) -> Value {
    let drain = with(json!({ "cluster": "main" }), drain);
    in_cluster(json!({ "It": group(json!({ "diskSize": disk_size, "drain": drain })) }))
}

fn plain(disk_size: u32) -> Value {
    nodes(disk_size, json!({}))
}

fn owned_by(kind: &str, name: &str) -> Value {
    json!({ "ownerReferences": [{ "apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": true }] })
}

impl Scene {
    fn new(server: &ApiServer, stack: &Value) -> Self {
        let (world, tap) = tapped(server);
        world.apply(stack);
        let scene = Scene { group: world.group_name(), world, tap };
        for path in [PODS, BUDGETS, NODES] {
            scene.send("DELETE", &format!("{path}?gracePeriodSeconds=0"), Value::Null);
        }
        for (name, group) in [("a", &*scene.group), ("b", &scene.group), ("other", "theirs")] {
            let metadata =
                json!({ "name": name, "labels": { "eks.amazonaws.com/nodegroup": group } });
            scene.send("POST", NODES, json!({ "metadata": metadata }));
        }
        scene
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: Value) -> Value {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = Request {
            service: "kubernetes".into(),
            scope: Some("context:test".into()),
            method: method.into(),
            path: path.into(),
            headers: vec![("content-type".into(), content_type.into())],
            body: if body.is_null() { vec![] } else { body.to_string().into() },
            sensitive: false,
        };
        let log = self.world.calls();
        let reply = self.world.drive(self.tap.cluster.send(&request)).unwrap().unwrap();
        *self.world.wire.log.lock().unwrap() = log;
        let body: Value = serde_json::from_slice(&reply.body).unwrap();
        assert!(reply.status < 300, "{method} {path}: {body}");
        body
    }

    /// A running pod with the label `app`, whose value is its name up to the first hyphen.
    fn odd_pod(&self, name: &str, node: &str, metadata: Value, spec: Value) {
        let labels = json!({ "app": name.split('-').next() });
        let base = json!({ "nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{ "name": "c", "image": "i" }] });
        let pod = json!({ "metadata": with(json!({ "name": name, "labels": labels }), metadata), "spec": with(base, spec) });
        self.send("POST", PODS, pod);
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
        self.names(NODES, |node| node["spec"]["unschedulable"] == true)
    }

    fn has_old_group(&self) -> bool {
        self.world
            .groups()
            .iter()
            .any(|it| it["nodegroupName"] == *self.group && it["status"] != "DELETING")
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

fn the_plan_names_the_budgets_that_would_block_a_roll(server: &ApiServer) {
    let scene = Scene::new(server, &plain(20));
    for (app, least) in [("tight", 1), ("loose", 0), ("twice", 0)] {
        scene.pod(app, "a");
        scene.budget(app, app, least, 1);
    }
    scene.budget("again", "twice", 0, 1);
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
    assert!(!warnings.contains("loose"), "{warnings}");
}

fn the_files_drain_counts_without_having_been_applied(server: &ApiServer) {
    let without = |disk_size| workers(json!({ "diskSize": disk_size }));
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
fn a_context_of_another_eks_cluster_drains_nothing() {
    let world = World::with(&plain(20));
    world.wire.modelled.store(false, std::sync::atomic::Ordering::Relaxed);
    world.intercept(|call, _| match call.request.service.as_str() {
        "kubernetes" => {
            let body = json!({ "issuer": "https://oidc.eks.us-east-1.amazonaws.com/id/ANOTHER" })
                .to_string()
                .into();
            Twist::Answer(Ok(ekstep_host::Response { status: 200, headers: vec![], body }))
        }
        _ => Twist::Pass,
    });
    assert_contains(
        world.failure(&plain(20), Goal::Destroy),
        &["the context test does not lead to cluster demo"],
    );
    assert!(
        world.calls().iter().all(|call| call.request.method == "GET") && world.groups().len() == 1
    );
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
