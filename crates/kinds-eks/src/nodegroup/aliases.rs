//! What `$Latest`, `$Default` and `latest` stand for now.

use ekstep_protocol::unknown;
use ekstep_resource::aws::ami::release_parameter;
use ekstep_resource::aws::{api, launch_template};
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::kind::Input;
use ekstep_resource::syntax::Minor;
use serde_json::{Map, Value, json};

use super::{Nodegroup, version};
use crate::parent::Parent;

pub(super) const LATEST: &str = "latest";

/// Values for the props' aliases, by JSON Pointer. `observed` are the group's attributes, or null.
pub(super) async fn resolve(
    call: &Call,
    input: &Input<Nodegroup>,
    observed: &Value,
) -> Result<Map<String, Value>> {
    let (props, mut resolved) = (&input.props, Map::new());
    if let Some(template) = &props.launch_template
        && let (Some(selector), Some(alias)) = (template.selector(), template.version.as_deref())
        && alias.starts_with('$')
    {
        let number = launch_template::describe(&call.io, selector, alias).await?.number;
        resolved.insert("/launchTemplate/version".into(), number.into());
    }
    let ami = props.ami_type.as_deref().or(observed["amiType"].as_str());
    let mut minor = version::declared(props, ami);
    let follows_latest = props.release_version.as_deref() == Some(LATEST);
    // On the way through several minors, a group that is pinned to the last goes along too.
    if call.options.interim
        && let Some(cluster) = Parent::find(call, &input.json).await?.version()
        && minor > Some(cluster)
    {
        minor = Some(cluster);
        resolved.insert("/version".into(), cluster.to_string().into());
        resolved.insert("/releaseVersion".into(), Value::Null);
    }
    if follows_latest {
        let minor = match minor.or(observed["version"].as_str().and_then(Minor::parse)) {
            None => Parent::find(call, &input.json).await?.version(),
            known => known,
        };
        let is_known =
            !input.json.unknown.touches("/version") && !input.json.unknown.touches("/amiType");
        let release =
            match minor.filter(|_| is_known).and_then(|minor| release_parameter(ami, minor)) {
                Some(name) => json!(api::parameter(&call.io, &name).await?),
                None => unknown(),
            };
        resolved.insert("/releaseVersion".into(), release);
    }
    Ok(resolved)
}
