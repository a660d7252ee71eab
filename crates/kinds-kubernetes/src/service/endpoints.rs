//! Where a Service can be reached.

use std::net::IpAddr;

use serde_json::Value;

use super::model::{Backend, Endpoint, HostType, Props, Visibility};
use crate::apply::Survey;
use crate::cluster::Live;
use crate::cluster::body::{Service, ServicePort};

/// A name or an address at which the Service takes traffic.
struct Host<'a> {
    name: &'a str,
    visibility: Visibility,
    /// A node serves the Service's node ports, and any other host its own ports.
    is_node: bool,
}

/// Its DNS name within the cluster.
pub(super) fn hostname(props: &Props, seen: &Survey) -> String {
    let domain = props.named.in_cluster.cluster.domain.as_deref().unwrap_or("cluster.local");
    let place = seen.place.clone().unwrap_or_default();
    format!("{}.{}.svc.{domain}", place.name, place.namespace.unwrap_or_default())
}

/// Every port at every host, without repeats.
pub(super) fn all(props: &Props, seen: &Survey) -> Vec<Endpoint> {
    let Some(live) = seen.object() else { return Vec::new() };
    let Some(service) = live.as_service() else { return Vec::new() };
    // A Service without ports still has its hosts.
    let no_port = [ServicePort::default()];
    let ports = if service.spec.ports.is_empty() { &no_port[..] } else { &service.spec.ports };
    let backend = |port: &ServicePort| Backend {
        cluster_id: seen.cluster.id.clone(),
        name: live.reference().name.clone(),
        namespace: live.reference().namespace.clone(),
        selector: service.spec.selector.clone(),
        port_name: port.name.clone(),
        target_port: port.target_port.clone().or(port.port.map(Value::from)),
    };
    let mut all: Vec<Endpoint> = Vec::new();
    for host in hosts(props, live, service, &hostname(props, seen)) {
        for port in ports.iter().filter(|port| !host.is_node || port.node_port.is_some()) {
            let new = endpoint(&host, port, backend(port));
            if !all.iter().any(|it| it.address == new.address && it.protocol == new.protocol) {
                all.push(new);
            }
        }
    }
    all
}

/// Those of `endpointFilter`, or else those of the widest visibility that there is.
pub(super) fn filtered(props: &Props, all: &[Endpoint]) -> Vec<Endpoint> {
    let widest = all.iter().map(|endpoint| endpoint.visibility).min();
    let filter = props.endpoint_filter.as_deref().filter(|filter| !filter.is_empty());
    let kept = filter.unwrap_or(widest.as_slice());
    all.iter().filter(|endpoint| kept.contains(&endpoint.visibility)).cloned().collect()
}

fn hosts<'a>(
    props: &'a Props,
    live: &Live,
    service: &'a Service,
    dns_name: &'a str,
) -> Vec<Host<'a>> {
    let is_private = has_internal_load_balancer(live, service);
    let host = |name: &'a str, visibility| Host { name, visibility, is_node: false };

    let mut hosts = vec![host(dns_name, Visibility::Internal)];
    hosts.extend(service.cluster_ips().map(|address| host(address, Visibility::Internal)));
    for name in service.load_balancer_hosts() {
        hosts.push(host(name, if is_private { Visibility::External } else { visibility(name) }));
    }
    for name in service.spec.external_ips.iter().chain(&service.spec.external_name) {
        hosts.push(host(name, visibility(name)));
    }
    for name in props.named.in_cluster.cluster.node_addresses.iter().flatten() {
        hosts.push(Host { name, visibility: visibility(name), is_node: true });
    }
    hosts
}

/// An internal network load balancer's name looks like any other's. The AWS Load Balancer Controller
/// and Auto Mode make an internal one unless they are told otherwise, and Kubernetes's own
/// controller a public one.
fn has_internal_load_balancer(live: &Live, service: &Service) -> bool {
    let setting =
        |name| live.annotation(&format!("service.beta.kubernetes.io/aws-load-balancer-{name}"));
    let class = service.spec.load_balancer_class.as_deref();
    match (setting("scheme"), setting("internal")) {
        (Some("internal"), _) | (_, Some("true")) => true,
        (Some(_), _) | (_, Some("false")) => false,
        _ => {
            matches!(class, Some("service.k8s.aws/nlb" | "eks.amazonaws.com/nlb"))
                || matches!(setting("type"), Some("external" | "nlb-ip"))
        }
    }
}

fn endpoint(host: &Host, port: &ServicePort, service: Backend) -> Endpoint {
    let name = host.name;
    let host_type = match name.parse() {
        Ok(IpAddr::V4(_)) => HostType::Ipv4,
        Ok(IpAddr::V6(_)) => HostType::Ipv6,
        Err(_) => HostType::Hostname,
    };
    let number = if host.is_node { port.node_port } else { port.port };
    Endpoint {
        r#type: host_type,
        host: name.to_owned(),
        port: number,
        protocol: port.protocol.as_deref().unwrap_or("TCP").to_ascii_lowercase(),
        address: match (number, host_type) {
            (None, _) => name.to_owned(),
            (Some(number), HostType::Ipv6) => format!("[{name}]:{number}"),
            (Some(number), _) => format!("{name}:{number}"),
        },
        visibility: host.visibility,
        service,
    }
}

/// `External` is outside the cluster, but not on the internet.
fn visibility(host: &str) -> Visibility {
    let is_private = match host.parse::<IpAddr>() {
        Ok(ip) if ip.is_loopback() => return Visibility::Internal,
        // The last is 100.64.0.0/10, which carriers and many VPCs use.
        Ok(IpAddr::V4(ip)) => {
            ip.is_private() || ip.is_link_local() || matches!(ip.octets(), [100, 64..128, ..])
        }
        Ok(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_unicast_link_local(),
        Err(_) if host.ends_with(".svc") || host.contains(".svc.") => return Visibility::Internal,
        Err(_) => {
            host.starts_with("internal-")
                || !host.contains('.')
                || [".internal", ".local"].iter().any(|it| host.ends_with(it))
        }
    };
    if is_private { Visibility::External } else { Visibility::Public }
}
