//! What must hold, judged from the simulator's side and without the provider's help.

use ekstep_sim::Cloud;

use crate::support::wire::Call;
use crate::support::*;

pub fn objects(cloud: &mut Cloud, now: u64) -> Vec<Value> {
    [cloud.nodegroups(now), cloud.fargate_profiles(now)].concat()
}

/// The resource of our stack that an object belongs to.
pub fn id(object: &Value) -> Option<&str> {
    object["tags"]["ekstep::id"].as_str().filter(|_| object["tags"]["ekstep::stack"] == "shop")
}

pub fn name(object: &Value) -> &str {
    object["nodegroupName"].as_str().or(object["fargateProfileName"].as_str()).unwrap()
}

fn ours(world: &World) -> Vec<Value> {
    let mut all = objects(&mut world.cloud(), world.now());
    all.retain(|object| id(object).is_some());
    all
}

fn serves(object: &Value) -> bool {
    ["ACTIVE", "UPDATING", "DEGRADED"].contains(&object["status"].as_str().unwrap())
}

/// The cloud holds each resource once, as declared, and nothing else of the stack's.
#[track_caller]
pub fn assert_matches(world: &World, stack: &Value) {
    let (resources, found) = (stack["resources"].as_object().unwrap(), ours(world));
    let mut ids: Vec<_> = found.iter().filter_map(id).collect();
    ids.sort();
    assert_eq!(
        ids,
        resources.keys().collect::<Vec<_>>(),
        "duplicated, orphaned or missing: {found:#?}"
    );
    for object in &found {
        let props = &resources[id(object).unwrap()]["props"];
        assert!(object["status"] == "ACTIVE" || object["status"] == "DEGRADED", "{object:#}");
        let mut tags = object["tags"].clone();
        tags.as_object_mut().unwrap().retain(|key, _| !key.starts_with("ekstep::"));
        let named = |other: &str| json!(found.iter().find(|it| id(it) == Some(other)).map(name));
        let mut declared = props.clone();
        for tag in declared["tags"].as_object_mut().into_iter().flat_map(|tags| tags.values_mut()) {
            if let Some(reference) = tag.as_str().unwrap().strip_prefix("${") {
                *tag = named(reference.split('.').next().unwrap());
            }
        }
        let actual = with(object.clone(), json!({ "tags": tags }));
        for key in ["labels", "taints", "tags"] {
            let size = |value: &Value| {
                value.as_object().map(|it| it.len()).or(value.as_array().map(Vec::len)).unwrap_or(0)
            };
            assert_eq!(
                size(&actual[key]),
                size(&declared[key]),
                "{key} of {actual:#} against {declared:#}"
            );
        }
        // The size is the autoscaler's, and the policy is never read back.
        declared["scalingConfig"].as_object_mut().map(|sizes| sizes.remove("desiredSize"));
        declared["desiredSizePolicy"].take();
        for (key, value) in declared.as_object().unwrap() {
            assert!(
                covers(&actual[key], value),
                "{key} of {} is {}, not {value}",
                name(object),
                actual[key]
            );
        }
    }
}

/// Whether everything in `declared` is in `actual`, with lists in any order.
pub fn covers(actual: &Value, declared: &Value) -> bool {
    match (declared, actual) {
        (Value::Null, _) | (Value::Bool(false), Value::Null) => true,
        (Value::Object(members), _) => {
            members.iter().all(|(key, value)| covers(&actual[key], value))
        }
        (Value::Array(items), Value::Array(found)) => {
            items.len() == found.len()
                && items.iter().all(|item| found.iter().any(|it| covers(it, item)))
        }
        (Value::Array(items), _) => items.is_empty(),
        _ => actual == declared,
    }
}

/// Within `tries` applies the cloud matches the stack, and a further apply writes nothing.
#[track_caller]
pub fn assert_converges(world: &World, stack: &Value, tries: usize) {
    let mut last = None;
    let succeeded = (0..tries).any(|_| {
        let result = last.insert(world.attempt(stack, Goal::Apply).unwrap());
        result.as_ref().is_ok_and(|report| report.succeeded())
    });
    assert!(succeeded, "{last:#?}");
    assert_matches(world, stack);
    let again = world.attempt(stack, Goal::Apply).unwrap().unwrap();
    assert!(
        again.outcomes.is_empty() && !world.calls().iter().any(Call::is_write),
        "a further apply did {again:#?}"
    );
}

#[track_caller]
pub fn assert_destroys(world: &World, stack: &Value) {
    world.destroy(stack);
    assert_eq!(ours(world), [Value::Null; 0], "orphaned");
    assert_eq!(world.state.identity().unwrap(), None, "rows are left in the state");
}

/// Judges a write by trying it on a copy of the cloud.
pub fn assert_safe(call: &Call, cloud: &Cloud, stack: &Value, successor_may_vanish: bool) {
    let mut copy = cloud.clone();
    let before = objects(&mut copy, call.at);
    let answer = call.deliver(&mut copy);
    let after = objects(&mut copy, call.at);
    let foreign =
        |all: &[Value]| all.iter().filter(|it| id(it).is_none()).cloned().collect::<Vec<_>>();
    assert!(
        foreign(&before) == foreign(&after) && !call.request.path.contains("bystander"),
        "{call} touched what is not ours"
    );

    let live: Vec<_> = after
        .iter()
        .filter(|it| id(it).is_some() && (serves(it) || it["status"] == "CREATING"))
        .collect();
    if ["CreateNodegroup", "CreateFargateProfile"].contains(&&*call.action) {
        let shape = |it: &Value| {
            json!([
                id(it),
                it["diskSize"],
                it["instanceTypes"],
                it["subnets"], it["selectors"],
                it["launchTemplate"]["id"]
            ])
        };
        let doubled = live
            .iter()
            .enumerate()
            .any(|(index, it)| live[..index].iter().any(|other| shape(other) == shape(it)));
        assert!(!doubled, "{call} made a duplicate: {live:#?}");
    }
    if call.action.starts_with("Delete") && answer.status == 200 && !successor_may_vanish {
        let victim = before.iter().find(|it| call.request.path.ends_with(name(it))).unwrap();
        let resource = &stack["resources"][id(victim).unwrap()];
        let stand_in =
            live.iter().any(|it| id(it) == id(victim) && name(it) != name(victim) && serves(it));
        let creates_first = resource.is_object() && resource["deleteBeforeReplace"] != true;
        assert!(
            stand_in || !serves(victim) || !creates_first,
            "{call} left nothing healthy: {after:#?}"
        );
    }
}
