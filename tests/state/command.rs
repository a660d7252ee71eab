//! The binary with its state in ministack's S3, and its resources in the simulator.

use std::time::Duration;

use ekstep_sim::{Cloud, Settings, Stored};

use crate::support::binary::{Running, User};
use crate::support::bucket::Bucket;
use crate::support::served::Served;
use crate::support::server::Server;
use crate::support::*;

const APPLY: &str = "apply -f s.yaml --yes --time-scale 2000";
const HEAD: &str = "ekstep/shop/dev/state.json";

fn shared(stack: Value) -> Value {
    with(stack, json!({ "state": "s3://team/ekstep" }))
}

struct Team {
    ann: User,
    bob: User,
    cloud: Served,
    bucket: Bucket,
}

impl Team {
    /// Each has the same file, in a folder of their own.
    fn with(stack: Value) -> Self {
        let stack = shared(stack);
        let (mut ann, mut bob, bucket) = (User::with(&stack), User::with(&stack), Bucket::start());
        let cloud = Served::start(&mut ann, 2000.0);
        bucket.serve(&mut ann);
        bob.env.clone_from(&ann.env);
        ann.set("USER", "ann");
        bob.set("USER", "bob");
        Team { ann, bob, cloud, bucket }
    }

    fn groups(&self) -> Vec<Value> {
        self.cloud.with(Cloud::nodegroups)
    }

    /// Ann's apply, which has sent its create and will not look again for minutes.
    fn start_slow_apply(&self) -> Running {
        let apply = self.ann.start("apply -f s.yaml --yes --time-scale 0.01");
        while self.groups().is_empty() {
            std::thread::sleep(Duration::from_millis(20));
        }
        apply
    }
}

#[test]
fn two_laptops_share_one_state() {
    let team = Team::with(workers(json!({})));
    team.ann.ok(APPLY);
    team.bob.write("s.yaml", shared(workers(json!({ "diskSize": 50 }))).to_string());
    assert_contains(team.bob.ok(APPLY), &["1 replaced"]);
    team.ann.write("s.yaml", team.bob.read("s.yaml"));
    team.ann.ok("plan -f s.yaml --detailed-exitcode");
    assert_eq!(team.groups().len(), 1);
    assert!(!team.ann.path(".ekstep").exists() && !team.bob.path(".ekstep").exists());

    let history = team.ann.json("state history -f s.yaml");
    assert_contains(&history[0], &["bob@", "1 replaced"]);
    assert_contains(&history[1], &["ann@", "1 created"]);
    team.ann.ok("destroy -f s.yaml --yes --stage mistyped");
    assert_eq!(team.bob.json("state list --state s3://team/ekstep")[0]["id"], "It");
    team.ann.ok("destroy -f s.yaml --yes --time-scale 2000");
    assert_eq!(team.bob.json("state list --stage dev --state s3://team/ekstep"), json!([]));
}

#[test]
fn a_killed_run_leaves_no_lock_to_clear() {
    let team = Team::with(workers(json!({})));
    drop(team.start_slow_apply());
    team.bob.ok("plan -f s.yaml");
    for command in [APPLY, "state copy backup -f s.yaml"] {
        let refusal = team.bob.fails(&format!("{command} --lock-timeout 0s"));
        assert_contains(refusal, &["locked by ann@"]);
    }

    let ran = team.bob.run(APPLY);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_contains(ran.err, &["Waiting up to", "is locked by ann@", "(apply, since "]);
    assert_eq!(team.groups().len(), 1);
    assert_eq!(team.bob.json("state history -f s.yaml")[1]["result"], "unfinished");
}

#[test]
fn unlock_stops_the_run_that_held_the_lease() {
    let team = Team::with(workers(json!({})));
    let mut apply = team.start_slow_apply();
    assert_contains(team.bob.ok("state unlock -f s.yaml"), &["Ended the lease of ann@"]);
    apply.await_line("this run has lost its lease");
    assert_eq!(apply.0.wait().unwrap().code(), Some(1));
    team.bob.ok(&format!("{APPLY} --lock-timeout 0s"));
    assert_eq!(team.groups().len(), 1);
    assert_contains(team.bob.ok("state unlock -f s.yaml"), &["is not locked"]);
}

#[test]
fn ctrl_c_releases_the_lease() {
    let team = Team::with(workers(json!({})));
    let mut apply = team.start_slow_apply();
    let interrupt = format!("kill -INT {}", apply.0.id());
    assert!(team.ann.program("/bin/sh").args(["-c", &interrupt]).status().unwrap().success());
    apply.0.wait().unwrap();
    team.bob.ok(&format!("{APPLY} --lock-timeout 0s"));
}

#[test]
fn a_state_is_looked_into_and_a_resource_is_forgotten() {
    let team = Team::with(stack(json!({ "It": group(json!({})), "Access": entry(json!({})) })));
    team.ann.ok(APPLY);
    let bob = &team.bob;
    assert_contains(bob.ok("state list -f s.yaml"), &["Access", "AWS.EKS.Nodegroup", "ready"]);
    let shown = bob.json("state show It -f s.yaml");
    assert_eq!(shown[0]["attributes"]["nodegroupArn"], team.groups()[0]["nodegroupArn"]);
    assert_contains(bob.fails("state forget It Acess -f s.yaml"), &["`Acess`", "`Access`"]);
    assert_eq!(bob.json("state list -f s.yaml").as_array().unwrap().len(), 2);

    bob.ok("state forget It -f s.yaml");
    bob.write("s.yaml", shared(stack(json!({ "Access": entry(json!({})) }))).to_string());
    bob.ok("plan -f s.yaml --prune --detailed-exitcode");
    bob.ok("destroy -f s.yaml --yes");
    assert_eq!(team.groups().len(), 1);
}

