//! The VPC that eksctl would have made, or the subnets that it was given.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use crate::config::Field;
use crate::stack::{Id, Stack, props, unless_empty};

const DEFAULT_RANGE: &str = "192.168.0.0/16";
const DEFAULT_ZONES: usize = 3;
/// EKS wants subnets in two zones.
const FEWEST_ZONES: usize = 2;
/// What nodes without a route to the internet need, besides S3.
const PRIVATE_SERVICES: [&str; 5] = ["ec2", "ecr.api", "ecr.dkr", "eks-auth", "sts"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tier {
    Public,
    Private,
}

pub(crate) struct Network {
    /// That of an existing VPC is known only if the configuration gives it.
    pub range: Option<String>,
    subnets: Subnets,
}

enum Subnets {
    /// `zones` is empty if the network chooses them.
    Made {
        id: Id,
        zones: Vec<String>,
        has_public: bool,
    },
    Existing(Vec<Subnet>),
}

struct Subnet {
    tier: Tier,
    /// Its key in the configuration, which is a zone or a name.
    key: String,
    zone: Option<String>,
    id: String,
}

impl Tier {
    fn word(self) -> &'static str {
        match self {
            Tier::Public => "public",
            Tier::Private => "private",
        }
    }
}

pub(crate) fn declare(stack: &mut Stack, root: &Field) -> Network {
    let vpc = root.get("vpc");
    let range = vpc.get("cidr").text();
    root.get("localZones").omit("a managed node group cannot run in a Local Zone");
    if !vpc.get("subnets").is_given() {
        vpc.get("id").omit("list its subnets under `vpc.subnets`; a new VPC takes its place here");
        let range = range.unwrap_or(DEFAULT_RANGE.into());
        return Network { subnets: make(stack, root, &range), range: Some(range) };
    }
    // The subnets say which VPC and which zones they are in.
    vpc.get("id").settle();
    root.get("availabilityZones").settle();
    if let Some(services) = endpoint_services(stack, root) {
        let services = services.join(", ");
        root.get("privateCluster").omit(&format!(
            "ekstep adds no endpoints to existing subnets; the VPC needs those of s3, {services}"
        ));
    }
    Network { range, subnets: Subnets::Existing(existing(&vpc.get("subnets"))) }
}

/// The services of the interface endpoints, if eksctl would make any.
fn endpoint_services(stack: &Stack, root: &Field) -> Option<Vec<String>> {
    let private = root.get("privateCluster");
    (stack.is_private && !private.get("skipEndpointCreation").is_on()).then(|| {
        let further = private.get("additionalEndpointServices").texts();
        PRIVATE_SERVICES.map(String::from).into_iter().chain(further).collect()
    })
}

fn existing(subnets: &Field) -> Vec<Subnet> {
    let mut all = Vec::new();
    for tier in [Tier::Public, Tier::Private] {
        for (key, subnet) in subnets.get(tier.word()).entries() {
            let Some(id) = subnet.get("id").text() else {
                subnet.omit("only AWS can say which subnet this is; give its `id`");
                continue;
            };
            subnet.get("cidr").settle();
            all.push(Subnet { tier, key: key.into(), zone: subnet.get("az").text(), id });
        }
    }
    all
}

fn make(stack: &mut Stack, root: &Field, range: &str) -> Subnets {
    let (vpc, is_private) = (root.get("vpc"), stack.is_private);
    let zones = zones(stack, root);
    let nat_gateways =
        match vpc.get("nat").get("gateway").one_of(&["Single", "HighlyAvailable", "Disable"]) {
            _ if is_private => "none",
            Some("HighlyAvailable") => "perZone",
            Some("Disable") => "none",
            _ => "single",
        };
    let services = endpoint_services(stack, root);
    let hostname_type = vpc.get("hostnameType").text();
    let props = props! {
        "clusterName": stack.cluster_name,
        "cidrBlock": range,
        "zones": unless_empty(&zones).filter(|_| !is_private),
        "subnets": is_private.then(|| private_subnets(range, &zones)),
        "natGateways": nat_gateways,
        "ipv6": (vpc.get("autoAllocateIPv6").is_on() || stack.has_ipv6).then_some(true),
        "hostnameType": hostname_type,
        "s3Endpoint": services.is_some().then_some(true),
        "interfaceEndpoints": services,
    };
    let id = stack.declare("Network", "AWS.EC2.Network", props);
    Subnets::Made { id, zones, has_public: !is_private }
}

