//! `AWS.EKS.Cluster`: the control plane.

mod check;
mod diff;
mod model;
mod reconcile;
mod settings;
mod upgrade;

use ekstep_resource::call::{Call, Subject, Timeouts};
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kind::{Input, Kind, Reading};
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::collection::{Collection, Naming};
use super::object::keep;
use super::target::Target;
use super::{MINUTE_MS, fargate, nodegroup};

pub(crate) const KIND: &str = ekstep_resource::aws::eks::CLUSTER_KIND;

pub(super) const CLUSTERS: Collection = Collection {
    noun: "cluster",
    action: "Cluster",
    segment: "",
    item_key: "cluster",
    list_key: "clusters",
    name_key: "name",
    arn_key: "arn",
    arn_type: "cluster",
    naming: Naming::Free(NameRule { max_length: 100, reserved_prefix: None, lower_case: false }),
    curable: false,
    attributes: |mut body| {
        let lifted = [
            ("certificateAuthorityData", "/certificateAuthority/data"),
            ("oidcIssuer", "/identity/oidc/issuer"),
            ("vpcId", "/resourcesVpcConfig/vpcId"),
            ("clusterSecurityGroupId", "/resourcesVpcConfig/clusterSecurityGroupId"),
        ];
        for (name, pointer) in lifted {
            let value = body.pointer(pointer).cloned().unwrap_or_default();
            body.as_object_mut()?.insert(name.into(), value);
        }
        keep::<model::Attributes>(body)
    },
    complete: None,
};

/// The node groups and profiles that EKS would not delete the cluster with. This only brings a
/// refusal forward, so a look that fails finds none.
async fn occupants(call: &Call, cluster: &str) -> Vec<String> {
    let mut addresses = Vec::new();
    for collection in [&nodegroup::NODEGROUPS, &fargate::PROFILES] {
        let members = collection.members(&call.io, cluster).await.unwrap_or_default();
        let staying = members.iter().filter(|member| member.status != "DELETING");
        addresses.extend(staying.filter_map(|member| collection.address(&member.attributes)));
    }
    addresses
}

pub(crate) struct Cluster;

impl Kind for Cluster {
    const NAME: &str = KIND;
    const FIELDS: Fields = Fields {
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
    };
    const TIMEOUTS: Timeouts = Timeouts { timeout_ms: 60 * MINUTE_MS, queue_length: 1 };
    const CONTAINER: bool = true;
    const READS: &[&str] = &[
        "eks:DescribeCluster",
        "eks:DescribeClusterVersions",
        "eks:DescribeFargateProfile",
        "eks:DescribeNodegroup",
        "eks:ListClusters",
        "eks:ListFargateProfiles",
        "eks:ListNodegroups",
    ];
    const WRITES: &[&str] = &[
        "eks:AssociateEncryptionConfig",
        "eks:CreateCluster",
        "eks:DeleteCluster",
        "eks:DescribeUpdate",
        "eks:TagResource",
        "eks:UntagResource",
        "eks:UpdateClusterConfig",
        "eks:UpdateClusterVersion",
    ];

    type Props = model::Props;
    type Attributes = model::Attributes;

    fn check(props: &Self::Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    fn diff(input: &Input<Self>, owner: &Ownership, diff: &mut Diff) {
        CLUSTERS.diff(&input.json, owner, diff);
        diff::diff(input, diff);
    }

    fn permissions(input: &Input<Self>, subject: &Subject, permissions: &mut Permissions) {
        let props = &input.json.props;
        let own = [
            "eks:DescribeUpdate",
            "eks:ListFargateProfiles",
            "eks:ListNodegroups",
            "eks:UpdateClusterConfig",
            "eks:UpdateClusterVersion",
        ];
        let encrypts = props.get("encryptionConfig").map(|_| "eks:AssociateEncryptionConfig");
        CLUSTERS.permissions(
            &input.json,
            subject,
            &[&own[..], encrypts.as_slice()].concat(),
            permissions,
        );
        for (action, kind) in [
            ("eks:DescribeNodegroup", "nodegroup"),
            ("eks:DescribeFargateProfile", "fargateprofile"),
        ] {
            permissions.add(
                &[action],
                &format!("arn:*:eks:${{Region}}:*:{kind}/{}/*", or_any(&props["name"])),
            );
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

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        let mut reading = CLUSTERS.read(call, &input.json).await?;
        if let Some(name) = reading.address.as_ref().filter(|_| call.options.holds) {
            reading.holds = occupants(call, name).await;
        }
        Ok(reading)
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        upgrade::preflight(call, input).await
    }

    async fn reconcile(call: &Call, input: Input<Self>) -> Result<Value> {
        reconcile::reconcile(call, input).await
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        let target = Target::require(&CLUSTERS, call, &input.json)?;
        // EKS would answer "in use", which reads like a turn that will come.
        let left = occupants(call, &target.name).await;
        if !left.is_empty() {
            let message = format!("{} still holds {}", target.title(), left.join(", "));
            return Err(Error::new(Code::Rejected, message).hint("delete those first"));
        }
        target.delete().await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        CLUSTERS.list(call).await
    }

    async fn export(call: &Call, attributes: &Value) -> Result<Option<Value>> {
        let mut props = settings::unusual(attributes);
        for key in ["roleArn", "version", "encryptionConfig"] {
            props[key] = attributes[key].clone();
        }
        // The creator's entry is exported like any other, so a cluster built from this must not add it.
        if attributes["accessConfig"]["authenticationMode"] != "CONFIG_MAP" {
            props["accessConfig"]["bootstrapClusterCreatorAdminPermissions"] = json!(false);
        }
        // EKS picks one of these two ranges by itself.
        let network = &attributes["kubernetesNetworkConfig"];
        let chosen = |range: &&Value| *range != "10.100.0.0/16" && *range != "172.20.0.0/16";
        props["kubernetesNetworkConfig"] = json!({
            "ipFamily": network.get("ipFamily").filter(|family| *family != "ipv4"),
            "serviceIpv4Cidr": network.get("serviceIpv4Cidr").filter(chosen),
        });
        Ok(Some(CLUSTERS.export(call, attributes, "Cluster", props)))
    }
}
