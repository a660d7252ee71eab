//! Upgrades: their waves, their pace, what the plan foresees, rehearsing them, and going back.

mod forecast;
mod pace;
mod rehearsals;
mod rollback;
mod waves;

use crate::faults::invariants::assert_within_skew;
use crate::support::*;

const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// [`following`], with more props for one resource.
fn edited(version: &str, id: &str, props: Value) -> Value {
    let mut stack = following(version);
    stack["resources"][id]["props"] = with(stack["resources"][id]["props"].take(), props);
    stack
}

/// [`following`], with a second group and these settings for its upgrades.
fn paced(version: &str, upgrades: Value) -> Value {
    let mut stack = with(following(version), json!({ "upgrades": upgrades }));
    stack["resources"]["First"] = stack["resources"]["G"].clone();
    stack
}

/// A world in which `stack` has been applied, and in which no request may break the skew rules.
fn watched(stack: &Value) -> World {
    let world = World::with(stack);
    world.intercept(|call, cloud| {
        assert_within_skew(call, cloud);
        Twist::Pass
    });
    world
}

/// The versions that the last run gave, in order, each as `ID VERSION`.
fn steps(world: &World) -> Vec<String> {
    let step = |call: &wire::Call| {
        let name = call.request.path.split('/').nth(4);
        let id = match call.action.as_str() {
            "UpdateClusterVersion" => "C",
            "UpdateAddon" => name?,
            "UpdateNodegroupVersion" => name?.split('-').nth(1)?,
            _ => return None,
        };
        let version = ["addonVersion", "version"].iter().find_map(|key| call.body[key].as_str())?;
        Some(format!("{id} {}", version.split('-').next()?))
    };
    world.calls().iter().filter(|call| call.accepted()).filter_map(step).collect()
}

/// The same without the add-ons.
fn steps_of_machines(world: &World) -> Vec<String> {
    steps(world).into_iter().filter(|step| !step.contains(" v")).collect()
}

/// The warnings of a plan about one resource, a line each.
fn warnings(world: &World, stack: &Value, id: &str) -> String {
    world.plan(stack).decisions.into_iter().find(|it| it.id == id).unwrap().warnings.join("\n")
}
