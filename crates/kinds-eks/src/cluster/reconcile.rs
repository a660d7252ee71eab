//! Bringing a cluster to its props.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::kind::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::{Value, json};

use super::settings::{SettingsDelta, create_request};
use super::{CLUSTERS, Cluster, upgrade};
use crate::object::Object;
use crate::target::Target;
use crate::update::UpdateCall;

const CONFIG: UpdateCall =
    UpdateCall { action: "UpdateClusterConfig", segment: "update-config", doing: "configuring" };
const ENCRYPTION: UpdateCall = UpdateCall {
    action: "AssociateEncryptionConfig",
    segment: "encryption-config/associate",
    doing: "encrypting the secrets of",
};

pub(super) async fn reconcile(call: &Call, mut input: Input<Cluster>) -> Result<Value> {
    let target = Target::in_place(&CLUSTERS, call, &input.json)?;
    let request = create_request(&input.json.props);
    let cluster = target.ensure(&request, &input.props.tags).await?;
    target.require_alive(&cluster)?;
    let version = |cluster: &Object| cluster.attributes["version"].as_str().and_then(Minor::parse);
    let wanted = input.props.version.as_deref().and_then(Minor::parse);
    // An upgrade that was in flight may have carried the cluster past this stage already.
    if call.options.interim && wanted < version(&cluster) {
        input.props.version = None;
    }
    input.props.allow_replacement = Some(true);
    let mut cluster = target.take_over(cluster, &mut input).await?;

    let config = |cluster: &Object, _| {
        Ok(SettingsDelta::new(&input.json.props, &input.json.previous_props, &cluster.attributes)
            .request())
    };
    cluster = target.converge(cluster, &CONFIG, &config).await?;
    let encryption = |cluster: &Object, _| {
        let is_missing = !input.props.encryption_config.is_empty()
            && cluster.attributes["encryptionConfig"][0].is_null();
        Ok(is_missing.then(|| json!({ "encryptionConfig": request["encryptionConfig"] })))
    };
    cluster = target.converge(cluster, &ENCRYPTION, &encryption).await?;

    for next in version(&cluster)
        .zip(wanted)
        .into_iter()
        .flat_map(|(from, to)| (from.0..to.0).map(|minor| Minor(minor + 1)))
    {
        let mut problems = Problems::default();
        upgrade::check_skew(call, &target.name, next, &|_| false, &mut problems).await?;
        problems.finish()?;
        let how = UpdateCall {
            action: "UpdateClusterVersion",
            segment: "updates",
            doing: &format!("upgrading to {next} the"),
        };
        let hop = |cluster: &Object, _| {
            Ok((version(cluster) < Some(next)).then(|| json!({ "version": next.to_string() })))
        };
        cluster = target.converge(cluster, &how, &hop).await?;
    }
    Ok(cluster.attributes)
}
