//! Stack files as people write and save them.

use crate::support::binary::User;
use crate::support::*;

const PLAIN: &str = "\
stack: shop
resources:
  It:
    type: AWS.EKS.Nodegroup
    props:
      clusterName: demo
      nodeRole: arn:aws:iam::123456789012:role/node
      subnets: [subnet-0a]
      tags: { owner: Zoë 😀 }
";

fn planned_props(file: impl AsRef<[u8]>) -> Value {
    let mut user = User::new();
    user.set("SIZE", "3");
    user.write("s.yaml", file);
    user.json("plan --simulate -f s.yaml")["resources"][0]["props"].take()
}

fn problems(text: &str) -> Vec<String> {
    World::new().parse(text).err().expect("problems").iter().map(ToString::to_string).collect()
}

#[test]
fn any_ordinary_encoding_gives_the_same_plan() {
    let marked = format!("\u{FEFF}{}", PLAIN.replace('\n', "\r\n"));
    let json = "{\n\t\"stack\":\"shop\",\n\t\"resources\":\t{\"It\":{\"type\":\"AWS.EKS.Nodegroup\",\"props\":{\
        \"clusterName\":\"demo\",\"nodeRole\":\"arn:aws:iam::123456789012:role\\/node\",\
        \"subnets\":[\"subnet-0a\"],\"tags\":{\"owner\":\"Zo\\u00eb \\ud83d\\ude00\"}}}}\n}";
    let files: [Vec<u8>; 7] = [
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        PLAIN.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        PLAIN.replace('\n', "\r").into(),
        format!("---\n{PLAIN}---\n").into(),
        json.into(),
    ];
    let expected = planned_props(PLAIN);
    assert_eq!(expected["tags"]["owner"], "Zoë 😀");
    files.into_iter().for_each(|file| assert_eq!(planned_props(file), expected));
}

