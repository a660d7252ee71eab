//! What a release's operator stored in a cluster: its Accounts, its Stacks and their states.

use std::path::Path;

use super::cloud::{freeze_objects, thaw_objects};
use super::{freeze_cloud, frozen, thaw_cloud};
use crate::operator::lab::{Lab, SHOP, sized, until};
use crate::support::*;

pub fn freeze(folder: &Path) {
    let (lab, mut operator) = Lab::running().unwrap();
    lab.establish(SHOP, sized("large"), json!({}));
    operator.signal("TERM");
    operator.process.0.wait().unwrap();
    let mut objects = lab.server.stored();
    objects.retain(|key, object| {
        key.starts_with("/registry/ekstep.dev/") || object["type"] == "ekstep.dev/state"
    });
    freeze_cloud(&lab.cloud, folder);
    freeze_objects(&objects, folder);
}

#[test]
fn its_stacks_are_taken_over_with_no_write_to_the_cloud() {
    for folder in frozen("operator") {
        let Some(lab) = thaw_objects(&folder).and_then(Lab::in_cluster) else { return };
        thaw_cloud(&lab.cloud, &folder);
        let line = format!("state show It --state kubernetes://ekstep --stack {SHOP}");
        let stored = lab.server.user.json(&line);
        assert_eq!(stored[0]["attributes"]["nodegroupArn"], lab.group()["nodegroupArn"]);

        let operator = lab.operator("");
        // The stored status says `Reconciled` already, so only the count shows how this pass ended.
        until(|| operator.metric(r#"ekstep_passes_total{reason="Reconciled"}"#) >= 1.0);
        assert_eq!(lab.cloud.writes(), [""; 0]);

        lab.retag("team", "other");
        lab.request(SHOP);
        until(|| lab.group()["tags"]["team"] == "shop");
    }
}
