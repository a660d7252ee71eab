//! Waiting until objects are ready. No pod runs here, so the tests play the kubelet.

use super::manifests::*;
use super::*;
use crate::support::binary::Ran;
use crate::support::port::free_address;

fn waiting(server: &ApiServer, timeout: &str, objects: &[Value]) -> Value {
    let mut set = with(server.set("m.yaml", objects), json!({ "timeout": timeout }));
    set["props"].as_object_mut().unwrap().remove("wait");
    json!({ "All": set })
}

/// Applies in the background while `meanwhile` runs.
fn apply_while(server: &ApiServer, resources: Value, meanwhile: impl FnOnce(&mut Running)) {
    server.user.write("s.yaml", in_cluster(resources).to_string());
    let mut running = server.user.start("apply -f s.yaml --yes --time-scale 10");
    meanwhile(&mut running);
    running.ignore_log();
    assert!(running.0.wait().unwrap().success());
}

#[test]
fn a_deployment_is_waited_for_and_a_timeout_quotes_its_pod() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers =
        server.start_these_controllers("deployment,replicaset,serviceaccount,garbagecollector");
    let web = deployment("web", "web:1");
    server.apply(json!({ "It": object(web.clone()) }));
    let pod = || server.kubectl("get pods -o name").trim().to_owned();
    server.until(|| !pod().is_empty());
    let state = json!({ "waiting": { "reason": "ImagePullBackOff", "message": "no such image" } });
    let container = json!({ "name": "web", "image": "web:1", "imageID": "", "ready": false, "restartCount": 0, "state": state });
    server.report(&pod(), json!({ "containerStatuses": [container] }));
    let labelled = edited(web.clone(), "/metadata/labels", json!({ "a": "b" }));
    let opted_in = with(
        resource("Object", json!({ "manifest": labelled, "wait": true })),
        json!({ "timeout": "5s" }),
    );
    let said = [
        "Deployment/default/web is not ready after 5s",
        "0/1 pods are available",
        "ImagePullBackOff: no such image",
    ];
    server.comes_to_fail_with(json!({ "It": opted_in }), &said);
    // An apply that has nothing left to write waits too.
    assert_contains(server.fails(json!({ "It": opted_in })), &said);

    let as_set =
        |timeout| json!({ "It": waiting(&server, timeout, std::slice::from_ref(&web))["All"] });
    server.comes_to_fail_with(as_set("5s"), &said);
    apply_while(&server, as_set("30m"), |running| {
        running.await_line("waiting for Deployment/default/web");
        server.report(
            &pod(),
            json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] }),
        );
    });
    assert_eq!(server.live(&web)["status"]["availableReplicas"], 1);

    server.report(&pod(), json!({ "conditions": [{ "type": "Ready", "status": "False" }] }));
    server.until(|| server.live(&web)["status"]["availableReplicas"].is_null());
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    let status = server.user.json("status -f s.yaml")["resources"][0].take();
    assert_eq!([&status["health"], &status["drift"]], [&json!("changing"), &json!([])]);
}

#[test]
fn a_webhook_that_is_starting_is_waited_for_within_the_timeout() {
    let Some(server) = ApiServer::start(None) else { return };
    let port = free_address().port();
    let encode = ["base64", "-A", "-in", "certs/apiserver.crt"];
    let authority = Ran::of(server.user.program("/usr/bin/openssl").args(encode)).out;
    let client =
        json!({ "url": format!("https://127.0.0.1:{port}"), "caBundle": authority.trim() });
    server.put(webhook("", "configmaps", client));
    let user = |timeout| json!({ "It": with(object(config_map("default", "a")), json!({ "timeout": timeout })) });
    // The server takes a moment to heed a new webhook.
    server.until(|| server.plan(user("5s")).contains("failed calling webhook"));
    assert_contains(server.fails(user("5s")), &["failed calling webhook"]);

    let mut backend = None;
    apply_while(&server, user("30m"), |running| {
        // This comes only once the retries of an ordinary fault are used up.
        running.await_line("waiting for a webhook");
        let mut python = server.user.program(tool("python/bin/python").unwrap());
        python.arg(root().join("tests/support/admission_webhook.py")).arg(port.to_string());
        backend = Some(Running(python.spawn().unwrap()));
    });
    assert!(server.live(&config_map("default", "a")).is_object());
}

