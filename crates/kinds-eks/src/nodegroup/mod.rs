//! `AWS.EKS.Nodegroup`: a managed group of EC2 nodes.

mod aliases;
mod check;
mod cni;
mod config;
mod diff;
mod drain;
mod export;
mod model;
mod preflight;
mod progress;
mod propagate;
mod reconcile;
mod scaling;
mod settings;
mod template;
mod version;

use ekstep_protocol::Members;
use ekstep_resource::Verb;
use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
use ekstep_resource::json::items;
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};
use serde::Deserialize;
use serde_json::Value;

use self::model::Props;
use self::settings::{LaunchTemplate, RemoteAccess};
use crate::collection::{self, Collection, EksKind, PathKey, eks_arn};
use crate::foundations::{self, Foundation};
use crate::object::{self, Object, Removal, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) use self::model::Attributes;

pub(crate) struct Nodegroup;

impl Resource for Nodegroup {
    const META: Meta = Meta {
        name: "AWS.EKS.Nodegroup",
        noun: "node group",
        fields: Fields {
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
        },
        naming: Naming::Generated(NameRule {
            max_length: 63,
            reserved_prefix: None,
            lower_case: false,
        }),
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        // Nodes get 15 minutes to join and 15 each to drain, and a failure shows after about 22.
        // A group with more than two batches of nodes gets longer.
        timeouts: Timeouts { timeout_ms: 60 * MINUTE_MS, queue_length: 1 },
        actions: Actions {
            read: &[
                "autoscaling:DescribeTags",
                "ec2:DescribeLaunchTemplateVersions",
                "eks:DescribeCluster",
                "eks:DescribeNodegroup",
                "eks:DescribeUpdate",
                "eks:ListAddons",
                "eks:ListNodegroups",
                "eks:ListUpdates",
                "ssm:GetParameter",
            ],
            write: &[
                "autoscaling:CreateOrUpdateTags",
                "autoscaling:DeleteTags",
                "autoscaling:DescribeAutoScalingGroups",
                "eks:CreateNodegroup",
                "eks:DeleteNodegroup",
                "eks:DescribeUpdate",
                "eks:TagResource",
                "eks:UntagResource",
                "eks:UpdateNodegroupConfig",
                "eks:UpdateNodegroupVersion",
            ],
            list: &["eks:ListClusters"],
        },
    };
    // Only a group with `drain` uses them.
    const KUBERNETES_ACTIONS: Option<Actions> = Some(Actions {
        read: &["kubernetes:Get"],
        write: &["kubernetes:Evict", "kubernetes:Patch"],
        list: &[],
    });

    type Props = Props;
    type Observed = Object<Self>;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Object<Self>>> {
        let mut seen = find::describe::<Self>(cx.io, cx.place).await?;
        // `reconcile` looks at these tags by itself, once the group is at rest.
        if let Some(group) = seen.as_mut().filter(|_| cx.call.verb == Verb::Read) {
            group.attributes.propagated_tags = propagate::observe(cx, &group.attributes).await?;
            if cx.call.options.deleting {
                drain::warn_of_delete(cx.call, &cx.input.props, &group.attributes).await;
            }
        }
        Ok(seen)
    }

    async fn candidates(call: &Call, cluster: Option<&str>) -> Result<Vec<Place>> {
        find::places::<Self>(&call.io, cluster).await
    }

    fn attributes(_: &Context<'_, Self>, seen: &Object<Self>) -> Attributes {
        seen.attributes.clone()
    }

    fn facts(input: &Input<Self>, group: &Attributes) -> Facts {
        let loss = format!("its {} will be drained and ended", group.nodes());
        object::facts(input, group, Removal { undeletable: None, loss })
    }