/// The cluster's zones, or else those that its groups ask for. Without either the network chooses,
/// unless it has only private subnets, which must be listed with their zones.
fn zones(stack: &Stack, root: &Field) -> Vec<String> {
    let read = |field: &Field| {
        let zone = field.text()?;
        if let Some(region) = stack.region.as_ref().filter(|region| !zone.starts_with(*region)) {
            field.omit(&format!("this zone is not in {region}; correct it in the network's props"));
        }
        Some(zone)
    };
    let zones_of = |owner: &Field| {
        Vec::from_iter(owner.get("availabilityZones").items().iter().filter_map(read))
    };
    let mut zones = zones_of(root);
    if !zones.is_empty() {
        return zones;
    }
    let groups =
        ["nodeGroups", "managedNodeGroups"].into_iter().flat_map(|key| root.get(key).items());
    zones.extend(groups.flat_map(|group| zones_of(&group)));
    zones.sort();
    zones.dedup();
    if stack.is_private || !zones.is_empty() {
        let region = stack.region.as_deref().unwrap_or("${aws:region}");
        let first = ('a'..).take(DEFAULT_ZONES).map(|letter| format!("{region}{letter}"));
        let unused: Vec<_> = first.filter(|zone| !zones.contains(zone)).collect();
        zones.extend(unused.into_iter().take(FEWEST_ZONES.saturating_sub(zones.len())));
    }
    zones
}

/// A range that is none gives no subnets, and `ekstep check` says what is wrong with it.
fn private_subnets(range: &str, zones: &[String]) -> Vec<Value> {
    let bits = zones.len().next_power_of_two().trailing_zeros().max(3) as u8;
    let range = range.parse::<Ipv4Net>().ok();
    let blocks = range.and_then(|it| it.subnets(it.prefix_len() + bits).ok()).into_iter().flatten();
    let subnet = |(zone, block): (_, Ipv4Net)| {
        let block = block.to_string();
        json!({ "zone": zone, "cidrBlock": block, "tier": "private" })
    };
    zones.iter().zip(blocks).map(subnet).collect()
}

impl Network {
    /// All the subnets of a tier.
    pub fn tier(&self, tier: Tier) -> Value {
        match &self.subnets {
            Subnets::Made { id, .. } => id.attribute(&format!("{}SubnetIds", tier.word())).into(),
            Subnets::Existing(all) => {
                all.iter().filter(|it| it.tier == tier).map(|it| it.id.as_str()).collect()
            }
        }
    }

    pub fn has(&self, tier: Tier) -> bool {
        match &self.subnets {
            Subnets::Made { has_public, .. } => tier == Tier::Private || *has_public,
            Subnets::Existing(all) => all.iter().any(|it| it.tier == tier),
        }
    }

    /// Where the control plane puts its interfaces. Those of a new network are always private,
    /// which serves nodes in either tier.
    pub fn of_control_plane(&self, only_private: bool) -> Value {
        match &self.subnets {
            Subnets::Existing(all) if !only_private => {
                all.iter().map(|it| it.id.as_str()).collect()
            }
            _ => self.tier(Tier::Private),
        }
    }

    /// The subnets that a group or a profile names, by id, by key or by zone. Default: the tier.
    pub fn choose(&self, tier: Tier, names: &[Field]) -> Value {
        let find = |field: &Field| {
            let found = self.find(tier, &field.text()?);
            if found.is_empty() {
                field.omit(&format!("no {} subnet with an id goes by this name", tier.word()));
            }
            Some(found)
        };
        match unless_empty(names.iter().filter_map(find).flatten()) {
            Some(chosen) => chosen.into(),
            None => self.tier(tier),
        }
    }

    fn find(&self, tier: Tier, name: &str) -> Vec<String> {
        match &self.subnets {
            _ if name.starts_with("subnet-") => vec![name.into()],
            Subnets::Made { id, zones, .. } => {
                let index = zones.iter().position(|zone| zone == name);
                Vec::from_iter(
                    index.map(|at| id.attribute(&format!("{}SubnetIds[{at}]", tier.word()))),
                )
            }
            Subnets::Existing(all) => {
                let is_it = |it: &&Subnet| {
                    it.tier == tier && (it.key == name || it.zone.as_deref() == Some(name))
                };
                all.iter().filter(is_it).map(|it| it.id.clone()).collect()
            }
        }
    }
}
