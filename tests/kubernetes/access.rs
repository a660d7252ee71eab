//! A stack that grants its own access to a cluster.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use super::manifests::*;
use super::*;

/// While this many tokens are yet to be refused, there is no access entry.
const NEVER: i32 = i32::MAX;

/// The simulator's cluster `demo`, which refuses `lag` more requests once it has been given an access entry.
fn cluster_with_lag(lag: i32) -> Option<(ApiServer, Arc<AtomicI32>)> {
    let refusals = Arc::new(AtomicI32::new(NEVER));
    let (of_eks, of_iam) = (refusals.clone(), refusals.clone());
    let on_request = move |request: &str| {
        if request.starts_with("POST /clusters/demo/access-entries ") {
            of_eks.store(lag, SeqCst);
        }
    };
    let (server, _) = eks::start(on_request, move || of_iam.fetch_sub(1, SeqCst) <= 0)?;
    Some((server, refusals))
}

fn write_stack(server: &ApiServer, access: Value) {
    let resources = json!({
        "Access": entry(access),
        "Home": after("Access", object(namespace("shop"))),
        "It": object(config_map("shop", "a")),
        "All": after("Access", server.set("m.yaml", &[config_map("default", "b")])),
    });
    let clusters = json!({ "clusters": { "main": { "eks": "demo" } } });
    server.user.write("s.yaml", with(stack(resources), clusters).to_string());
}

#[test]
fn a_denial_just_after_a_new_access_entry_is_waited_out() {
    let Some((server, refusals)) = cluster_with_lag(30) else { return };
    write_stack(&server, json!({}));
    let ran = server.user.run("apply -f s.yaml --yes --time-scale 20");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_contains(ran.out + &ran.err, &["waiting for access", "HTTP 401"]);
    assert!(refusals.load(SeqCst) < 0 && server.live(&config_map("shop", "a")).is_object());
}

#[test]
fn what_a_stack_cannot_see_until_it_has_let_itself_in_is_planned_as_not_yet_known() {
    let Some((mut server, refusals)) = cluster_with_lag(0) else { return };
    write_stack(&server, json!({}));
    let plan = server.user.ok("plan -f s.yaml --out plan.json --time-scale 100");
    assert_contains(plan, &["is not yet known", "4 to create"]);
    server.user.ok("apply --plan plan.json --time-scale 100");

    // The API server remembers a token for a while, so this is another caller's.
    server.user.set("AWS_ACCESS_KEY_ID", "another-key");
    refusals.store(NEVER, SeqCst);
    assert_contains(server.user.fails("plan -f s.yaml --time-scale 100"), &["HTTP 401"]);
    write_stack(&server, json!({ "principalArn": "arn:aws:iam::123456789012:role/another" }));
    let plan = server.user.ok("plan -f s.yaml --out plan.json --time-scale 100");
    assert_contains(plan, &["access: denied -> (known after apply)", "3 to update"]);
    server.user.ok("apply --plan plan.json --time-scale 100");
    server.user.ok("plan -f s.yaml --detailed-exitcode");
}
