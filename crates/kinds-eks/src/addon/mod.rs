//! `AWS.EKS.Addon`: cluster software that EKS manages.

mod check;
mod diff;
mod model;
mod preflight;
mod reconcile;
mod schema;
mod versions;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::call::{Call, Subject, Timeouts};
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::document;
use ekstep_resource::error::Result;
use ekstep_resource::kind::{Input, Kind, Reading};
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::MINUTE_MS;
use super::collection::{Collection, Naming};
use super::object::keep;
use super::pod_identity::ASSOCIATIONS;
use super::target::Target;

const ADDONS: Collection = Collection {
    noun: "add-on",
    action: "Addon",
    segment: "addons",
    item_key: "addon",
    list_key: "addons",
    name_key: "addonName",
    arn_key: "addonArn",
    arn_type: "addon",
    naming: Naming::Given,
    curable: true,
    attributes: |mut body| {
        let members = body.as_object_mut()?;
        let arns = members.remove("podIdentityAssociations").unwrap_or(json!([]));
        members.insert("podIdentityAssociationArns".into(), arns);
        keep::<model::Attributes>(body)
    },
    complete: Some(|io, _, attributes| Box::pin(add_associations(io, attributes))),
};

/// Associations are written as service account and role, but read back as ARNs.
async fn add_associations(io: &Io, attributes: &mut Value) -> Result<()> {
    let cluster = attributes["clusterName"].as_str().unwrap_or_default();
    let arns = attributes["podIdentityAssociationArns"].as_array().into_iter().flatten();
    let ids = arns.filter_map(|arn| arn.as_str()?.rsplit('/').next());
    let found = try_join_all(ids.map(|id| ASSOCIATIONS.fetch(io, cluster, id))).await?;
    let pair =
        |it: &Value| json!({ "serviceAccount": it["serviceAccount"], "roleArn": it["roleArn"] });
    attributes["podIdentityAssociations"] =
        found.iter().flatten().map(|it| pair(&it.attributes)).collect();
    Ok(())
}

pub(crate) struct Addon;

impl Kind for Addon {
    const NAME: &str = "AWS.EKS.Addon";
    const FIELDS: Fields = Fields {
        keys: &["clusterName", "addonName"],
        immutable: &["/addonName", "/clusterName", "/namespaceConfig"],
        stable: &["addonArn", "addonName", "clusterName"],
        echoed: &["addonName", "clusterName", "serviceAccountRoleArn"],
    };
    const TIMEOUTS: Timeouts = Timeouts { timeout_ms: 40 * MINUTE_MS, queue_length: 1 };
    const READS: &[&str] = &[
        "eks:DescribeAddon",
        "eks:DescribeAddonConfiguration",
        "eks:DescribeAddonVersions",
        "eks:DescribeCluster",
        "eks:DescribeFargateProfile",
        "eks:DescribePodIdentityAssociation",
        "eks:ListFargateProfiles",
        "eks:ListNodegroups",
    ];
    const WRITES: &[&str] = &[
        "eks:CreateAddon",
        "eks:DeleteAddon",
        "eks:DescribeUpdate",
        "eks:TagResource",
        "eks:UntagResource",
        "eks:UpdateAddon",
    ];
    const LISTS: &[&str] = &["eks:ListAddons", "eks:ListClusters"];

    type Props = model::Props;
    type Attributes = model::Attributes;

    fn check(props: &Self::Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff) {
        ADDONS.diff(&input.json, owner, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions) {
        let props = &input.json.props;
        let arn = |kind: &str, rest: &str| {
            format!("arn:*:eks:${{Region}}:*:{kind}/{}{rest}", or_any(&props["clusterName"]))
        };
        ADDONS.permissions(
            &input.json,
            subject,
            &["eks:DescribeUpdate", "eks:UpdateAddon"],
            permissions,
        );
        permissions.add(&["eks:DescribeAddonVersions"], "*");
        if props.get("configurationValues").is_some() {
            permissions.add(&["eks:DescribeAddonConfiguration"], "*");
        }
        if props["addonName"] == "coredns" {
            permissions
                .add(&["eks:ListFargateProfiles", "eks:ListNodegroups"], &arn("cluster", ""));
            permissions.add(&["eks:DescribeFargateProfile"], &arn("fargateprofile", "/*"));
        }
        permissions.pass_role(&props["serviceAccountRoleArn"], &["iam:GetRole"]);
        for association in props["podIdentityAssociations"].as_array().into_iter().flatten() {
            permissions.pass_role(&association["roleArn"], &["iam:GetRole"]);
            permissions.add(&["eks:CreatePodIdentityAssociation"], &arn("cluster", ""));
            let own = [
                "eks:DeletePodIdentityAssociation",
                "eks:DescribePodIdentityAssociation",
                "eks:UpdatePodIdentityAssociation",
            ];
            permissions.add(&own, &arn("podidentityassociation", "/*"));
        }
    }

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        let mut reading = ADDONS.read(call, &input.json).await?;
        let installed =
            reading.attributes.as_ref().and_then(|addon| addon["addonVersion"].as_str());
        if let Some(version) = versions::resolve(call, input, installed).await? {
            reading.resolved.insert("/addonVersion".into(), version);
        }
        Ok(reading)
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn reconcile(call: &Call, input: Input<Self>) -> Result<Value> {
        reconcile::reconcile(call, input).await
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        let target = Target::require(&ADDONS, call, &input.json)?;
        // With no props to ask, what runs is left running.
        let preserve = input.props.preserves() || input.props.addon_name.is_empty();
        target.delete_with(if preserve { "?preserve=true" } else { "" }).await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        ADDONS.list(call).await
    }

    async fn export(call: &Call, addon: &Value) -> Result<Option<Value>> {
        let text = |key: &str| addon[key].as_str().unwrap_or_default();
        let is_default = versions::is_default(
            call,
            text("clusterName"),
            text("addonName"),
            text("addonVersion"),
        )
        .await?;
        let props = json!({
            "addonVersion": if is_default { "default" } else { text("addonVersion") },
            "configurationValues": document::parse(&addon["configurationValues"]).ok(),
            "serviceAccountRoleArn": addon["serviceAccountRoleArn"],
            "podIdentityAssociations": addon["podIdentityAssociations"],
            "namespaceConfig": addon.get("namespaceConfig").filter(|it| it["namespace"] != "kube-system"),
        });
        Ok(Some(ADDONS.export(call, addon, text("addonName"), props)))
    }
}
