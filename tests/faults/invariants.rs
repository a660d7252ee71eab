//! What must hold, judged from the simulator's side and without the provider's help.

use ekstep_sim::Cloud;

use crate::support::wire::Call;
use crate::support::*;

pub fn objects(cloud: &mut Cloud, now: u64) -> Vec<Value> {
    let mut associations = cloud.pod_identity_associations(now);
    let mut addons = cloud.addons(now);
    // An add-on's associations are part of it, as props would say them.
    for addon in &mut addons {
        let own = associations.extract_if(.., |it| it["ownerArn"] == addon["addonArn"]).collect();
        addon["podIdentityAssociations"] = Value::Array(own);
        addon["configurationValues"] =
            addon["configurationValues"].as_str().map_or(Value::Null, |text| text.parse().unwrap());
    }
    // EKS makes entries of its own for a cluster's creator, and for the role of nodes and pods.
    let is_of_eks = |arn: &str| arn.ends_with("user/simulated") || arn == ROLE;
    let entries = cloud
        .access_entries(now)
        .into_iter()
        .filter(|it| !is_of_eks(it["principalArn"].as_str().unwrap()));
    [
        cloud.nodegroups(now),
        cloud.fargate_profiles(now),
        cloud.clusters(now),
        addons,
        entries.collect(),
        associations,
    ]
    .concat()
}

/// The resource of our stack that an object belongs to.
pub fn id(object: &Value) -> Option<&str> {
    object["tags"]["ekstep::id"].as_str().filter(|_| object["tags"]["ekstep::stack"] == "shop")
}

pub fn name(object: &Value) -> &str {
    let keys = [
        "nodegroupName",
        "fargateProfileName",
        "addonName",
        "principalArn",
        "associationId",
        "name",
    ];
    keys.iter().find_map(|key| object[key].as_str()).unwrap()
}

/// For each kind, the member that holds its ARN, and its segment in a request's path.
const KINDS: [(&str, &str); 6] = [
    ("nodegroupArn", "node-groups"),
    ("fargateProfileArn", "fargate-profiles"),
    ("addonArn", "addons"),
    ("accessEntryArn", "access-entries"),
    ("associationArn", "pod-identity-associations"),
    ("arn", "clusters"),
];

pub fn arn(object: &Value) -> &str {
    KINDS.iter().find_map(|(key, _)| object[key].as_str()).unwrap()
}

/// Where EKS's API has the object.
pub fn path(object: &Value) -> String {
    let (_, segment) = KINDS.iter().find(|(key, _)| object[key].is_string()).unwrap();
    let cluster = object["clusterName"].as_str().map(|name| format!("/clusters/{name}"));
    let name = name(object).replace(':', "%3A").replace('/', "%2F");
    format!("{}/{segment}/{name}", cluster.unwrap_or_default())
}

pub fn ours(world: &World) -> Vec<Value> {
    let mut all = objects(&mut world.cloud(), world.now());
    all.retain(|object| id(object).is_some());
    all
}

