//! Where the operator keeps a state, and how one moves in and out.

use super::lab::*;
use crate::support::moto::{self, boto};
use crate::support::*;

#[test]
fn a_stack_moves_from_the_command_to_the_operator_and_back_with_no_change_in_the_cloud() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let (user, file) = (&lab.server.user, sized("large"));
    user.write("ekstep.yaml", file.to_string());
    user.ok(&format!("apply --yes --time-scale {TIME_SCALE}"));
    let writes = lab.cloud.writes();

    user.ok("state copy .ekstep kubernetes://ekstep");
    let existing = |object| json!({ "object": object, "stack": "shop", "stage": "dev" });
    lab.account("main", json!({ "existingStacks": [existing(SHOP)] }));
    let status = lab.establish(SHOP, file, json!({}));
    assert_eq!(
        status["state"],
        json!({ "location": "kubernetes://ekstep", "stack": "shop", "stage": "dev" })
    );

    lab.account("main", json!({ "existingStacks": [existing(SHOP), existing("blog/shop")] }));
    assert_contains(&lab.await_reason(SHOP, "InvalidStack")["problems"], &["to blog/shop"]);
    lab.account("main", json!({}));
    lab.await_status(SHOP, |status| status["problems"].to_string().contains("cannot become"));

    lab.delete(SHOP);
    user.ok("state copy kubernetes://ekstep?context=test back");
    user.ok("plan --state back --detailed-exitcode");
    assert_eq!(lab.cloud.writes(), writes);
}

#[test]
fn a_stack_that_the_operator_has_made_moves_to_the_command_under_the_objects_name() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    lab.delete(SHOP);
    let user = &lab.server.user;
    user.write("ekstep.yaml", with(sized("large"), json!({ "stack": SHOP })).to_string());
    assert_contains(user.ok("state copy kubernetes://ekstep .ekstep"), &["Copied 1 resource"]);
    user.ok("plan --detailed-exitcode");
}

#[test]
fn the_resources_are_the_accounts_roles_and_the_states_are_in_its_bucket() {
    let Some(mut lab) = Lab::start() else { return };
    let _moto = moto::start_empty(&mut lab.pod);
    boto(&lab.pod, "client('s3').create_bucket(Bucket='team')");
    let _operator = lab.operator("");
    let role = json!({ "roleArn": "arn:aws:iam::222222222222:role/deploy", "externalId": "shop" });
    lab.account("main", with(role.clone(), json!({ "state": "s3://team/states" })));
    let resource = cluster(json!({ "roleArn": "arn:aws:iam::${aws:account}:role/cluster" }));
    let status =
        lab.establish(SHOP, with(only(resource), json!({ "account": "222222222222" })), json!({}));

    assert_eq!((&status["state"]["location"], lab.states()), (&json!("s3://team/states"), vec![]));
    assert_eq!(boto(&lab.pod, "client('eks').list_clusters()['clusters']"), json!([]));
    let shown = lab.pod.json("state show It --state s3://team/states --stack default/shop");
    assert_contains(&shown[0]["attributes"], &[":222222222222:cluster/main"]);

    // A state is never left behind by a change of its place.
    lab.account("main", role);
    assert_contains(&lab.await_reason(SHOP, "InvalidStack")["problems"], &["ekstep state copy"]);
    lab.pod.ok("state copy s3://team/states kubernetes://ekstep --stack default/shop");
    assert_eq!(lab.await_reason(SHOP, "Reconciled")["state"]["location"], "kubernetes://ekstep");
}

#[test]
fn a_name_that_another_account_has_given_away_is_not_free_for_a_new_object() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    lab.delete(SHOP);
    let moved = json!({ "object": "blog/shop", "stack": SHOP, "stage": "dev" });
    lab.account("blog", json!({ "existingStacks": [moved] }));
    let writes = lab.cloud.writes();
    lab.establish("blog/shop", sized("large"), json!({ "account": "blog" }));
    lab.put(SHOP, only(entry(json!({}))), json!({ "approval": "auto" }));
    assert_contains(&lab.await_reason(SHOP, "InvalidStack")["problems"], &["to blog/shop"]);
    assert_eq!(lab.cloud.writes(), writes);
}

#[test]
fn the_command_does_not_take_the_one_state_there_for_that_of_another_stacks_file() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    let user = &lab.server.user;
    user.write("ekstep.yaml", sized("large").to_string());
    assert_contains(
        user.fails("state forget It --state kubernetes://ekstep"),
        &["no state of stack `shop`"],
    );
    assert_contains(
        user.ok("state list --state kubernetes://ekstep --stack default/shop"),
        &["It"],
    );
}
