//! The props that describe an existing profile, without what EKS would choose anyway.

use ekstep_machine::Io;
use ekstep_resource::diff::same_set;
use ekstep_resource::error::Result;
use ekstep_resource::resource::Declaration;
use serde_json::json;

use super::model::Attributes;
use crate::cluster;

pub(super) async fn export(io: &Io, profile: &Attributes) -> Result<Declaration> {
    let cluster = cluster::describe(io, &profile.cluster_name).await?;
    let vpc = cluster.and_then(|cluster| cluster.resources_vpc_config);
    let inherits_subnets = vpc.is_some_and(|vpc| same_set(&vpc.subnet_ids, &profile.subnets));
    let props = json!({
        "podExecutionRoleArn": profile.pod_execution_role_arn,
        "selectors": profile.selectors,
        "subnets": (!inherits_subnets).then_some(&profile.subnets),
    });
    Ok(Declaration { title: profile.fargate_profile_name.clone(), props })
}
