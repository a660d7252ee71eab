//! `AWS.EKS.Cluster`: the control plane.

mod check;
mod diff;
mod export;
mod model;
mod preflight;
mod reconcile;
mod settings;

use ekstep_machine::Io;
use ekstep_resource::aws::eks::CLUSTER_KIND;
use ekstep_resource::aws::rest::NO_ROUTE;
use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::{Code, Result};
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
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
use crate::collection::{self, Collection, EksKind, PathKey, eks_arn};
use crate::fargate::FargateProfile;
use crate::foundations::{self, Foundation};
use crate::nodegroup::Nodegroup;
use crate::object::{self, Object, Removal, Status, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find};

pub(crate) use self::model::Attributes;

pub(crate) struct Cluster;

impl Resource for Cluster {
    const META: Meta = Meta {
        name: CLUSTER_KIND,
        noun: "cluster",
        fields: Fields {
            keys: &["name"],
            immutable: &[
                "/encryptionConfig",
                "/kubernetesNetworkConfig/ipFamily",
                "/kubernetesNetworkConfig/serviceIpv4Cidr",
                "/name",
                "/roleArn",
            ],
            stable: &["arn", "name", "endpoint", "oidcIssuer"],
            echoed: &["name", "roleArn", "version"],
        },
        naming: Naming::Generated(NameRule {
            max_length: 100,
            reserved_prefix: None,
            lower_case: false,
        }),
        nesting: Nesting::Cluster,
        consistency: Consistency::Eventual,
        timeouts: Timeouts { timeout_ms: 60 * MINUTE_MS, queue_length: 1 },
        actions: Actions {
            read: &[
                "eks:DescribeCluster",
                "eks:DescribeClusterVersions",
                "eks:DescribeFargateProfile",
                "eks:DescribeNodegroup",
                "eks:ListClusters",
                "eks:ListFargateProfiles",
                "eks:ListNodegroups",
            ],
            write: &[
                "eks:AssociateEncryptionConfig",
                "eks:CreateCluster",
                "eks:DeleteCluster",
                "eks:DescribeUpdate",
                "eks:TagResource",
                "eks:UntagResource",
                "eks:UpdateClusterConfig",
                "eks:UpdateClusterVersion",
            ],
            list: &["eks:ListClusters"],
        },
    };

    type Props = Props;
    type Observed = Object<Self>;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Object<Self>>> {
        find::describe(cx.io, cx.place).await
    }

    async fn candidates(call: &Call, cluster: Option<&str>) -> Result<Vec<Place>> {
        find::places::<Self>(&call.io, cluster).await
    }

    fn attributes(_: &Context<'_, Self>, seen: &Object<Self>) -> Attributes {
        seen.attributes.clone()
    }

    fn facts(input: &Input<Self>, cluster: &Attributes) -> Facts {
        // A cluster that failed to be created never got the protection that it was declared with.
        let is_declared =
            input.props.deletion_protection == Some(true) && !cluster.status.has_failed();
        let undeletable = (cluster.deletion_protection == Some(true) || is_declared)
            .then(|| "it has deletion protection; apply `deletionProtection: false` first".into());
        let loss = "everything in the cluster is lost".into();
        object::facts(input, cluster, Removal { undeletable, loss })
    }