#[test]
fn each_kind_is_ready_by_its_own_status_and_a_failure_quotes_its_condition() {
    let Some(server) = ApiServer::start(None) else { return };
    server.define(edited(
        definition("example.com"),
        "/spec/versions/0/subresources",
        json!({ "status": {} }),
    ));
    let condition = |name: &str, status: &str, reason: &str| json!({ "conditions": [{ "type": name, "status": status, "reason": reason, "message": "so it says" }] });
    let workload = |kind: &str| edited(deployment("it", "x"), "/kind", json!(kind));
    let seen = |status| with(json!({ "observedGeneration": 1 }), status);
    let daemons = |available| {
        seen(
            json!({ "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": available }),
        )
    };
    let (door, now) = (gateway("example.com", "default", "it"), "2020-01-01T00:00:00Z");
    let failed_job = json!({ "startTime": now, "conditions": [
        { "type": "FailureTarget", "status": "True", "reason": "BackoffLimitExceeded" },
        { "type": "Failed", "status": "True", "reason": "BackoffLimitExceeded" },
    ] });
    let cases = [
        (workload("DaemonSet"), daemons(1), "1/2 pods are available", Some(daemons(2))),
        (
            workload("StatefulSet"),
            seen(json!({ "replicas": 1, "readyReplicas": 1 })),
            "0/1 pods are updated",
            Some(json!({ "updatedReplicas": 1 })),
        ),
        (
            workload("Deployment"),
            seen(
                json!({ "replicas": 2, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1 }),
            ),
            "old pods have yet to end: 1",
            Some(json!({ "replicas": 1 })),
        ),
        (
            workload("Deployment"),
            seen(condition("Progressing", "False", "ProgressDeadlineExceeded")),
            "has failed: Progressing is False (ProgressDeadlineExceeded: so it says)",
            None,
        ),
        (job("it", "x"), json!({ "active": 1 }), "it has not completed; pods: 1 active", None),
        (job("it", "x"), failed_job, "has failed: Failed is True (BackoffLimitExceeded)", None),
        (
            door.clone(),
            condition("Ready", "False", "Locked"),
            "Ready is False (Locked: so it says)",
            Some(condition("Ready", "True", "Open")),
        ),
        (door.clone(), condition("Stalled", "True", "Rusty"), "has failed: Stalled is True", None),
        (
            door,
            json!({ "observedGeneration": 0 }),
            "has not seen this version",
            Some(seen(json!({}))),
        ),
    ];
    for (manifest, unready, said, ready) in cases {
        let object = format!("{} it", manifest["kind"].as_str().unwrap());
        server.apply(json!({ "All": server.set("m.yaml", std::slice::from_ref(&manifest)) }));
        server.report(&object, unready);
        let resources = waiting(&server, "3s", &[manifest, config_map("default", "more")]);
        assert_contains(server.fails(resources.clone()), &[said]);
        if let Some(ready) = ready {
            server.report(&object, ready);
            server.apply(resources);
        }
        server.destroy();
    }

    let spec = json!({
        "group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": { "namespace": "default", "name": "nobody" },
    });
    let metadata = json!({ "name": "v1.metrics.example.com" });
    let api = json!({ "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec });
    server.comes_to_fail_with(
        waiting(&server, "5m", &[api]),
        &["Available is False (ServiceNotFound"],
    );
    server.destroy();
    let rival = edited(definition("example.com"), "/spec/names/plural", json!("gates"));
    let rival = edited(rival, "/metadata/name", json!("gates.example.com"));
    assert_contains(
        server.fails(waiting(&server, "30m", &[rival])),
        &["has failed: NamesAccepted is False"],
    );
}
