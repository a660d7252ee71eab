//! Bringing a node group to its props.

use ekstep_resource::context::Context;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Input;
use serde_json::{Value, json};

use super::config::{ConfigDelta, plain_pool, plain_update};
use super::version::VersionDelta;
use super::{Attributes, Nodegroup, drain, progress, propagate, scaling};
use crate::object::{Object, Status};
use crate::target::Target;
use crate::update::{Round, UpdateCall};

const CONFIG: UpdateCall =
    UpdateCall { action: "UpdateNodegroupConfig", segment: "update-config", doing: "configuring" };
const VERSION: UpdateCall = UpdateCall {
    action: "UpdateNodegroupVersion",
    segment: "update-version",
    doing: "replacing the nodes of",
};

pub(super) async fn reconcile(
    cx: &Context<'_, Nodegroup>,
    seen: Option<Object<Nodegroup>>,
) -> Result<Object<Nodegroup>> {
    let (props, previous_props) = (&cx.input.props, cx.input.previous_props.as_ref());
    let target = Target::new(cx);
    // The roll of an earlier run may still be under way.
    let updating =
        seen.as_ref().map(|it| it.attributes.clone()).filter(|it| it.status == Status::Updating);
    let request = create_request(cx.input);
    let ensuring = Box::pin(target.ensure(seen, &request, &props.tags));
    let group = match &updating {
        Some(group) => progress::reporting(cx.call, group, ensuring).await?,
        None => ensuring.await?,
    };
    target.require_alive(&group)?;
    // An old complaint must not block the change that may cure it. A new group has no such excuse,
    // because the group that it succeeds, under this id or another, is about to be deleted.
    let is_new = cx.call.options.creating || cx.input.replaces.is_some();
    let is_established = cx.is_stored(&group) && !is_new;
    let was_degraded = is_established && *group.status() == Status::Degraded;
    let group = target.take_over(group, &props.tags).await?;
    if cx.call.options.interrupted {
        drain::call_off(cx.call, cx.input, &group.attributes).await;
    }
    // The tags go on before any roll, so that the new nodes get them.
    let propagated_tags = propagate::converge(cx, &group.attributes).await?;

    // Config comes before version, so that a new `maxUnavailable` governs the roll.
    let imposed_size = scaling::imposed_size(props, previous_props);
    let config = |group: &Attributes, round| {
        let size = imposed_size.filter(|_| round == Round::First);
        ConfigDelta::new(props, previous_props, false, group, size).request()
    };
    let group = target.converge(group, &CONFIG, &config).await?;

    let roll = |group: &Attributes, round| {
        let is_asked_for = cx.call.options.roll && round == Round::First;
        VersionDelta::new(props, group).asked_for(is_asked_for).request()
    };
    // The declared size has been sent. If the roll is cut short, the next run must know that.
    let has_sent_size = imposed_size != scaling::imposed_size(props, Some(props));
    let needs_roll = roll(&group.attributes, Round::First).is_some();
    if cx.call.options.checkpoints && has_sent_size && needs_roll {
        return Err(Error::new(Code::Checkpoint, "the size is set")
            .with(|details| details.applied = Some(cx.input.json.props.clone())));
    }
    let before = group.attributes.clone();
    let rolling = Box::pin(target.converge(group, &VERSION, &roll));
    let mut group = progress::reporting(cx.call, &before, rolling).await.map_err(|error| {
        // AWS's guide takes a group back with this call, while its API model says that it cannot.
        let goes_back = VersionDelta::new(props, &before).way_back().is_some();
        if goes_back && error.code == Code::Rejected {
            return error.hint(
                "EKS will not take this group back, so replace it: add `--replace` with its id",
            );
        }
        error
    })?;

    target.require_healthy(&group, was_degraded)?;
    group.attributes.propagated_tags = propagated_tags;
    Ok(group)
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