    fn planned(input: &Input<Self>) -> Footprint {
        foundations::planned(input)
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        object::diff(input, diff);
        diff::diff(input, diff);
        propagate::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let updates =
            ["eks:DescribeUpdate", "eks:UpdateNodegroupConfig", "eks:UpdateNodegroupVersion"];
        collection::permit(input, &updates, permissions);
        // A rollback asks when the cluster was upgraded, and progress is read off the instances.
        let cluster = eks_arn(&format!("cluster/{}", or_any(&input.json.props["clusterName"])));
        permissions.add(&["eks:DescribeUpdate", "eks:ListUpdates"], &cluster);
        permissions.add(&["autoscaling:DescribeAutoScalingGroups"], "*");
        // EKS checks the role, the subnets and the template with the caller's rights.
        permissions.pass_role(
            &input.json.props["nodeRole"],
            &["iam:GetRole", "iam:ListAttachedRolePolicies"],
        );
        permissions.link_service("eks-nodegroup");
        permissions
            .add(&["ec2:DescribeRouteTables", "ec2:DescribeSubnets", "ec2:DescribeVpcs"], "*");
        if input.json.props.get("remoteAccess").is_some() {
            permissions.add(&["ec2:DescribeKeyPairs", "ec2:DescribeSecurityGroups"], "*");
        }
        propagate::permissions(input, permissions);
        if aliases::follows_latest(input) {
            for family in ["eks/optimized-ami", "bottlerocket"] {
                permissions.add(
                    &["ssm:GetParameter"],
                    &format!("arn:*:ssm:${{Region}}::parameter/aws/service/{family}/*"),
                );
            }
        }
        if input.json.props.get("launchTemplate").is_some() {
            permissions.add(
                &[
                    "ec2:CreateTags",
                    "ec2:DescribeLaunchTemplateVersions",
                    "ec2:DescribeLaunchTemplates",
                    "ec2:DescribeSecurityGroups",
                    "ec2:RunInstances",
                ],
                "*",
            );
        }
    }

    async fn resolve_before_observing(call: &Call, input: &Input<Self>) -> Result<Members> {
        if !aliases::come_first(call, input) {
            return Ok(Members::new());
        }
        aliases::resolve(call, input, None).await
    }

    async fn resolve(
        call: &Call,
        input: &Input<Self>,
        existing: Option<&Object<Self>>,
    ) -> Result<Members> {
        if aliases::come_first(call, input) {
            return Ok(Members::new());
        }
        aliases::resolve(call, input, existing.map(|group| &group.attributes)).await
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Object<Self>>) -> Result<Object<Self>> {
        reconcile::reconcile(cx, seen).await
    }

    async fn remove(cx: &Context<'_, Self>, seen: Object<Self>) -> Result<()> {
        cx.call.allow_at_least(seen.attributes.roll().timeout_ms());
        match &cx.input.props.drain {
            Some(settings) => drain::drain_and_delete(cx, settings, seen).await,
            None => Target::new(cx).delete(seen).await,
        }
    }

    async fn export(cx: &Context<'_, Self>, seen: &Object<Self>) -> Result<Option<Declaration>> {
        uncarried::warn(cx, seen).await?;
        Ok(Some(export::export(&seen.attributes)))
    }
}

impl EksKind for Nodegroup {
    const COLLECTION: Collection = Collection {
        action: "Nodegroup",
        segment: Some("node-groups"),
        item_pointer: "/nodegroup",
        list_key: "nodegroups",
        arn_type: "nodegroup",
        path_key: PathKey::Name,
        not_settings: &["/resources"],
        curable: false,
    };

    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Attributes>,
    ) -> Vec<Foundation<'a>> {
        let props = &input.props;
        let template = |it: &'a Option<LaunchTemplate>| it.as_ref()?.id.as_ref();
        let sources = |it: &'a Option<RemoteAccess>| Some(&it.as_ref()?.source_security_groups);
        vec![
            Foundation::list("/subnets", Some(&props.subnets), observed.map(|it| &it.subnets)),
            Foundation::one(
                "/launchTemplate/id",
                template(&props.launch_template),
                observed.and_then(|it| template(&it.launch_template)),
            ),
            Foundation::list(
                "/remoteAccess/sourceSecurityGroups",
                sources(&props.remote_access),
                observed.and_then(|it| sources(&it.remote_access)),
            ),
            Foundation::one("/nodeRole", Some(&props.node_role), observed.map(|it| &it.node_role)),
        ]
    }

    fn summary(group: &Attributes) -> Summary<'_> {
        Summary {
            arn: &group.nodegroup_arn,
            cluster: &group.cluster_name,
            key: &group.nodegroup_name,
            status: &group.status,
            tags: &group.tags,
        }
    }

    fn decode(body: Value) -> Option<Attributes> {
        let groups = items(&body["resources"]["autoScalingGroups"]);
        let names = groups.filter_map(|group| group["name"].as_str()).map(String::from);
        Some(Attributes {
            auto_scaling_group_names: names.collect(),
            ..Attributes::deserialize(&body).ok()?
        })
    }
}
