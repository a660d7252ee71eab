//! The declared listeners with their defaults written out, and what each type of balancer allows.

use ekstep_protocol::pointer;
use ekstep_resource::json::{items, members, or, text};
use ekstep_resource::props::Problems;
use serde_json::{Value, json};

use super::{classic, flavour};
use crate::ec2::lookup;

const API_PORT: u16 = 6443;

pub(super) fn wanted(props: &Value) -> Vec<Value> {
    let is_application = flavour(props) == "application";
    let complete = |listener: &Value| {
        let web = if listener["certificateArn"].is_null() { "HTTP" } else { "HTTPS" };
        let protocol = or(&listener["protocol"], if is_application { web } else { "TCP" });
        let (port, target) = (
            or(&listener["targetPort"], listener["port"].clone()),
            or(&listener["targetProtocol"], protocol.clone()),
        );
        let check = &listener["healthCheck"];
        let probe =
            or(&check["protocol"], if is_application { target.clone() } else { json!("TCP") });
        json!({
            "port": listener["port"],
            "protocol": protocol,
            "targetPort": port,
            "targetProtocol": target,
            "certificateArn": listener["certificateArn"],
            "healthCheck": {
                "protocol": probe,
                "port": or(&check["port"], port.clone()),
                "path": (probe != "TCP").then(|| or(&check["path"], "/readyz")),
                "intervalSeconds": or(&check["intervalSeconds"], 10),
                "timeoutSeconds": or(&check["timeoutSeconds"], 5),
                "healthyThreshold": or(&check["healthyThreshold"], 5),
                "unhealthyThreshold": or(&check["unhealthyThreshold"], 3),
            },
        })
    };
    items(&or(&props["listeners"], json!([{ "port": API_PORT }]))).map(complete).collect()
}

pub(super) fn check(props: &Value, problems: &mut Problems) {
    lookup::check(props, problems);
    let is_name =
        |name: &str| !name.contains('_') && !name.ends_with('-') && !name.starts_with("internal-");
    let rule =
        "a balancer's name has no `_`, does not end in `-` and does not start with `internal-`";
    problems.require(props["name"].as_str().is_none_or(is_name), "/name", rule);
    if !problems.can_judge("/type") {
        return;
    }
    let flavour = flavour(props);
    let protocols: &[_] = match flavour {
        "network" => &["TCP", "UDP", "TCP_UDP", "TLS"],
        "application" => &["HTTP", "HTTPS"],
        _ => &["TCP", "SSL", "HTTP", "HTTPS"],
    };
    let listeners = wanted(props);
    for (index, listener) in listeners.iter().enumerate() {
        let (at, check) =
            (|key: &str| format!("/listeners/{index}/{key}"), &listener["healthCheck"]);
        for key in ["protocol", "targetProtocol"]
            .into_iter()
            .filter(|key| !protocols.contains(&text(&listener[key])))
            .take(1)
        {
            problems.add(&at(key), format!("a {flavour} balancer takes {}", protocols.join(", ")));
        }
        let is_secure = matches!(text(&listener["protocol"]), "TLS" | "SSL" | "HTTPS");
        problems.require(
            is_secure != listener["certificateArn"].is_null(),
            &at("certificateArn"),
            "TLS, SSL and HTTPS need a certificate, and no other protocol takes one",
        );
        problems.require(
            listeners[..index].iter().all(|other| other["port"] != listener["port"]),
            &at("port"),
            "this port has a listener already",
        );
        let is_timely = check["timeoutSeconds"].as_i64() < check["intervalSeconds"].as_i64();
        problems.require(
            is_timely,
            &at("healthCheck"),
            "the timeout must be shorter than the interval",
        );
        problems.require(
            check["path"].as_str().is_none_or(|it| it.starts_with('/')),
            &at("healthCheck/path"),
            "a path starts with `/`",
        );
    }
    if flavour == "classic" {
        for (key, _) in members(&props["attributes"])
            .filter(|(key, _)| classic::ATTRIBUTES.iter().all(|it| it.0 != *key))
        {
            problems.add(
                &pointer::child("/attributes", key),
                "a classic balancer does not have this attribute",
            );
        }
        problems.require(
            props["targetGroupAttributes"].is_null(),
            "/targetGroupAttributes",
            "a classic balancer has no target groups",
        );
    }
}
