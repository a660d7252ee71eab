//! What a cluster holds that is not the stack's, and so does not move with the control plane.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::syntax::Minor;

use super::Attributes;
use crate::addon::{Addon, Offer};
use crate::{find, nodegroup};

/// A cluster usually runs these, and their versions follow that of Kubernetes.
const TIED_TO_KUBERNETES: [&str; 2] = ["coredns", "kube-proxy"];

/// The stack's own groups and add-ons warn for themselves.
pub(super) async fn warn(
    call: &Call,
    cluster: &Attributes,
    wanted: Minor,
    groups: &[nodegroup::Attributes],
) {
    for group in groups.iter().filter(|group| call.owner().sibling(&group.tags).is_none()) {
        if let Some(own) = group.minor().filter(|own| *own < wanted) {
            let name = &group.nodegroup_name;
            call.io.warn(format!("node group {name} is not in this stack, and stays at {own}"));
        }
    }
    if let Err(error) = warn_of_addons(call, cluster, wanted).await {
        call.io.warn(format!("the cluster's other add-ons could not be read: {}", error.message));
    }
}

async fn warn_of_addons(call: &Call, cluster: &Attributes, wanted: Minor) -> Result<()> {
    let addons = find::members::<Addon>(&call.io, &cluster.name).await?;
    for addon in addons.iter().filter(|addon| call.owner().sibling(&addon.tags).is_none()) {
        let (name, Some(version)) = (&addon.addon_name, &addon.addon_version) else { continue };
        let fits = Offer::listed(&call.io, name, wanted).await?.is_none_or(|it| it.has(version));
        let fault =
            if fits { String::new() } else { format!(", which is not offered for {wanted}") };
        call.io.warn(format!("add-on {name} is not in this stack, and stays at {version}{fault}"));
    }
    let is_unmanaged = |name: &&str| addons.iter().all(|addon| addon.addon_name != *name);
    let unmanaged: Vec<_> = TIED_TO_KUBERNETES.into_iter().filter(is_unmanaged).collect();
    if !unmanaged.is_empty() && !cluster.has_auto_mode() && cluster.minor() < Some(wanted) {
        call.io.warn(format!(
            "the cluster has no add-on for {}, so any copy that it runs is not upgraded",
            unmanaged.join(" or ")
        ));
    }
    Ok(())
}
