//! `ekstep import --eksctl`.

use super::*;
use crate::support::binary::{Ran, User};
use crate::support::moto;

const HEADER: &str = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: { name: shop, region: eu-west-1, version: 1.35 }\n";
const IMPORT: &str = "import --eksctl in.yaml --out s.yaml";

fn convert(body: &str) -> (User, Ran) {
    let user = User::new();
    user.write("in.yaml", format!("{HEADER}{body}"));
    let ran = user.run(IMPORT);
    (user, ran)
}

/// The stack file as another YAML parser reads it.
fn written(user: &User) -> Value {
    let ran = moto::python(
        user,
        "import json, yaml\nprint(json.dumps(yaml.safe_load(open('s.yaml'))))",
        "",
    );
    ran.out.parse().expect(&ran.err)
}

#[track_caller]
fn whole(body: &str) -> (User, Value) {
    let (user, ran) = convert(body);
    assert_eq!(ran.code, 0, "{}", ran.err);
    user.ok("check -f s.yaml");
    let mut stack = written(&user);
    let resources = stack["resources"].as_object_mut().unwrap();
    let props = resources.iter_mut().map(|(id, it)| (id.clone(), it["props"].take())).collect();
    (user, props)
}

#[track_caller]
fn lives(user: &User) {
    for line in ["apply --yes", "plan --detailed-exitcode", "destroy --yes"] {
        user.ok(&format!("{line} -f s.yaml --simulate"));
    }
}

#[test]
fn a_bare_cluster_gets_the_network_role_and_add_ons_that_eksctl_makes() {
    let (user, props) = whole("");
    let ids: Vec<_> = props.as_object().unwrap().keys().collect();
    assert_eq!(
        ids,
        ["Cluster", "ClusterRole", "Coredns", "KubeProxy", "MetricsServer", "Network", "VpcCni"]
    );
    assert_eq!(
        props["Network"],
        json!({ "clusterName": "shop", "cidrBlock": "192.168.0.0/16", "natGateways": "single" })
    );
    assert_eq!(props["Cluster"]["version"], "1.35");
    lives(&user);
}

#[test]
fn groups_get_their_sizes_images_zones_roles_and_templates() {
    let (user, props) = whole(
        "
availabilityZones: [eu-west-1a, eu-west-1b]
managedNodeGroups:
  - { name: arm, instanceType: c7gn.large, maxSize: 9, privateNetworking: yes, availabilityZones: [eu-west-1b] }
  - { name: gpu, instanceTypes: [g6.xlarge], spot: true, desiredCapacity: 0, amiFamily: Bottlerocket, maxPodsPerNode: 20 }
  - { name: picked, instanceSelector: { vCPUs: 4, memory: 16GiB }, iam: { withAddonPolicies: { externalDNS: true, ebs: false } } }
nodeGroups:
  - name: old
    preBootstrapCommands: ['echo ${HOME}']
    taints: { team: 'web:NoSchedule' }
    instancesDistribution: { instanceTypes: [m6i.large], onDemandPercentageAboveBaseCapacity: 0 }
    iam: { withAddonPolicies: { externalDNS: true, awsLoadBalancerController: true } }
",
    );
    let of =
        |id: &str, keys: &[&str]| keys.iter().map(|key| props[id][key].clone()).collect::<Value>();
    assert_eq!(
        of("Arm", &["amiType", "scalingConfig", "subnets"]),
        json!(["AL2023_ARM_64_STANDARD", sizes(2, 2, 9), ["${Network.privateSubnetIds[1]}"]])
    );
    assert_eq!(
        of("Gpu", &["amiType", "scalingConfig", "capacityType"]),
        json!(["BOTTLEROCKET_x86_64_NVIDIA", sizes(0, 0, 1), "SPOT"])
    );
    assert_eq!(
        props["GpuTemplate"]["nodeSettings"],
        json!({ "os": "bottlerocket", "kubeletConfig": { "maxPods": 20 } })
    );
    assert_eq!(props["Picked"]["instanceTypes"], json!(["m6i.xlarge", "m6a.xlarge", "m7i.xlarge"]));
    assert_eq!(
        of("Old", &["capacityType", "subnets", "taints"]),
        json!(["SPOT", "${Network.publicSubnetIds}", [{ "key": "team", "value": "web", "effect": "NoSchedule" }]])
    );
    assert_eq!(
        props["OldTemplate"]["nodeSettings"]["commandsBeforeJoin"],
        json!(["echo $${HOME}"])
    );
    let text = user.read("s.yaml");
    assert_eq!(text.matches("${ExternalDnsPolicy.arn}").count(), 2);
    assert_contains(text, &["# - nodeGroups[0]: the self-managed group old is a managed one here"]);
    lives(&user);
}

