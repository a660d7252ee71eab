//! Drawing a stack file as a team edits it: with renames, guards, and dependencies that come and go.
//!
//! Many of these edits would lose something, so a drawn stack may well be refused.

use fastrand::Rng;

use super::draw::pick;
use crate::support::*;

/// A cluster, which is the first slot, and resources in it or in the cluster `demo`.
#[derive(Clone)]
pub struct File {
    slots: Vec<Slot>,
    renames: u32,
}

/// One resource, under whichever id it has at present.
#[derive(Clone)]
struct Slot {
    id: String,
    resource: Value,
    arn_attribute: &'static str,
    home: Home,
    is_declared: bool,
    /// The slot whose ARN it has in its tag `uses`, where the cloud shows the dependency.
    uses: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// The cluster `demo`, or for the stack's own cluster, none.
    Elsewhere,
    /// The stack's cluster, through a reference.
    Referred,
    /// The stack's cluster, by its literal name.
    Named,
}

impl File {
    pub fn new(rng: &mut Rng) -> Self {
        let slot = |id: &str, resource, arn_attribute, home| Slot {
            id: id.into(),
            resource: with(resource, json!({ "timeout": "10m" })),
            arn_attribute,
            home,
            is_declared: true,
            uses: None,
        };
        let own = cluster(json!({ "allowReplacement": true }));
        let mut members = [
            ("G", group(json!({})), "nodegroupArn"),
            ("F", delete_first(group(json!({ "nodegroupName": "fixed" }))), "nodegroupArn"),
            ("P", profile(json!({})), "fargateProfileArn"),
            ("A", addon("vpc-cni", json!({ "addonVersion": "default" })), "addonArn"),
            ("E", entry(json!({})), "accessEntryArn"),
            ("I", identity(json!({})), "associationArn"),
        ];
        rng.shuffle(&mut members);
        let mut slots = vec![slot("C", own, "clusterArn", Home::Elsewhere)];
        for (id, resource, arn_attribute) in members.into_iter().take(rng.usize(2..5)) {
            let home = pick(rng, &[Home::Referred, Home::Referred, Home::Named, Home::Elsewhere]);
            slots.push(slot(id, resource, arn_attribute, home));
        }
        let mut file = File { slots, renames: 0 };
        for _ in 0..3 {
            file.depend(file.member(rng), file.member(rng));
        }
        file
    }

    fn member(&self, rng: &mut Rng) -> usize {
        rng.usize(1..self.slots.len())
    }

    /// Does nothing if the dependency would close a cycle.
    fn depend(&mut self, user: usize, used: usize) {
        let mut chain = std::iter::successors(Some(used), |&slot| self.slots[slot].uses);
        if !chain.any(|slot| slot == user) {
            self.slots[user].uses = Some(used);
        }
    }

    pub fn edit(&mut self, rng: &mut Rng) {
        let (any, member) = (rng.usize(..self.slots.len()), self.member(rng));
        match rng.u8(..16) {
            0 | 1 => {
                self.renames += 1;
                let id = &mut self.slots[any].id;
                *id = format!("{}{}", &id[..1], self.renames);
            }
            2 | 3 => toggle(&mut self.slots[any].resource["protect"]),
            4 | 5 => toggle(&mut self.slots[any].resource["retain"]),
            6 => toggle(&mut self.slots[0].resource["props"]["deletionProtection"]),
            7 => self.depend(member, self.member(rng)),
            8 | 9 => {
                if let Some(used) = self.slots[member].uses.take()
                    && rng.u8(..3) > 0
                {
                    self.depend(used, member);
                }
            }
            10 | 11 => {
                self.slots[any].is_declared ^= true;
                // A stack needs a resource.
                if !self.slots.iter().any(|slot| self.declares(slot)) {
                    self.slots[any].is_declared = true;
                }
            }
            12 | 13 => force_replacement(rng, &mut self.slots[member].resource),
            14 => force_replacement(rng, &mut self.slots[0].resource),
            _ => self.raise_version(rng.u32(1..3)),
        }
    }

    pub fn raise_version(&mut self, minors: u32) {
        let version = &mut self.slots[0].resource["props"]["version"];
        let minor: u32 = version.as_str().unwrap()[2..].parse().unwrap();
        *version = json!(format!("1.{}", (minor + minors).min(34)));
    }

    pub fn drop_guards(&mut self) {
        for slot in &mut self.slots {
            slot.resource["protect"] = json!(false);
            slot.resource["retain"] = json!(false);
        }
        self.slots[0].resource["props"]["deletionProtection"] = json!(false);
    }

    /// A reference to a cluster that has left the file takes its resource along. A name does not.
    fn declares(&self, slot: &Slot) -> bool {
        slot.is_declared && (slot.home != Home::Referred || self.slots[0].is_declared)
    }

    pub fn stack(&self) -> Value {
        let cluster = &self.slots[0];
        let mut resources = json!({});
        for slot in self.slots.iter().filter(|slot| self.declares(slot)) {
            let mut resource = slot.resource.clone();
            let props = &mut resource["props"];
            match slot.home {
                Home::Elsewhere => {}
                Home::Referred => props["clusterName"] = json!(format!("${{{}.name}}", cluster.id)),
                Home::Named => props["clusterName"] = cluster.resource["props"]["name"].clone(),
            }
            if let Some(used) = slot.uses.map(|used| &self.slots[used])
                && self.declares(used)
            {
                props["tags"] =
                    json!({ "uses": format!("${{{}.{}}}", used.id, used.arn_attribute) });
            }
            resources[&slot.id] = resource;
        }
        stack(resources)
    }
}

fn toggle(switch: &mut Value) {
    *switch = json!(*switch != true);
}

fn force_replacement(rng: &mut Rng, resource: &mut Value) {
    let (name, one, other) = match resource["type"].as_str().unwrap() {
        "AWS.EKS.Cluster" if rng.bool() => ("name", json!("next"), json!("main")),
        "AWS.EKS.Cluster" => {
            resource["deleteBeforeReplace"] = json!(true);
            (
                "kubernetesNetworkConfig",
                json!({ "ipFamily": "ipv6" }),
                json!({ "ipFamily": "ipv4" }),
            )
        }
        NODEGROUP => ("diskSize", json!(30), json!(40)),
        PROFILE => ("selectors", json!([{ "namespace": "b" }]), json!([{ "namespace": "c" }])),
        "AWS.EKS.Addon" => ("addonName", json!("kube-proxy"), json!("vpc-cni")),
        "AWS.EKS.AccessEntry" => {
            ("principalArn", json!(format!("{ROLE}1")), json!(format!("{ROLE}2")))
        }
        _ => ("namespace", json!("a"), json!("b")),
    };
    let prop = &mut resource["props"][name];
    *prop = if *prop == one { other } else { one };
}
