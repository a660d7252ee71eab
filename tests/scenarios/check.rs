//! What the component refuses offline.

use crate::support::*;

fn problems(resource: Value) -> Vec<(String, String)> {
    let Err(error) =
        World::new().host.check(resource["type"].as_str().unwrap(), &resource["props"])
    else {
        return vec![];
    };
    let text = |problem: &Value, key: &str| problem[key].as_str().unwrap().to_owned();
    error.details["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (text(it, "path"), text(it, "message")))
        .collect()
}

#[track_caller]
fn assert_refused(resource: Value, path: &str, reason: &str) {
    let found = problems(resource.clone());
    assert!(
        matches!(&found[..], [(at, why)] if at == path && why.contains(reason)),
        "{resource}: {found:?}"
    );
}

#[test]
fn labels_that_would_stop_the_nodes_are_named() {
    let labelled = |key: &str, value: &str| group(json!({ "labels": { key: value } }));
    for key in
        ["node-role.kubernetes.io/worker", "kubernetes.io/os", "x.k8s.io/a", "eks.amazonaws.com/a"]
    {
        assert_refused(labelled(key, "true"), &format!("/labels/{}", key.replace('/', "~1")), key);
    }
    assert_refused(labelled("a", ""), "/labels/a", "empty");
    assert_refused(labelled("a", "two words"), "/labels/a", "label value");
    assert_refused(labelled("-a", "b"), "/labels/-a", "label key");
    for key in ["node.kubernetes.io/lifecycle", "topology.kubernetes.io/zone", "notkubernetes.io/a"]
    {
        assert_eq!(problems(labelled(key, "a")), []);
    }
}

#[test]
fn what_aws_would_refuse_in_a_node_group() {
    let taint = json!({ "key": "a", "effect": "NO_SCHEDULE" });
    let cases = [
        (json!({ "nodegroupName": "a b" }), "/nodegroupName", "1 to 63"),
        (json!({ "nodeRole": "node" }), "/nodeRole", "role ARN"),
        (
            json!({ "nodeRole": "arn:aws:iam::123456789012:instance-profile/n" }),
            "/nodeRole",
            "instance profile",
        ),
        (json!({ "subnets": [] }), "/subnets", "empty"),
        (json!({ "subnets": ["subnet-1", "subnet-1"] }), "/subnets/1", "twice"),
        (json!({ "scalingConfig": sizes(3, 3, 2) }), "/scalingConfig/minSize", "above maxSize"),
        (json!({ "scalingConfig": sizes(1, 3, 2) }), "/scalingConfig/desiredSize", "above maxSize"),
        (json!({ "scalingConfig": { "maxSize": 0 } }), "/scalingConfig/maxSize", "at least 1"),
        (json!({ "diskSize": 1.5 }), "/diskSize", "whole number"),
        (
            json!({ "updateConfig": { "maxUnavailable": 1, "maxUnavailablePercentage": 1 } }),
            "/updateConfig",
            "not both",
        ),
        (
            json!({ "scalingConfig": sizes(1, 1, 2), "updateConfig": { "maxUnavailable": 3 } }),
            "/updateConfig/maxUnavailable",
            "above",
        ),
        (json!({ "taints": [taint, taint] }), "/taints/1", "twice"),
        (
            json!({ "taints": [{ "key": "a", "effect": "NoShedule" }] }),
            "/taints/0/effect",
            "did you mean `NO_SCHEDULE`",
        ),
        (json!({ "version": 1.3 }), "/version", "quotes"),
        (json!({ "version": "1.3" }), "/version", "not a Kubernetes version"),
        (
            json!({ "version": "1.31", "releaseVersion": "1.30.4-20240928" }),
            "/releaseVersion",
            "of 1.30",
        ),
        (json!({ "version": "1.33", "amiType": "AL2_x86_64" }), "/amiType", "ends with"),
        (
            json!({ "amiType": "AL2023_x86_64_STANDRD" }),
            "/amiType",
            "did you mean `AL2023_x86_64_STANDARD`",
        ),
        (json!({ "amiType": "CUSTOM" }), "/amiType", "needs a launch template"),
        (json!({ "instanceTypes": ["m7g.large"] }), "/instanceTypes/0", "ARM"),
        (
            json!({ "instanceTypes": ["g5.xlarge"], "amiType": "AL2023_ARM_64_NVIDIA" }),
            "/instanceTypes/0",
            "x86",
        ),
        (json!({ "amiType": "AL2023_ARM_64_STANDARD" }), "/instanceTypes", "t3.medium"),
        (
            json!({ "launchTemplate": { "id": "lt-1", "name": "base" } }),
            "/launchTemplate",
            "exactly one",
        ),
        (
            json!({ "launchTemplate": { "id": "lt-1" }, "diskSize": 30 }),
            "/diskSize",
            "in the template",
        ),
        (
            json!({ "launchTemplate": { "id": "lt-1", "version": "latest" } }),
            "/launchTemplate/version",
            "$Latest",
        ),
        (
            json!({ "amiType": "BOTTLEROCKET_x86_64", "warmPoolConfig": { "reuseOnScaleIn": true } }),
            "/warmPoolConfig/reuseOnScaleIn",
            "Bottlerocket",
        ),
        (json!({ "tags": { "Aws:x": "1" } }), "/tags/Aws:x", "reserved"),
        (
            json!({ "tags": (0..48).map(|n| (n.to_string(), "x")).collect::<Value>() }),
            "/tags",
            "too many",
        ),
    ];
    for (props, path, reason) in cases {
        assert_refused(group(props), path, reason);
    }
}

#[test]
fn what_aws_would_refuse_in_a_profile() {
    assert_refused(
        profile(json!({ "fargateProfileName": "eks-a" })),
        "/fargateProfileName",
        "reserves",
    );
    assert_refused(profile(json!({ "selectors": [] })), "/selectors", "empty");
    assert_refused(
        profile(json!({ "selectors": [{ "labels": { "a": "b" } }] })),
        "/selectors/0/namespace",
        "required",
    );
    assert_refused(
        profile(json!({ "selectors": [{ "namespace": "Batch" }] })),
        "/selectors/0/namespace",
        "lower-case",
    );
}

#[test]
fn what_aws_would_refuse_in_the_other_kinds() {
    let vpc = |extra| {
        cluster(
            json!({ "resourcesVpcConfig": with(json!({ "subnetIds": ["subnet-1", "subnet-2"] }), extra) }),
        )
    };
    let cases = [
        (vpc(json!({ "subnetIds": ["subnet-1"] })), "/resourcesVpcConfig/subnetIds", "two zones"),
        (
            vpc(json!({ "endpointPublicAccess": false })),
            "/resourcesVpcConfig/endpointPublicAccess",
            "endpointPrivateAccess",
        ),
        (
            vpc(json!({ "publicAccessCidrs": ["10.0.0.0/8"] })),
            "/resourcesVpcConfig/publicAccessCidrs/0",
            "public range",
        ),
        (
            vpc(json!({ "publicAccessCidrs": [] })),
            "/resourcesVpcConfig/publicAccessCidrs",
            "everyone",
        ),
        (
            cluster(json!({ "kubernetesNetworkConfig": { "serviceIpv4Cidr": "10.0.0.0/8" } })),
            "/kubernetesNetworkConfig/serviceIpv4Cidr",
            "/12 to /24",
        ),
        (
            cluster(json!({ "storageConfig": { "blockStorage": { "enabled": true } } })),
            "/storageConfig/blockStorage",
            "as a whole",
        ),
        (
            cluster(json!({ "logging": { "clusterLogging": [{ "types": ["audits"] }] } })),
            "/logging/clusterLogging/0/types/0",
            "`audit`",
        ),
        (addon("coredns", json!({ "addonVersion": "1.11" })), "/addonVersion", "`latest`"),
        (
            addon("coredns", json!({ "serviceAccountRoleArn": "" })),
            "/serviceAccountRoleArn",
            "role ARN",
        ),
        (
            entry(json!({ "principalArn": "arn:aws:sts::123456789012:assumed-role/a/b" })),
            "/principalArn",
            "session",
        ),
        (
            entry(json!({ "kubernetesGroups": ["system:masters"] })),
            "/kubernetesGroups/0",
            "reserved",
        ),
        (entry(json!({ "type": "EC2_LINUX", "username": "a" })), "/username", "itself"),
        (
            entry(
                json!({ "accessPolicies": [with(policy("View", &[]), json!({ "accessScope": { "type": "namespace" } }))] }),
            ),
            "/accessPolicies/0/accessScope",
            "namespaces",
        ),
        (identity(json!({ "serviceAccount": "a/b" })), "/serviceAccount", "lower-case"),
    ];
    for (resource, path, reason) in cases {
        assert_refused(resource, path, reason);
    }
}

#[test]
fn what_is_merely_new_or_not_yet_known_passes() {
    let unknown = json!({ "$unknown": true });
    let long_key = format!("{}.example.com/gpu", "a".repeat(60));
    let fine = [
        json!({ "amiType": "WINDOWS_CORE_2028_x86_64" }),
        json!({ "taints": [{ "key": long_key, "effect": "NoExecute" }] }),
        json!({ "nodeRole": unknown, "subnets": [unknown, unknown], "scalingConfig": { "minSize": 5, "maxSize": unknown } }),
        json!({ "amiType": unknown, "instanceTypes": ["m7g.large"] }),
    ];
    for props in fine {
        assert_eq!(problems(group(props)), []);
    }
}
