//! `Kubernetes.Service`.

mod endpoints;
mod model;

use ekstep_resource::diff::Diff;
use ekstep_resource::json::{items, members, text};
use ekstep_resource::kind::Untyped;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::want::{Mode, Want};
use super::{Rules, Shape};

/// The props that are not fields of the ServiceSpec.
const OWN_PROPS: [&str; 11] = [
    "annotations",
    "cluster",
    "endpointFilter",
    "external",
    "force",
    "labels",
    "mode",
    "name",
    "namespace",
    "port",
    "waitForAddress",
];

pub(crate) struct Service;

impl Shape for Service {
    const NAME: &str = "Kubernetes.Service";
    const IMMUTABLE: &[&str] =
        &["/cluster/context", "/cluster/eks", "/clusterIP", "/name", "/namespace"];
    const RULES: Rules = Rules {
        check,
        wants,
        single: true,
        describe: endpoints::describe,
        diff,
        pending,
        ..Rules::PLAIN
    };
    type Props = model::Props;
    type Attributes = model::Attributes;
}

/// `port`, then `ports`.
fn ports(props: &Value) -> impl Iterator<Item = &Value> + Clone {
    props.get("port").into_iter().chain(items(&props["ports"]))
}

/// A type that is given wins. Otherwise an external Service is whatever its cluster uses for that.
fn service_type(props: &Value) -> Value {
    match props.get("type") {
        Some(given) => given.clone(),
        None if props["external"] == true => {
            props["cluster"].get("externalServiceType").cloned().unwrap_or(json!("NodePort"))
        }
        None => Value::Null,
    }
}

fn check(props: &Value, problems: &mut Problems) {
    let kind = service_type(props);
    if Mode::of(props) != Mode::Own
        || !["/type", "/port", "/ports", "/clusterIP", "/external"]
            .iter()
            .all(|it| problems.can_judge(it))
    {
        return;
    }
    let (is_alias, is_headless) = (kind == "ExternalName", props["clusterIP"] == "None");
    problems.require(
        is_alias == props.get("externalName").is_some(),
        "/externalName",
        "give this with `type: ExternalName`, and only then",
    );
    problems.require(
        is_alias || is_headless || ports(props).count() > 0,
        "/ports",
        "give `port` or `ports`",
    );
    let is_exposed = kind == "NodePort" || kind == "LoadBalancer";
    problems.require(
        !is_headless || !is_exposed,
        "/clusterIP",
        "a headless Service cannot be external",
    );
    let are_named = ports(props).count() < 2 || ports(props).all(|port| port.get("name").is_some());
    problems.require(are_named, "/ports", "where there are several ports, each needs a name");
    let has_node_port = ports(props).any(|port| port.get("nodePort").is_some());
    problems.require(
        is_exposed || !has_node_port,
        "/ports",
        "only an external Service has node ports",
    );
}

fn wants(props: &Value, _: &[Value], owner: &Ownership) -> Vec<Want> {
    let mut want = Want::named(props, owner, ["v1", "Service", "services"]);
    let given = members(props).filter(|(key, _)| !OWN_PROPS.contains(&key.as_str()));
    let mut spec: Value = given.map(|(key, value)| (key, value.clone())).collect();
    spec["type"] = service_type(props);
    // A port is known by its number and protocol, so server-side apply needs both.
    let with_protocol = |port: &Value| {
        let mut port = port.clone();
        port.as_object_mut().map(|members| members.entry("protocol").or_insert(json!("TCP")));
        port
    };
    if ports(props).count() > 0 {
        spec["ports"] = ports(props).map(with_protocol).collect();
    }
    ekstep_resource::aws::rest::drop_nulls(&mut spec);
    want.manifest["spec"] = spec;
    vec![want]
}

fn diff(input: &Untyped, _: &Ownership, diff: &mut Diff) {
    let (props, spec) = (&input.props, &input.attributes["objects"][0]["spec"]);
    let (from, to) = (&spec["clusterIP"], &props["clusterIP"]);
    let gains_an_address = from == "None" && to.is_null() && service_type(props) != "ExternalName";
    if Mode::of(props) == Mode::Own
        && !text(from).is_empty()
        && (to.is_string() || gains_an_address)
    {
        diff.replace("/clusterIP", from, to);
    }
    if spec["type"] == "LoadBalancer"
        && Mode::of(props) == Mode::Own
        && service_type(props) != "LoadBalancer"
    {
        diff.disrupt("its load balancer will be deleted");
    }
}

fn pending(props: &Value, live: &Value) -> Option<&'static str> {
    (endpoints::is_pending(live) && props["waitForAddress"] != false)
        .then_some("the load balancer's address")
}
