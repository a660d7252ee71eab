//! `AWS.EKS.FargateProfile`: which pods run on Fargate. Only its tags can change in place.

mod check;
mod diff;
mod model;

use ekstep_resource::call::{Call, Subject, Timeouts};
use ekstep_resource::diff::{Diff, Fields, same_set};
use ekstep_resource::error::Result;
use ekstep_resource::kind::{Input, Kind, Reading};
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::MINUTE_MS;
use super::cluster::CLUSTERS;
use super::collection::{Collection, Naming};
use super::object::keep;
use super::parent::Parent;
use super::target::Target;

pub(super) const PROFILES: Collection = Collection {
    noun: "Fargate profile",
    action: "FargateProfile",
    segment: "fargate-profiles",
    item_key: "fargateProfile",
    list_key: "fargateProfileNames",
    name_key: "fargateProfileName",
    arn_key: "fargateProfileArn",
    arn_type: "fargateprofile",
    naming: Naming::Free(NameRule {
        max_length: 63,
        reserved_prefix: Some("eks-"),
        lower_case: false,
    }),
    curable: false,
    complete: None,
    attributes: keep::<model::Attributes>,
};

pub(crate) struct FargateProfile;

impl Kind for FargateProfile {
    const NAME: &str = "AWS.EKS.FargateProfile";
    const FIELDS: Fields = Fields {
        keys: &["clusterName", "fargateProfileName"],
        immutable: &[
            "/clusterName",
            "/fargateProfileName",
            "/podExecutionRoleArn",
            "/selectors",
            "/subnets",
        ],
        stable: &["fargateProfileArn", "fargateProfileName", "clusterName"],
        echoed: &["clusterName", "fargateProfileName", "podExecutionRoleArn", "subnets"],
    };
    // A cluster holds ten profiles by default and changes one at a time.
    const TIMEOUTS: Timeouts = Timeouts { timeout_ms: 30 * MINUTE_MS, queue_length: 10 };
    const READS: &[&str] =
        &["eks:DescribeCluster", "eks:DescribeFargateProfile", "eks:ListFargateProfiles"];
    const WRITES: &[&str] = &[
        "eks:CreateFargateProfile",
        "eks:DeleteFargateProfile",
        "eks:TagResource",
        "eks:UntagResource",
    ];

    type Props = model::Props;
    type Attributes = model::Attributes;

    fn check(props: &Self::Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff) {
        PROFILES.diff(&input.json, owner, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions) {
        PROFILES.permissions(&input.json, subject, &[], permissions);
        permissions.pass_role(&input.json.props["podExecutionRoleArn"], &["iam:GetRole"]);
        permissions.link_service("eks-fargate");
    }

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        PROFILES.read(call, &input.json).await
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        let mut problems = Problems::ignoring(input.json.unknown.clone());
        Parent::find(call, &input.json).await?.check_role(
            &input.props.pod_execution_role_arn,
            "/podExecutionRoleArn",
            &mut problems,
        );
        // A quota may have been raised, but deleting the only profile is no way to find out.
        let proven = |old: &model::Attributes| check::over_quota(&old.selectors).is_some();
        if call.options.delete_first
            && !input.replaces.as_ref().is_some_and(|old| proven(&old.attributes))
            && let Some(excess) = check::over_quota(&input.props.selectors)
        {
            problems.add("/selectors", format!("{excess}; try it under another name first"));
        }
        problems.finish().map(drop)
    }

    async fn reconcile(call: &Call, mut input: Input<Self>) -> Result<Value> {
        let target = Target::in_place(&PROFILES, call, &input.json)?;
        let body = json!({
            "podExecutionRoleArn": input.props.pod_execution_role_arn,
            "selectors": input.props.selectors,
            "subnets": input.props.subnets,
        });
        let profile = target.ensure(&body, &input.props.tags).await?;
        target.require_alive(&profile)?;
        Ok(target.take_over(profile, &mut input).await?.attributes)
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        Target::require(&PROFILES, call, &input.json)?.delete().await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        PROFILES.list(call).await
    }

    async fn export(call: &Call, profile: &Value) -> Result<Option<Value>> {
        let cluster = profile["clusterName"].as_str().unwrap_or_default();
        let cluster = CLUSTERS
            .describe(&call.io, cluster, cluster)
            .await?
            .map(|it| it.attributes)
            .unwrap_or_default();
        let inherited = cluster["resourcesVpcConfig"]["subnetIds"].as_array();
        let is_inherited =
            |subnets: &&Vec<Value>| inherited.is_some_and(|it| same_set(it, subnets));
        let props = json!({
            "podExecutionRoleArn": profile["podExecutionRoleArn"],
            "selectors": profile["selectors"],
            "subnets": profile["subnets"].as_array().filter(|subnets| !is_inherited(subnets)),
        });
        Ok(Some(PROFILES.export(
            call,
            profile,
            profile["fargateProfileName"].as_str().unwrap_or_default(),
            props,
        )))
    }
}
