//! The state that a release stored for the kinds outside EKS, with today's binary.
//!
//! The cloud is a live server that holds the release's objects again, so today's component may
//! send whichever reads it likes.

use super::cloud::{Cloud, Family};
use super::frozen;
use super::journals::{attributes_by_id, calls};

/// `objects` quotes the API server, whose resource versions start again when it is restored.
const NOT_RESTORED: [&str; 1] = ["objects"];

fn plans_clean_and_is_destroyed(family: Family) {
    for folder in frozen(family.folder()) {
        let Some(cloud) = Cloud::thaw(family, &folder) else { return };
        let user = cloud.user();
        user.ok("plan -f s.yaml --detailed-exitcode");
        let plan = user.json("plan -f s.yaml --record plan.jsonl");
        assert_eq!(user.json("output"), plan["outputs"]);

        let today = attributes_by_id(&calls(&user.path("plan.jsonl")));
        let released = attributes_by_id(&calls(&folder.join("journal.jsonl.gz")));
        assert_eq!(released.len(), plan["resources"].as_array().unwrap().len());
        for (id, attributes) in released {
            for (name, value) in attributes.as_object().unwrap() {
                if !name.starts_with('$') && !NOT_RESTORED.contains(&name.as_str()) {
                    assert_eq!(&today[&id][name], value, "{id}.{name}");
                }
            }
        }
        cloud.destroy();
    }
}

fn is_updated_in_place(family: Family) {
    for folder in frozen(family.folder()) {
        let Some(cloud) = Cloud::thaw(family, &folder) else { return };
        cloud.edit_in_place();
        cloud.destroy();
    }
}

#[test]
fn aws_state_plans_clean_and_is_destroyed() {
    plans_clean_and_is_destroyed(Family::Aws);
}

#[test]
fn aws_state_is_updated_in_place() {
    is_updated_in_place(Family::Aws);
}

#[test]
fn kubernetes_state_plans_clean_and_is_destroyed() {
    plans_clean_and_is_destroyed(Family::Kubernetes);
}

#[test]
fn kubernetes_state_is_updated_in_place() {
    is_updated_in_place(Family::Kubernetes);
}
