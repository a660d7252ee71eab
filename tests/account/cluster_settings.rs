//! The newer settings of clusters and of pod identity.

use super::*;
use crate::faults::invariants::covers;
use crate::support::binary::User;
use crate::support::served::{Served, call_eks};

fn settings(n: u32) -> Value {
    json!({
        "version": "1.36",
        "accessConfig": { "authenticationMode": "API" },
        "zonalShiftConfig": { "enabled": n == 1 },
        "controlPlaneScalingConfig": { "tier": if n == 1 { "tier-xl" } else { "tier-2xl" } },
        "remoteNetworkConfig": { "remoteNodeNetworks": [{ "cidrs": [format!("10.8{n}.0.0/24")] }] },
        "kubeApiServerConfig": { "eventTtl": format!("{n}0m"), "serviceNodePortRange": { "minPort": 30000, "maxPort": 32000 + n } },
        "kubeSchedulerConfig": { "nodeResourcesFit": { "scoringStrategy": { "type": if n == 1 { "MostAllocated" } else { "LeastAllocated" } } } },
        "kubeControllerManagerConfig": { "podGcControllerConfig": { "terminatedPodGcThreshold": 10000 + n } },
    })
}

fn main(world: &World) -> Value {
    world.outside("GET", "/clusters/main", Value::Null)["cluster"].take()
}

#[test]
fn each_setting_reaches_eks_at_creation_and_in_an_update() {
    let world = World::brisk();
    for n in [1, 2] {
        world.apply(&only(cluster(settings(n))));
        assert!(covers(&main(&world), &settings(n)), "{:#}", main(&world));
    }
    assert!(!world.writes().contains(&"CreateCluster".into()));
}

#[test]
fn tags_on_the_clusters_group_come_and_go_beside_those_of_eks() {
    let tagged = |tags| only(cluster(json!({ "clusterSecurityGroupTags": tags })));
    let world = World::with(&tagged(json!({ "first": "1" })));
    let id = main(&world)["resourcesVpcConfig"]["clusterSecurityGroupId"].take();
    world.apply(&tagged(json!({ "second": "2" })));
    let group = query(&world, "ec2:DescribeSecurityGroups", &[("GroupId.1", id.as_str().unwrap())]);
    assert_contains(&group, &["<key>second</key>", "<key>kubernetes.io/cluster/main</key>"]);
    assert!(!group.contains("<key>first</key>"));
}

#[test]
fn a_session_policy_compares_by_meaning_and_can_be_dropped() {
    let narrowed = |policy| only(identity(json!({ "disableSessionTags": true, "policy": policy })));
    let world = World::with(&narrowed(allowing(json!(["s3:GetObject"]))));
    assert!(
        !world.plan(&narrowed(json!(allowing(json!("s3:GetObject")).to_string()))).has_changes()
    );
    world.apply(&narrowed(Value::Null));
    let policy = world.cloud().pod_identity_associations(world.now())[0]["policy"].take();
    assert!(policy.is_null() || policy == "", "{policy}");
}

#[test]
fn import_carries_them_and_leaves_the_entries_of_auto_mode_to_eks() {
    let mut user = User::new();
    let served = Served::start(&mut user, 100_000.0);
    let auto_mode = json!({
        "name": "main",
        "roleArn": ROLE,
        "resourcesVpcConfig": { "subnetIds": ["subnet-0a", "subnet-0b"] },
        "bootstrapSelfManagedAddons": false,
        "computeConfig": { "enabled": true, "nodePools": ["system"], "nodeRoleArn": format!("{ROLE}-auto") },
        "storageConfig": { "blockStorage": { "enabled": true } },
        "kubernetesNetworkConfig": { "elasticLoadBalancing": { "enabled": true } },
    });
    served.with(|cloud, now| {
        cloud.settings_mut().durations.cluster_create = 0;
        call_eks(cloud, now, "POST", "/clusters", with(auto_mode, settings(1)))
    });
    let entries = json!(served.with(ekstep_sim::Cloud::access_entries));
    assert_contains(entries, &["role/node-auto"]);
    user.ok("import --cluster main --out s.yaml");
    let text = user.read("s.yaml");
    assert_contains(
        &text,
        &["tier-xl", "zonalShiftConfig", "10.81.0.0/24", "MostAllocated", "eventTtl", "10001"],
    );
    assert_eq!(text.matches("role/node-auto").count(), 1, "{text}");
    user.ok("apply -f s.yaml --adopt --yes --time-scale 100000");
    user.ok("plan -f s.yaml --detailed-exitcode");
}

#[test]
fn import_warns_of_a_setting_that_it_cannot_carry() {
    let world = World::new();
    world.intercept(|call, _| match &*call.action {
        "DescribeCluster" => Twist::Edit(|reply| {
            let mut body: Value = serde_json::from_slice(&reply.body).unwrap();
            body["cluster"]["outpostConfig"] =
                json!({ "outpostArns": ["arn:aws:outposts:us-east-1:1:outpost/op-1"] });
            body["cluster"]["somethingNew"] = json!({ "enabled": true });
            reply.body = body.to_string().into();
        }),
        _ => Twist::Pass,
    });
    let export = || {
        world
            .run(
                Verb::List,
                "AWS.EKS.Cluster",
                json!({ "options": { "cluster": "demo", "export": true } }),
            )
            .unwrap()
    };
    export();
    assert_contains(world.notes.take().join("\n"), &["outpostConfig", "somethingNew"]);
    world.calm();
    export();
    assert!(!world.notes.take().join("\n").contains("carr"));
}
