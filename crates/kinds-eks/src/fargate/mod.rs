//! `AWS.EKS.FargateProfile`: which pods run on Fargate. Only its tags can change in place.

mod check;
mod diff;
mod export;
mod model;
mod preflight;
mod reconcile;

use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};

use self::model::{Attributes, Props};
use crate::collection::{self, Collection, EksKind, PathKey};
use crate::foundations::{self, Foundation};
use crate::object::{self, Object, Removal, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) struct FargateProfile;

impl Resource for FargateProfile {
    const META: Meta = Meta {
        name: "AWS.EKS.FargateProfile",
        noun: "Fargate profile",
        fields: Fields {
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
        },
        naming: Naming::Generated(NameRule {
            max_length: 63,
            reserved_prefix: Some("eks-"),
            lower_case: false,
        }),
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        // A cluster holds ten profiles by default and changes one at a time.
        timeouts: Timeouts { timeout_ms: 30 * MINUTE_MS, queue_length: 10 },
        actions: Actions {
            read: &["eks:DescribeCluster", "eks:DescribeFargateProfile", "eks:ListFargateProfiles"],
            write: &[
                "eks:CreateFargateProfile",
                "eks:DeleteFargateProfile",
                "eks:TagResource",
                "eks:UntagResource",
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

    fn facts(input: &Input<Self>, profile: &Attributes) -> Facts {
        let mut namespaces: Vec<_> =
            profile.selectors.iter().map(|it| it.namespace.as_str()).collect();
        namespaces.dedup();
        let loss = format!("its pods in {} are stopped at once", namespaces.join(", "));
        object::facts(input, profile, Removal { undeletable: None, loss })
    }

    fn planned(input: &Input<Self>) -> Footprint {
        foundations::planned(input)
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        object::diff(input, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        collection::permit(input, &[], permissions);
        permissions.pass_role(&input.json.props["podExecutionRoleArn"], &["iam:GetRole"]);
        permissions.link_service("eks-fargate");
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Object<Self>>) -> Result<Object<Self>> {
        reconcile::reconcile(cx, seen).await
    }

    async fn remove(cx: &Context<'_, Self>, seen: Object<Self>) -> Result<()> {
        Target::new(cx).delete(seen).await
    }

    async fn export(cx: &Context<'_, Self>, seen: &Object<Self>) -> Result<Option<Declaration>> {
        uncarried::warn(cx, seen).await?;
        export::export(cx.io, &seen.attributes).await.map(Some)
    }
}

impl EksKind for FargateProfile {
    const COLLECTION: Collection = Collection {
        action: "FargateProfile",
        segment: Some("fargate-profiles"),
        item_pointer: "/fargateProfile",
        list_key: "fargateProfileNames",
        arn_type: "fargateprofile",
        path_key: PathKey::Name,
        not_settings: &[],
        curable: false,
    };

    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Attributes>,
    ) -> Vec<Foundation<'a>> {
        // A profile that names no subnets takes those of its cluster.
        let declared = Some(&*input.props.subnets).filter(|subnets| !subnets.is_empty());
        let role = observed.map(|profile| &profile.pod_execution_role_arn);
        vec![
            Foundation::list("/subnets", declared, observed.map(|it| &it.subnets)),
            Foundation::one(
                "/podExecutionRoleArn",
                Some(&input.props.pod_execution_role_arn),
                role,
            ),
        ]
    }

    fn summary(profile: &Attributes) -> Summary<'_> {
        Summary {
            arn: &profile.fargate_profile_arn,
            cluster: &profile.cluster_name,
            key: &profile.fargate_profile_name,
            status: &profile.status,
            tags: &profile.tags,
        }
    }
}
