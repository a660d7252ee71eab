//! `AWS.EKS.PodIdentityAssociation`: the IAM role of a service account.

mod check;
mod diff;
mod model;

use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::{Call, Subject, Timeouts};
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::kind::{Input, Kind, Reading};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::MINUTE_MS;
use super::collection::{Collection, Naming};
use super::object::{Object, keep};
use super::parent::Parent;
use super::target::Target;

pub(super) const ASSOCIATIONS: Collection = Collection {
    noun: "pod identity association",
    action: "PodIdentityAssociation",
    segment: "pod-identity-associations",
    item_key: "association",
    list_key: "associations",
    name_key: "serviceAccount",
    arn_key: "associationArn",
    arn_type: "podidentityassociation",
    naming: Naming::Namespaced("associationId"),
    curable: false,
    attributes: keep::<model::Attributes>,
    complete: None,
};

pub(crate) struct PodIdentityAssociation;

impl Kind for PodIdentityAssociation {
    const NAME: &str = "AWS.EKS.PodIdentityAssociation";
    const FIELDS: Fields = Fields {
        keys: &["clusterName", "namespace", "serviceAccount"],
        immutable: &["/clusterName", "/namespace", "/serviceAccount"],
        stable: &["associationArn", "associationId", "namespace", "serviceAccount", "clusterName"],
        echoed: &["clusterName", "namespace", "roleArn", "serviceAccount"],
    };
    const TIMEOUTS: Timeouts = Timeouts { timeout_ms: 10 * MINUTE_MS, queue_length: 1 };
    const READS: &[&str] = &[
        "eks:DescribeCluster",
        "eks:DescribePodIdentityAssociation",
        "eks:ListPodIdentityAssociations",
    ];
    const WRITES: &[&str] = &[
        "eks:CreatePodIdentityAssociation",
        "eks:DeletePodIdentityAssociation",
        "eks:TagResource",
        "eks:UntagResource",
        "eks:UpdatePodIdentityAssociation",
    ];

    type Props = model::Props;
    type Attributes = model::Attributes;

    fn check(props: &Self::Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff) {
        ASSOCIATIONS.diff(&input.json, owner, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions) {
        ASSOCIATIONS.permissions(
            &input.json,
            subject,
            &["eks:UpdatePodIdentityAssociation"],
            permissions,
        );
        permissions.pass_role(&input.json.props["roleArn"], &["iam:GetRole"]);
    }

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        ASSOCIATIONS.read(call, &input.json).await
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        let mut problems = Problems::ignoring(input.json.unknown.clone());
        Parent::find(call, &input.json).await?.check_role(
            &input.props.role_arn,
            "/roleArn",
            &mut problems,
        );
        problems.finish().map(drop)
    }

    async fn reconcile(call: &Call, mut input: Input<Self>) -> Result<Value> {
        let target = Target::in_place(&ASSOCIATIONS, call, &input.json)?;
        let props = &input.props;
        let body = json!({
            "roleArn": props.role_arn,
            "targetRoleArn": props.target_role_arn,
            "disableSessionTags": props.disable_session_tags,
        });
        let association = target.ensure(&body, &props.tags).await?;
        let association = target.take_over(association, &mut input).await?;
        let needed = |it: &Object| {
            let update = |body| {
                Rest::eks("UpdatePodIdentityAssociation", "POST", it.path.clone()).body(&body)
            };
            Ok(diff::request(&input, &it.typed()?).into_iter().map(update).collect())
        };
        Ok(target.converge_at_once(association, "updating", &needed).await?.attributes)
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        Target::require(&ASSOCIATIONS, call, &input.json)?.delete().await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        ASSOCIATIONS.list(call).await
    }

    async fn export(call: &Call, it: &Value) -> Result<Option<Value>> {
        let props = json!({
            "roleArn": it["roleArn"],
            "targetRoleArn": it.get("targetRoleArn").filter(|arn| *arn != ""),
            "disableSessionTags": it.get("disableSessionTags").filter(|disabled| *disabled == true),
        });
        let title = format!("{} identity", it["serviceAccount"].as_str().unwrap_or_default());
        Ok(it["ownerArn"].is_null().then(|| ASSOCIATIONS.export(call, it, &title, props)))
    }
}
