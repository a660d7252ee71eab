//! EC2: networks, security groups and launch templates. It runs no machines.
//!
//! Each class of object is a module with an `ACTIONS` table and a map in [`Ec2`]. What they all
//! share, which is ids, tags and the lag before a new object shows, is in [`ledger`].

mod copy;
mod describe;
mod endpoints;
mod gateways;
pub(crate) mod images;
mod interfaces;
mod ledger;
mod nat;
mod route_tables;
mod security_groups;
mod subnets;
mod template_data;
mod templates;
pub(crate) mod tenants;
mod vpcs;
pub(crate) mod zones;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::ledger::{Class, Ledger};
pub use self::template_data::TemplateData;
pub(crate) use self::templates::Templates;
use crate::error::{Refusal, Result};
use crate::params::Params;
use crate::query::Dialect;
use crate::service::{Protocol, Service};
use crate::world::World;

pub(crate) const SERVICE: Service = Service {
    name: "ec2",
    protocol: Protocol::Query {
        dialect: Dialect::Ec2,
        version: "2016-11-15",
        namespace: "http://ec2.amazonaws.com/doc/2016-11-15/",
    },
    actions: &[
        endpoints::ACTIONS,
        gateways::ACTIONS,
        images::ACTIONS,
        interfaces::ACTIONS,
        ledger::ACTIONS,
        nat::ACTIONS,
        route_tables::ACTIONS,
        security_groups::ACTIONS,
        subnets::ACTIONS,
        templates::ACTIONS,
        vpcs::ACTIONS,
        zones::ACTIONS,
    ],
    authorize,
};

const TAGS: &str = "TagSpecification";
const TOKEN: &str = "ClientToken";

/// Every map is by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ec2 {
    ledger: Ledger,
    vpcs: BTreeMap<String, vpcs::Vpc>,
    subnets: BTreeMap<String, subnets::Subnet>,
    /// The VPC that each is attached to.
    internet_gateways: BTreeMap<String, Option<String>>,
    egress_only_gateways: BTreeMap<String, String>,
    /// The public IP of each.
    addresses: BTreeMap<String, String>,
    nat_gateways: BTreeMap<String, nat::Gateway>,
    route_tables: BTreeMap<String, route_tables::RouteTable>,
    endpoints: BTreeMap<String, endpoints::Endpoint>,
    interfaces: BTreeMap<String, interfaces::Interface>,
    groups: BTreeMap<String, security_groups::Group>,
    /// The parameters and the result of each request that had a token, by that token.
    answered: BTreeMap<String, (Value, Value)>,
}

impl Ec2 {
    /// Ends the work that is due by `now`.
    pub fn advance(&mut self, now: u64) {
        nat::finish(self, now);
        endpoints::finish(self, now);
    }

    /// The id of every object that exists.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        self.ledger.ids().cloned()
    }
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    let as_ec2_says = |refusal| Refusal { code: "UnauthorizedOperation", ..refusal };
    let allow = |action, resource: &str| world.authorize(action, resource).map_err(as_ec2_says);
    if action.starts_with("ec2:Describe") {
        return allow(action, "*");
    }
    let arn = |sort: &str, id: &str| world.settings.arn("ec2", &format!("{sort}/{id}"));
    let mut touched = Vec::new();
    for specification in params.children(TAGS) {
        let created = arn(specification.text("ResourceType").unwrap_or_default(), "*");
        allow("ec2:CreateTags", &created)?;
        touched.push(created);
    }
    for name in params.value().as_object().into_iter().flat_map(|members| members.keys()) {
        let ids = params.texts(name).into_iter().chain(params.text(name));
        touched.extend(ids.filter_map(|id| Some(arn(Class::of(id)?.tagged_as, id))));
    }
    if touched.is_empty() {
        touched.push(arn("*", "*"));
    }
    touched.iter().try_for_each(|resource| allow(action, resource))
}

/// A repeat of a request with the same token gets the first answer, and changes nothing.
fn once(
    world: &mut World,
    params: &Params,
    run: fn(&mut World, &Params) -> Result<Value>,
) -> Result<Value> {
    let Some(token) = params.text(TOKEN) else { return run(world, params) };
    match world.ec2.answered.get(token) {
        Some((first, result)) if first == params.value() => Ok(result.clone()),
        Some(_) => Err(token_mismatch()),
        None => {
            let result = run(world, params)?;
            world.ec2.answered.insert(token.into(), (params.value().clone(), result.clone()));
            Ok(result)
        }
    }
}

fn token_mismatch() -> Refusal {
    refuse("IdempotentParameterMismatch", "The client token was used with other parameters.")
}

/// The result of an action that has nothing to tell.
fn done() -> Result<Value> {
    Ok(json!({ "return": true }))
}

fn refuse(code: &'static str, message: impl Into<String>) -> Refusal {
    Refusal::new(400, code, message)
}

fn has_dependencies(noun: &str, id: &str) -> Refusal {
    refuse(
        "DependencyViolation",
        format!("The {noun} '{id}' has dependencies and cannot be deleted."),
    )
}
