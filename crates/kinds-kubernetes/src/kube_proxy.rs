//! `Kubernetes.KubeProxy`: switching off the kube-proxy that an EKS cluster comes with.
#![expect(dead_code, reason = "these types only give schemas")]

use ekstep_resource::tags::Ownership;
use schemars::JsonSchema;
use serde_json::Value;

use super::common::{Found, InCluster};
use super::want::{Mode, Want};
use super::{Rules, Shape};

pub(super) const DAEMON_SET: [&str; 3] = ["apps/v1", "DaemonSet", "daemonsets"];

/// The unmanaged kube-proxy of an EKS cluster. To install one, use the add-on.
#[derive(JsonSchema)]
pub(crate) struct Props {
    #[serde(flatten)]
    cluster: InCluster,
    /// Deletes its DaemonSet, for a CNI that does its work. Setting it back installs nothing.
    disabled: bool,
}

pub(crate) struct KubeProxy;

impl Shape for KubeProxy {
    const NAME: &str = "Kubernetes.KubeProxy";
    const IMMUTABLE: &[&str] = &["/cluster/context", "/cluster/eks"];
    const RULES: Rules = Rules { wants, ..Rules::PLAIN };
    type Props = Props;
    type Attributes = Found;
}

fn wants(props: &Value, _: &[Value], _: &Ownership) -> Vec<Want> {
    (props["disabled"] == true)
        .then(|| Want::at(Mode::Absent, DAEMON_SET, "kube-system", "kube-proxy"))
        .into_iter()
        .collect()
}
