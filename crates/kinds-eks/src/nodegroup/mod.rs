//! `AWS.EKS.Nodegroup`: a managed group of EC2 nodes.

mod aliases;
mod check;
mod config;
mod diff;
mod export;
mod model;
mod preflight;
mod propagate;
mod reconcile;
mod scaling;
mod settings;
mod version;

use ekstep_resource::call::{Call, Subject, Timeouts};
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::{Error, Result};
use ekstep_resource::json::items;
use ekstep_resource::kind::{Input, Kind, Reading};
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use serde_json::Value;

use super::MINUTE_MS;
use super::collection::{Collection, Naming};
use super::object::keep;
use super::target::Target;

pub(super) const NODEGROUPS: Collection = Collection {
    noun: "node group",
    action: "Nodegroup",
    segment: "node-groups",
    item_key: "nodegroup",
    list_key: "nodegroups",
    name_key: "nodegroupName",
    arn_key: "nodegroupArn",
    arn_type: "nodegroup",
    naming: Naming::Free(NameRule { max_length: 63, reserved_prefix: None, lower_case: false }),
    curable: false,
    complete: None,
    attributes: |mut body| {
        let groups = items(&body["resources"]["autoScalingGroups"]);
        let names = groups.filter_map(|group| group["name"].as_str()).collect();
        body.as_object_mut()?.insert("autoScalingGroupNames".into(), names);
        keep::<model::Attributes>(body)
    },
};

pub(crate) struct Nodegroup;

impl Kind for Nodegroup {
    const NAME: &str = "AWS.EKS.Nodegroup";
    const FIELDS: Fields = Fields {
        keys: &["clusterName", "nodegroupName"],
        immutable: &[
            "/amiType",
            "/capacityType",
            "/clusterName",
            "/diskSize",
            "/instanceTypes",
            "/launchTemplate/id",
            "/launchTemplate/name",
            "/nodeRole",
            "/nodegroupName",
            "/remoteAccess",
            "/subnets",
        ],
        stable: &["nodegroupArn", "nodegroupName", "clusterName"],
        echoed: &[
            "amiType",
            "capacityType",
            "clusterName",
            "diskSize",
            "labels",
            "nodeRole",
            "nodegroupName",
            "subnets",
            "version",
        ],
    };
    // Nodes get 15 minutes to join and 15 each to drain, and a failure shows after about 22.
    const TIMEOUTS: Timeouts = Timeouts { timeout_ms: 60 * MINUTE_MS, queue_length: 1 };
    const READS: &[&str] = &[
        "autoscaling:DescribeTags",
        "ec2:DescribeLaunchTemplateVersions",
        "eks:DescribeCluster",
        "eks:DescribeNodegroup",
        "eks:ListNodegroups",
        "ssm:GetParameter",
    ];
    const WRITES: &[&str] = &[
        "autoscaling:CreateOrUpdateTags",
        "autoscaling:DeleteTags",
        "eks:CreateNodegroup",
        "eks:DeleteNodegroup",
        "eks:DescribeUpdate",
        "eks:TagResource",
        "eks:UntagResource",
        "eks:UpdateNodegroupConfig",
        "eks:UpdateNodegroupVersion",
    ];

    type Props = model::Props;
    type Attributes = model::Attributes;

    fn check(props: &Self::Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff) {
        NODEGROUPS.diff(&input.json, owner, diff);
        diff::diff(input, diff);
        propagate::diff(&input.json, diff);
    }

    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions) {
        let updates =
            ["eks:DescribeUpdate", "eks:UpdateNodegroupConfig", "eks:UpdateNodegroupVersion"];
        NODEGROUPS.permissions(&input.json, subject, &updates, permissions);
        // EKS checks the role, the subnets and the template with the caller's rights.
        permissions.pass_role(
            &input.json.props["nodeRole"],
            &["iam:GetRole", "iam:ListAttachedRolePolicies"],
        );
        permissions.link_service("eks-nodegroup");
        permissions.add(&["ec2:DescribeSubnets"], "*");
        propagate::permissions(&input.json, permissions);
        if input.props.release_version.as_deref() == Some(aliases::LATEST) {
            for family in ["eks/optimized-ami", "bottlerocket"] {
                permissions.add(
                    &["ssm:GetParameter"],
                    &format!("arn:*:ssm:${{Region}}::parameter/aws/service/{family}/*"),
                );
            }
        }
        if input.json.props.get("launchTemplate").is_some() {
            permissions.add(
                &["ec2:CreateTags", "ec2:DescribeLaunchTemplateVersions", "ec2:RunInstances"],
                "*",
            );
        }
    }

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        let mut reading = NODEGROUPS.read(call, &input.json).await?;
        if let Some(group) = &mut reading.attributes {
            propagate::observe(&call.io, &input.json, group).await?;
        }
        reading.resolved =
            aliases::resolve(call, input, reading.attributes.as_ref().unwrap_or(&Value::Null))
                .await?;
        Ok(reading)
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn reconcile(call: &Call, input: Input<Self>) -> Result<Value> {
        reconcile::reconcile(call, input).await
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        Target::require(&NODEGROUPS, call, &input.json)?.delete().await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        NODEGROUPS.list(call).await
    }

    async fn export(call: &Call, group: &Value) -> Result<Option<Value>> {
        let props = export::props(&serde::Deserialize::deserialize(group).map_err(Error::input)?);
        Ok(Some(NODEGROUPS.export(
            call,
            group,
            group["nodegroupName"].as_str().unwrap_or_default(),
            props,
        )))
    }
}
