//! The fields that ekstep reads by name, of the kinds that have any. The server leaves out a field
//! at its zero value, so nearly all have a default.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Reference, qualified_kind};

pub enum Body {
    ConfigMap(ConfigMap),
    Definition(Definition),
    Namespace(Namespace),
    Secret(Secret),
    Service(Box<Service>),
    Other,
}

impl Body {
    pub fn of(reference: &Reference, object: &Value) -> serde_json::Result<Self> {
        Ok(match reference.qualified_kind().as_str() {
            "ConfigMap" => Body::ConfigMap(Deserialize::deserialize(object)?),
            "CustomResourceDefinition" => Body::Definition(Deserialize::deserialize(object)?),
            "Namespace" => Body::Namespace(Deserialize::deserialize(object)?),
            "Secret" => Body::Secret(Deserialize::deserialize(object)?),
            "Service" => Body::Service(Deserialize::deserialize(object)?),
            _ => Body::Other,
        })
    }

    /// The qualified name of the kind that it defines, if it is a definition.
    pub fn defined_kind(&self) -> Option<String> {
        let Body::Definition(Definition { spec }) = self else { return None };
        Some(qualified_kind(&spec.group, &spec.names.kind))
    }
}

#[derive(Deserialize)]
pub struct ConfigMap {
    #[serde(default)]
    pub data: BTreeMap<String, String>,
}

/// A CustomResourceDefinition.
#[derive(Deserialize)]
pub struct Definition {
    spec: DefinitionSpec,
}

#[derive(Deserialize)]
struct DefinitionSpec {
    group: String,
    names: DefinitionNames,
    #[serde(default)]
    scope: String,
    versions: Option<Vec<DefinitionVersion>>,
}

#[derive(Deserialize)]
struct DefinitionVersion {
    name: Option<String>,
    served: Option<bool>,
}

#[derive(Deserialize)]
struct DefinitionNames {
    kind: String,
}

impl Definition {
    pub fn is_namespaced(&self) -> bool {
        self.spec.scope != "Cluster"
    }

    pub fn served_versions(&self) -> Vec<String> {
        let served = self.spec.versions.iter().flatten().filter(|it| it.served == Some(true));
        served.filter_map(|version| version.name.clone()).collect()
    }
}

#[derive(Deserialize)]
pub struct Namespace {
    #[serde(default)]
    pub spec: NamespaceSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NamespaceSpec {
    pub finalizers: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Secret {
    pub r#type: String,
    pub immutable: bool,
    /// In base64, or as the host's placeholders.
    pub data: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Service {
    pub spec: ServiceSpec,
    status: ServiceStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    pub r#type: String,
    pub selector: Option<BTreeMap<String, String>>,
    pub ports: Vec<ServicePort>,
    /// `None` for a headless Service, and empty for an ExternalName.
    #[serde(rename = "clusterIP")]
    pub cluster_ip: String,
    #[serde(rename = "clusterIPs")]
    pub cluster_ips: Vec<String>,
    #[serde(rename = "externalIPs")]
    pub external_ips: Vec<String>,
    pub external_name: Option<String>,
    pub load_balancer_class: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: Option<String>,
    pub protocol: Option<String>,
    pub port: Option<i64>,
    pub node_port: Option<i64>,
    /// A number or a name.
    pub target_port: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceStatus {
    load_balancer: LoadBalancerStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancerStatus {
    ingress: Vec<Ingress>,
}

#[derive(Deserialize)]
struct Ingress {
    ip: Option<String>,
    hostname: Option<String>,
}

impl Service {
    pub fn has_load_balancer(&self) -> bool {
        self.spec.r#type == "LoadBalancer"
    }

    pub fn awaits_load_balancer(&self) -> bool {
        self.has_load_balancer() && self.status.load_balancer.ingress.is_empty()
    }

    /// The addresses and names of its load balancer.
    pub fn load_balancer_hosts(&self) -> impl Iterator<Item = &String> {
        let all = self.status.load_balancer.ingress.iter().filter(|_| self.has_load_balancer());
        all.flat_map(|ingress| ingress.ip.iter().chain(&ingress.hostname))
    }

    /// Its addresses within the cluster, of which a headless Service has none.
    pub fn cluster_ips(&self) -> impl Iterator<Item = &String> {
        self.spec.cluster_ips.iter().filter(|address| *address != "None")
    }
}