#[test]
fn add_ons_and_pods_get_roles_by_oidc_or_by_pod_identity() {
    let (user, props) = whole(
        "
managedNodeGroups: [{ name: nodes }]
iam:
  withOIDC: true
  serviceAccounts: [{ metadata: { name: dns, namespace: edge }, roleOnly: true, wellKnownPolicies: { certManager: true } }]
  podIdentityAssociations: [{ namespace: shop, serviceAccountName: web, wellKnownPolicies: { autoScaler: true } }]
addons: [{ name: aws-ebs-csi-driver, version: latest, useDefaultPodIdentityAssociations: true }]
",
    );
    assert_eq!(props["VpcCniRole"]["serviceAccount"]["name"], "aws-node");
    assert!(
        !props["NodesRole"].to_string().contains("CNI") && props["NodesRole"]["preset"].is_null()
    );
    assert_eq!(
        props["AwsEbsCsiDriver"]["podIdentityAssociations"][0]["serviceAccount"],
        "ebs-csi-controller-sa"
    );
    assert_eq!(props["DnsRole"]["serviceAccount"]["namespace"], "edge");
    assert_eq!(props["WebIdentity"]["roleArn"], "${WebRole.arn}");
    assert_eq!(props["EksPodIdentityAgent"]["addonName"], "eks-pod-identity-agent");
    lives(&user);
}

#[test]
fn private_ipv6_auto_mode_and_hybrid_clusters_apply() {
    let bodies = [
        (
            "privateCluster: { enabled: true }\nmanagedNodeGroups: [{ name: a, privateNetworking: true }]",
            "ecr.dkr",
        ),
        (
            "kubernetesNetworkConfig: { ipFamily: IPv6 }\nmanagedNodeGroups: [{ name: a }]",
            "ec2:AssignIpv6Addresses",
        ),
        (
            "autoModeConfig: { enabled: true }\ncapabilities: [{ name: kro, type: KRO }]",
            "autoModeNode",
        ),
        ("remoteNetworkConfig: { remoteNodeNetworks: [{ cidrs: [10.9.0.0/24] }] }", "HYBRID_LINUX"),
        (
            "fargateProfiles: [{ name: a, selectors: [{ namespace: a }] }]\ncloudWatch: { clusterLogging: { enableTypes: ['*'], logRetentionInDays: 7 } }",
            "/aws/eks/shop/cluster",
        ),
    ];
    for (body, sign) in bodies {
        let (user, props) = whole(body);
        assert_contains(props, &[sign]);
        lives(&user);
    }
}

#[test]
fn whatever_is_not_carried_is_listed_with_its_line_and_the_exit_code_is_2() {
    let (user, ran) = convert(
        "gitops: { flux: { gitProvider: github } }
nodeGroups:
  - name: a
    targetGroupARNs: [arn]
    instanceTyp: m5.large
    iam: { withAddonPolicies: { appMesh: true } }
    efaEnabled: false
\"x\\nstack: other\": 1
",
    );
    assert_eq!(ran.code, 2);
    let fields = [
        "gitops:",
        "nodeGroups[0].targetGroupARNs:",
        "nodeGroups[0].instanceTyp:",
        "withAddonPolicies.appMesh:",
    ];
    assert_contains(
        &ran.err,
        &[&fields[..], &["in.yaml:7:5", "5 fields not carried over"]].concat(),
    );
    assert_contains(user.read("s.yaml"), &fields);
    assert_eq!(written(&user)["stack"], "shop");
    user.ok("check -f s.yaml");
}

#[test]
fn a_value_that_aws_would_refuse_is_listed_too() {
    let (_, ran) = convert("managedNodeGroups: [{ name: a, minSize: 5, maxSize: 2 }]");
    assert_eq!(ran.code, 2);
    assert_contains(ran.err, &["resources.A.props.scalingConfig", "to correct in s.yaml"]);
}

