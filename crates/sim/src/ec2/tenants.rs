//! What EKS asks about a network, what it puts there, and what it leaves behind.
//!
//! A subnet or a security group whose id this cloud has never given out is taken to exist, so that
//! a stack can name the network of a real account.

use super::interfaces::{self, Interface};
use super::ledger::{Class, GROUP, SUBNET};
use super::security_groups::{self, Group};
use super::{Ec2, endpoints};
use crate::error::{Refusal, Result, require};
use crate::ids;
use crate::params::Tags;
use crate::world::World;

/// A subnet that was made in this cloud.
pub(crate) struct Placed<'a> {
    pub id: &'a str,
    pub vpc: &'a str,
    pub zone: &'a str,
    pub zone_id: &'a str,
    /// Whether its route table leads to an internet gateway.
    pub is_public: bool,
    pub maps_public_address: bool,
}

fn check(world: &World, class: &Class, id: &str) -> Result<()> {
    if world.ec2.ledger.has_issued(id) || !ids::is_ec2(class.prefix, id) {
        // EKS passes on EC2's message under its own code.
        class.check(world, id).map_err(|refusal| Refusal::invalid(refusal.message))?;
    }
    Ok(())
}

/// Checks some subnets, and gives those that were made in this cloud.
pub(crate) fn subnets<'a>(world: &'a World, ids: &'a [String]) -> Result<Vec<Placed<'a>>> {
    require!(!ids.is_empty(), "At least one subnet is required.");
    ids.iter().try_for_each(|id| check(world, SUBNET, id))?;
    let placed: Vec<_> = ids.iter().filter_map(|id| place(&world.ec2, id)).collect();
    require!(
        placed.iter().all(|it| it.vpc == placed[0].vpc),
        "Subnets must belong to the same VPC."
    );
    Ok(placed)
}

pub(crate) fn place<'a>(ec2: &'a Ec2, id: &'a str) -> Option<Placed<'a>> {
    let subnet = ec2.subnets.get(id)?;
    let mut tables = ec2.route_tables.values();
    let table = tables.find(|table| table.subnets.values().any(|associated| associated == id));
    Some(Placed {
        id,
        vpc: &subnet.vpc,
        zone: &subnet.zone,
        zone_id: &subnet.zone_id,
        is_public: table.is_some_and(|table| table.is_public()),
        maps_public_address: subnet.maps_public_address,
    })
}

pub(crate) fn check_security_groups(world: &World, ids: &[String]) -> Result<()> {
    ids.iter().try_for_each(|id| check(world, GROUP, id))
}

/// Gives the object with the ARN `user` an interface in each of these subnets, and none elsewhere.
pub(crate) fn occupy(
    world: &mut World,
    user: &str,
    description: &str,
    subnets: &[String],
    groups: &[String],
) {
    vacate(world, user);
    for subnet in subnets {
        if world.ec2.subnets.contains_key(subnet) {
            let interface = Interface::attached(subnet, user, description, "interface");
            Interface { groups: groups.iter().cloned().collect(), ..interface }.add(world);
        }
    }
}

pub(crate) fn vacate(world: &mut World, user: &str) {
    interfaces::release(&mut world.ec2, user);
}

/// Adds the security group that EKS makes for a cluster, unless that is there.
pub(crate) fn add_cluster_group(world: &mut World, id: &str, vpc: &str, cluster: &str) {
    let name = format!("eks-cluster-sg-{cluster}-{}", ids::hash(&[id.as_bytes()]) % 1_000_000_000);
    let tags = tags([
        ("Name", &name),
        ("aws:eks:cluster-name", cluster),
        (&format!("kubernetes.io/cluster/{cluster}"), "owned"),
    ]);
    let description = "EKS created security group applied to ENI that is attached to EKS Control \
                       Plane master nodes, as well as any managed workloads.";
    world.ec2.ledger.add(id, tags);
    world
        .ec2
        .groups
        .entry(id.into())
        .or_insert(Group::new(vpc, &name, description).open_to_itself(id));
}

/// EKS gives up on a cluster's group that something still uses, and says nothing.
pub(crate) fn remove_cluster_group(world: &mut World, id: &str) {
    if !security_groups::is_in_use(world, id) && world.ec2.groups.remove(id).is_some() {
        world.ec2.ledger.delete(id);
    }
}

/// Leaves an interface of the VPC CNI, which has the cluster's group, and GuardDuty's endpoint
/// with a group of its own.
pub(crate) fn litter(world: &mut World, subnet: &str, cluster: &str, cluster_group: &str) {
    let Some(vpc) = world.ec2.subnets.get(subnet).map(|subnet| subnet.vpc.clone()) else { return };
    let node = ids::ec2("i", ids::hash(&[cluster.as_bytes()]));
    let mut interface = Interface::detached(subnet, &format!("aws-K8S-{node}"));
    interface.groups.insert(cluster_group.into());
    let marks = [
        ("cluster.k8s.amazonaws.com/name", cluster),
        ("node.k8s.amazonaws.com/instance_id", &node),
    ];
    interface.add_with(world, tags(marks));

    let of_guard_duty = tags([("GuardDutyManaged", "true")]);
    let group = GROUP.add(world, of_guard_duty.clone());
    let name = format!("GuardDutyManagedSecurityGroup-{vpc}");
    world.ec2.groups.insert(group.clone(), Group::new(&vpc, &name, "Associated with VPC endpoint"));
    endpoints::add(world, "guardduty-data", subnet, group, of_guard_duty);
}

fn tags<const N: usize>(pairs: [(&str, &str); N]) -> Tags {
    pairs.map(|(key, value)| (key.into(), value.into())).into()
}
