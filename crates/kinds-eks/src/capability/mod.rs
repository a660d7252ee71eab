//! `AWS.EKS.Capability`: ACK, kro or Argo CD, run by EKS outside the cluster.

mod check;
mod diff;
mod export;
mod model;
mod preflight;
mod reconcile;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::unless_forbidden;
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

use self::model::{Attributes, Props};
use crate::collection::{self, Collection, EksKind, PathKey, eks_arn};
use crate::foundations::{self, Foundation};
use crate::object::{self, Object, Removal, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) struct Capability;

impl Resource for Capability {
    const META: Meta = Meta {
        name: "AWS.EKS.Capability",
        noun: "capability",
        fields: Fields {
            keys: &["clusterName", "capabilityName"],
            immutable: &[
                "/capabilityName",
                "/clusterName",
                "/configuration/argoCd/awsIdc",
                "/configuration/argoCd/endpointPrefix",
                "/configuration/argoCd/namespace",
                "/type",
            ],
            stable: &["arn", "capabilityName", "clusterName", "type"],
            echoed: &["capabilityName", "clusterName", "roleArn", "type"],
        },
        naming: Naming::Given,
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        timeouts: Timeouts { timeout_ms: 30 * MINUTE_MS, queue_length: 1 },
        actions: Actions {
            read: &["eks:DescribeCapability", "eks:DescribeCluster", "eks:ListCapabilities"],
            write: &[
                "eks:CreateCapability",
                "eks:DeleteCapability",
                "eks:DescribeUpdate",
                "eks:TagResource",
                "eks:UntagResource",
                "eks:UpdateCapability",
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
        find::newer_places::<Self>(call, cluster).await
    }

    fn attributes(_: &Context<'_, Self>, seen: &Object<Self>) -> Attributes {
        seen.attributes.clone()
    }

    fn facts(input: &Input<Self>, capability: &Attributes) -> Facts {
        let loss = "its controllers stop managing what they have made".into();
        object::facts(input, capability, Removal { undeletable: None, loss })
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
        collection::permit(input, &["eks:DescribeUpdate", "eks:UpdateCapability"], permissions);
        permissions.pass_role(&props["roleArn"], &["iam:GetRole"]);
        // EKS gives the role its access entry, and registers Argo CD, with the caller's rights.
        let cluster = or_any(&props["clusterName"]);
        permissions.add(&["eks:CreateAccessEntry"], &eks_arn(&format!("cluster/{cluster}")));
        permissions.add(ON_ENTRIES, &eks_arn(&format!("access-entry/{cluster}/role/*")));
        if props.get("configuration").is_some() {
            permissions.add(OF_IDENTITY_CENTER, "*");
        }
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
        Ok(Some(export::export(&seen.attributes)))
    }
}

impl EksKind for Capability {
    const COLLECTION: Collection = Collection {
        action: "Capability",
        segment: Some("capabilities"),
        item_pointer: "/capability",
        list_key: "capabilities",
        arn_type: "capability",
        path_key: PathKey::TypedName("capabilityName"),
        not_settings: &[
            "/configuration/argoCd/awsIdc/idcManagedApplicationArn",
            "/configuration/argoCd/serverUrl",
        ],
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

    fn summary(capability: &Attributes) -> Summary<'_> {
        Summary {
            arn: &capability.arn,
            cluster: &capability.cluster_name,
            key: &capability.capability_name,
            status: &capability.status,
            tags: &capability.tags,
        }
    }

    fn decode(body: serde_json::Value) -> Option<Attributes> {
        let server_url = body["configuration"]["argoCd"]["serverUrl"].as_str().map(String::from);
        Some(Attributes { server_url, ..serde_json::from_value(body).ok()? })
    }
}

/// The capabilities of a cluster, as far as they can be told. An emulator may have none, and a
/// policy or a host that was written for 0.1.0 does not allow listing them.
pub(crate) async fn all_in(io: &Io, cluster: &str) -> Result<Vec<Attributes>> {
    let listing = Capability::COLLECTION.listing(cluster).pages_if_served(io, "capabilities");
    let listed = unless_forbidden(listing.await)?.flatten().unwrap_or_default();
    let names = listed.iter().filter_map(|it| it["capabilityName"].as_str());
    let found =
        try_join_all(names.map(|name| find::fetch::<Capability>(io, cluster, name))).await?;
    Ok(found.into_iter().flatten().map(|capability| capability.attributes).collect())
}

const ON_ENTRIES: &[&str] = &[
    "eks:AssociateAccessPolicy",
    "eks:DeleteAccessEntry",
    "eks:DisassociateAccessPolicy",
    "eks:UpdateAccessEntry",
];

const OF_IDENTITY_CENTER: &[&str] = &[
    "identitystore:DescribeGroup",
    "identitystore:ListGroups",
    "identitystore:ListUsers",
    "sso:CreateApplication*",
    "sso:DeleteApplication*",
    "sso:DescribeInstance",
    "sso:DescribeRegisteredRegions",
    "sso:ListApplicationAssignments",
    "sso:PutApplication*",
];
