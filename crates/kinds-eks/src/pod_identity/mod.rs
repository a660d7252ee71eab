//! `AWS.EKS.PodIdentityAssociation`: the IAM role of a service account.

mod check;
mod diff;
mod export;
mod model;
mod preflight;
mod reconcile;

use ekstep_machine::Io;
use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};

use self::model::{Attributes, Props};
use crate::collection::{self, Collection, EksKind, PathKey};
use crate::foundations::{self, Foundation};
use crate::object::{self, Object, Removal, Status, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) struct PodIdentityAssociation;

impl Resource for PodIdentityAssociation {
    const META: Meta = Meta {
        name: "AWS.EKS.PodIdentityAssociation",
        noun: "pod identity association",
        fields: Fields {
            keys: &["clusterName", "namespace", "serviceAccount"],
            immutable: &["/clusterName", "/namespace", "/serviceAccount"],
            stable: &[
                "associationArn",
                "associationId",
                "namespace",
                "serviceAccount",
                "clusterName",
            ],
            echoed: &["clusterName", "namespace", "roleArn", "serviceAccount"],
        },
        naming: Naming::Given,
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        timeouts: Timeouts { timeout_ms: 10 * MINUTE_MS, queue_length: 1 },
        actions: Actions {
            read: &[
                "eks:DescribeCluster",
                "eks:DescribePodIdentityAssociation",
                "eks:ListPodIdentityAssociations",
            ],
            write: &[
                "eks:CreatePodIdentityAssociation",
                "eks:DeletePodIdentityAssociation",
                "eks:TagResource",
                "eks:UntagResource",
                "eks:UpdatePodIdentityAssociation",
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

    fn facts(input: &Input<Self>, association: &Attributes) -> Facts {
        let undeletable = association.owner_arn.as_ref().map(|owner| {
            format!("it belongs to the add-on {owner}; drop it from that add-on's props")
        });
        let loss = "the service account's pods lose their role".into();
        object::facts(input, association, Removal { undeletable, loss })
    }

    fn planned(input: &Input<Self>) -> Footprint {
        foundations::planned(input)
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        object::diff(input, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        collection::permit(input, &["eks:UpdatePodIdentityAssociation"], permissions);
        permissions.pass_role(&input.json.props["roleArn"], &["iam:GetRole"]);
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
        Ok(export::export(&seen.attributes))
    }
}

impl EksKind for PodIdentityAssociation {
    const COLLECTION: Collection = Collection {
        action: "PodIdentityAssociation",
        segment: Some("pod-identity-associations"),
        item_pointer: "/association",
        list_key: "associations",
        arn_type: "podidentityassociation",
        path_key: PathKey::Id("associationId"),
        not_settings: &[],
        curable: false,
    };

    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Attributes>,
    ) -> Vec<Foundation<'a>> {
        vec![Foundation::one(
            "/roleArn",
            Some(&input.props.role_arn),
            observed.map(|it| &it.role_arn),
        )]
    }

    fn summary(association: &Attributes) -> Summary<'_> {
        Summary {
            arn: &association.association_arn,
            cluster: &association.cluster_name,
            key: &association.association_id,
            status: &Status::Active,
            tags: &association.tags,
        }
    }
}

/// The association of a service account, if it has one.
pub(crate) async fn of_service_account(
    io: &Io,
    cluster: &str,
    namespace: &str,
    name: &str,
) -> Result<Option<Attributes>> {
    let place =
        Place { cluster: Some(cluster.into()), ..Place::named(format!("{namespace}/{name}")) };
    Ok(find::describe::<PodIdentityAssociation>(io, &place).await?.map(|it| it.attributes))
}