pub fn serves(object: &Value) -> bool {
    ["ACTIVE", "UPDATING", "DEGRADED"].contains(&object["status"].as_str().unwrap_or("ACTIVE"))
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
        assert!(serves(object) && object["status"] != "UPDATING", "{object:#}");
        let mut tags = object["tags"].clone();
        tags.as_object_mut().unwrap().retain(|key, _| !key.starts_with("ekstep::"));
        let named = |other: &str| json!(found.iter().find(|it| id(it) == Some(other)).map(name));
        let mut declared = props.clone();
        for tag in declared["tags"].as_object_mut().into_iter().flat_map(|tags| tags.values_mut()) {
            if let Some(reference) = tag.as_str().unwrap().strip_prefix("${") {
                *tag = named(reference.split('.').next().unwrap());
            }
        }
        if let Some(cluster) = found.iter().find(|it| id(it) == Some("C")) {
            let text = declared.to_string().replace("${C.name}", name(cluster));
            declared =
                text.replace("${C.version}", cluster["version"].as_str().unwrap()).parse().unwrap();
            if declared["addonVersion"] == "default" {
                declared["addonVersion"] =
                    json!(default_version(name(object), minor(&cluster["version"])));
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
        // The size is the autoscaler's, and these choices are never read back.
        declared["scalingConfig"].as_object_mut().map(|sizes| sizes.remove("desiredSize"));
        declared["desiredSizePolicy"].take();
        declared["preserveOnDelete"].take();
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
    assert_eq!(world.state.snapshot().resources.keys().next(), None, "it is left in the state");
}

/// 31 for both `1.31` and `v1.31.0-eksbuild.1`.
pub fn minor(version: &Value) -> u32 {
    version.as_str().unwrap().split('.').nth(1).unwrap().parse().unwrap()
}

fn default_version(addon: &str, kubernetes: u32) -> String {
    format!("v1.{}.0-eksbuild.1", if addon == "vpc-cni" { kubernetes - 12 } else { kubernetes })
}

/// A control plane moves on only when the groups and add-ons that follow it have caught up.
pub fn assert_in_step(call: &Call, cloud: &Cloud) {
    if call.action != "UpdateClusterVersion" {
        return;
    }
    let (all, next) = (objects(&mut cloud.clone(), call.at), minor(&call.body["version"]));
    for member in
        all.iter().filter(|it| id(it).is_some() && serves(it) && it["clusterName"].is_string())
    {
        let own = match member["addonName"].as_str() {
            Some("vpc-cni") => minor(&member["addonVersion"]) + 12,
            Some(_) => minor(&member["addonVersion"]),
            None if member["nodegroupName"].is_string() => minor(&member["version"]),
            None => continue,
        };
        assert!(own + 1 >= next, "{call} leaves {} at 1.{own}", name(member));
    }
}

/// No request asks for a version with which nodes would lead their control plane, or trail it by more
/// than three minors. That holds both for the cloud as it is, and once the work under way has ended.
pub fn assert_within_skew(call: &Call, cloud: &Cloud) {
    let moves_cluster = call.action == "UpdateClusterVersion";
    let moves_nodes = ["CreateNodegroup", "UpdateNodegroupVersion"].contains(&&*call.action);
    if !(moves_cluster || moves_nodes) || call.body["version"].is_null() {
        return;
    }
    let (asked, cluster) =
        (minor(&call.body["version"]), call.request.path.split('/').nth(2).unwrap());
    let mut cloud = cloud.clone();
    for at in [call.at, call.at + 24 * 60 * MINUTE] {
        let pairs: Vec<_> = if moves_cluster {
            let groups = cloud
                .nodegroups(at)
                .into_iter()
                .filter(|it| it["clusterName"] == cluster && serves(it));
            groups.map(|group| (asked, minor(&group["version"]))).collect()
        } else {
            let clusters = cloud.clusters(at).into_iter().filter(|it| it["name"] == cluster);
            clusters.map(|cluster| (minor(&cluster["version"]), asked)).collect()
        };
        for (plane, nodes) in pairs {
            assert!(
                (nodes..=nodes + 3).contains(&plane),
                "{call} puts nodes at 1.{nodes} under 1.{plane}"
            );
        }
    }
}

/// Judges a write by trying it on a copy of the cloud.
pub fn assert_safe(call: &Call, cloud: &Cloud, stack: &Value, successor_may_vanish: bool) {
    assert_within_skew(call, cloud);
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
    if call.action.starts_with("Create") {
        let shape = |it: &Value| {
            json!([
                id(it),
                it["diskSize"],
                it["instanceTypes"],
                it["subnets"],
                it["selectors"],
                it["namespace"],
                it["launchTemplate"]["id"]
            ])
        };
        let doubled = live
            .iter()
            .enumerate()
            .any(|(index, it)| live[..index].iter().any(|other| shape(other) == shape(it)));
        assert!(!doubled, "{call} made a duplicate: {live:#?}");
    }
    if ["DeleteNodegroup", "DeleteFargateProfile", "DeletePodIdentityAssociation"]
        .contains(&&*call.action)
        && answer.status == 200
        && !successor_may_vanish
    {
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
