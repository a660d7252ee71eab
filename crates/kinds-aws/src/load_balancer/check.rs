//! The rules of a load balancer's props that the schema cannot express.

use ekstep_protocol::pointer;
use ekstep_resource::props::Problems;

use super::classic::{CROSS_ZONE, IDLE_TIMEOUT};
use super::listeners::{self, Listener};
use super::model::{Props, Protocol, Type};
use crate::ec2::lookup::IdList;
use crate::values::spelling;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    IdList::security_groups(&props.security_group_ids).check(problems);
    IdList::subnets(&props.subnets).check(problems);
    let is_name =
        |name: &str| !name.contains('_') && !name.ends_with('-') && !name.starts_with("internal-");
    let rule =
        "a balancer's name has no `_`, does not end in `-` and does not start with `internal-`";
    problems.require(props.named.name.as_deref().is_none_or(is_name), "/name", rule);
    if !problems.can_judge("/type") {
        return;
    }
    let listeners = listeners::wanted(props);
    for (index, listener) in listeners.iter().enumerate() {
        let path = format!("/listeners/{index}");
        check_listener(listener, props.r#type, &path, problems);
        let is_first = listeners[..index].iter().all(|other| other.port != listener.port);
        problems.require(is_first, &format!("{path}/port"), "this port has a listener already");
    }
    if props.r#type == Type::Classic {
        for key in props.attributes.keys().filter(|key| *key != CROSS_ZONE && *key != IDLE_TIMEOUT)
        {
            let path = pointer::child("/attributes", key);
            problems.add(&path, "a classic balancer does not have this attribute");
        }
        let rule = "a classic balancer has no target groups";
        problems.require(props.target_group_attributes.is_none(), "/targetGroupAttributes", rule);
    }
}

fn check_listener(listener: &Listener, balancer: Type, path: &str, problems: &mut Problems) {
    use Protocol::{Http, Https, Ssl, Tcp, TcpUdp, Tls, Udp};
    let allowed: &[Protocol] = match balancer {
        Type::Network => &[Tcp, Udp, TcpUdp, Tls],
        Type::Application => &[Http, Https],
        Type::Classic => &[Tcp, Ssl, Http, Https],
    };
    // The second follows the first unless it is given, so one complaint is enough.
    let protocols = [("protocol", listener.protocol), ("targetProtocol", listener.target_protocol)];
    if let Some((key, _)) = protocols.iter().find(|(_, protocol)| !allowed.contains(protocol)) {
        let names: Vec<_> = allowed.iter().map(spelling).collect();
        let message = format!("a {} balancer takes {}", spelling(&balancer), names.join(", "));
        problems.add(&format!("{path}/{key}"), message);
    }
    problems.require(
        matches!(listener.protocol, Tls | Ssl | Https) == listener.certificate_arn.is_some(),
        &format!("{path}/certificateArn"),
        "TLS, SSL and HTTPS need a certificate, and no other protocol takes one",
    );
    let check = &listener.health_check;
    problems.require(
        check.timeout_seconds < check.interval_seconds,
        &format!("{path}/healthCheck"),
        "the timeout must be shorter than the interval",
    );
    problems.require(
        check.path.as_ref().is_none_or(|it| it.starts_with('/')),
        &format!("{path}/healthCheck/path"),
        "a path starts with `/`",
    );
}
