//! What a cluster has in the other services, and what it leaves there.

use super::Cluster;
use crate::ec2::tenants;
use crate::eks::{Eks, access};
use crate::ids;
use crate::world::{Doom, World};

impl Cluster {
    pub(super) fn security_group(&self) -> String {
        let original =
            self.original.as_ref().map(|it| &it["resourcesVpcConfig"]["clusterSecurityGroupId"]);
        original.and_then(|id| id.as_str()).map_or_else(|| ids::ec2("sg", self.seed), String::from)
    }

    /// The subnets that were not made in this cloud are all taken to be in one VPC.
    pub(super) fn vpc(&self, world: &World) -> String {
        let placed = self.subnets().iter().find_map(|id| tenants::place(&world.ec2, id));
        placed.map_or_else(|| ids::ec2("vpc", 0), |subnet| subnet.vpc.into())
    }

    /// Makes sure that EC2 has the cluster's own security group.
    pub fn register(&self, world: &mut World) {
        tenants::add_cluster_group(world, &self.security_group(), &self.vpc(world), &self.name);
    }

    /// The groups of nodes whose launch template names none.
    pub(in crate::eks) fn node_security_groups(&self) -> Vec<String> {
        vec![self.security_group()]
    }

    /// Does what the settings lead to, once they are new or have changed.
    pub(super) fn follow_settings(&mut self, world: &mut World) {
        self.register(world);
        let groups =
            [self.network.security_group_ids.clone(), self.node_security_groups()].concat();
        tenants::occupy(
            world,
            &self.arn,
            &format!("Amazon EKS {}", self.name),
            self.subnets(),
            &groups,
        );
        self.write_logs(world);
        if let Some(role) = self.config.auto_mode.as_ref().and_then(|it| it.node_role_arn.clone()) {
            access::admit(world, self, &role, access::Kind::Ec2);
        }
    }

    /// EKS makes the log group whenever it has something to write and finds none.
    pub(super) fn write_logs(&self, world: &mut World) {
        if !self.config.logs.is_empty() {
            world.log_groups.write_to(format!("/aws/eks/{}/cluster", self.name), world.now);
        }
    }
}

/// Removes a cluster at once, with everything in it.
pub(crate) fn remove(eks: &mut Eks, world: &mut World, name: &str) {
    let Some(cluster) = eks.clusters.remove(name) else { return };
    for group in cluster.nodegroups.values() {
        group.vacate(world);
    }
    tenants::vacate(world, &cluster.arn);
    if let Some(subnet) =
        cluster.subnets().first().filter(|_| world.take_doom(Doom::ClusterCleanup))
    {
        tenants::litter(world, subnet, name, &cluster.security_group());
    }
    tenants::remove_cluster_group(world, &cluster.security_group());
}
