//! Plans that wait, and what an approval covers.

use super::lab::*;
use crate::support::*;

fn pending_digest(lab: &Lab) -> Value {
    lab.await_reason(SHOP, "AwaitingApproval")["pendingPlan"]["digest"].take()
}

#[test]
fn a_replacement_waits_under_one_digest_until_that_is_approved() {
    let Some((lab, mut operator)) = Lab::running() else { return };
    let of_size =
        |size| workers(json!({ "instanceTypes": [size], "scalingConfig": sizes(1, 2, 9) }));
    lab.establish(SHOP, of_size("m6i.large"), json!({}));
    let (old, writes) = (lab.group()["nodegroupName"].take(), lab.cloud.writes());
    lab.put(SHOP, of_size("m6i.xlarge"), json!({}));
    let status = lab.await_reason(SHOP, "AwaitingApproval");
    assert_eq!(holding(&status), ["Reconciling"]);
    let shown = ["[m6i.large] -> [m6i.xlarge]", "forces replacement", old.as_str().unwrap()];
    assert_contains(&status["pendingPlan"]["text"], &shown);

    // Neither another process nor an autoscaler makes it another plan.
    assert!(lab.cloud.with(|cloud, now| cloud.autoscale(now, "demo", old.as_str().unwrap(), 7)));
    operator.signal("TERM");
    operator.process.0.wait().unwrap();
    let _successor = lab.operator("");
    lab.request(SHOP);
    assert_eq!(pending_digest(&lab), status["pendingPlan"]["digest"]);
    assert_eq!(lab.cloud.writes(), writes);

    lab.approve(SHOP);
    assert_eq!(lab.await_reason(SHOP, "Reconciled").get("pendingPlan"), None);
    let group = lab.group();
    assert_eq!(
        (&group["instanceTypes"][0], &group["scalingConfig"]["desiredSize"]),
        (&json!("m6i.xlarge"), &json!(7))
    );
}

#[test]
fn an_approval_covers_neither_another_stack_file_nor_another_cloud() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    let writes = lab.cloud.writes();
    lab.put(SHOP, sized("xlarge"), json!({}));
    let first = pending_digest(&lab);
    lab.put(SHOP, sized("2xlarge"), json!({ "approvedPlan": first }));
    assert_ne!(pending_digest(&lab), first);
    lab.put(SHOP, sized("xlarge"), json!({}));
    assert_eq!(pending_digest(&lab), first);

    lab.retag("team", "other");
    lab.put(SHOP, sized("xlarge"), json!({ "approvedPlan": first }));
    assert_ne!(pending_digest(&lab), first);
    assert_eq!(lab.cloud.writes(), writes);
}

#[test]
fn removing_a_resource_and_replacing_nodes_wait_but_adding_one_does_not() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let old = group(json!({ "releaseVersion": "1.31.0-20240928" }));
    let new = group(json!({ "releaseVersion": "1.31.3-20250103" }));
    lab.establish(SHOP, stack(json!({ "G": old })), json!({}));
    lab.establish(SHOP, stack(json!({ "G": old, "E": entry(json!({})) })), json!({}));
    let writes = lab.cloud.writes();
    for resources in [json!({ "G": old }), json!({ "G": new, "E": entry(json!({})) })] {
        lab.put(SHOP, stack(resources), json!({}));
        lab.await_reason(SHOP, "AwaitingApproval");
    }
    assert_eq!(lab.cloud.writes(), writes);
}

#[test]
fn with_always_even_the_first_plan_waits_under_a_digest_that_lasts() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.put(SHOP, sized("large"), json!({ "approval": "always" }));
    let digest = pending_digest(&lab);
    lab.request(SHOP);
    assert_eq!((pending_digest(&lab), lab.cloud.writes()), (digest, vec![]));
    lab.approve(SHOP);
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.group()["status"], "ACTIVE");
}

fn versions(lab: &Lab) -> [Value; 2] {
    let mut clusters = lab.cloud.with(|cloud, now| cloud.clusters(now));
    clusters.retain(|cluster| cluster["name"] == "main");
    [clusters[0]["version"].take(), lab.group()["version"].take()]
}

#[test]
fn an_approved_upgrade_is_finished_by_the_next_leader_without_a_second_approval() {
    let Some(lab) = Lab::start() else { return };
    let mut operator = lab.operator("--lease-seconds 5");
    lab.establish(SHOP, following("1.31"), json!({}));
    lab.put(SHOP, following("1.33"), json!({}));
    assert_contains(
        &lab.approve(SHOP)["text"],
        &["In waves", "C version -> 1.32", "C version -> 1.33"],
    );
    for write in ["UpdateClusterVersion", "UpdateNodegroupVersion"] {
        until(|| lab.cloud.writes().contains(&write));
        drop(operator);
        operator = lab.operator("--lease-seconds 5");
    }
    let status =
        lab.await_status(SHOP, |it| it["pendingPlan"].is_object() || holding(it) == ["Ready"]);
    assert_eq!((status.get("pendingPlan"), status.get("approvedRun")), (None, None));
    assert_eq!(versions(&lab), ["1.33", "1.33"]);
}

