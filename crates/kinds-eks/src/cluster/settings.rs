//! What UpdateClusterConfig changes. EKS takes one kind of change per call.

use ekstep_resource::aws::rest::compact;
use ekstep_resource::diff::{Diff, same_set};
use serde_json::{Value, json};

use super::model::{ACCESS_MODES, LOG_TYPES};

pub(super) const MODE: &str = "/accessConfig/authenticationMode";
const LOGGING: &str = "/logging";
const PUBLIC: &str = "/resourcesVpcConfig/endpointPublicAccess";
const RANGES: &str = "/resourcesVpcConfig/publicAccessCidrs";
const AUTO_MODE: &str = "/computeConfig/enabled";

/// The settings of each kind of change, in the order that they are made, with their defaults. A
/// null default means that a setting which is no longer declared stays as it is.
fn kinds() -> [Vec<(&'static str, Value)>; 8] {
    [
        // Auto Mode needs access entries, so the mode comes before it.
        vec![(MODE, Value::Null)],
        vec![("/resourcesVpcConfig/subnetIds", Value::Null)],
        vec![("/resourcesVpcConfig/securityGroupIds", json!([]))],
        vec![
            (PUBLIC, json!(true)),
            ("/resourcesVpcConfig/endpointPrivateAccess", json!(false)),
            (RANGES, json!(["0.0.0.0/0"])),
        ],
        vec![(LOGGING, json!([]))],
        vec![
            (AUTO_MODE, json!(false)),
            ("/computeConfig/nodePools", json!([])),
            ("/computeConfig/nodeRoleArn", Value::Null),
        ],
        vec![("/upgradePolicy/supportType", json!("EXTENDED"))],
        vec![("/deletionProtection", json!(false))],
    ]
}

/// A setting of props or attributes. Logging is the list of types that are on.
fn get(json: &Value, path: &str) -> Option<Value> {
    let value = json.pointer(path).filter(|value| !value.is_null())?;
    if path != LOGGING {
        return Some(value.clone());
    }
    let setups = value["clusterLogging"].as_array().into_iter().flatten();
    let on: Vec<_> = setups
        .filter(|it| it["enabled"] != false)
        .filter_map(|it| it["types"].as_array())
        .flatten()
        .collect();
    Some(LOG_TYPES.into_iter().filter(|name| on.iter().any(|it| it == name)).collect())
}

fn put(json: &mut Value, path: &str, value: Value) {
    *path.split('/').skip(1).fold(json, |parent, key| &mut parent[key]) = value;
}

fn same(left: &Value, right: &Value) -> bool {
    left.as_array()
        .zip(right.as_array())
        .map_or(left == right, |(left, right)| same_set(left, right))
}

struct Setting {
    path: &'static str,
    from: Value,
    to: Value,
}

/// The kinds of change that are needed, each with all its settings, changed or not.
pub(super) struct SettingsDelta(Vec<Vec<Setting>>);

impl SettingsDelta {
    pub fn new(props: &Value, previous_props: &Value, observed: &Value) -> Self {
        let setting = |(path, default): (&'static str, Value)| {
            let from = get(observed, path).unwrap_or(default.clone());
            let reset =
                get(previous_props, path).and(Some(default)).filter(|default| !default.is_null());
            Setting { path, to: get(props, path).or(reset).unwrap_or(from.clone()), from }
        };
        let mut needed = Vec::new();
        for kind in kinds() {
            let mut settings: Vec<_> = kind.into_iter().map(setting).collect();
            // The ranges mean nothing without a public endpoint, nor the pools without Auto Mode.
            match (settings[0].path, settings[0].to == false) {
                (PUBLIC, true) => settings.truncate(2),
                (AUTO_MODE, true) => settings.truncate(1),
                _ => {}
            }
            needed.extend(settings.iter().any(|it| !same(&it.from, &it.to)).then_some(settings));
        }
        SettingsDelta(needed)
    }

    pub fn describe(&self, diff: &mut Diff) {
        let ranges = self
            .0
            .iter()
            .flatten()
            .filter(|it| it.path == RANGES)
            .filter_map(|it| it.to.as_array());
        let is_open =
            ranges.flatten().any(|range| range.as_str().is_some_and(|it| it.ends_with("/0")));
        for Setting { path, from, to } in
            self.0.iter().flatten().filter(|it| !same(&it.from, &it.to))
        {
            diff.update(path, from, to);
            match *path {
                MODE if rank(to) < rank(from) && !diff.replaces() => {
                    diff.problems
                        .add(path, format!("a cluster cannot go back from {from} to {to}"));
                }
                MODE if to == "API" => {
                    diff.disrupt("whoever has access only through aws-auth loses it, for good; create access entries in an earlier apply")
                }
                PUBLIC if to == false => {
                    diff.disrupt("the API server will be reachable only from its VPC")
                }
                PUBLIC | RANGES if is_open => {
                    diff.warn("the endpoint will be open to the internet")
                }
                RANGES => {
                    diff.disrupt("clients outside these ranges lose access to the API server")
                }
                AUTO_MODE if to == false => {
                    diff.disrupt("every Auto Mode node and load balancer will be deleted")
                }
                _ => {}
            }
        }
    }

    /// The body of the next call, if one is needed.
    pub fn request(&self) -> Option<Value> {
        let settings = self.0.first()?;
        let mut body = json!({});
        for Setting { path, from, to } in settings {
            let value = match *path {
                LOGGING => logging(to),
                // The mode moves one step at a time.
                MODE => json!(ACCESS_MODES[rank(to).min(rank(from) + 1)]),
                _ => to.clone(),
            };
            put(&mut body, path, value);
        }
        Some(compact(with_auto_mode(body)))
    }
}

fn rank(mode: &Value) -> usize {
    ACCESS_MODES.iter().position(|it| mode == it).unwrap_or(0)
}

/// A type that a request leaves out stays as it is, so those that are off are named too.
fn logging(on: &Value) -> Value {
    let is_on = |name: &&str| on.as_array().is_some_and(|on| on.contains(&json!(name)));
    let (on, off): (Vec<_>, Vec<_>) = LOG_TYPES.into_iter().partition(is_on);
    let setups = [(on, true), (off, false)].into_iter().filter(|(types, _)| !types.is_empty());
    json!({ "clusterLogging": setups.map(|(types, enabled)| json!({ "types": types, "enabled": enabled })).collect::<Value>() })
}

/// EKS wants the three switches of Auto Mode together.
fn with_auto_mode(mut body: Value) -> Value {
    if let Some(enabled) = body.pointer(AUTO_MODE).cloned() {
        put(&mut body, "/storageConfig/blockStorage/enabled", enabled.clone());
        put(&mut body, "/kubernetesNetworkConfig/elasticLoadBalancing/enabled", enabled);
    }
    body
}

/// The Create request, without name, tags and token.
pub(super) fn create_request(props: &Value) -> Value {
    let mut body = props.clone();
    body["allowReplacement"].take();
    body["logging"] = get(props, LOGGING).map(|on| logging(&on)).into();
    if let Some(encryption) = body.pointer_mut("/encryptionConfig/0") {
        encryption["resources"] = json!(["secrets"]);
    }
    // The API's own default is CONFIG_MAP, which AWS has deprecated and which allows no access entry.
    put(&mut body, MODE, get(props, MODE).unwrap_or(json!(ACCESS_MODES[1])));
    let is_auto = props.pointer(AUTO_MODE) == Some(&json!(true));
    if is_auto {
        body["bootstrapSelfManagedAddons"] = json!(false);
    } else {
        body["computeConfig"].take();
        body["storageConfig"].take();
        body["kubernetesNetworkConfig"]["elasticLoadBalancing"].take();
    }
    with_auto_mode(body)
}

/// The settings of a cluster that are not at their defaults, as props.
pub(super) fn unusual(observed: &Value) -> Value {
    let mut props = json!({});
    let is_private = observed.pointer(PUBLIC) == Some(&json!(false));
    for (path, default) in kinds().into_iter().flatten() {
        match get(observed, path).filter(|value| !same(value, &default)) {
            Some(types) if path == LOGGING => {
                put(&mut props, path, json!({ "clusterLogging": [{ "types": types }] }))
            }
            Some(value)
                if !(path == MODE && value == ACCESS_MODES[1] || path == RANGES && is_private) =>
            {
                put(&mut props, path, value)
            }
            _ => {}
        }
    }
    props
}
