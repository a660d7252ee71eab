//! `Kubernetes.VpcCni`: the unmanaged VPC CNI that an EKS cluster comes with.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_resource::json::members;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::common::{Found, InCluster, is_subdomain};
use super::kube_proxy::DAEMON_SET;
use super::want::{Mode, Want, is_ours};
use super::{Rules, Shape};

const NAME: &str = "aws-node";
const ENI_CONFIG: [&str; 3] = ["crd.k8s.amazonaws.com/v1alpha1", "ENIConfig", "eniconfigs"];
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The unmanaged VPC CNI of an EKS cluster. Where it is an add-on, configure that instead.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    cluster: InCluster,
    /// Environment variables of aws-node. One that leaves this list leaves the pods too. Changing
    /// one that EKS set needs `force`.
    env: Option<BTreeMap<String, String>>,
    /// ENIConfigs by name, which is usually the zone.
    eni_configs: Option<BTreeMap<String, EniConfig>>,
    /// Deletes its DaemonSet, service account and roles, unless Helm manages them. Setting it back
    /// installs nothing.
    disabled: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EniConfig {
    /// The subnet of the pods.
    subnet: String,
    /// Their security groups.
    security_groups: Option<Vec<String>>,
}

pub(crate) struct VpcCni;

impl Shape for VpcCni {
    const NAME: &str = "Kubernetes.VpcCni";
    const IMMUTABLE: &[&str] = &["/cluster/context", "/cluster/eks"];
    const RULES: Rules = Rules { check, wants, collection: Some(ENI_CONFIG), ..Rules::PLAIN };
    type Props = Props;
    type Attributes = Found;
}

fn check(props: &Value, problems: &mut Problems) {
    for key in ["env", "eniConfigs"] {
        let is_moot = props["disabled"] == true && props.get(key).is_some();
        problems.require(
            !is_moot,
            &pointer::child("", key),
            "a CNI that is disabled has no use for this",
        );
    }
    for (name, _) in members(&props["eniConfigs"]) {
        problems.require(
            is_subdomain(name),
            &pointer::child("/eniConfigs", name),
            "a name takes lower-case letters, digits, `-` and `.`",
        );
    }
}

fn wants(props: &Value, live: &[Value], owner: &Ownership) -> Vec<Want> {
    let mut daemons = Want::at(Mode::Read, DAEMON_SET, "kube-system", NAME);
    if props["disabled"] == true {
        let mut parts = vec![
            daemons,
            Want::at(Mode::Read, ["v1", "ServiceAccount", "serviceaccounts"], "kube-system", NAME),
            Want::at(Mode::Read, [RBAC, "ClusterRoleBinding", "clusterrolebindings"], "", NAME),
            Want::at(Mode::Read, [RBAC, "ClusterRole", "clusterroles"], "", NAME),
        ];
        // A chart of the same name is somebody's own choice of CNI.
        let is_helms =
            |live: &Value| live["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "Helm";
        parts
            .iter_mut()
            .filter(|part| !part.find(live).is_some_and(is_helms))
            .for_each(|part| part.mode = Mode::Absent);
        return parts;
    }
    let env: Vec<_> = members(&props["env"])
        .map(|(name, value)| json!({ "name": name, "value": value }))
        .collect();
    if !env.is_empty() {
        daemons.mode = Mode::Patch;
        daemons.manifest["spec"] =
            json!({ "template": { "spec": { "containers": [{ "name": NAME, "env": env }] } } });
    }
    // Left unwanted, a DaemonSet that carries our marks is released.
    let is_released = env.is_empty() && daemons.find(live).is_some_and(|live| is_ours(live, owner));
    let config = |(name, spec): (&String, &Value)| {
        let mut want = Want::at(Mode::Own, ENI_CONFIG, "", name);
        want.manifest["spec"] = spec.clone();
        want
    };
    let configs = members(&props["eniConfigs"]).filter(|(name, _)| *name != "$unknown").map(config);
    configs.chain((!is_released).then_some(daemons)).collect()
}
