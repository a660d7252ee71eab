//! Where a Service can be reached.

use std::net::IpAddr;

use ekstep_resource::json::{items, text};
use serde_json::{Value, json};

pub(super) fn is_pending(live: &Value) -> bool {
    live["spec"]["type"] == "LoadBalancer"
        && items(&live["status"]["loadBalancer"]["ingress"]).count() == 0
}

pub(super) fn describe(props: &Value, live: &Value, attributes: &mut Value) {
    let spec = &live["spec"];
    let all = endpoints(props, live, &attributes["clusterId"]);
    let with = |wanted: &[&str]| -> Vec<_> {
        all.iter().filter(|it| wanted.contains(&text(&it["visibility"]))).collect()
    };
    let filter: Vec<_> = items(&props["endpointFilter"]).map(text).collect();
    let widest = || {
        ["public", "external", "internal"]
            .map(|it| with(&[it]))
            .into_iter()
            .find(|found| !found.is_empty())
    };
    attributes["filteredEndpoints"] =
        json!(if filter.is_empty() { widest().unwrap_or_default() } else { with(&filter) });
    attributes["labelSelector"] =
        json!({ "matchLabels": spec.get("selector").unwrap_or(&json!({})) });
    attributes["clusterIPs"] =
        items(&spec["clusterIPs"]).filter(|it| *it != "None").cloned().collect();
    (attributes["type"], attributes["hostname"]) =
        (spec["type"].clone(), hostname(props, live).into());
    (attributes["loadBalancerPending"], attributes["endpoints"]) =
        (is_pending(live).into(), all.into());
}

fn hostname(props: &Value, live: &Value) -> String {
    let domain = props["cluster"]["domain"].as_str().unwrap_or("cluster.local");
    format!(
        "{}.{}.svc.{domain}",
        text(&live["metadata"]["name"]),
        text(&live["metadata"]["namespace"])
    )
}

fn endpoints(props: &Value, live: &Value, cluster_id: &Value) -> Vec<Value> {
    let (spec, annotations, name) =
        (&live["spec"], &live["metadata"]["annotations"], hostname(props, live));
    // An internal network load balancer's name looks like any other's.
    let is_private = annotations["service.beta.kubernetes.io/aws-load-balancer-scheme"]
        == "internal"
        || annotations["service.beta.kubernetes.io/aws-load-balancer-internal"] == "true";
    // Each host with its visibility, and the member of a port that it serves.
    let mut hosts = vec![(name.as_str(), "internal", "port")];
    hosts.extend(
        items(&spec["clusterIPs"])
            .map(text)
            .filter(|it| *it != "None")
            .map(|it| (it, "internal", "port")),
    );
    for ingress in
        items(&live["status"]["loadBalancer"]["ingress"]).filter(|_| spec["type"] == "LoadBalancer")
    {
        let found = ["ip", "hostname"].iter().filter_map(|key| ingress[key].as_str());
        hosts.extend(
            found.map(|it| (it, if is_private { "external" } else { visibility(it) }, "port")),
        );
    }
    let others = items(&spec["externalIPs"]).chain(spec.get("externalName")).map(text);
    hosts.extend(others.map(|it| (it, visibility(it), "port")));
    hosts.extend(
        items(&props["cluster"]["nodeAddresses"])
            .map(text)
            .map(|it| (it, visibility(it), "nodePort")),
    );

    let portless = [json!({})];
    let ports = spec["ports"]
        .as_array()
        .map(Vec::as_slice)
        .filter(|ports| !ports.is_empty())
        .unwrap_or(&portless);
    let mut all: Vec<Value> = Vec::new();
    for (host, visibility, member) in hosts {
        for port in ports.iter().filter(|port| member == "port" || port.get(member).is_some()) {
            let kind = host
                .parse::<IpAddr>()
                .map_or("hostname", |ip| if ip.is_ipv4() { "ipv4" } else { "ipv6" });
            let address = match (&port[member], kind) {
                (Value::Null, _) => host.to_owned(),
                (number, "ipv6") => format!("[{host}]:{number}"),
                (number, _) => format!("{host}:{number}"),
            };
            let protocol = port["protocol"].as_str().unwrap_or("TCP").to_ascii_lowercase();
            if all
                .iter()
                .any(|known| known["address"] == *address && known["protocol"] == *protocol)
            {
                continue;
            }
            let service = json!({
                "clusterId": cluster_id,
                "name": live["metadata"]["name"],
                "namespace": live["metadata"]["namespace"],
                "selector": spec["selector"],
                "portName": port["name"],
                "targetPort": port.get("targetPort").unwrap_or(&port["port"]),
            });
            all.push(json!({
                "type": kind, "host": host, "port": port[member], "protocol": protocol,
                "address": address, "visibility": visibility, "service": service,
            }));
        }
    }
    all
}

/// `external` is outside the cluster but not on the internet.
fn visibility(host: &str) -> &'static str {
    let is_private = match host.parse::<IpAddr>() {
        Ok(ip) if ip.is_loopback() => return "internal",
        // The last is 100.64.0.0/10, which carriers and many VPCs use.
        Ok(IpAddr::V4(ip)) => ip.is_private() || ip.is_link_local() || ip.to_bits() >> 22 == 0x191,
        Ok(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_unicast_link_local(),
        Err(_) if host.ends_with(".svc") || host.contains(".svc.") => return "internal",
        Err(_) => {
            host.starts_with("internal-")
                || !host.contains('.')
                || [".internal", ".local"].iter().any(|it| host.ends_with(it))
        }
    };
    if is_private { "external" } else { "public" }
}
