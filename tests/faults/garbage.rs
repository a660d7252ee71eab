//! Whatever a host or a cloud sends, the component answers instead of trapping.

use std::sync::Arc;

use ekstep_host::{Error, Grants, Host, Limits, Response};
use fastrand::Rng;

use super::draw::pick;
use super::lifecycles;
use super::seeded::for_seeds;
use crate::support::world::{COMPONENT, subject};
use crate::support::*;

fn anything(rng: &mut Rng) -> Value {
    let texts = [
        "",
        ".",
        "..",
        "/",
        "~1",
        "é😀\0",
        "1.",
        "1.99999",
        "$Latest",
        "arn:aws:::::",
        "ACTIVE",
        "CREATE_FAILED",
        "Failed",
        "-20",
    ];
    match rng.u8(..9) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => pick(
            rng,
            &[
                json!(0),
                json!(-1),
                json!(i64::MIN),
                json!(i64::MAX),
                json!(u64::MAX),
                json!(1e308),
                json!(0.5),
            ],
        ),
        3 => json!({ "$unknown": true }),
        4 => (0..rng.usize(..3)).map(|_| anything(rng)).collect(),
        5 => (0..rng.usize(..3)).map(|_| (pick(rng, &texts), anything(rng))).collect(),
        6 => json!("é".repeat(rng.usize(..300))),
        _ => json!(pick(rng, &texts)),
    }
}

/// Damages a valid value in one place, which reaches much deeper than noise does.
fn damage(rng: &mut Rng, value: &mut Value) {
    match value {
        Value::Object(members) if !members.is_empty() && rng.u8(..10) > 0 => {
            let key = members.keys().nth(rng.usize(..members.len())).unwrap().clone();
            if rng.u8(..8) == 0 {
                drop(members.remove(&key))
            } else {
                damage(rng, &mut members[&key])
            }
        }
        Value::Array(items) if !items.is_empty() && rng.bool() => {
            damage(rng, rng.clone().choice(items).unwrap())
        }
        _ => *value = anything(rng),
    }
}

#[track_caller]
fn assert_no_trap(result: Result<Value, Error>, input: &Value) {
    if let Err(error) = result {
        // A damaged timeout may well be longer than the host allows.
        let is_long = error.message.contains("steps") || error.message.contains("ran for more");
        assert!(error.code != "sandbox" || is_long, "{error} on {input}");
    }
}

/// A world that holds a lifecycle's first stack, and a valid call about one resource of its second.
fn valid_call(rng: &mut Rng) -> (World, ekstep_host::Subject, Value) {
    let lifecycle = pick(rng, &lifecycles::all());
    let mut world = lifecycle.start();
    world.wire.modelled.store(false, std::sync::atomic::Ordering::Relaxed);
    let mut limits = Limits::default();
    limits.steps = 200;
    let (component, clock) =
        (COMPONENT.clone().with_limits(limits), Arc::new(world.wire.clock.clone()));
    world.host = Host::new(component, world.wire.clone(), clock)
        .with_grants(Grants::as_requested().allow_iam("/"))
        .with_seed(rng.u64(..));
    let (id, resource) = rng.choice(lifecycle.after["resources"].as_object().unwrap()).unwrap();
    let kind = resource["type"].as_str().unwrap();
    let attributes =
        world.run(Verb::List, kind, json!({})).unwrap().as_array().unwrap().last().cloned();
    let props: Value = resource["props"]
        .to_string()
        .replace("${C.name}", "main")
        .replace("${C.version}", "1.31")
        .parse()
        .unwrap();
    let olds = lifecycle.before.as_ref().map(|before| &before["resources"][id]["props"]);
    let input = json!({
        "props": props, "upstream": [{ "kind": "AWS.EKS.Cluster", "props": {}, "attributes": { "name": "next" } }], "olds": olds, "attributes": attributes, "nonce": "n",
        "replaces": { "props": olds, "attributes": attributes },
        "options": { "adopt": true, "discover": true, "permits": true, "export": rng.bool(), "interim": rng.bool(), "timeoutMs": 60_000, "tagPrefix": "ekstep", "ignoreTags": ["x"] },
    });
    (world, ekstep_host::Subject { id: id.clone(), ..subject(kind) }, input)
}

const VERBS: [Verb; 6] =
    [Verb::Read, Verb::Preflight, Verb::Reconcile, Verb::Reconcile, Verb::List, Verb::Delete];

