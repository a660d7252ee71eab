//! The EKS API. A kind of resource is a module with a `ROUTES` table, a field in its
//! [`Cluster`], a [`Due`] variant if its work takes time, and an arm in [`Eks::tags`].

mod access;
mod addon;
mod authorize;
mod call;
pub(crate) mod capability;
pub(crate) mod cluster;
mod copy;
mod fargate;
pub(crate) mod identity_provider;
pub(crate) mod insights;
pub(crate) mod nodegroup;
mod paging;
mod pod_identity;
pub(crate) mod releases;
mod shapes;
mod tags;
mod tokens;
mod updates;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::call::{Call, Route};
use self::cluster::Cluster;
pub(crate) use self::copy::Offers;
use self::nodegroup::Nodegroup;
use self::tokens::{Token, Tokens};
use crate::error::{Refusal, Result};
use crate::message::{Request, Response};
use crate::world::World;

const ROUTES: &[&[Route]] = &[
    nodegroup::ROUTES,
    fargate::ROUTES,
    updates::ROUTES,
    tags::ROUTES,
    cluster::ROUTES,
    addon::ROUTES,
    access::ROUTES,
    pod_identity::ROUTES,
    capability::ROUTES,
    identity_provider::ROUTES,
    insights::ROUTES,
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Eks {
    pub clusters: BTreeMap<String, Cluster>,
    tokens: Tokens,
}

/// What a timer is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Due {
    Cluster { name: String },
    Nodegroup { cluster: String, name: String },
    Profile { cluster: String, name: String },
    Addon { cluster: String, name: String },
    Capability { cluster: String, name: String },
    Token { key: String },
}

impl Eks {
    pub fn handle(&mut self, world: &mut World, request: &Request, id: &str) -> Response {
        match self.answer(world, request) {
            Ok(body) => Response::new(200, "application/json", id, body),
            Err(refusal) => refusal.into_json(id),
        }
    }

    pub fn is_write(request: &Request) -> bool {
        let only_reads =
            |action: &str| action.starts_with("Describe") || action.starts_with("List");
        Eks::action(request).is_some_and(|action| !only_reads(action))
    }

    /// The name of the operation that a request is for, if the simulator has it.
    pub fn action(request: &Request) -> Option<&'static str> {
        Call::route(ROUTES.iter().copied().flatten(), request).ok().map(|(route, _)| route.action)
    }

    /// The node group that an Auto Scaling group belongs to. That is named `eks-GROUP-UUID`.
    pub fn behind_auto_scaling_group(&self, name: &str) -> Option<&Nodegroup> {
        let group = name.strip_prefix("eks-")?.rsplitn(6, '-').last()?;
        let mut namesakes =
            self.clusters.values().filter_map(|cluster| cluster.nodegroups.get(group));
        namesakes.find(|group| group.auto_scaling_group() == name)
    }

    /// Makes sure that the other services hold what every cluster has there.
    pub fn register(&self, world: &mut World) {
        for cluster in self.clusters.values() {
            cluster.register(world);
            for group in cluster.nodegroups.values() {
                world.group_tags.add_group(group.auto_scaling_group());
            }
        }
    }

    fn answer(&mut self, world: &mut World, request: &Request) -> Result<String> {
        let (route, mut call) = Call::route(ROUTES.iter().copied().flatten(), request)?;
        authorize::call(self, world, route.action, &call)?;
        let token = Token::take(route, &mut call)?;
        if let Some(token) = &token
            && let Some(first) = self.tokens.recall(world, token)?
        {
            return Ok(first);
        }
        let body = shapes::without_nulls((route.run)(self, world, &call)?).to_string();
        if let Some(token) = token {
            self.tokens.remember(world, token, &body);
        }
        Ok(body)
    }

    /// Ends the work that a timer was set for, unless it has been superseded.
    pub fn finish(&mut self, world: &mut World, at: u64, due: &Due) {
        match due {
            Due::Cluster { name } => cluster::finish(self, world, name, at),
            Due::Nodegroup { cluster, name } => {
                if let Some(cluster) = self.clusters.get_mut(cluster) {
                    nodegroup::finish(cluster, world, name, at);
                }
            }
            Due::Profile { cluster, name } => {
                if let Some(cluster) = self.clusters.get_mut(cluster) {
                    cluster.profiles.finish(name, at);
                }
            }
            Due::Addon { cluster, name } => {
                if let Some(cluster) = self.clusters.get_mut(cluster) {
                    addon::finish(cluster, name, at);
                }
            }
            Due::Capability { cluster, name } => {
                if let Some(cluster) = self.clusters.get_mut(cluster) {
                    capability::finish(cluster, name, at);
                }
            }
            Due::Token { key } => self.tokens.forget(key),
        }
    }

    fn cluster(&mut self, name: &str) -> Result<&mut Cluster> {
        let cluster = self.clusters.get_mut(name);
        cluster.ok_or_else(|| Refusal::not_found(format!("No cluster found for name: {name}.")))
    }
}