#[test]
fn a_file_that_is_no_cluster_config_writes_nothing() {
    let cases = [
        ("kind: Deployment".to_owned(), "expected `apiVersion"),
        (HEADER.replace("name: shop, ", ""), "metadata.name: this is required"),
        (
            format!("{HEADER}nodeGroups: [{{ name: a, minSize: many }}]"),
            "nodeGroups[0].minSize: expected a whole number",
        ),
        (format!("{HEADER}nodeGroups: {{ name: a }}"), "nodeGroups: expected a list"),
        (format!("{HEADER}kubernetesNetworkConfig: {{ ipFamily: IPv7 }}"), "expected IPv4 or IPv6"),
        (format!("{HEADER}nodeGroups: [{{ name: a, ami: mine }}]"), "expected an AMI's id"),
        (
            format!(
                "{HEADER}fargateProfiles: [{{ name: a, selectors: [{{ namespace: a, labels: {{ b: }} }}] }}]"
            ),
            "labels.b: this has no value",
        ),
        (String::new(), "the file is empty\n"),
        (format!("{HEADER}#{}", "x".repeat(4 << 20)), "limit of 4 MiB"),
    ];
    for (text, reason) in cases {
        let user = User::new();
        user.write("in.yaml", text);
        assert_contains(user.fails(IMPORT), &[reason]);
        assert!(!user.path("s.yaml").exists());
    }
}

#[test]
fn a_file_saved_on_windows_converts_and_no_file_is_overwritten() {
    let user = User::new();
    let text = format!("\u{feff}{HEADER}").replace('\n', "\r\n");
    user.write("in.yaml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    user.ok(&format!("{IMPORT} --stack other --region us-west-2"));
    assert_eq!(
        json!([written(&user)["stack"], written(&user)["region"]]),
        json!(["other", "us-west-2"])
    );
    assert_contains(user.fails(IMPORT), &["s.yaml"]);
}

#[test]
fn nothing_gets_more_access_than_under_eksctl() {
    let (user, props) = whole(
        "
privateCluster: { enabled: true }
vpc: { clusterEndpoints: { publicAccess: true } }
nodeGroups:
  - name: a
    amiFamily: Bottlerocket
    volumeEncrypted: true
    disablePodIMDS: true
    disableIMDSv1: false
    iam: { attachPolicyARNs: ['arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy'] }
",
    );
    assert_eq!(props["Cluster"]["resourcesVpcConfig"]["endpointPublicAccess"], false);
    let policies = ["AmazonEC2ContainerRegistryPullOnly", "AmazonEKSWorkerNodePolicy"];
    assert_eq!(
        props["ARole"]["managedPolicyArns"],
        json!(policies.map(|it| format!("arn:aws:iam::aws:policy/{it}")))
    );
    assert_eq!(props["ATemplate"]["metadataOptions"], json!({ "httpPutResponseHopLimit": 1 }));
    assert_eq!(
        props["ATemplate"]["volumes"][1],
        json!({ "deviceName": "/dev/xvda", "encrypted": true })
    );
    lives(&user);
}

#[test]
fn what_would_differ_from_eksctl_is_listed() {
    let existing =
        "vpc: { subnets: { private: { a: { id: subnet-0a }, b: { id: subnet-0b } } } }\n";
    let cases = [
        (
            format!("{existing}privateCluster: {{ enabled: true }}"),
            "no endpoints to existing subnets",
        ),
        (
            format!("{existing}nodeGroups: [{{ name: a, ssh: {{ publicKeyName: k }} }}]"),
            "give `vpc.cidr`",
        ),
        ("availabilityZones: [us-east-1a, us-east-1b]".into(), "not in eu-west-1"),
        (
            "addonsConfig: { autoApplyPodIdentityAssociations: true }\naddons: [{ name: adot }]"
                .into(),
            "gets no pod identity",
        ),
        (
            "nodeGroups: [{ name: a, taints: { '${env:HOME}': NoSchedule } }]".into(),
            "taints[0].key",
        ),
    ];
    for (body, reason) in cases {
        let (user, ran) = convert(&body);
        assert_eq!(ran.code, 2, "{body}");
        assert_contains(ran.err, &[reason]);
        let text = user.read("s.yaml");
        assert_eq!(text.matches("${env:").count(), text.matches("$${env:").count());
    }
}
