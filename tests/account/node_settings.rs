//! Launch templates under managed node groups. Python's own parsers read the user data.

use super::*;
use crate::support::binary::User;
use crate::support::moto;

fn template(props: Value) -> Value {
    resource("EC2.LaunchTemplate", props)
}

fn with_group(props: Value, ami_type: &str) -> Value {
    let used = json!({ "id": "${It.launchTemplateId}", "version": "${It.latestVersion}" });
    stack(
        json!({ "It": template(props), "G": group(json!({ "launchTemplate": used, "amiType": ami_type })) }),
    )
}

fn created(props: Value, ami_type: &str) -> BTreeMap<String, String> {
    let form = forms(&World::with(&with_group(props, ami_type)), "CreateLaunchTemplate").remove(0);
    form.into_iter().map(|(name, value)| (name.replace("LaunchTemplateData.", ""), value)).collect()
}

/// Evaluates a Python expression in which `data` is the template's user data.
fn parsed(form: &BTreeMap<String, String>, expression: &str) -> Value {
    let source = format!(
        "import base64, email, json, subprocess, sys, tomllib, yaml\ndata = base64.b64decode(sys.stdin.read())\nprint(json.dumps({expression}))"
    );
    let ran = moto::python(&User::new(), &source, &form["UserData"]);
    ran.out.parse().expect(&ran.err)
}

const AL2023: &str = "AL2023_x86_64_STANDARD";
const BOTTLEROCKET: &str = "BOTTLEROCKET_x86_64";
const COMMAND: &str = "echo \"é\" '''\n--ekstep-0--\n";

#[test]
fn amazon_linux_gets_a_node_config_and_its_commands_as_mime_parts() {
    let settings = json!({ "kubeletConfig": { "maxPods": 58 }, "kubeletFlags": ["--v=3"], "commandsBeforeJoin": [COMMAND] });
    let form = created(
        json!({ "nodeSettings": settings, "userData": "#cloud-config\npackages: [jq]" }),
        AL2023,
    );
    let parts = parsed(
        &form,
        "[(it.get_content_type(), it.get_payload(decode=True).decode()) for it in email.message_from_string(data.decode()).get_payload()]",
    );
    assert_eq!(
        json!([parts[0][0], parts[1][0], parts[2][0]]),
        json!(["application/node.eks.aws", "text/x-shellscript", "text/cloud-config"])
    );
    let config: Value = parts[0][1].as_str().unwrap().parse().unwrap();
    assert_eq!(
        config["spec"],
        json!({ "kubelet": { "config": { "maxPods": 58 }, "flags": ["--v=3"] } })
    );
    assert_contains(parts[1][1].as_str().unwrap(), &[COMMAND]);
}

#[test]
fn bottlerocket_gets_toml_in_its_own_spelling_and_its_data_disk_sized() {
    let settings = json!({ "os": "bottlerocket", "kubeletConfig": { "maxPods": 58 }, "bottlerocket": { "motd": COMMAND }, "commandsBeforeJoin": ["true"] });
    let form = created(
        json!({ "nodeSettings": settings, "rootVolume": { "volumeSize": 99 } }),
        BOTTLEROCKET,
    );
    let settings = parsed(&form, "tomllib.loads(data.decode())['settings']");
    assert_eq!(
        json!([settings["kubernetes"], settings["motd"]]),
        json!([{ "max-pods": 58 }, COMMAND])
    );
    assert_eq!(settings["bootstrap-containers"]["before-join"]["mode"], "once");
    assert_eq!(form["BlockDeviceMapping.1.DeviceName"], "/dev/xvdb");
}

#[test]
fn the_root_disk_of_windows_is_sda1() {
    let props = json!({ "nodeSettings": { "os": "windows" }, "rootVolume": { "volumeSize": 99 } });
    assert_eq!(
        created(props, "WINDOWS_CORE_2022_x86_64")["BlockDeviceMapping.1.DeviceName"],
        "/dev/sda1"
    );
}

#[test]
fn user_data_that_eks_cannot_merge_is_refused_by_the_plan() {
    let cases = [
        (json!({ "userData": "#!/bin/sh\ntrue" }), AL2023, "MIME"),
        (json!({ "nodeSettings": { "kubeletConfig": { "maxPods": 9 } } }), BOTTLEROCKET, "TOML"),
    ];
    for (props, ami_type, form) in cases {
        assert_contains(World::new().refusal(&with_group(props, ami_type), Goal::Apply), &[form]);
    }
    let plan =
        World::new().plan(&with_group(json!({ "rootVolume": { "volumeSize": 99 } }), BOTTLEROCKET));
    let group = plan.decisions.iter().find(|it| it.id == "G").unwrap();
    assert_contains(group.warnings.join("\n"), &["/dev/xvdb"]);
}

