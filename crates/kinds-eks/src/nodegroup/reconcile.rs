//! Bringing a node group to its props.

use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kind::Input;
use serde_json::{Value, json};

use super::config::{ConfigDelta, plain_pool, plain_update};
use super::version::VersionDelta;
use super::{NODEGROUPS, Nodegroup, aliases, propagate, scaling};
use crate::object::Object;
use crate::target::Target;
use crate::update::UpdateCall;

const CONFIG: UpdateCall =
    UpdateCall { action: "UpdateNodegroupConfig", segment: "update-config", doing: "configuring" };
const VERSION: UpdateCall = UpdateCall {
    action: "UpdateNodegroupVersion",
    segment: "update-version",
    doing: "replacing the nodes of",
};

pub(super) async fn reconcile(call: &Call, mut input: Input<Nodegroup>) -> Result<Value> {
    let target = Target::in_place(&NODEGROUPS, call, &input.json)?;
    let follows_latest = input.props.release_version.as_deref() == Some(aliases::LATEST);
    let current = if follows_latest { target.describe().await? } else { None };
    input.pin(
        aliases::resolve(call, &input, &current.map(|it| it.attributes).unwrap_or_default())
            .await?,
    )?;

    let group = target.ensure(&create_request(&input), &input.props.tags).await?;
    target.require_alive(&group)?;
    // An old complaint must not block the change that may cure it. A new group has no such excuse,
    // least of all one whose predecessor is about to be deleted.
    let established = target.stored_arn.as_ref() == Some(&group.arn) && input.replaces.is_none();
    let was_degraded = established && group.status == "DEGRADED";
    let group = target.take_over(group, &mut input).await?;
    let (props, previous_props) = (&input.props, input.previous_props.as_ref());
    // Before any roll, so that the new nodes get the tags.
    let propagated = propagate::converge(&call.io, &input.json, &group.attributes).await?;

    // Config before version, so that a new `maxUnavailable` governs the roll.
    let config = |group: &Object, sent: bool| {
        let imposed = scaling::imposed_size(props, previous_props).filter(|_| !sent);
        Ok(ConfigDelta::new(props, previous_props, false, &group.typed()?, imposed).request())
    };
    let group = target.converge(group, &CONFIG, &config).await?;

    let roll = |group: &Object, _| Ok(VersionDelta::new(props, &group.typed()?).request());
    // The declared size has been sent. If the roll is cut short, the next run must know that.
    let newly_sent =
        scaling::imposed_size(props, previous_props) != scaling::imposed_size(props, Some(props));
    if call.options.checkpoints && newly_sent && roll(&group, false)?.is_some() {
        return Err(Error::new(Code::Checkpoint, "the size is set")
            .with(|details| details.applied = Some(input.json.props.clone())));
    }
    let mut group = target.converge(group, &VERSION, &roll).await?;

    target.require_healthy(&group, was_degraded)?;
    propagated.into_iter().for_each(|tags| group.attributes[propagate::ATTRIBUTE] = tags);
    Ok(group.attributes)
}

fn create_request(input: &Input<Nodegroup>) -> Value {
    let props = &input.props;
    json!({
        "nodeRole": props.node_role,
        "subnets": props.subnets,
        "instanceTypes": props.instance_types,
        "scalingConfig": scaling::initial(input),
        "amiType": props.ami_type.as_ref().filter(|ami| *ami != "CUSTOM"),
        "capacityType": props.capacity_type,
        "diskSize": props.disk_size,
        "labels": props.labels,
        "taints": props.taints,
        "updateConfig": props.update_config.as_ref().map(|config| plain_update(Some(config))),
        "remoteAccess": props.remote_access,
        "version": props.version,
        "releaseVersion": props.release_version,
        "launchTemplate": props.launch_template,
        "nodeRepairConfig": props.node_repair_config,
        "warmPoolConfig": props.warm_pool_config.as_ref().map(|pool| plain_pool(Some(pool), None)),
    })
}
