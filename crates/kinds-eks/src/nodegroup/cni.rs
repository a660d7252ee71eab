//! Whether new nodes will find a network plugin. Without one they never become ready, and EKS fails
//! the group after about twenty minutes.

use ekstep_resource::aws::unless_forbidden;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::resource::Resource;

use super::Nodegroup;
use crate::addon::Addon;
use crate::find;
use crate::object::Status;
use crate::parent::Parent;

const CNI: &str = "vpc-cni";

/// EKS does not report whether a cluster came with a CNI, so this knows only of a cluster whose
/// props the engine passes.
pub(super) async fn warn_if_missing(
    call: &Call,
    input: &Input<Nodegroup>,
    cluster: &Parent,
) -> Result<()> {
    let props = &input.json.cluster_props;
    // Auto Mode's networking serves only its own nodes.
    let came_without =
        props["bootstrapSelfManagedAddons"] == false || props["computeConfig"]["enabled"] == true;
    // An object that the group waits for may be another plugin, such as Cilium.
    let may_come_first = input.json.upstream.iter().any(|it| {
        it.kind.starts_with("Kubernetes.")
            || (it.kind == Addon::META.name && it.props["addonName"] == CNI)
    });
    if !came_without || may_come_first {
        return Ok(());
    }
    if let Some(name) = &cluster.lasting_name {
        let addons = unless_forbidden(find::places::<Addon>(&call.io, Some(name)).await)?;
        if addons.is_none_or(|addons| addons.iter().any(|addon| addon.name == CNI)) {
            return Ok(());
        }
        let groups = find::members::<Nodegroup>(&call.io, name).await?;
        if groups.iter().any(|group| group.status == Status::Active && group.size() > 0) {
            return Ok(());
        }
    }
    call.io.warn(format!(
        "the cluster has no CNI, so these nodes would never become ready; declare the add-on {CNI}, \
         and name it in dependsOn"
    ));
    Ok(())
}