#[test]
fn volumes_placement_and_a_reservation_reach_ec2() {
    let props = json!({
        "volumes": [{ "deviceName": "/dev/sdf", "volumeSize": 200, "throughput": 250 }],
        "placement": { "groupName": "close", "tenancy": "dedicated" },
        "capacityReservation": { "id": "cr-0123456789abcdef0" },
    });
    let form = created(props, AL2023);
    let sent = [
        "BlockDeviceMapping.1.Ebs.Throughput",
        "BlockDeviceMapping.1.Ebs.Encrypted",
        "Placement.GroupName",
        "Placement.Tenancy",
        "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId",
    ];
    assert_eq!(
        sent.map(|name| &*form[name]),
        ["250", "true", "close", "dedicated", "cr-0123456789abcdef0"]
    );
}

#[test]
fn a_member_that_aws_adds_to_its_replies_rolls_no_node() {
    let it = only(template(json!({ "instanceType": "m6i.large" })));
    let world = World::with(&it);
    let hash = attributes(&world, &it)["It"]["rolloutHash"].take();
    world.twist("DescribeLaunchTemplateVersions", 99, || {
        Twist::Edit(|reply| {
            let text = String::from_utf8_lossy(&reply.body);
            assert!(text.contains("<launchTemplateData>"));
            reply.body = text
                .replace(
                    "<launchTemplateData>",
                    "<launchTemplateData><newOption>default</newOption>",
                )
                .into();
        })
    });
    assert_eq!(attributes(&world, &it)["It"]["rolloutHash"], hash);
    assert!(!world.plan(&it).has_changes());
}

#[test]
fn each_command_of_bottlerocket_runs_as_a_script_of_its_own() {
    let commands = [
        "echo \"é\" '$HOME'; exit 0",
        "#!/usr/bin/env python3\nprint(2)",
        "false\necho 3",
        "echo 4",
    ];
    let form = created(
        json!({ "nodeSettings": { "os": "bottlerocket", "commandsBeforeJoin": commands } }),
        BOTTLEROCKET,
    );
    let script = "base64.b64decode(tomllib.loads(data.decode())['settings']['bootstrap-containers']['before-join']['user-data'])";
    let printed = parsed(
        &form,
        &format!("subprocess.run(['bash', '-c', {script}], capture_output=True).stdout.decode()"),
    );
    assert_eq!(printed, "é $HOME\n2\n");
}

#[test]
fn the_root_disk_follows_a_change_of_system() {
    let under = |os| {
        only(template(json!({ "nodeSettings": { "os": os }, "rootVolume": { "volumeSize": 99 } })))
    };
    let world = World::with(&under("windows"));
    for (os, device) in
        [("al2023", "/dev/xvda"), ("bottlerocket", "/dev/xvdb"), ("al2023", "/dev/xvda")]
    {
        world.apply(&under(os));
        let form = forms(&world, "CreateLaunchTemplateVersion").remove(0);
        assert_eq!(form["LaunchTemplateData.BlockDeviceMapping.1.DeviceName"], device);
    }
}

#[test]
fn the_plan_shows_what_a_new_version_of_an_adopted_template_lacks() {
    let named = |props| only(template(with(json!({ "name": "theirs" }), props)));
    let mut world = World::with(&named(json!({ "placement": { "tenancy": "dedicated" } })));
    world.state = Default::default();
    world.apply(&named(json!({})));
    assert_eq!(world.writes(), [""; 0]);
    let plan = world.plan(&named(json!({ "instanceType": "m6i.large" })));
    let paths: Vec<_> = plan.decisions[0].changes.iter().map(|it| &it.path).collect();
    assert_eq!(paths, ["/instanceType", "/placement"]);
}

#[test]
fn settings_that_windows_cannot_take_are_refused_offline() {
    let settings = json!({ "os": "windows", "commandsBeforeJoin": ["echo '</PowerShell>'"] });
    let it =
        only(template(json!({ "imageId": "ami-0123456789abcdef0", "nodeSettings": settings })));
    assert_contains(problems(&it), &["your own `userData`", "end the script early"]);
}