#[test]
fn what_is_left_of_an_approved_plan_waits_again_once_it_does_more_or_the_approval_is_withdrawn() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, slow_to_roll("1.31.0-20240928"), json!({}));
    lab.put(SHOP, slow_to_roll("1.31.3-20250103"), json!({}));
    let digest = lab.approve(SHOP)["digest"].take();
    until(|| lab.group()["status"] == "UPDATING");
    let resumes_after = |patch: Value| {
        lab.patch(SHOP, json!({ "spec": patch }));
        let status = lab.await_status(SHOP, |it| {
            it["pendingPlan"].is_object() || it["conditions"][0]["reason"] == "Applying"
        });
        status["pendingPlan"].is_null()
    };
    assert!(resumes_after(json!({ "interval": "1h" })));
    assert!(!resumes_after(json!({ "approvedPlan": null })));
    assert!(resumes_after(json!({ "approvedPlan": digest })));
    lab.retag("added", "outside");
    assert!(!resumes_after(json!({ "interval": "2h" })));
}

#[test]
fn a_manual_pause_waits_for_an_approval_even_where_nothing_else_does() {
    let Some((lab, operator)) = Lab::running() else { return };
    let paced = |version| with(following(version), json!({ "upgrades": { "pause": "manual" } }));
    let spec = json!({ "approval": "auto", "interval": "1s" });
    lab.establish(SHOP, paced("1.31"), spec.clone());
    lab.put(SHOP, paced("1.32"), spec);
    assert_contains(
        &lab.await_reason(SHOP, "AwaitingApproval")["pendingPlan"]["text"],
        &["1 of 2 waves done"],
    );
    operator.await_passes(2);
    assert_eq!(versions(&lab), ["1.32", "1.31"]);
    lab.approve(SHOP);
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(versions(&lab), ["1.32", "1.32"]);
}

#[test]
fn an_edit_during_a_manual_pause_does_not_end_it() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let paced = |version| with(following(version), json!({ "upgrades": { "pause": "manual" } }));
    let spec = json!({ "approval": "auto" });
    lab.establish(SHOP, paced("1.31"), spec.clone());
    for version in ["1.32", "1.33"] {
        lab.put(SHOP, paced(version), spec.clone());
        lab.await_reason(SHOP, "AwaitingApproval");
        assert_eq!(versions(&lab), ["1.32", "1.31"]);
    }
}

fn size(lab: &Lab) -> Value {
    let mut groups = lab.groups();
    groups.retain(|group| group["nodegroupName"] == "web");
    groups[0]["scalingConfig"]["desiredSize"].take()
}

fn web(scaling: Value) -> Value {
    group(json!({ "nodegroupName": "web", "scalingConfig": scaling }))
}

#[test]
fn an_approval_to_end_one_node_does_not_cover_ending_many() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, only(web(sizes(1, 4, 50))), json!({}));
    let smaller = only(web(json!({ "minSize": 1, "maxSize": 3 })));
    lab.put(SHOP, smaller.clone(), json!({}));
    let digest = pending_digest(&lab);
    assert!(lab.cloud.with(|cloud, now| cloud.autoscale(now, "demo", "web", 45)));
    lab.put(SHOP, smaller, json!({ "approvedPlan": digest }));
    let status = lab.await_reason(SHOP, "AwaitingApproval");
    assert_contains(&status, &["42 nodes will be ended", "names another plan"]);
    assert_eq!(size(&lab), 45);
}

#[test]
fn a_disruption_that_shows_only_during_the_apply_waits_too() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, only(web(sizes(1, 6, 9))), json!({}));
    let bounded = web(json!({ "minSize": 1, "maxSize": "${New.scalingConfig.maxSize}" }));
    lab.put(SHOP, stack(json!({ "It": bounded, "New": group(json!({})) })), json!({}));
    let status = lab.await_reason(SHOP, "AwaitingApproval");
    assert_contains(&status["pendingPlan"]["text"], &["4 nodes will be ended"]);
    assert_eq!((size(&lab), lab.groups().len()), (json!(6), 2));
}

#[test]
fn approving_a_new_resource_does_not_approve_undoing_a_later_change_to_it() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(
        SHOP,
        stack(json!({ "Slow": slow_to_roll("1.31.0-20240928")["resources"]["It"] })),
        json!({}),
    );
    let slow = with(
        slow_to_roll("1.31.3-20250103")["resources"]["It"].take(),
        json!({ "dependsOn": ["New"] }),
    );
    lab.put(
        SHOP,
        stack(json!({ "Slow": slow, "New": entry(json!({})) })),
        json!({ "drift": "report" }),
    );
    lab.approve(SHOP);
    until(|| lab.group()["status"] == "UPDATING");
    lab.cloud.with(|cloud, now| {
        let entries = cloud.access_entries(now);
        let new = entries.iter().find(|entry| entry["tags"]["ekstep::id"] == "New").unwrap();
        assert!(cloud.force_tag(new["accessEntryArn"].as_str().unwrap(), "hotfix", Some("yes")));
    });
    lab.patch(SHOP, json!({ "spec": { "interval": "1h" } }));
    assert_contains(&lab.await_reason(SHOP, "Drifted")["pendingPlan"]["text"], &["hotfix"]);
}

#[test]
fn a_plan_too_long_for_the_status_shows_its_deletion_and_says_that_it_is_cut() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    let names: Vec<_> = (0..20).map(|number| format!("e{number}")).collect();
    let tags: Value =
        (0..45).map(|number| (format!("t{number}"), json!("x".repeat(250)))).collect();
    let wordy = entry(json!({ "principalArn": format!("{ROLE}-${{each:key}}"), "tags": tags }));
    lab.put(SHOP, stack(json!({ "A": with(wordy, json!({ "forEach": names })) })), json!({}));
    let status = lab.await_reason(SHOP, "AwaitingApproval");
    let text = status["pendingPlan"]["text"].as_str().unwrap();
    assert!(text.len() <= 192 << 10 && text.ends_with("(the rest is cut off)"));
    assert_contains(&text[..500], &["- It AWS.EKS.Nodegroup: delete"]);
}
