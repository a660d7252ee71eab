//! Clients written for real AWS check the simulator that the other tests lean on.

use ekstep_sim::Cloud;

use crate::support::binary::{Ran, User};
use crate::support::moto::python_tool;
use crate::support::served::Served;
use crate::support::*;
use crate::terraform::Terraform;

#[test]
fn terraforms_aws_provider_creates_updates_and_deletes() {
    let Some(terraform) = Terraform::new("terraform") else { return };
    terraform.user.write("provider.tf", "");
    terraform.write(include_str!("eks.tf"));
    for (later, outcome) in [(false, "7 added"), (true, "1 added, 6 changed, 1 destroyed")] {
        terraform.user.write("terraform.tfvars", format!("later = {later}"));
        assert_contains(terraform.apply(), &[outcome]);
    }
    let [group] = terraform.groups().try_into().unwrap();
    let found = ["/version", "/scalingConfig/desiredSize", "/labels", "/taints/0/key"]
        .map(|it| group.pointer(it));
    assert_eq!(json!(found), json!(["1.32", 3, { "round": "two", "new": "yes" }, "new"]));
    assert_contains(terraform.expect(0, "destroy -auto-approve"), &["7 destroyed"]);
    assert_eq!(terraform.cloud.with(Cloud::clusters).len(), 1);
}

#[test]
fn terraforms_aws_provider_builds_what_a_cluster_stands_on() {
    let Some(terraform) = Terraform::new("terraform") else { return };
    terraform.user.write("provider.tf", "");
    terraform.write(include_str!("account.tf"));
    let before = terraform.cloud.with(Cloud::inventory);
    for (later, outcome) in [(false, "24 added"), (true, "0 added, 13 changed, 0 destroyed")] {
        terraform.user.write("terraform.tfvars", format!("later = {later}"));
        assert_contains(terraform.apply(), &[outcome]);
    }
    // That provider watches a deleted queue for two minutes of real time.
    terraform.expect(0, "state rm aws_sqs_queue.it");
    terraform.expect(0, "destroy -auto-approve");
    let mut left = terraform.cloud.with(Cloud::inventory);
    left.retain(|it| !before.contains(it));
    assert_eq!(left, ["arn:aws:sqs:us-east-1:123456789012:shop"]);
}

#[test]
fn the_aws_cli_and_its_waiters_create_update_and_delete() {
    let mut user = User::new();
    user.set("AWS_DEFAULT_REGION", "us-east-1");
    let served = Served::start(&mut user, 20_000.0);
    let run = |line: &str| {
        Ran::of(
            user.program(python_tool("aws"))
                .arg("eks")
                .args(line.replace("ROLE", ROLE).split_whitespace()),
        )
    };
    let aws = |line: &str| {
        let ran = run(line);
        assert_eq!(ran.code, 0, "{line}: {}", ran.err);
        serde_json::from_str::<Value>(&ran.out).unwrap_or_default()
    };
    let (group, profile, addon) =
        ("--nodegroup-name web", "--fargate-profile-name batch", "--addon-name coredns");
    let inside = |line: String| aws(&format!("{line} --cluster-name main"));
    let finish = |update: Value, of: &str| {
        let line = format!(
            "describe-update --name main --update-id {} {of}",
            update["update"]["id"].as_str().unwrap()
        );
        let mut statuses = std::iter::repeat_with(|| aws(&line)["update"]["status"].take());
        assert_eq!(statuses.find(|status| status != "InProgress").unwrap(), "Successful");
    };

    aws(
        "create-cluster --name main --kubernetes-version 1.31 --role-arn ROLE --resources-vpc-config subnetIds=subnet-0a,subnet-0b",
    );
    aws("wait cluster-active --name main");
    let create_group = format!(
        "create-nodegroup {group} --node-role ROLE --subnets subnet-0a --cluster-name main"
    );
    served.with(|cloud, _| cloud.doom(Doom::NodegroupCreate));
    aws(&create_group);
    assert_contains(
        run(&format!("wait nodegroup-active {group} --cluster-name main")).err,
        &["terminal failure state"],
    );
    assert_contains(run(&create_group).err, &["(ResourceInUseException)"]);
    inside(format!("delete-nodegroup {group}"));
    inside(format!("wait nodegroup-deleted {group}"));
    aws(&create_group);
    inside(format!("wait nodegroup-active {group}"));
    // This one takes long enough for its waiter to look more than once.
    served.with(|cloud, _| cloud.settings_mut().durations.profile_create = 2000 * MINUTE);
    inside(format!(
        "create-fargate-profile {profile} --pod-execution-role-arn ROLE --selectors namespace=batch"
    ));
    inside(format!("wait fargate-profile-active {profile}"));
    inside(format!("create-addon {addon}"));
    inside(format!("wait addon-active {addon}"));

    finish(aws("update-cluster-version --name main --kubernetes-version 1.32"), "");
    finish(inside(format!("update-nodegroup-version {group}")), group);
    finish(
        inside(format!(
            "update-nodegroup-config {group} --labels addOrUpdateLabels={{a=b}} --scaling-config maxSize=7"
        )),
        group,
    );
    finish(
        inside(format!("update-addon {addon} --configuration-values {{\"replicaCount\":3}}")),
        addon,
    );
    let described = inside(format!("describe-nodegroup {group}"))["nodegroup"].take();
    assert_eq!(
        json!([described["version"], described["labels"], described["scalingConfig"]["maxSize"]]),
        json!(["1.32", { "a": "b" }, 7])
    );
    assert_eq!(aws("list-clusters --page-size 1")["clusters"], json!(["demo", "main"]));

    for (noun, name) in [("addon", addon), ("fargate-profile", profile), ("nodegroup", group)] {
        inside(format!("delete-{noun} {name}"));
        inside(format!("wait {noun}-deleted {name}"));
    }
    aws("delete-cluster --name main");
    aws("wait cluster-deleted --name main");
    assert_contains(run("describe-cluster --name main").err, &["(ResourceNotFoundException)"]);
}
