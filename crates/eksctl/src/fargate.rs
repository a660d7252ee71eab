//! Fargate profiles, which share one role.

use crate::config::Field;
use crate::network::{Network, Tier};
use crate::roles::Role;
use crate::stack::{CLUSTER_NAME, Id, Stack, props};

pub(crate) fn declare(stack: &mut Stack, root: &Field, network: &Network) -> Vec<Id> {
    let iam = root.get("iam");
    let mut shared_role = iam.get("fargatePodExecutionRoleARN").text();
    // The boundary says nothing while there is no profile, and so no role.
    let boundary = iam.get("fargatePodExecutionRolePermissionsBoundary").text();
    let mut profiles = Vec::new();
    for profile in root.get("fargateProfiles").items() {
        let Some(name) = profile.get("name").required() else { continue };
        let role = profile.get("podExecutionRoleARN").text().unwrap_or_else(|| {
            let role = Role { boundary: boundary.clone(), ..Role::preset("fargate") };
            shared_role.get_or_insert_with(|| role.declare(stack, "Fargate")).clone()
        });
        let props = props! {
            "clusterName": CLUSTER_NAME,
            "fargateProfileName": name,
            "podExecutionRoleArn": role,
            "subnets": network.choose(Tier::Private, &profile.get("subnets").items()),
            "selectors": profile.get("selectors").whole(),
            "tags": profile.get("tags").texts_by_key(),
        };
        profiles.push(stack.declare(&name, "AWS.EKS.FargateProfile", props));
    }
    profiles
}
