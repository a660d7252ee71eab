//! `AWS.EKS.AccessEntry`: an IAM principal's access to a cluster, with its policies.

mod check;
mod diff;
mod model;

use ekstep_machine::Io;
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
use super::cluster::CLUSTERS;
use super::collection::{Collection, Naming};
use super::nodegroup::NODEGROUPS;
use super::object::{Object, keep};
use super::parent::Parent;
use super::target::Target;

const ENTRIES: Collection = Collection {
    noun: "access entry",
    action: "AccessEntry",
    segment: "access-entries",
    item_key: "accessEntry",
    list_key: "accessEntries",
    name_key: "principalArn",
    arn_key: "accessEntryArn",
    arn_type: "access-entry",
    naming: Naming::Given,
    curable: false,
    attributes: keep::<model::Attributes>,
    complete: Some(|io, path, attributes| Box::pin(add_policies(io, path, attributes))),
};

async fn add_policies(io: &Io, path: &str, attributes: &mut Value) -> Result<()> {
    let request =
        Rest::eks("ListAssociatedAccessPolicies", "GET", format!("{path}/access-policies"));
    let policies = request.pages(io, "associatedAccessPolicies").await?;
    attributes["accessPolicies"] = policies.into_iter().filter_map(keep::<model::Policy>).collect();
    Ok(())
}

/// Whether the cluster takes access entries at all.
fn has_entries(mode: &Value) -> bool {
    mode != "CONFIG_MAP"
}

pub(crate) struct AccessEntry;

impl Kind for AccessEntry {
    const NAME: &str = "AWS.EKS.AccessEntry";
    const FIELDS: Fields = Fields {
        keys: &["clusterName", "principalArn"],
        immutable: &["/clusterName", "/principalArn", "/type"],
        stable: &["accessEntryArn", "principalArn", "clusterName"],
        echoed: &["clusterName", "principalArn", "type", "username"],
    };
    const TIMEOUTS: Timeouts = Timeouts { timeout_ms: 10 * MINUTE_MS, queue_length: 1 };
    const READS: &[&str] =
        &["eks:DescribeAccessEntry", "eks:DescribeCluster", "eks:ListAssociatedAccessPolicies"];
    const WRITES: &[&str] = &[
        "eks:AssociateAccessPolicy",
        "eks:CreateAccessEntry",
        "eks:DeleteAccessEntry",
        "eks:DisassociateAccessPolicy",
        "eks:TagResource",
        "eks:UntagResource",
        "eks:UpdateAccessEntry",
    ];
    const LISTS: &[&str] = &[
        "eks:DescribeNodegroup",
        "eks:ListAccessEntries",
        "eks:ListClusters",
        "eks:ListNodegroups",
    ];

    type Props = model::Props;
    type Attributes = model::Attributes;

    fn check(props: &Self::Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff) {
        ENTRIES.diff(&input.json, owner, diff);
        input.attributes.iter().for_each(|observed| diff::diff(&input.props, observed, diff));
    }

    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions) {
        let own = [
            "eks:AssociateAccessPolicy",
            "eks:DisassociateAccessPolicy",
            "eks:ListAssociatedAccessPolicies",
            "eks:UpdateAccessEntry",
        ];
        ENTRIES.permissions(&input.json, subject, &own, permissions);
    }

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        ENTRIES.read(call, &input.json).await
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        let mut problems = Problems::ignoring(input.json.unknown.clone());
        let cluster = Parent::find(call, &input.json).await?;
        let message = "this cluster's authenticationMode is CONFIG_MAP; access entries need API_AND_CONFIG_MAP or API";
        problems.require(
            has_entries(cluster.setting("/accessConfig/authenticationMode")),
            "/clusterName",
            message,
        );
        problems.finish().map(drop)
    }

    async fn reconcile(call: &Call, mut input: Input<Self>) -> Result<Value> {
        let target = Target::in_place(&ENTRIES, call, &input.json)?;
        let props = &input.props;
        let body = json!({ "type": props.entry_type, "kubernetesGroups": props.kubernetes_groups, "username": props.username });
        let entry = target.ensure(&body, &props.tags).await?;
        let entry = target.take_over(entry, &mut input).await?;
        let needed =
            |entry: &Object| Ok(diff::requests(&input.props, &entry.typed()?, &entry.path));
        Ok(target.converge_at_once(entry, "updating", &needed).await?.attributes)
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        Target::require(&ENTRIES, call, &input.json)?.delete().await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        ENTRIES.list(call).await
    }

    async fn export(call: &Call, entry: &Value) -> Result<Option<Value>> {
        let text = |key: &str| entry[key].as_str().unwrap_or_default();
        let (cluster, principal, is_standard) =
            (text("clusterName"), text("principalArn"), text("type") == "STANDARD");
        // EKS makes and removes the entries of its own role and of the nodes that it manages.
        let mut is_automatic =
            principal.contains("/aws-service-role/") || text("type") == "FARGATE_LINUX";
        if !is_standard && !is_automatic {
            let groups = NODEGROUPS.members(&call.io, cluster).await?;
            let cluster = CLUSTERS.describe(&call.io, cluster, cluster).await?;
            is_automatic = groups.iter().any(|group| group.attributes["nodeRole"] == principal)
                || cluster
                    .is_some_and(|it| it.attributes["computeConfig"]["nodeRoleArn"] == principal);
        }
        let session = format!(
            ":assumed-role/{}/{{{{SessionName}}}}",
            principal.rsplit('/').next().unwrap_or_default()
        );
        let is_generated = text("username") == principal
            || (text("username").starts_with("arn:") && text("username").ends_with(&session));
        let props = json!({
            "type": entry.get("type").filter(|_| !is_standard),
            "kubernetesGroups": entry.get("kubernetesGroups").filter(|_| is_standard),
            "username": entry.get("username").filter(|_| is_standard && !is_generated),
            "accessPolicies": entry["accessPolicies"],
        });
        let title = format!("{} access", principal.rsplit(['/', ':']).next().unwrap_or_default());
        Ok((!is_automatic).then(|| ENTRIES.export(call, entry, &title, props)))
    }
}