    fn planned(input: &Input<Self>) -> Footprint {
        foundations::planned(input)
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        object::diff(input, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let props = &input.json.props;
        let own = [
            "eks:DescribeUpdate",
            "eks:ListFargateProfiles",
            "eks:ListNodegroups",
            "eks:UpdateClusterConfig",
            "eks:UpdateClusterVersion",
        ];
        let encrypts = props.get("encryptionConfig").map(|_| "eks:AssociateEncryptionConfig");
        collection::permit(input, &[&own[..], encrypts.as_slice()].concat(), permissions);
        for (action, kind) in [
            ("eks:DescribeNodegroup", "nodegroup"),
            ("eks:DescribeFargateProfile", "fargateprofile"),
        ] {
            permissions.add(&[action], &eks_arn(&format!("{kind}/{}/*", or_any(&props["name"]))));
        }
        permissions.add(&["eks:DescribeClusterVersions"], "*");
        permissions.pass_role(&props["roleArn"], &["iam:GetRole"]);
        permissions.pass_role(&props["computeConfig"]["nodeRoleArn"], &["iam:GetRole"]);
        permissions.link_service("eks");
        if encrypts.is_some() {
            permissions.add(
                &["kms:CreateGrant", "kms:DescribeKey"],
                or_any(&props["encryptionConfig"][0]["provider"]["keyArn"]),
            );
        }
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Object<Self>>) -> Result<Object<Self>> {
        reconcile::reconcile(cx, seen).await
    }

    /// EKS refuses to delete a cluster that has node groups or Fargate profiles.
    async fn holds(cx: &Context<'_, Self>) -> Result<Vec<String>> {
        let groups = staying::<Nodegroup>(cx.io, &cx.place.name).await?;
        let profiles = staying::<FargateProfile>(cx.io, &cx.place.name).await?;
        Ok([groups, profiles].concat())
    }

    async fn remove(cx: &Context<'_, Self>, seen: Object<Self>) -> Result<()> {
        Target::new(cx).delete(seen).await
    }

    async fn export(_: &Context<'_, Self>, seen: &Object<Self>) -> Result<Option<Declaration>> {
        Ok(Some(export::export(&seen.attributes)))
    }
}

impl EksKind for Cluster {
    const COLLECTION: Collection = Collection {
        action: "Cluster",
        segment: None,
        item_key: "cluster",
        list_key: "clusters",
        arn_type: "cluster",
        path_key: PathKey::Name,
        curable: false,
    };

    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Attributes>,
    ) -> Vec<Foundation<'a>> {
        let (declared, observed) = (
            &input.props.resources_vpc_config,
            observed.and_then(|it| it.resources_vpc_config.as_ref()),
        );
        // Security groups that were declared before, and are no longer, are taken off.
        let previous = input.previous_props.as_ref().map(|it| &it.resources_vpc_config);
        let cleared = previous.and_then(|it| it.security_group_ids.as_ref()).map(|_| &[][..]);
        vec![
            Foundation {
                path: "/resourcesVpcConfig/subnetIds",
                declared: Some(&declared.subnet_ids),
                observed: observed.map(|it| &*it.subnet_ids),
            },
            Foundation {
                path: "/resourcesVpcConfig/securityGroupIds",
                declared: declared.security_group_ids.as_deref().or(cleared),
                observed: observed.and_then(|it| it.security_group_ids.as_deref()),
            },
        ]
    }

    fn summary(cluster: &Attributes) -> Summary<'_> {
        Summary {
            arn: &cluster.arn,
            cluster: &cluster.name,
            key: &cluster.name,
            status: &cluster.status,
            tags: &cluster.tags,
        }
    }

    fn decode(body: Value) -> Option<Attributes> {
        let nested = |pointer| body.pointer(pointer)?.as_str().map(String::from);
        Some(Attributes {
            certificate_authority_data: nested("/certificateAuthority/data"),
            oidc_issuer: nested("/identity/oidc/issuer"),
            vpc_id: nested("/resourcesVpcConfig/vpcId"),
            cluster_security_group_id: nested("/resourcesVpcConfig/clusterSecurityGroupId"),
            ..Attributes::deserialize(&body).ok()?
        })
    }
}

/// The attributes of the cluster of this name, if there is one.
pub(crate) async fn describe(io: &Io, name: &str) -> Result<Option<Attributes>> {
    Ok(find::fetch::<Cluster>(io, name, name).await?.map(|cluster| cluster.attributes))
}

/// The addresses of a cluster's objects of one kind that are not being deleted.
async fn staying<K: EksKind>(io: &Io, cluster: &str) -> Result<Vec<String>> {
    let members = match find::members::<K>(io, cluster).await {
        // An emulator that has no such kind holds none of it. Any other failure leaves it unknown.
        Err(error) if error.code == Code::Rejected && error.message.contains(NO_ROUTE) => {
            Vec::new()
        }
        members => members?,
    };
    let staying = members.iter().map(K::summary).filter(|it| *it.status != Status::Deleting);
    Ok(staying.map(|member| format!("{cluster}/{}", member.key)).collect())
}