#[test]
fn inputs() {
    for_seeds("inputs", 0..60, |rng| {
        let (world, valid_subject, valid) = valid_call(rng);
        for _ in 0..40 {
            let (mut input, mut subject) = (valid.clone(), valid_subject.clone());
            (0..rng.usize(1..4)).for_each(|_| damage(rng, &mut input));
            if rng.u8(..10) == 0 {
                *rng.choice([&mut subject.id, &mut subject.stack, &mut subject.instance_id])
                    .unwrap() = anything(rng).to_string();
            }
            assert_no_trap(world.host.check(&subject.kind, &input["props"]), &input);
            assert_no_trap(world.host.diff(&subject, &input), &input);
            assert_no_trap(
                world
                    .drive(world.host.run(pick(rng, &VERBS), &subject, input.clone(), drop))
                    .unwrap(),
                &input,
            );
        }
    });
}

#[test]
fn replies() {
    for_seeds("replies", 0..150, |rng| {
        let (world, subject, input) = valid_call(rng);
        let mut noise = rng.fork();
        world.intercept(move |call, cloud| {
            let (rng, real) = (&mut noise, call.deliver(cloud));
            let mut body: Value = serde_json::from_slice(&real.body).unwrap_or_default();
            let body = match rng.u8(..12) {
                0 => (0..rng.usize(..50)).map(|_| rng.u8(..)).collect(),
                1 => pick(rng, &["[", "<a>", "<a b='>'>", "<a><!--</a>-->", "{\"a\":"])
                    .repeat(20_000)
                    .into(),
                2..6 => {
                    damage(rng, &mut body);
                    body.to_string().into()
                }
                _ => real.body,
            };
            let status = if rng.u8(..10) == 0 {
                pick(rng, &[0, 204, 301, 400, 404, 409, u16::MAX])
            } else {
                real.status
            };
            Twist::Answer(Ok(Response { status, body, headers: real.headers }))
        });
        for verb in VERBS {
            assert_no_trap(
                world.drive(world.host.run(verb, &subject, input.clone(), drop)).unwrap(),
                &input,
            );
        }
    });
}

/// The cluster here is only a source of plausible objects to damage.
#[test]
fn kubernetes() {
    for_seeds("kubernetes", 0..400, |rng| {
        let manifest = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "it", "annotations": { "a": "b" } } });
        let kinds = [
            (
                "Secret",
                json!({ "stringData": { "a": "b" }, "labels": { "a": "b" }, "immutable": true }),
            ),
            ("Service", json!({ "port": { "port": 80 }, "external": true, "mode": "patch" })),
            ("Object", json!({ "manifest": manifest })),
            ("VpcCni", json!({ "env": { "A": "b" }, "eniConfigs": { "a": { "subnet": "s" } } })),
            ("AwsAuth", json!({ "roles": { ROLE: { "groups": ["a"] } } })),
        ];
        let (kind, props) = pick(rng, &kinds);
        let (subject, props) = (
            subject(&format!("Kubernetes.{kind}")),
            with(props, json!({ "cluster": { "context": "c" } })),
        );
        let marks = json!({ "ekstep/stack": "shop", "ekstep/stage": "dev", "ekstep/id": "It", "ekstep/mode": "own" });
        let (kind, name, namespace) = if kind == "AwsAuth" {
            ("ConfigMap", "aws-auth", "kube-system")
        } else {
            (kind, "it", "default")
        };
        let live = json!({
            "apiVersion": "v1", "kind": kind, "metadata": { "name": name, "namespace": namespace, "uid": "u", "annotations": marks },
            "data": { "mapRoles": "- rolearn: a" }, "spec": { "type": "LoadBalancer", "ports": [{ "port": 80 }], "clusterIPs": ["::1"] },
            "resources": [{ "kind": "Pod", "name": "pods", "namespaced": true }], "items": [{ "metadata": { "annotations": marks } }],
        });
        let attributes = json!({ "clusterId": "u", "connection": "context:c", "apiVersion": "v1", "kind": kind, "name": name, "objects": [live] });
        let mut input = json!({ "props": props, "olds": props, "attributes": attributes, "options": { "timeoutMs": 5000 } });
        (0..rng.usize(..3)).for_each(|_| damage(rng, &mut input));
        let (world, mut noise) = (World::new(), rng.fork());
        world.intercept(move |_, _| {
            let mut body = live.clone();
            (0..noise.usize(..2)).for_each(|_| damage(&mut noise, &mut body));
            Twist::Answer(Ok(Response {
                status: 200,
                headers: vec![],
                body: body.to_string().into(),
            }))
        });
        assert_no_trap(world.host.diff(&subject, &input), &input);
        assert_no_trap(
            world.drive(world.host.run(pick(rng, &VERBS), &subject, input.clone(), drop)).unwrap(),
            &input,
        );
    });
}
