//! What `$Latest`, `$Default` and `latest` stand for now.

use ekstep_protocol::{Members, unknown};
use ekstep_resource::Verb;
use ekstep_resource::aws::ami::release_parameter;
use ekstep_resource::aws::{api, launch_template};
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::syntax::{Minor, numbers};
use serde_json::{Value, json};

use super::{Attributes, Nodegroup, version};
use crate::parent::Parent;

pub(super) const LATEST: &str = "latest";

/// Whether the aliases are resolved before the group is looked at. A `reconcile` does so where it
/// can, so that the size which it sees is as fresh as can be when it writes.
pub(super) fn come_first(call: &Call, input: &Input<Nodegroup>) -> bool {
    call.verb == Verb::Reconcile && !follows_latest(input)
}

pub(super) fn follows_latest(input: &Input<Nodegroup>) -> bool {
    input.props.release_version.as_deref() == Some(LATEST)
}

/// Values for the props' aliases, by JSON Pointer.
pub(super) async fn resolve(
    call: &Call,
    input: &Input<Nodegroup>,
    existing: Option<&Attributes>,
) -> Result<Members> {
    let (props, mut resolved) = (&input.props, Members::new());
    if let Some(template) = &props.launch_template
        && let (Some(selector), Some(alias)) = (template.selector(), template.version.as_deref())
        && alias.starts_with('$')
    {
        let number = launch_template::describe(&call.io, selector, alias).await?.number;
        resolved.insert("/launchTemplate/version".into(), number.into());
    }
    let ami = props.ami_type.as_deref().or_else(|| existing?.ami_type.as_deref());
    let mut minor = version::declared(props, ami);
    if call.options.interim
        && let Some(cluster) = Parent::find(call, &input.json).await?.version
    {
        // On the way through several minors, a group that is pinned to the last goes along too.
        let mut reachable = cluster;
        if let Some(own) = existing.and_then(Attributes::minor)
            && call.options.defer_roll
            && call.verb == Verb::Read
        {
            reachable = oldest_on_the_way(own, cluster);
        }
        if minor > Some(reachable) {
            minor = Some(reachable);
            resolved.insert("/version".into(), reachable.to_string().into());
            resolved.insert("/releaseVersion".into(), Value::Null);
        }
    }
    if follows_latest(input) {
        let minor = match minor.or(existing.and_then(Attributes::minor)) {
            None => Parent::find(call, &input.json).await?.version,
            known => known,
        };
        let is_known =
            !input.json.unknown.touches("/version") && !input.json.unknown.touches("/amiType");
        let release =
            match minor.filter(|_| is_known).and_then(|minor| release_parameter(ami, minor)) {
                Some(name) => {
                    let own = existing
                        .filter(|group| group.minor() == minor && group.ami_type.as_deref() == ami);
                    json!(newer(api::parameter(&call.io, &name).await?, own))
                }
                None => unknown(),
            };
        resolved.insert("/releaseVersion".into(), release);
    }
    Ok(resolved)
}

/// The version of nodes that start at `own`, and that catch up only when the control plane could not
/// otherwise take its next minor, once that has reached `cluster`.
fn oldest_on_the_way(own: Minor, cluster: Minor) -> Minor {
    let must_catch_up =
        |nodes: Minor, plane: u16| nodes < Minor(plane.saturating_add(1)).oldest_nodes();
    (own.0..=cluster.0)
        .fold(own, |nodes, plane| if must_catch_up(nodes, plane) { Minor(plane) } else { nodes })
}

/// Systems Manager can lag behind EKS, and `latest` never takes a group back to an older release.
fn newer(published: String, group: Option<&Attributes>) -> String {
    // A release of Bottlerocket ends in a digest, which says nothing about its age.
    let age = |release: &str| {
        let is_dated = Minor::of_release(release).is_some();
        numbers(if is_dated { release } else { release.split('-').next().unwrap_or_default() })
    };
    let own = group.and_then(|group| group.release_version.clone());
    own.filter(|own| age(own) > age(&published)).unwrap_or(published)
}
