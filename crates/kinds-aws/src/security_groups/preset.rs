//! The standard groups of a cluster.

use ekstep_resource::json::{items, or, text};
use serde_json::{Value, json};

const NODE_PORTS: (u16, u16) = (30000, 32767);
const KUBELET_PORT: u16 = 10250;

/// Whether Kubernetes' cloud provider adds rules to this group, which must stay.
pub(super) fn is_shared(preset: &Value, role: &str) -> bool {
    role == "lb" && preset["type"] == "selfManaged"
}

/// By role.
pub(super) fn groups(preset: &Value) -> Value {
    let mut groups = json!({});
    let from = |port: Value, groups: &[&str]| json!({ "port": port, "groups": groups });
    let mut shared = Vec::new();
    if preset["bastion"] == true {
        groups["bastion"] = json!({ "ingress": [] });
        shared.push(from(json!(22), &["bastion"]));
    }
    match text(&preset["type"]) {
        "eks" => groups["node-eks-additional"] = json!({ "ingress": shared }),
        "selfManaged" => {
            let both = ["controlplane", "node"];
            for mut rule in items(&preset["cniPorts"]).filter(|rule| rule.is_object()).cloned() {
                rule["groups"] = json!(both);
                shared.push(rule);
            }
            let (port, anywhere) = (or(&preset["apiPort"], 6443), json!(["0.0.0.0/0"]));
            let control = [
                from(json!(6443), &["apiserver-lb", "controlplane", "node"]),
                json!({ "fromPort": 2379, "toPort": 2380, "groups": ["controlplane"] }),
            ];
            let cidrs = or(&preset["nodePortCidrs"], anywhere.clone());
            let node = [
                json!({ "fromPort": NODE_PORTS.0, "toPort": NODE_PORTS.1, "cidrs": cidrs }),
                from(json!(KUBELET_PORT), &both),
            ];
            let callers = or(&preset["apiCidrs"], anywhere);
            let own = items(&preset["natAddresses"])
                .map(|address| json!(format!("{}/32", text(address))));
            let callers: Value = items(&callers).cloned().chain(own).collect();
            groups["controlplane"] = json!({ "ingress": ([&control[..], &shared].concat()) });
            groups["node"] = json!({ "ingress": ([&node[..], &shared].concat()) });
            // Nodes reach an internal balancer from their own addresses.
            groups["apiserver-lb"] = json!({ "ingress": [{ "port": port, "cidrs": callers }, from(port.clone(), &both)] });
            groups["lb"] = json!({});
        }
        _ => {}
    }
    groups
}
