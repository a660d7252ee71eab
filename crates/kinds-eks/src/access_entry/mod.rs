//! `AWS.EKS.AccessEntry`: an IAM principal's access to a cluster, with its policies.

mod check;
mod diff;
mod export;
mod model;
mod origin;
mod preflight;
mod reconcile;

use ekstep_machine::Io;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Marks};
use ekstep_resource::input::Input;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};
use serde::Deserialize;

use self::model::{Attributes, Policy, Props};
use crate::collection::{self, Collection, EksKind, PathKey};
use crate::foundations::{self, Foundation};
use crate::object::{self, Object, Removal, Status, Summary};
use crate::target::Target;
use crate::{MINUTE_MS, find, uncarried};

pub(crate) struct AccessEntry;

impl Resource for AccessEntry {
    const META: Meta = Meta {
        name: "AWS.EKS.AccessEntry",
        noun: "access entry",
        fields: Fields {
            keys: &["clusterName", "principalArn"],
            immutable: &["/clusterName", "/principalArn", "/type"],
            stable: &["accessEntryArn", "principalArn", "clusterName"],
            echoed: &["clusterName", "principalArn", "type", "username"],
        },
        naming: Naming::Given,
        nesting: Nesting::InCluster,
        consistency: Consistency::Eventual,
        timeouts: Timeouts { timeout_ms: 10 * MINUTE_MS, queue_length: 1 },
        actions: Actions {
            read: &[
                "eks:DescribeAccessEntry",
                "eks:DescribeCapability",
                "eks:DescribeCluster",
                "eks:DescribeFargateProfile",
                "eks:DescribeNodegroup",
                "eks:ListAssociatedAccessPolicies",
                "eks:ListCapabilities",
                "eks:ListFargateProfiles",
                "eks:ListNodegroups",
            ],
            write: &[
                "eks:AssociateAccessPolicy",
                "eks:CreateAccessEntry",
                "eks:DeleteAccessEntry",
                "eks:DisassociateAccessPolicy",
                "eks:TagResource",
                "eks:UntagResource",
                "eks:UpdateAccessEntry",
            ],
            list: &[
                "eks:DescribeNodegroup",
                "eks:ListAccessEntries",
                "eks:ListClusters",
                "eks:ListNodegroups",
            ],
        },
    };

    type Props = Props;
    type Observed = Object<Self>;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Object<Self>>> {
        let mut seen = find::describe::<Self>(cx.io, cx.place).await?;
        if let Some(entry) = &mut seen {
            origin::observe(cx, &mut entry.attributes).await?;
        }
        Ok(seen)
    }

    async fn candidates(call: &Call, cluster: Option<&str>) -> Result<Vec<Place>> {
        find::places::<Self>(&call.io, cluster).await
    }

    fn attributes(_: &Context<'_, Self>, seen: &Object<Self>) -> Attributes {
        seen.attributes.clone()
    }

    fn facts(input: &Input<Self>, entry: &Attributes) -> Facts {
        let mut loss = "the principal loses its access to the cluster".to_owned();
        if !entry.users.is_empty() {
            loss += &format!(", without which {} cannot work", entry.users.join(" and "));
        }
        let facts = object::facts(input, entry, Removal { undeletable: None, loss });
        if entry.is_made_for_us { Facts { marks: Marks::Implied, ..facts } } else { facts }
    }

    fn planned(input: &Input<Self>) -> Footprint {
        foundations::planned(input)
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        object::diff(input, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let own = [
            "eks:AssociateAccessPolicy",
            "eks:DisassociateAccessPolicy",
            "eks:ListAssociatedAccessPolicies",
            "eks:UpdateAccessEntry",
        ];
        collection::permit(input, &own, permissions);
        if input.props.entry_type() != "STANDARD" || input.json.unknown.touches("/type") {
            permissions.pass_role(&input.json.props["principalArn"], &[]);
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
        export::export(cx.io, &seen.attributes).await
    }
}

impl EksKind for AccessEntry {
    const COLLECTION: Collection = Collection {
        action: "AccessEntry",
        segment: Some("access-entries"),
        item_pointer: "/accessEntry",
        list_key: "accessEntries",
        arn_type: "access-entry",
        path_key: PathKey::Name,
        not_settings: &[],
        curable: false,
    };

    fn foundations<'a>(
        input: &'a Input<Self>,
        observed: Option<&'a Attributes>,
    ) -> Vec<Foundation<'a>> {
        let principal = observed.map(|entry| &entry.principal_arn);
        vec![Foundation::one("/principalArn", Some(&input.props.principal_arn), principal)]
    }

    fn summary(entry: &Attributes) -> Summary<'_> {
        Summary {
            arn: &entry.access_entry_arn,
            cluster: &entry.cluster_name,
            key: &entry.principal_arn,
            status: &Status::Active,
            tags: &entry.tags,
        }
    }

    async fn complete(io: &Io, entry: &mut Object<Self>) -> Result<()> {
        let path = format!("{}/access-policies", entry.path());
        entry.attributes.access_policies = Rest::eks("ListAssociatedAccessPolicies", "GET", path)
            .pages_of(io, "associatedAccessPolicies", &|item| Policy::deserialize(item).ok())
            .await?;
        Ok(())
    }
}
