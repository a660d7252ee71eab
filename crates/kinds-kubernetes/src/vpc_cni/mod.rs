//! `Kubernetes.VpcCni`: the unmanaged VPC CNI that an EKS cluster comes with.

mod model;

use ekstep_protocol::{pointer, unknown};
use ekstep_resource::aws::rest::drop_nulls;
use ekstep_resource::diff::Diff;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;
use serde_json::{Value, json};

use self::model::Props;
use crate::apply::{Intent, Job, Keys, Kind, Mode, Scope, Survey, Want, Wants, meta};
use crate::attributes::Found;
use crate::cluster::{Live, WellKnown};
use crate::props::{InCluster, is_subdomain};

/// The name of each of its parts.
const NAME: &str = "aws-node";
const NAMESPACE: Option<&str> = Some("kube-system");
const RBAC: &str = "rbac.authorization.k8s.io/v1";

const ENI_CONFIG: WellKnown = WellKnown {
    api_version: "crd.k8s.amazonaws.com/v1alpha1",
    kind: "ENIConfig",
    plural: "eniconfigs",
};
const SERVICE_ACCOUNT: WellKnown =
    WellKnown { api_version: "v1", kind: "ServiceAccount", plural: "serviceaccounts" };
const ROLE_BINDING: WellKnown =
    WellKnown { api_version: RBAC, kind: "ClusterRoleBinding", plural: "clusterrolebindings" };
const ROLE: WellKnown =
    WellKnown { api_version: RBAC, kind: "ClusterRole", plural: "clusterroles" };

pub struct VpcCni;

impl Kind for VpcCni {
    const META: Meta = meta("Kubernetes.VpcCni", "a part of the VPC CNI of", Keys::CLUSTER);
    type Props = Props;
    type Attributes = Found;

    fn check(props: &Props, problems: &mut Problems) {
        if props.disabled == Some(true) {
            let rule = "a CNI that is disabled has no use for this";
            problems.require(props.env.is_none(), "/env", rule);
            problems.require(props.eni_configs.is_none(), "/eniConfigs", rule);
        }
        for (name, _) in props.eni_configs.iter().flatten() {
            let rule = "a name takes lower-case letters, digits, `-` and `.`";
            problems.require(is_subdomain(name), &pointer::child("/eniConfigs", name), rule);
        }
    }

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

    fn wants(&self, scope: Scope, live: &[Live]) -> Wants {
        if self.disabled == Some(true) {
            return Wants::Several(without_its_parts(live));
        }
        let mut wants = self.eni_configs(scope, live);
        wants.extend(self.daemon_set(scope, live));
        Wants::Several(wants)
    }

    fn collection(&self) -> Option<WellKnown> {
        Some(ENI_CONFIG)
    }

    fn diff(&self, _: &Job, seen: &Survey, diff: &mut Diff) {
        for live in seen.objects.iter().filter(|_| self.disabled == Some(true)) {
            if let Some(release) = helm_release(live) {
                let title = live.reference().title();
                diff.warn(format!(
                    "{title} stays, because the Helm release `{release}` manages it"
                ));
            }
        }
    }
}

impl Props {
    fn eni_configs(&self, scope: Scope, live: &[Live]) -> Vec<Want> {
        let want = |mode, name: &str| Want::well_known(mode, ENI_CONFIG, None, name);
        let Some(configs) = &self.eni_configs else {
            // While the names are not yet known, none of those that exist counts as dropped.
            let kept = live.iter().map(Live::reference);
            let kept = kept.filter(|it| it.kind == ENI_CONFIG.kind && !scope.knows("/eniConfigs"));
            return kept.map(|it| want(Mode::Read, &it.name)).collect();
        };
        let mut wants = Vec::new();
        for (name, config) in configs {
            let mut want = want(Mode::Own, name);
            want.manifest["spec"] = scope.json(&pointer::child("/eniConfigs", name), config);
            drop_nulls(&mut want.manifest);
            wants.push(want);
        }
        wants
    }

    fn daemon_set(&self, scope: Scope, live: &[Live]) -> Option<Want> {
        let mut want = Want::well_known(Mode::Read, WellKnown::DAEMON_SET, NAMESPACE, NAME);
        let variable = |(name, value)| json!({ "name": name, "value": value });
        let env: Vec<Value> = self.env.iter().flatten().map(variable).collect();
        if env.is_empty() && scope.knows("/env") {
            // An object that has our marks and is left out of the wants is released.
            let has_our_marks = |live: &Live| scope.input.owner().owns(&live.marks());
            return (!want.find(live).is_some_and(has_our_marks)).then_some(want);
        }
        let env = if scope.knows("/env") { env.into() } else { unknown() };
        want.mode = Mode::Patch;
        want.manifest["spec"] =
            json!({ "template": { "spec": { "containers": [{ "name": NAME, "env": env }] } } });
        Some(want)
    }
}

/// A chart of the same name is somebody's own choice of CNI. The label `managed-by: Helm` does not
/// show one, because EKS renders its own from a chart too.
fn helm_release(live: &Live) -> Option<&str> {
    live.annotation("meta.helm.sh/release-name")
}

fn without_its_parts(live: &[Live]) -> Vec<Want> {
    let part = |(kind, namespace)| {
        let want = Want::well_known(Mode::Absent, kind, namespace, NAME);
        if want.find(live).and_then(helm_release).is_some() {
            Want { mode: Mode::Read, ..want }
        } else {
            want
        }
    };
    let parts = [
        (WellKnown::DAEMON_SET, NAMESPACE),
        (SERVICE_ACCOUNT, NAMESPACE),
        (ROLE_BINDING, None),
        (ROLE, None),
    ];
    parts.map(part).into()
}
