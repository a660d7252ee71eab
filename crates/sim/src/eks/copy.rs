//! Taking over what the replies of the real EKS describe.

use std::collections::BTreeMap;

use serde_json::Value;

use super::call::Call;
use super::cluster::Cluster;
use super::insights::Observed;
use super::nodegroup::Nodegroup;
use super::{Eks, ROUTES};
use crate::message::Request;
use crate::replica::{items, text};
use crate::world::World;

/// The versions that the real EKS offers, as far as it was asked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offers {
    /// The `versionStatus` of each Kubernetes version.
    pub kubernetes: BTreeMap<String, String>,
    /// By add-on and Kubernetes version: the add-on's versions, and whether each is the default.
    pub addons: BTreeMap<String, BTreeMap<String, BTreeMap<String, bool>>>,
}

impl Offers {
    fn copy(&mut self, reply: &Value) {
        for version in items(&reply["clusterVersions"]) {
            self.kubernetes
                .insert(text(&version["clusterVersion"]), text(&version["versionStatus"]));
        }
        // `ListAddons` gives mere names under the same member.
        for addon in items(&reply["addons"]).filter(|it| it.is_object()) {
            let offered = self.addons.entry(text(&addon["addonName"])).or_default();
            for build in items(&addon["addonVersions"]) {
                for fit in items(&build["compatibilities"]) {
                    let versions = offered.entry(text(&fit["clusterVersion"])).or_default();
                    versions.insert(text(&build["addonVersion"]), fit["defaultVersion"] == true);
                }
            }
        }
    }
}

impl Eks {
    pub fn copy(world: &mut World, replies: &[(&Request, Value)]) -> Eks {
        let mut eks = Eks::default();
        for (_, reply) in replies {
            world.real_offers.get_or_insert_default().copy(reply);
            let cluster = lasting(reply, "cluster").map(|shown| Cluster::copy(world, shown));
            eks.clusters.extend(cluster.map(|cluster| (cluster.name.clone(), cluster)));
        }
        for (request, reply) in replies {
            let Ok((_, call)) = Call::route(ROUTES.iter().copied().flatten(), request) else {
                continue;
            };
            let Some(cluster) = eks.clusters.get_mut(call.label(0)) else { continue };
            if let Some(shown) = lasting(reply, "nodegroup") {
                cluster
                    .nodegroups
                    .insert(text(&shown["nodegroupName"]), Nodegroup::copy(world, shown));
            } else if let Some(shown) = lasting(reply, "addon") {
                cluster.addons.copy(shown);
            } else if let Some(shown) = reply.get("association") {
                cluster.associations.copy(shown);
            } else if let Some(shown) = reply.get("insight") {
                cluster.insights.extend(Observed::copy(shown));
            } else if let Some(shown) = reply.get("update").filter(|_| !request.path.contains('?'))
            {
                cluster.updates.copy(shown);
            }
        }
        eks.register(world);
        eks
    }
}

fn lasting<'a>(reply: &'a Value, member: &str) -> Option<&'a Value> {
    reply.get(member).filter(|shown| shown["status"] != "DELETING")
}
