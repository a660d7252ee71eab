//! The example stacks through their whole life, with the binary.

use crate::support::binary::User;
use crate::support::*;

fn lives_a_whole_life(example: &str, name: &str) {
    let user = User::with_example(example);
    // It starts two minors behind, so that its upgrade has two waves.
    let current = user.read("s.yaml");
    user.write("s.yaml", current.replace("version: 1.35", "version: 1.33"));
    assert!(!user.ok("apply -f s.yaml --simulate --yes").contains("nowhere to run"));
    user.ok("plan -f s.yaml --simulate --detailed-exitcode");

    user.write("s.yaml", current);
    assert_contains(
        user.ok("plan -f s.yaml --simulate"),
        &["1. about", "Cluster version -> 1.34", "2. about", "Cluster version -> 1.35"],
    );
    let mut upgrade = user.start("apply -f s.yaml --simulate --yes --time-scale 200");
    upgrade.await_line("updating add-on");
    drop(upgrade);
    assert_eq!(user.run("plan -f s.yaml --simulate --detailed-exitcode").code, 2);
    user.ok("apply -f s.yaml --simulate --yes");
    let addons = user.json("list AWS.EKS.Addon --simulate");
    assert!(addons.as_array().unwrap().iter().any(|it| it["addonVersion"] == "v1.35.0-eksbuild.1"));
    user.ok("plan -f s.yaml --simulate --detailed-exitcode");

    user.ok(&format!("import --cluster {name} --simulate --out imported.yaml"));
    let plan = user.json("plan -f imported.yaml --simulate --adopt");
    let mut changing =
        plan["resources"].as_array().unwrap().iter().filter(|it| it["action"] != "noop");
    assert!(
        changing.all(|it| it["id"] == "SimulatedAccess"),
        "all but the creator's own entry is the stack's already"
    );
    user.ok("destroy -f s.yaml --simulate --yes");
    assert_eq!(user.json("list AWS.EKS.Cluster --simulate").as_array().unwrap().len(), 1);

    // The imported file builds the same cluster again.
    user.ok("apply -f imported.yaml --simulate --yes");
    assert_eq!(user.ok(&format!("import --cluster {name} --simulate")), user.read("imported.yaml"));
}

#[test]
fn a_cluster_can_run_on_fargate_alone() {
    lives_a_whole_life("fargate-only.yaml", "serverless");
}

#[test]
fn cluster() {
    lives_a_whole_life("cluster.yaml", "platform");
}

#[test]
fn importing_what_another_tool_made_adds_only_ownership_tags() {
    let mut user = User::new();
    let _server = user.serve_simulator(100_000);
    let odd = json!({ "note": "a: ${b} #c\n\u{1b}", "1.30": "no", "x y": "", "null": "1e3", "a,b": "[c] " });
    let made = [
        format!("create_nodegroup(clusterName='demo', nodegroupName='web_1', nodeRole='{ROLE}', subnets=['subnet-0a'], diskSize=20, tags={odd})"),
        format!("create_fargate_profile(clusterName='demo', fargateProfileName='web-1', podExecutionRoleArn='{ROLE}', selectors=[{{'namespace': 'a*'}}])"),
        "create_addon(clusterName='demo', addonName='vpc-cni', addonVersion='v1.19.2-eksbuild.9', configurationValues='env:\\n  WARM_IP_TARGET: \"1\"')".into(),
        "create_access_entry(clusterName='demo', principalArn='arn:aws:iam::123456789012:user/ci', username='ci/{{SessionName}}')".into(),
    ];
    moto::boto(
        &user,
        &format!("[{}]", made.map(|call| format!("client('eks').{call}")).join(", ")),
    );
    let text = user.ok("import --cluster demo --record j.jsonl");
    assert!(!user.read("j.jsonl").contains(r#""method":"POST""#));
    assert_contains(
        &text,
        &[
            "  Web1:\n",
            "ci/{{SessionName}}",
            "  Web12:\n",
            "version: ${Cluster.version}",
            "addonVersion: v1.19.2-eksbuild.9",
            "nodeRole: *podExecutionRoleArn",
        ],
    );
    for default in
        ["diskSize", "t3.medium", "ON_DEMAND", "releaseVersion", "EC2_LINUX", "0.0.0.0", "\u{1b}"]
    {
        assert!(!text.contains(default), "{default} is in:\n{text}");
    }
    user.write("s.yaml", text);
    let plan = user.json("plan -f s.yaml --adopt");
    assert_eq!(plan["resources"].as_array().unwrap().len(), 5);
    for resource in plan["resources"].as_array().unwrap() {
        let paths: Vec<_> =
            resource["changes"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
        assert_eq!(paths, ["/tags/ekstep::id", "/tags/ekstep::stack", "/tags/ekstep::stage"]);
    }
    assert_contains(user.fails("import --cluster demo --out s.yaml"), &["s.yaml", "exists"]);
    assert_contains(user.fails("import --cluster nope"), &["no cluster nope"]);
}

/// botocore signs the same call for the same instant, and the two URLs must agree.
#[test]
fn the_kubeconfig_calls_for_a_token_that_botocore_would_sign_too() {
    let mut user = User::new();
    let _server = user.serve_simulator(1);
    let config: Value = serde_json::from_str(&user.ok("kubeconfig --cluster demo")).unwrap();
    let described = moto::boto(&user, "client('eks').describe_cluster(name='demo')['cluster']");
    let expected = json!({ "server": described["endpoint"], "certificate-authority-data": described["certificateAuthority"]["data"] });
    assert_eq!(config["clusters"][0]["cluster"], expected);

    let arguments: Vec<String> =
        serde_json::from_value(config["users"][0]["user"]["exec"]["args"].clone()).unwrap();
    let credential: Value = serde_json::from_str(&user.ok(&arguments.join(" "))).unwrap();
    assert_eq!(credential["apiVersion"], config["users"][0]["user"]["exec"]["apiVersion"]);
    let token =
        credential["status"]["token"].as_str().unwrap().strip_prefix("k8s-aws-v1.").unwrap();
    let mut python = user.program(moto::python_tool("python"));
    let ran = binary::Ran::of(
        python.arg(root().join("tests/support/verify_token.py")).args([token, "demo"]),
    );
    assert_eq!(ran.code, 0, "{}", ran.err);
}

/// Editors complete and check a file by the same schema.
#[test]
fn the_json_schema_accepts_every_example_and_finds_a_misspelt_prop() {
    let user = User::new();
    user.write("schema.json", user.ok("schema"));
    let faults = |text: String| {
        user.write("s.yaml", text);
        let validator =
            "__import__('jsonschema').Draft202012Validator(json.load(open('schema.json')))";
        moto::boto(
            &user,
            &format!(
                "[it.message for it in {validator}.iter_errors(__import__('yaml').safe_load(open('s.yaml')))]"
            ),
        )
    };
    let example =
        |name: &str| std::fs::read_to_string(root().join(format!("examples/{name}.yaml"))).unwrap();
    for name in [
        "cluster",
        "fargate-only",
        "from-scratch",
        "kubernetes",
        "quickstart",
        "self-managed",
        "stages",
    ] {
        assert_eq!(faults(example(name)), json!([]), "{name}");
    }
    assert_contains(
        faults(example("quickstart").replace("instanceTypes", "instanceTyps")),
        &["instanceTyps"],
    );
}