#[test]
fn a_file_that_a_value_names_may_have_any_of_those_encodings() {
    let user = User::new();
    user.write("s.yaml", PLAIN.replace("Zoë 😀", "'${file:owner.txt}'"));
    let marked = "\u{FEFF}Zoë";
    for bytes in
        [marked.into(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()]
    {
        user.write("owner.txt", bytes);
        let plan = user.json("plan --simulate -f s.yaml");
        assert_eq!(plan["resources"][0]["props"]["tags"]["owner"], "Zoë");
    }
}

#[test]
fn a_file_in_a_legacy_encoding_is_refused_rather_than_guessed_at() {
    let user = User::new();
    user.write("s.yaml", b"stack: Zo\xEB\n");
    assert_contains(user.fails("check -f s.yaml"), &["s.yaml: ", "save it as UTF-8"]);
}

#[test]
fn anchors_empty_values_and_unquoted_scalars_mean_what_they_say() {
    let text = "\
stack: shop
stage:
x-base: &base { clusterName: demo, nodeRole: 'arn:aws:iam::123456789012:role/node', subnets: [subnet-0a], diskSize: 10 }
resources:
  It:
    type: AWS.EKS.Nodegroup
    dependsOn:
    props:
      <<: *base
      diskSize: 30
      capacityType: spot
      instanceTypes:
      scalingConfig:
        maxSize: ${env:SIZE}
      labels: { release: 1.30, zip: 01234, flag: True, country: no }
      taints: [{ key: a, value: , effect: NoSchedule }]
      tags: { empty: , literal: 'a $${b} $5' }
";
    let props = planned_props(text);
    assert_eq!(
        props["labels"],
        json!({ "release": "1.30", "zip": "01234", "flag": "True", "country": "no" })
    );
    assert_eq!(props["taints"], json!([{ "key": "a", "effect": "NO_SCHEDULE" }]));
    assert_eq!(props["tags"], json!({ "empty": "", "literal": "a ${b} $5" }));
    assert_eq!(
        json!([props["diskSize"], props["capacityType"], props["scalingConfig"]]),
        json!([30, "SPOT", { "maxSize": 3 }])
    );
}

#[test]
fn an_unquoted_1_30_stays_1_30() {
    let user = User::new();
    user.write("s.yaml", format!("{PLAIN}      version: 1.30\n"));
    user.ok("check -f s.yaml");
    assert_contains(user.ok("plan --simulate -f s.yaml"), &["version: 1.30\n"]);
    user.write("s.yaml", format!("{PLAIN}      version: 1.40\n"));
    assert_contains(user.fails("plan --simulate -f s.yaml"), &["s.yaml:10:7", "1.40"]);
}

#[test]
fn every_problem_is_reported_at_once_with_its_place() {
    let text = "\
stack: shop
regoin: us-east-1
resources:
  A:
    type: AWS.EKS.NodeGroup
  B:
    type: AWS.EKS.Nodegroup
    timeout: soon
    dependsOn: [Cc, C]
    props:
      clusterName: ${C.clustername}
      nodeRole: ${env:NO_SUCH}
      subnet: [subnet-0a]
      labels: { a: b, a: c, d: '' }
  C:
    type: AWS.EKS.FargateProfile
    props:
      clusterName: ${B.subnets}
      selectors: [{ namespace: a }]
";
    let expected = [
        "stack.yaml:2:1: regoin: unknown field; did you mean `region`?",
        "stack.yaml:5:5: resources.A.type: there is no kind `AWS.EKS.NodeGroup`; did you mean `AWS.EKS.Nodegroup`?",
        "stack.yaml:6:3: resources.B: dependency cycle: B -> C -> B",
        "stack.yaml:8:5: resources.B.timeout: expected a duration such as 90m, from 1s to 48h, found `soon`",
        "stack.yaml:9:17: resources.B.dependsOn[0]: there is no resource `Cc`; did you mean `C`?",
        "stack.yaml:11:20: resources.B.props.clusterName: `C` has no attribute `clustername`; did you mean `clusterName`?",
        "stack.yaml:12:17: resources.B.props.nodeRole: the environment variable NO_SUCH is not set",
        "stack.yaml:13:7: resources.B.props.subnet: unknown field; did you mean `subnets`?",
        "stack.yaml:14:23: duplicate key `a`, also on line 14",
        "stack.yaml:14:29: resources.B.props.labels.d: EKS refuses an empty label value",
        "stack.yaml:17:5: resources.C.props.podExecutionRoleArn: this is required",
        "stack.yaml:18:20: resources.C.props.clusterName: `B.subnets` is a list, but a single value belongs here",
    ];
    assert_eq!(problems(text), expected);
}

#[test]
fn two_resources_cannot_share_a_name() {
    let twin = group(json!({ "nodegroupName": "w" }));
    assert_contains(
        &problems(&stack(json!({ "A": twin, "B": twin })).to_string())[0],
        &["`A` also declares demo/w"],
    );
}

#[test]
fn a_missing_empty_or_cut_file_deletes_nothing() {
    let user = User::with_example("quickstart.yaml");
    user.ok("apply --simulate --yes -f s.yaml");
    let cut = user.read("s.yaml").replace("  Batch:", "\0  Batch:");
    let files = [
        "",
        "# nothing\n",
        "stack: quickstart\n",
        "stack: quickstart\nresources: {}\n",
        "[]",
        &cut,
    ];
    for text in files {
        user.write("bad.yaml", text);
        assert_contains(user.fails("apply --simulate --yes -f bad.yaml"), &["bad.yaml"]);
    }
    assert_contains(user.fails("apply --simulate --yes -f none.yaml"), &["none.yaml: cannot read"]);
    user.ok("plan --simulate --detailed-exitcode -f s.yaml");
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut bomb = "x-0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    bomb.extend(
        (1..20).map(|n| format!("x-{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 8].join(", "))),
    );
    assert_contains(&problems(&bomb)[0], &["aliases expanded"]);
    assert_contains(&problems(&"- ".repeat(100_000))[0], &["nested deeper"]);
    assert_eq!(problems(&"[".repeat(100_000)).len(), 1);
    let many: String = (0..100_001).map(|n| format!("  r{n}:\n")).collect();
    assert_contains(&problems(&format!("stack: s\nresources:\n{many}"))[0], &["limit of 100000"]);
    let user = User::new();
    std::fs::File::create(user.path("big.yaml")).unwrap().set_len(65 << 20).unwrap();
    assert_contains(user.fails("check -f big.yaml"), &["64 MiB"]);
}

#[test]
fn a_reference_in_brackets_gets_a_hint() {
    assert_contains(&problems("stack: s\nx-a: [${A.b}]\n")[0], &["stack.yaml:2", "in quotes"]);
}
