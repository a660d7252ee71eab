//! `Kubernetes.KubeProxy`: switching off the kube-proxy that an EKS cluster comes with.

mod model;

use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;

use self::model::Props;
use crate::apply::{Intent, Keys, Kind, Mode, Scope, Survey, Want, Wants, meta};
use crate::attributes::Found;
use crate::cluster::{Live, WellKnown};
use crate::props::InCluster;

pub struct KubeProxy;

impl Kind for KubeProxy {
    const META: Meta = meta("Kubernetes.KubeProxy", "the kube-proxy of", Keys::CLUSTER);
    type Props = Props;
    type Attributes = Found;

    fn check(_: &Props, _: &mut Problems) {}

    fn attributes(_: &Props, seen: &Survey) -> Found {
        Found::of(seen)
    }

    fn recall(attributes: &Found) -> Survey {
        attributes.survey()
    }
}

impl Intent for Props {
    fn in_cluster(&self) -> &InCluster {
        &self.in_cluster
    }

    fn wants(&self, _: Scope, _: &[Live]) -> Wants {
        let gone = Want::well_known(
            Mode::Absent,
            WellKnown::DAEMON_SET,
            Some("kube-system"),
            "kube-proxy",
        );
        Wants::Several(if self.disabled { vec![gone] } else { Vec::new() })
    }
}
