//! The steps to a launch template, and to none.

use ekstep_resource::aws::api::EC2;
use serde_json::json;

use super::LaunchTemplate;
use super::data::{Settings, request};
use super::observe::Seen;
use crate::ec2::tag_specification;
use crate::plan::Plan;
use crate::planned::Input;
use crate::writes::TOKEN;

const ADD_VERSION: &str = "CreateLaunchTemplateVersion";
const PRUNE: &str = "DeleteLaunchTemplateVersions";
/// EC2's limit for one call.
const MOST_PRUNED: usize = 200;

pub(super) fn converge(plan: &mut Plan, input: &Input<LaunchTemplate>, seen: &Seen) {
    let (props, wanted_tags) = (&input.props, plan.tags(&[]));
    let data = request(props, seen.root.as_ref(), &mut plan.diff.problems);
    let (Some(id), Some(tags)) = (&seen.id, &seen.tags) else {
        let create = json!({
            "LaunchTemplateName": plan.name,
            "LaunchTemplateData": data,
            "TagSpecification": [tag_specification("launch-template", &wanted_tags)],
            "ClientToken": TOKEN,
        });
        return plan.add("", "template", EC2.request("CreateLaunchTemplate", create));
    };
    plan.retag_ec2(id, tags, &wanted_tags);

    let new = Settings::of_new_version(props, plan.declared, &seen.settings);
    let enough = new.clone().tolerating(plan.declared, &seen.settings);
    let mut changed = plan.differing("", &seen.settings, &enough);
    if !changed.is_empty() {
        // The new version has only what is declared, and the plan must show what it lacks.
        changed = plan.differing("", &seen.settings, &new);
        plan.unsettle(&["latestVersion"]);
        let request =
            json!({ "LaunchTemplateId": id, "LaunchTemplateData": data, "ClientToken": TOKEN });
        plan.send("a new version", EC2.request(ADD_VERSION, request));
    }
    if changed.iter().any(|prop| prop != "userData") {
        plan.unsettle(&["rolloutHash"]);
    }
    if !seen.unused.is_empty()
        && plan.progress.has_sent(ADD_VERSION)
        && !plan.progress.has_sent(PRUNE)
    {
        let unused: Vec<_> = seen.unused.iter().take(MOST_PRUNED).collect();
        let request = json!({ "LaunchTemplateId": id, "LaunchTemplateVersion": unused });
        plan.send("old versions", EC2.request(PRUNE, request));
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if let Some(id) = &seen.id {
        let delete = EC2.request("DeleteLaunchTemplate", json!({ "LaunchTemplateId": id }));
        plan.remove("", "template", delete);
    }
}
