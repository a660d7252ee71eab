//! The declared listeners with their defaults written out.

use serde::{Deserialize, Serialize};

use super::model::{self, CheckProtocol, Props, Protocol, Type};
use crate::values::spelling;

const API_PORT: i64 = 6443;

pub(super) struct Listener {
    pub port: i64,
    pub protocol: Protocol,
    pub target_port: i64,
    pub target_protocol: Protocol,
    pub certificate_arn: Option<String>,
    pub health_check: HealthCheck,
}

/// As it is wanted, or as a target group has it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HealthCheck {
    pub protocol: String,
    /// A number, or `traffic-port`.
    pub port: String,
    pub path: Option<String>,
    pub interval_seconds: Option<i64>,
    pub timeout_seconds: Option<i64>,
    pub healthy_threshold: Option<i64>,
    pub unhealthy_threshold: Option<i64>,
}

pub(super) fn wanted(props: &Props) -> Vec<Listener> {
    let usual = [model::Listener { port: API_PORT, ..model::Listener::default() }];
    let declared = props.listeners.as_deref().unwrap_or(&usual);
    declared.iter().map(|listener| complete(listener, props.r#type)).collect()
}

fn complete(listener: &model::Listener, balancer: Type) -> Listener {
    let protocol = listener.protocol.unwrap_or(match (balancer, &listener.certificate_arn) {
        (Type::Application, Some(_)) => Protocol::Https,
        (Type::Application, None) => Protocol::Http,
        _ => Protocol::Tcp,
    });
    let target_port = listener.target_port.unwrap_or(listener.port);
    let target_protocol = listener.target_protocol.unwrap_or(protocol);
    let check = &listener.health_check;
    let check_protocol = check.protocol.unwrap_or(match (balancer, target_protocol) {
        (Type::Application, Protocol::Https) => CheckProtocol::Https,
        (Type::Application, _) => CheckProtocol::Http,
        _ => CheckProtocol::Tcp,
    });
    let path = || check.path.clone().unwrap_or_else(|| "/readyz".into());
    Listener {
        port: listener.port,
        protocol,
        target_port,
        target_protocol,
        certificate_arn: listener.certificate_arn.clone(),
        health_check: HealthCheck {
            protocol: spelling(&check_protocol),
            port: check.port.unwrap_or(target_port).to_string(),
            path: (check_protocol != CheckProtocol::Tcp).then(path),
            interval_seconds: check.interval_seconds.or(Some(10)),
            timeout_seconds: check.timeout_seconds.or(Some(5)),
            healthy_threshold: check.healthy_threshold.or(Some(5)),
            unhealthy_threshold: check.unhealthy_threshold.or(Some(3)),
        },
    }
}
