//! A cluster's differences from what the cloud holds.

use ekstep_resource::diff::Diff;
use ekstep_resource::kind::{Input, Untyped};
use ekstep_resource::syntax::Minor;
use serde_json::{Value, json};

use super::Cluster;
use super::settings::{MODE, SettingsDelta};

const KEY: &str = "/encryptionConfig/0/provider/keyArn";

pub(super) fn diff(input: &Input<Cluster>, diff: &mut Diff) {
    let Some(cluster) = &input.attributes else { return };
    let Untyped { props, previous_props, attributes: observed, .. } = &input.json;
    let at = |json: &Value, path: &str| json.pointer(path).cloned().unwrap_or_default();
    diff.replace("/roleArn", &observed["roleArn"], &props["roleArn"]);
    for path in
        ["/kubernetesNetworkConfig/ipFamily", "/kubernetesNetworkConfig/serviceIpv4Cidr", KEY]
    {
        // Leaving one of these out never costs a cluster.
        match (at(observed, path), at(props, path)) {
            (_, Value::Null) => {}
            (Value::Null, key) if path == KEY => diff.update(path, &Value::Null, &key),
            (from, to) => diff.replace(path, &from, &to),
        }
    }
    for path in
        ["/bootstrapSelfManagedAddons", "/accessConfig/bootstrapClusterCreatorAdminPermissions"]
    {
        if previous_props
            .pointer(path)
            .zip(props.pointer(path))
            .is_some_and(|(old, new)| old != new)
        {
            diff.warn(format!("{} counts only when a cluster is created", &path[1..]));
        }
    }
    SettingsDelta::new(props, previous_props, observed).describe(diff);
    if !diff.problems.can_judge("/version") {
        diff.unsettle("platformVersion");
    }
    compare_versions(cluster.version.as_deref(), input.props.version.as_deref(), diff);

    // Access entries are made in the last stage, so aws-auth must keep working until then.
    if at(props, MODE) == "API" && at(observed, MODE) != "API" {
        diff.waves.iter_mut().for_each(|stage| {
            _ = stage.insert("accessConfig".into(), observed["accessConfig"].clone())
        });
    }
    diff.removal = Some("everything in the cluster is lost".into());
    if cluster.deletion_protection == Some(true)
        || (props["deletionProtection"] == true && !diff.broken)
    {
        diff.undeletable =
            Some("it has deletion protection; apply `deletionProtection: false` first".into());
    }
    // A cluster that has failed, or is going anyway, holds nothing that consent could save.
    if input.props.allow_replacement != Some(true) && !diff.broken && !diff.leaving {
        for path in diff.forcing() {
            diff.problems.add(&path, "this change replaces the cluster and loses everything in it; `allowReplacement: true` consents");
        }
    }
}

fn compare_versions(observed: Option<&str>, declared: Option<&str>, diff: &mut Diff) {
    let (Some(from), Some(to)) = (observed.and_then(Minor::parse), declared.and_then(Minor::parse))
    else {
        return;
    };
    diff.update("/version", &observed, &declared);
    if to != from {
        diff.unsettle("platformVersion");
    }
    if to < from && !diff.replaces() {
        diff.problems.add(
            "/version",
            format!("a cluster cannot go back from {from} to {to}; use {from} or later"),
        );
    }
    // The first stage is the present version: it lets whatever an interrupted upgrade left behind
    // catch up before the control plane moves on. A version far ahead is refused by the preflight.
    diff.waves = (from.0..to.0)
        .take(20)
        .map(|minor| [("version".into(), json!(Minor(minor).to_string()))].into_iter().collect())
        .collect();
}
