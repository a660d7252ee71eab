//! A stack file of six kinds that use each other, and random edits to it.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::infra::resource;
use crate::support::*;

/// What a resource is for. It keeps its role whatever its id and its name become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Net,
    Groups,
    Template,
    Machine,
    Nodes,
    Balancer,
}

impl Role {
    /// Each after those that it uses.
    const ALL: [Role; 6] =
        [Role::Net, Role::Groups, Role::Template, Role::Machine, Role::Nodes, Role::Balancer];

    fn uses(self) -> &'static [Role] {
        match self {
            Role::Net => &[],
            Role::Groups => &[Role::Net],
            Role::Template => &[Role::Groups],
            Role::Machine | Role::Balancer => &[Role::Net, Role::Groups],
            Role::Nodes => &[Role::Net, Role::Template],
        }
    }
}

#[derive(Clone, Default)]
struct Entry {
    id: String,
    name: String,
    protect: bool,
    retain: bool,
    /// Props with ids in place of references, which removes its dependencies from the file.
    literal: Option<Value>,
    /// Whether what it uses is said to depend on it.
    is_reversed: bool,
}

#[derive(Clone, Default)]
pub struct File(BTreeMap<Role, Entry>);

impl File {
    pub fn draw(rng: &mut Rng) -> Self {
        let mut file = File::default();
        for role in Role::ALL {
            if role <= Role::Template || rng.u8(..3) > 0 {
                file.add(role, rng);
            }
        }
        file
    }

    fn add(&mut self, role: Role, rng: &mut Rng) {
        let entry = Entry { id: word(role, rng), name: word(role, rng), ..Entry::default() };
        self.0.insert(role, entry);
    }

    /// By id, whether a resource is protected or retained.
    pub fn guards(&self) -> BTreeMap<String, bool> {
        self.0.values().map(|it| (it.id.clone(), it.protect || it.retain)).collect()
    }

    /// `applied` has the props that the state holds, by id.
    pub fn edit(&mut self, rng: &mut Rng, applied: &BTreeMap<String, Value>) {
        // Most harm comes from what happens to the roles that others use.
        let role = Role::ALL[rng.usize(..Role::ALL.len())];
        let used = Role::ALL[rng.usize(..3)];
        let Some(entry) = self.0.get_mut(&role) else {
            if role.uses().iter().all(|used| self.0.contains_key(used)) {
                self.add(role, rng);
            }
            return;
        };
        match rng.u8(..10) {
            0 => entry.protect = !entry.protect,
            1 => entry.retain = !entry.retain,
            2 => entry.id = word(role, rng),
            3 => entry.name = word(role, rng),
            4 | 5 => {
                entry.literal = applied.get(&entry.id).cloned().or(entry.literal.take());
                entry.is_reversed = entry.literal.is_some() && rng.bool();
            }
            6 => self.remove_unless_last(role, rng, applied),
            7 => self.remove_unless_last(used, rng, applied),
            _ => {
                if let Some(entry) = self.0.get_mut(&used) {
                    entry.name = word(used, rng);
                    if rng.bool() {
                        entry.id = word(used, rng);
                    }
                }
            }
        }
    }

    /// A stack needs a resource, so a removal that would take them all is not made.
    fn remove_unless_last(&mut self, role: Role, rng: &mut Rng, applied: &BTreeMap<String, Value>) {
        let mut rest = self.clone();
        rest.remove(role, rng, applied);
        if !rest.0.is_empty() {
            *self = rest;
        }
    }

    /// What refers to it goes too, or keeps its id as a literal.
    fn remove(&mut self, role: Role, rng: &mut Rng, applied: &BTreeMap<String, Value>) {
        self.0.remove(&role);
        for user in Role::ALL.into_iter().filter(|user| user.uses().contains(&role)) {
            if let Some(entry) = self.0.get_mut(&user).filter(|it| it.literal.is_none()) {
                entry.literal = applied.get(&entry.id).cloned().filter(|_| rng.u8(..4) == 0);
                if entry.literal.is_none() {
                    self.remove(user, rng, applied);
                }
            }
        }
    }

    pub fn stack(&self) -> Value {
        let declare = |(role, entry): (&Role, &Entry)| {
            let reversed =
                self.0.iter().filter(|(user, it)| it.is_reversed && user.uses().contains(role));
            let mut it = self.resource(*role);
            it["props"] = with(
                entry.literal.clone().unwrap_or(it["props"].take()),
                json!({ "name": entry.name }),
            );
            let settings = json!({
                "protect": entry.protect,
                "retain": entry.retain,
                "dependsOn": reversed.map(|(_, user)| user.id.as_str()).collect::<Value>(),
                // A network waits this long for a retained machine that the state has forgotten.
                "timeout": "2s",
            });
            (entry.id.clone(), with(it, settings))
        };
        stack(self.0.iter().map(declare).collect())
    }

    fn resource(&self, role: Role) -> Value {
        let of =
            |role, attribute| self.0.get(&role).map(|it| format!("${{{}.{attribute}}}", it.id));
        let machine = json!({
            "imageId": "ami-12c6146b",
            "instanceType": "t3.small",
            "securityGroupIds": [of(Role::Groups, "groupIds.a")],
        });
        let subnet = of(Role::Net, "publicSubnetIds[0]");
        match role {
            Role::Net => {
                let subnet =
                    json!({ "zone": "us-east-1a", "cidrBlock": "10.0.0.0/24", "tier": "public" });
                resource("EC2.Network", json!({ "subnets": [subnet] }))
            }
            Role::Groups => resource(
                "EC2.SecurityGroups",
                json!({ "vpcId": of(Role::Net, "vpcId"), "groups": { "a": {} } }),
            ),
            Role::Template => resource("EC2.LaunchTemplate", machine),
            Role::Machine => resource("EC2.Instance", with(machine, json!({ "subnetId": subnet }))),
            Role::Nodes => {
                let props = json!({
                    "launchTemplate": { "id": of(Role::Template, "launchTemplateId"), "version": "$Latest" },
                    "subnets": [subnet],
                    "scalingConfig": sizes(0, 0, 1),
                    "instanceRefresh": { "enabled": false },
                });
                resource("AutoScaling.Group", props)
            }
            Role::Balancer => {
                let props =
                    json!({ "subnets": [subnet], "securityGroupIds": machine["securityGroupIds"] });
                resource("ELB.LoadBalancer", props)
            }
        }
    }
}

fn word(role: Role, rng: &mut Rng) -> String {
    format!("{role:?}{}", rng.u32(..))
}
