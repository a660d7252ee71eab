//! STS `GetCallerIdentity`.

use serde_json::{Value, json};

use crate::error::Result;
use crate::params::Params;
use crate::query::Dialect;
use crate::service::{Action, Protocol, Service};
use crate::world::World;

pub(crate) const SERVICE: Service = Service {
    name: "sts",
    protocol: Protocol::Query {
        dialect: Dialect::Usual,
        version: "2011-06-15",
        namespace: "https://sts.amazonaws.com/doc/2011-06-15/",
    },
    actions: &[&[Action::new("GetCallerIdentity", &[], identity)]],
    // Every caller may ask who it is.
    authorize: |_, _, _| Ok(()),
};

fn identity(world: &mut World, _: &Params) -> Result<Value> {
    let settings = &world.settings;
    let arn = settings.caller_arn();
    Ok(json!({ "Arn": arn, "UserId": "AIDASIMULATEDEXAMPLE", "Account": settings.account }))
}