#[test]
fn a_state_of_the_first_release_moves_to_s3_and_back_and_plans_clean() {
    let team = Team::with(workers(json!({})));
    let (ann, bob, frozen) = (&team.ann, &team.bob, root().join("tests/compat/0.1.0"));
    let read = |name: &str| std::fs::read(frozen.join(name)).unwrap();
    ann.write("cloud.json", read("simulated/cloud.json"));
    let mut stored = Stored::open(&ann.path(""), Settings::default()).unwrap();
    team.cloud.with(|cloud, _| std::mem::swap(cloud, stored.cloud_mut()));
    std::fs::create_dir(ann.path(".ekstep")).unwrap();
    ann.write(".ekstep/state.db", read("simulated/state.db"));
    bob.write("s.yaml", [b"state: s3://team/ekstep\n".to_vec(), read("stack.yaml")].concat());

    assert_contains(
        ann.ok("state copy .ekstep s3://team/ekstep"),
        &["resources of stack `platform`"],
    );
    bob.ok("plan -f s.yaml --detailed-exitcode");
    assert_eq!(bob.json("state list -f s.yaml"), ann.json("state list"));
    assert_eq!(bob.json("output -f s.yaml"), ann.json("output"));
    assert_contains(ann.fails("state copy s3://team/ekstep"), &["holds resources already"]);

    bob.ok("state copy backup -f s.yaml");
    bob.ok("plan -f s.yaml --detailed-exitcode --state backup");
    assert_eq!(bob.json("state show System --state backup"), ann.json("state show System"));
}

#[test]
fn a_bucket_that_does_not_exist_is_no_empty_state() {
    let team = Team::with(workers(json!({})));
    for command in ["plan", "apply --yes", "destroy --yes", "state list"] {
        let said = team.ann.fails(&format!("{command} -f s.yaml --state s3://taem/ekstep"));
        assert_contains(said, &["s3://taem/ekstep", "NoSuchBucket"]);
    }
    assert_eq!(team.groups().len(), 0);
}

#[test]
fn a_damaged_state_is_refused_and_left_as_it_is() {
    let team = Team::with(only(entry(json!({}))));
    team.ann.ok(APPLY);
    let cut = &team.bucket.read(HEAD)[..100];
    team.bucket.send("PUT", HEAD, cut);
    assert_contains(team.bob.fails(APPLY), &["is damaged"]);
    assert_eq!(team.bucket.read(HEAD), cut);
}

#[test]
fn every_object_is_written_with_the_kms_key() {
    let key = "arn:aws:kms:us-east-1:123456789012:key/1234";
    let mut user = User::with(&with(shared(only(entry(json!({})))), json!({ "stateKmsKey": key })));
    let _moto = moto::start_empty(&mut user);
    moto::boto(&user, "client('s3').create_bucket(Bucket='team')");
    let mut writer = User::new();
    writer.write("s.yaml", user.read("s.yaml"));
    writer.set("AWS_ENDPOINT_URL_S3", user.endpoint());
    let _cloud = Served::start(&mut writer, 1.0);
    writer.ok(APPLY);
    let keys = "{client('s3').head_object(Bucket='team', Key=it['Key']).get('SSEKMSKeyId'): 1 \
                for it in client('s3').list_objects_v2(Bucket='team')['Contents']}";
    assert_eq!(moto::boto(&user, keys), json!({ key: 1 }));
}

#[test]
fn a_server_that_ignores_conditions_is_refused_before_the_cloud_is_written_to() {
    let mut user = User::with(&shared(workers(json!({}))));
    let Some(_garage) = super::garage::start(&mut user) else { return };
    let cloud = Server::quiet();
    user.set("AWS_ENDPOINT_URL", &cloud.url());
    assert_contains(user.fails(APPLY), &["its server ignores If-"]);
    assert_eq!(cloud.heads(), [""; 0]);
}

#[test]
fn the_least_policy_covers_the_states_objects_and_no_others() {
    let key = "arn:aws:kms:us-east-1:123456789012:key/1234";
    let user = User::with(&with(shared(workers(json!({}))), json!({ "stateKmsKey": key })));
    let (all, reads) =
        (user.ok("iam-policy -f s.yaml"), user.ok("iam-policy -f s.yaml --read-only"));
    let writes = ["s3:PutObject", "s3:DeleteObject", "kms:GenerateDataKey"];
    assert_contains(&all, &writes);
    assert!(!writes.iter().any(|action| reads.contains(action)), "{reads}");
    for policy in [all, reads] {
        let objects = r#""arn:*:s3:::team/ekstep/shop/dev/*""#;
        assert_contains(policy, &["s3:GetObject", "s3:ListBucket", "kms:Decrypt", objects, key]);
    }
}
