//! What the component suggests for a prop that it does not know.

use crate::support::*;

#[track_caller]
fn complaint(world: &World, kind: &str, props: &Value, path: &str) -> String {
    let error = world.host.check(kind, props).unwrap_err();
    let problems = error.details["problems"].as_array().unwrap();
    let problem = problems.iter().find(|problem| problem["path"] == path).unwrap();
    problem["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_misplaced_or_misnamed_prop_is_pointed_to_the_right_one() {
    let cases = [
        (group(json!({ "desiredSize": 3 })), "/desiredSize", "`scalingConfig.desiredSize`"),
        (group(json!({ "desiredSise": 3 })), "/desiredSise", "`scalingConfig.desiredSize`"),
        (group(json!({ "subnetIds": [] })), "/subnetIds", "`subnets`"),
        (group(json!({ "nodeRoleArn": ROLE })), "/nodeRoleArn", "`nodeRole`"),
        (group(json!({ "lables": {} })), "/lables", "`labels`"),
        (group(json!({ "name": "a" })), "/name", "`nodegroupName` or `launchTemplate.name`"),
        (
            group(json!({ "minSize": 1 })),
            "/minSize",
            "`scalingConfig.minSize` or `warmPoolConfig.minSize`",
        ),
        (
            group(json!({ "scalingConfig": { "instanceTypes": [] } })),
            "/scalingConfig/instanceTypes",
            "`instanceTypes` at the top of the props",
        ),
        (cluster(json!({ "subnets": [] })), "/subnets", "`resourcesVpcConfig.subnetIds`"),
        (profile(json!({ "namespace": "a" })), "/namespace", "`selectors[].namespace`"),
        (addon("coredns", json!({ "version": "latest" })), "/version", "`addonVersion`"),
        (identity(json!({ "serviceAccountName": "a" })), "/serviceAccountName", "`serviceAccount`"),
    ];
    let world = World::new();
    for (resource, path, meant) in cases {
        let message =
            complaint(&world, resource["type"].as_str().unwrap(), &resource["props"], path);
        assert_eq!(message, format!("unknown field; did you mean {meant}?"));
    }
}

#[test]
fn a_prop_that_resembles_none_gets_the_choices() {
    let message = complaint(&World::new(), PROFILE, &json!({ "colour": "red" }), "/colour");
    assert_contains(message, &["expected one of clusterName, fargateProfileName"]);
}

#[test]
fn every_kind_knows_where_its_nested_props_belong() {
    let world = World::new();
    let members = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let mut checked = 0;
    for (kind, described) in world::COMPONENT.manifest().unwrap()["kinds"].as_object().unwrap() {
        let top = members(&described["props"]);
        for (outer, schema) in &top {
            let (schema, joint) = schema.get("items").map_or((schema, "."), |item| (item, "[]."));
            for name in members(schema).keys().filter(|name| !top.contains_key(*name)) {
                let message = complaint(&world, kind, &json!({ name: "x" }), &format!("/{name}"));
                assert_contains(message, &[&format!("`{outer}{joint}{name}`")]);
                checked += 1;
            }
        }
    }
    assert!(checked > 50, "{checked}");
}
