//! What a release stored for a team: a state in S3, and a plan that was saved against it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ekstep_host::typed::digest;

use super::{copy, freeze_cloud, frozen, thaw_cloud};
use crate::support::binary::User;
use crate::support::bucket::Bucket;
use crate::support::served::Served;
use crate::support::*;

const TIME_SCALE: f64 = 200.0;
const OBJECTS: &str = "bucket.json";
const FILES: [&str; 2] = ["ekstep.yaml", "saved.plan"];

fn start() -> (User, Served, Bucket) {
    let (mut user, bucket) = (User::new(), Bucket::start());
    let cloud = Served::start(&mut user, TIME_SCALE);
    bucket.serve(&mut user);
    (user, cloud, bucket)
}

/// The stack file and the saved plan both replace the group that the state holds.
pub fn freeze(folder: &Path) {
    let (user, cloud, bucket) = start();
    let stack = |size: u32| {
        with(workers(json!({ "diskSize": size })), json!({ "state": "s3://team/ekstep" }))
    };
    user.write("ekstep.yaml", stack(20).to_string());
    user.ok(&format!("apply --yes --time-scale {TIME_SCALE}"));
    user.write("ekstep.yaml", stack(50).to_string());
    user.ok("plan --out saved.plan");
    FILES.iter().for_each(|file| copy(&user.path(file), &folder.join(file)));
    freeze_cloud(&cloud, folder);
    let objects: BTreeMap<_, _> =
        bucket.keys("").into_iter().map(|key| (key.clone(), bucket.read(&key))).collect();
    fs::write(folder.join(OBJECTS), format!("{:#}\n", json!(objects))).unwrap();
}

fn thaw(folder: &Path) -> (User, Served, Bucket) {
    let (user, cloud, bucket) = start();
    FILES.iter().for_each(|file| copy(&folder.join(file), &user.path(file)));
    thaw_cloud(&cloud, folder);
    let objects = fs::read(folder.join(OBJECTS)).unwrap();
    for (key, body) in serde_json::from_slice::<BTreeMap<String, String>>(&objects).unwrap() {
        assert_eq!(bucket.send("PUT", &key, &body).status, 200);
    }
    (user, cloud, bucket)
}

/// A plan is bound to the component that made it. This binds it to today's.
fn with_todays_component(plan: &str) -> String {
    let (heading, body) = plan.trim_end().split_once('\n').unwrap();
    let mut heading: Value = serde_json::from_str(heading).unwrap();
    let body = body.replace(heading["component"].as_str().unwrap(), ekstep_embedded::DIGEST);
    heading["component"] = ekstep_embedded::DIGEST.into();
    heading["digest"] = digest(&body).into();
    format!("{heading}\n{body}\n")
}

#[test]
fn its_state_in_s3_opens_whole_and_its_saved_plan_is_applied() {
    for folder in frozen("team") {
        let (user, cloud, _bucket) = thaw(&folder);
        let group = || <[Value; 1]>::try_from(cloud.with(|it, now| it.nodegroups(now))).unwrap();
        let [old] = group();
        assert_eq!(
            user.json("state show It")[0]["attributes"]["nodegroupArn"],
            old["nodegroupArn"]
        );

        user.write("saved.plan", with_todays_component(&user.read("saved.plan")));
        let applied = user.ok(&format!("apply --plan saved.plan --time-scale {TIME_SCALE}"));
        assert_contains(applied, &["1 replaced"]);
        assert_eq!(group()[0]["diskSize"], 50);
        user.ok("plan --detailed-exitcode");
    }
}
