//! `AWS.EKS.Addon`: cluster software that EKS manages.

mod check;
mod coredns;
mod diff;
mod export;
mod model;
mod preflight;
mod reconcile;
mod schema;
mod versions;

use ekstep_machine::{Io, try_join_all};
use ekstep_protocol::Members;
use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};
use serde_json::Value;

use self::model::{Association, Attributes, Props};
use crate::collection::{self, Collection, EksKind, PathKey, eks_arn};
use crate::foundations::{self, Foundation};
use crate::object::{self, Object, Removal, Summary};
use crate::pod_identity::PodIdentityAssociation;
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) use self::versions::Offer;

pub(crate) struct Addon;

impl Resource for Addon {
    const META: Meta = Meta {
        name: "AWS.EKS.Addon",
        noun: "add-on",
        fields: Fields {
            keys: &["clusterName", "addonName"],
            immutable: &["/addonName", "/clusterName", "/namespaceConfig"],
            stable: &["addonArn", "addonName", "clusterName"],
            echoed: &["addonName", "clusterName", "serviceAccountRoleArn"],
        },
        naming: Naming::Given,
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        timeouts: Timeouts { timeout_ms: 40 * MINUTE_MS, queue_length: 1 },
        actions: Actions {
            read: &[
                "eks:DescribeAddon",
                "eks:DescribeAddonConfiguration",
                "eks:DescribeAddonVersions",
                "eks:DescribeCluster",
                "eks:DescribeFargateProfile",
                "eks:DescribePodIdentityAssociation",
                "eks:ListFargateProfiles",
                "eks:ListNodegroups",
                "eks:ListPodIdentityAssociations",
            ],
            write: &[
                "eks:CreateAddon",
                "eks:DeleteAddon",
                "eks:DescribeUpdate",
                "eks:TagResource",
                "eks:UntagResource",
                "eks:UpdateAddon",
            ],
            list: &["eks:ListAddons", "eks:ListClusters"],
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

    fn facts(input: &Input<Self>, addon: &Attributes) -> Facts {
        let loss = if input.applied().preserves() {
            "its software keeps running, unmanaged"
        } else {
            "its software is removed from the cluster"
        };
        object::facts(input, addon, Removal { undeletable: None, loss: loss.into() })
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
        let arn = |kind: &str, rest: &str| {
            eks_arn(&format!("{kind}/{}{rest}", or_any(&props["clusterName"])))
        };
        collection::permit(input, &["eks:DescribeUpdate", "eks:UpdateAddon"], permissions);
        permissions.add(&["eks:DescribeAddonVersions"], "*");
        if props.get("configurationValues").is_some() {
            permissions.add(&["eks:DescribeAddonConfiguration"], "*");
        }
        if props["addonName"] == "coredns" {
            permissions
                .add(&["eks:ListFargateProfiles", "eks:ListNodegroups"], &arn("cluster", ""));
            permissions.add(&["eks:DescribeFargateProfile"], &arn("fargateprofile", "/*"));
        }
        // Reading an add-on describes its associations, whoever has declared them.
        permissions
            .add(&["eks:DescribePodIdentityAssociation"], &arn("podidentityassociation", "/*"));
        permissions.pass_role(&props["serviceAccountRoleArn"], &["iam:GetRole"]);
        for association in props["podIdentityAssociations"].as_array().into_iter().flatten() {
            permissions.pass_role(&association["roleArn"], &["iam:GetRole"]);
            let on_cluster =
                ["eks:CreatePodIdentityAssociation", "eks:ListPodIdentityAssociations"];
            permissions.add(&on_cluster, &arn("cluster", ""));
            let own = ["eks:DeletePodIdentityAssociation", "eks:UpdatePodIdentityAssociation"];
            permissions.add(&own, &arn("podidentityassociation", "/*"));
        }
    }

    async fn resolve(
        call: &Call,
        input: &Input<Self>,
        existing: Option<&Object<Self>>,
    ) -> Result<Members> {
        let installed = existing.and_then(|addon| addon.attributes.addon_version.as_deref());
        let version = versions::resolve(call, input, installed).await?;
        Ok(version.map(|version| ("/addonVersion".into(), version)).into_iter().collect())
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Object<Self>>) -> Result<Object<Self>> {
        reconcile::reconcile(cx, seen).await
    }

    async fn remove(cx: &Context<'_, Self>, seen: Object<Self>) -> Result<()> {
        let query: &[_] = if cx.input.props.preserves() { &[("preserve", "true")] } else { &[] };
        Target::new(cx).delete_with(seen, query).await
    }

    async fn export(cx: &Context<'_, Self>, seen: &Object<Self>) -> Result<Option<Declaration>> {
        uncarried::warn(cx, seen).await?;
        export::export(cx.io, &seen.attributes).await.map(Some)
    }
}

impl EksKind for Addon {
    const COLLECTION: Collection = Collection {
        action: "Addon",
        segment: Some("addons"),
        item_pointer: "/addon",
        list_key: "addons",
        arn_type: "addon",
        path_key: PathKey::Name,
        not_settings: &["/marketplaceInformation", "/owner", "/publisher"],
        curable: true,
    };

    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Attributes>,
    ) -> Vec<Foundation<'a>> {
        // A role that was declared before, and is no longer, is taken off.
        let (props, previous) = (&input.props, input.previous_props.as_ref());
        let manages =
            |declares: fn(&Props) -> bool| declares(props) || previous.is_some_and(declares);
        let roles = |all: &'a [Association]| all.iter().map(|association| &association.role_arn);
        let associations = props.pod_identity_associations.as_deref().unwrap_or_default();
        vec![
            Foundation::list(
                "/serviceAccountRoleArn",
                manages(|it| it.service_account_role_arn.is_some())
                    .then_some(&props.service_account_role_arn),
                observed.map(|addon| &addon.service_account_role_arn),
            ),
            Foundation::list(
                "/podIdentityAssociations",
                manages(|it| it.pod_identity_associations.is_some()).then(|| roles(associations)),
                observed.map(|addon| roles(&addon.pod_identity_associations)),
            ),
        ]
    }

    fn summary(addon: &Attributes) -> Summary<'_> {
        Summary {
            arn: &addon.addon_arn,
            cluster: &addon.cluster_name,
            key: &addon.addon_name,
            status: &addon.status,
            tags: &addon.tags,
        }
    }

    fn decode(mut body: Value) -> Option<Attributes> {
        let members = body.as_object_mut()?;
        if let Some(arns) = members.remove("podIdentityAssociations") {
            members.insert("podIdentityAssociationArns".into(), arns);
        }
        serde_json::from_value(body).ok()
    }

    /// Associations are written as service account and role, but read back as ARNs.
    async fn complete(io: &Io, Object { attributes: addon, .. }: &mut Object<Self>) -> Result<()> {
        let ids =
            addon.pod_identity_association_arns.iter().filter_map(|arn| arn.rsplit('/').next());
        let fetch = |id| find::fetch::<PodIdentityAssociation>(io, &addon.cluster_name, id);
        let found =
            try_join_all(ids.map(fetch)).await?.into_iter().flatten().map(|it| it.attributes);
        addon.pod_identity_associations = found
            .map(|it| Association { service_account: it.service_account, role_arn: it.role_arn })
            .collect();
        Ok(())
    }
}
