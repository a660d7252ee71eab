//! `Kubernetes.Service`.

mod endpoints;
mod model;

use ekstep_protocol::{Members, pointer, unknown};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::to_json;
use ekstep_resource::json::members;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;
use serde_json::Value;

use self::model::{Attributes, LabelSelector, Port, Props};
use crate::apply::{Intent, Job, Keys, Kind, Mode, Scope, Survey, Wants, meta};
use crate::attributes::FoundOne;
use crate::cluster::{Live, WellKnown, body};
use crate::props::{InCluster, ServiceType, check_mode};

const SERVICE: WellKnown = WellKnown { api_version: "v1", kind: "Service", plural: "services" };

const KEYS: Keys = Keys {
    address: &["cluster", "namespace", "name"],
    immutable: &["/cluster/context", "/cluster/eks", "/clusterIP", "/name", "/namespace"],
};

/// What `clusterIP` is for a Service that has none.
const HEADLESS: &str = "None";

pub struct Service;

impl Kind for Service {
    const META: Meta = meta("Kubernetes.Service", "the object", KEYS);
    type Props = Props;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        props.named.check(problems);
        check_mode(props.named.mode(), props, problems);
        let shape = ["/type", "/port", "/ports", "/clusterIP", "/external"];
        // A patch gives only a part of the Service, which need not be valid alone.
        if props.named.mode() == Mode::Own && shape.iter().all(|path| problems.can_judge(path)) {
            props.check_shape(problems);
        }
    }

    fn attributes(props: &Props, seen: &Survey) -> Attributes {
        let missing = body::Service::default();
        let service = seen.object().and_then(Live::as_service).unwrap_or(&missing);
        let endpoints = endpoints::all(props, seen);
        Attributes {
            found: FoundOne::of(seen),
            r#type: service.spec.r#type.clone(),
            hostname: endpoints::hostname(props, seen),
            cluster_ips: service.cluster_ips().cloned().collect(),
            filtered_endpoints: endpoints::filtered(props, &endpoints),
            endpoints,
            label_selector: LabelSelector {
                match_labels: service.spec.selector.clone().unwrap_or_default(),
            },
            load_balancer_pending: service.awaits_load_balancer(),
        }
    }

    fn recall(attributes: &Attributes) -> Survey {
        attributes.found.survey()
    }
}

impl Intent for Props {
    fn in_cluster(&self) -> &InCluster {
        &self.named.in_cluster
    }

    fn wants(&self, scope: Scope, _: &[Live]) -> Wants {
        let mut spec = Members::new();
        for (key, value) in members(&to_json(&self.spec)) {
            spec.insert(key.clone(), scope.json(&pointer::child("", key), value));
        }
        spec.insert("type".into(), self.wanted_type(scope));
        if !scope.knows("/port") || !scope.knows("/ports") {
            spec.insert("ports".into(), unknown());
        } else if self.ports().next().is_some() {
            // A port is known by its number and protocol, so server-side apply needs both.
            let with_protocol = |port: &Port| {
                let mut port = port.clone();
                port.protocol.get_or_insert_with(|| "TCP".into());
                to_json(&port)
            };
            spec.insert("ports".into(), self.ports().map(with_protocol).collect());
        }
        self.named.wants(scope, SERVICE, &[("spec", spec.into())])
    }

    /// The server never changes a cluster IP, nor gives one to a headless Service.
    fn diff(&self, _: &Job, seen: &Survey, diff: &mut Diff) {
        let Some(service) = seen.object().and_then(Live::as_service) else { return };
        let (from, to) = (service.spec.cluster_ip.as_str(), self.spec.cluster_ip.as_deref());
        let gains_an_address =
            from == HEADLESS && self.service_type() != Some(ServiceType::ExternalName);
        if self.named.mode() == Mode::Own && !from.is_empty() && (to.is_some() || gains_an_address)
        {
            diff.replace("/clusterIP", &Some(from), &to);
        }
    }

    fn awaits(&self, live: &Live) -> Option<&'static str> {
        let is_awaited = live.as_service()?.awaits_load_balancer();
        (is_awaited && self.wait_for_address != Some(false))
            .then_some("the load balancer's address")
    }
}

impl Props {
    /// `port`, then `ports`.
    fn ports(&self) -> impl Iterator<Item = &Port> {
        self.port.iter().chain(self.spec.ports.iter().flatten())
    }

    /// A type that is given wins. Otherwise an external Service has the type that its cluster uses
    /// for those, and any other leaves the choice to the server.
    fn service_type(&self) -> Option<ServiceType> {
        let external = self.in_cluster().cluster.external_service_type;
        let external = external.unwrap_or(ServiceType::NodePort);
        self.spec.r#type.or((self.external == Some(true)).then_some(external))
    }

    fn wanted_type(&self, scope: Scope) -> Value {
        let is_settled = match self.external {
            _ if self.spec.r#type.is_some() => true,
            Some(true) => scope.knows("/type") && scope.knows("/cluster/externalServiceType"),
            _ => scope.knows("/type") && scope.knows("/external"),
        };
        if is_settled { to_json(&self.service_type()) } else { unknown() }
    }

    fn check_shape(&self, problems: &mut Problems) {
        let service_type = self.service_type();
        let is_alias = service_type == Some(ServiceType::ExternalName);
        let is_exposed =
            matches!(service_type, Some(ServiceType::NodePort | ServiceType::LoadBalancer));
        let is_headless = self.spec.cluster_ip.as_deref() == Some(HEADLESS);
        let count = self.ports().count();

        let rule = "give this with `type: ExternalName`, and only then";
        problems.require(is_alias == self.spec.external_name.is_some(), "/externalName", rule);
        problems.require(is_alias || is_headless || count > 0, "/ports", "give `port` or `ports`");
        let rule = "a headless Service cannot be external";
        problems.require(!is_headless || !is_exposed, "/clusterIP", rule);
        let are_named = count < 2 || self.ports().all(|port| port.name.is_some());
        problems.require(are_named, "/ports", "where there are several ports, each needs a name");
        let has_node_port = self.ports().any(|port| port.node_port.is_some());
        let rule = "only an external Service has node ports";
        problems.require(is_exposed || !has_node_port, "/ports", rule);
    }
}
