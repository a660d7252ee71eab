//! Instances, launch templates and scaling groups.

use super::{IMAGE, Lab, form, inventory, on_a_network, resource};
use crate::support::*;

pub fn template(props: Value) -> Value {
    resource(
        "EC2.LaunchTemplate",
        with(json!({ "imageId": IMAGE, "instanceType": "t3.small" }), props),
    )
}

/// A group on the template `T` and the network `Net`.
pub fn scaling_group(props: Value) -> Value {
    let template = json!({ "id": "${T.launchTemplateId}", "version": "${T.latestVersion}" });
    resource(
        "AutoScaling.Group",
        with(json!({ "launchTemplate": template, "subnets": "${Net.privateSubnetIds}" }), props),
    )
}

pub fn instance(props: Value) -> Value {
    resource(
        "EC2.Instance",
        with(
            json!({ "imageId": IMAGE, "instanceType": "t3.small", "subnetId": "${Net.privateSubnetIds[0]}" }),
            props,
        ),
    )
}

#[test]
fn an_instance_is_changed_in_place_where_it_can_be_and_replaced_where_not() {
    let lab = Lab::new();
    let before = inventory(&lab.user);
    let version = |props: Value| {
        let groups = resource(
            "EC2.SecurityGroups",
            json!({ "vpcId": "${Net.vpcId}", "groups": { "a": {}, "b": { "description": "B" } } }),
        );
        let base = json!({ "userData": "#!/bin/sh\necho 'a&b=é'", "securityGroupIds": ["${G.groupIds.a}"], "rootVolume": { "volumeSize": 30 } });
        on_a_network(
            json!({ "G": groups, "It": with(instance(with(base, props)), json!({ "dependsOn": ["G"] })) }),
        )
    };
    let described = |id: &Value| {
        lab.ec2(&format!(
            "ec2.describe_instances(InstanceIds=[{id}])['Reservations'][0]['Instances'][0]"
        ))
    };
    let all = lab.apply(&version(json!({})));
    let id = &all["It"]["instanceId"];
    assert_eq!(described(id)["MetadataOptions"]["HttpTokens"], "required");
    let data = lab.ec2(&format!("__import__('base64').b64decode(ec2.describe_instance_attribute(InstanceId={id}, Attribute='userData')['UserData']['Value']).decode()"));
    assert_eq!(data, "#!/bin/sh\necho 'a&b=é'");

    let changed = json!({ "securityGroupIds": ["description=B"], "metadataOptions": { "httpPutResponseHopLimit": 2 }, "tags": { "Name": "web" }, "imageId": all["It"]["imageId"] });
    assert_eq!(lab.apply(&version(changed.clone()))["It"]["instanceId"], *id);
    let now = described(id);
    assert_eq!(now["NetworkInterfaces"][0]["Groups"][0]["GroupId"], all["G"]["groupIds"]["b"]);
    assert_eq!(now["MetadataOptions"]["HttpPutResponseHopLimit"], 2);
    assert!(now["Tags"].as_array().unwrap().contains(&json!({ "Key": "Name", "Value": "web" })));

    let other = version(with(changed, json!({ "userData": "other" })));
    assert_eq!(lab.world.decision(&other).changes[0].path, "/userData");
    let successor = lab.apply(&other)["It"]["instanceId"].take();
    assert_eq!(lab.world.writes(), ["RunInstances", "TerminateInstances"]);
    lab.ec2(&format!("ec2.stop_instances(InstanceIds=[{successor}])"));
    assert!(!lab.world.plan(&other).has_changes());
    let tiny = version(json!({ "rootVolume": { "volumeSize": 1 } }));
    assert_contains(lab.world.failure(&tiny, Goal::Apply), &["snapshot needs 15 GiB"]);
    lab.finish(&other);
    assert_eq!(inventory(&lab.user), before);
}

#[test]
fn an_existing_interface_gets_our_groups_and_ends_with_its_own() {
    let lab = Lab::new();
    let groups = resource(
        "EC2.SecurityGroups",
        json!({ "vpcId": "${Net.vpcId}", "groups": { "ours": {}, "theirs": {} } }),
    );
    let bare = on_a_network(json!({ "G": groups }));
    let all = lab.apply(&bare);
    let (subnet, ids) = (&all["Net"]["privateSubnetIds"][0], &all["G"]["groupIds"]);
    let id = lab.ec2(&format!("ec2.create_network_interface(SubnetId={subnet}, Groups=[{}])['NetworkInterface']['NetworkInterfaceId']", ids["theirs"]));
    let described = || {
        lab.ec2(&format!(
            "ec2.describe_network_interfaces(NetworkInterfaceIds=[{id}])['NetworkInterfaces'][0]"
        ))
    };
    let machine = instance(
        json!({ "subnetId": subnet, "networkInterfaceIds": [id], "securityGroupIds": ["${G.groupIds.ours}"] }),
    );
    let found = lab.apply(&on_a_network(json!({ "G": groups, "It": machine })));
    assert_eq!(described()["Attachment"]["InstanceId"], found["It"]["instanceId"]);
    assert_contains(
        &described()["Groups"],
        &[ids["ours"].as_str().unwrap(), ids["theirs"].as_str().unwrap()],
    );

    lab.apply(&bare);
    let after = described();
    assert_eq!(
        json!([after["Groups"][0]["GroupId"], after["Groups"][1], after["TagSet"]]),
        json!([ids["theirs"], null, []])
    );
    lab.ec2(&format!("ec2.delete_network_interface(NetworkInterfaceId={id})"));
    lab.finish(&bare);
}

#[test]
fn an_instance_that_ends_at_once_says_why() {
    let lab = Lab::new();
    let mut has_launched = false;
    lab.world.intercept(move |call, _| {
        has_launched |= call.action == "RunInstances";
        if !has_launched || call.action != "DescribeInstances" {
            return Twist::Pass;
        }
        // A search by tags leaves out what has ended, and only a look by id shows it.
        let reason = "<stateReason><message>Client.InvalidKMSKey.InvalidState</message></stateReason>";
        let ended = format!("<item><instancesSet><item><instanceId>i-1</instanceId><instanceState><name>terminated</name></instanceState>{reason}</item></instancesSet></item>");
        let found = if form(call).contains("&InstanceId.1=") { &*ended } else { "" };
        super::xml(200, &format!("<DescribeInstancesResponse><reservationSet>{found}</reservationSet></DescribeInstancesResponse>"))
    });
    let error = lab.world.failure(&on_a_network(json!({ "It": instance(json!({})) })), Goal::Apply);
    assert_contains(error, &["ended at once", "InvalidKMSKey"]);
}

#[test]
fn a_bastion_is_closed_until_it_is_opened_and_comes_back_if_ended() {
    let lab = Lab::new();
    let version = |bastion: Value| {
        on_a_network(
            json!({ "It": resource("EC2.Instance", json!({ "bastion": bastion, "subnetId": "${Net.publicSubnetIds[0]}" })) }),
        )
    };
    let callers = || {
        lab.ec2("[r['CidrIp'] for g in ec2.describe_security_groups()['SecurityGroups'] if g['GroupName'].endswith(' ssh') for p in g['IpPermissions'] for r in p['IpRanges']]")
    };
    let it = lab.apply(&version(json!({})))["It"].take();
    assert_eq!(
        (callers(), &it["instanceType"], it["publicIpAddress"].is_string()),
        (json!([]), &json!("t3.micro"), true)
    );
    assert_contains(
        lab.world.decision(&version(json!({ "allowedCidrs": ["0.0.0.0/0"] }))).warnings.concat(),
        &["open to the internet"],
    );
    let open = version(json!({ "allowedCidrs": ["203.0.113.0/24"] }));
    assert_eq!(
        (lab.apply(&open)["It"]["instanceId"].take(), callers()),
        (it["instanceId"].clone(), json!(["203.0.113.0/24"]))
    );

    lab.ec2(&format!("ec2.terminate_instances(InstanceIds=[{}])", it["instanceId"]));
    assert_ne!(lab.apply(&open)["It"]["instanceId"], it["instanceId"]);
    assert_eq!(callers(), json!(["203.0.113.0/24"]));
    lab.finish(&open);
}

#[test]
fn a_template_gets_a_version_only_on_a_real_change_and_keeps_those_in_use() {
    let lab = Lab::new();
    let full = json!({
        "name": "base", "keepVersions": 2, "keyName": "ops", "iamInstanceProfile": "node", "spot": true,
        "securityGroupIds": ["sg-0b", "sg-0a"], "instanceTags": { "a": "b" }, "rootVolume": { "volumeSize": 40, "volumeType": "gp3", "iops": 3000 },
    });
    let version = |props: Value| only(template(with(full.clone(), props)));
    let first = lab.apply(&version(json!({})))["It"].take();
    let data = lab.ec2("ec2.describe_launch_template_versions(LaunchTemplateName='base')['LaunchTemplateVersions'][0]['LaunchTemplateData']");
    assert_eq!(
        data["BlockDeviceMappings"][0]["Ebs"],
        json!({ "DeleteOnTermination": true, "Encrypted": true, "Iops": 3000, "VolumeSize": 40, "VolumeType": "gp3" })
    );
    assert_eq!(
        (&data["MetadataOptions"]["HttpTokens"], &data["ImageId"]),
        (&json!("required"), &first["imageId"])
    );

    let same = json!({ "securityGroupIds": ["sg-0a", "sg-0b"], "metadataOptions": { "httpTokens": "required" }, "imageId": first["imageId"], "tags": { "c": "d" } });
    assert_eq!(
        (&lab.apply(&version(same))["It"]["latestVersion"], lab.world.writes()),
        (&json!("1"), vec!["CreateTags".into()])
    );
    let second = lab.apply(&version(json!({ "userData": "new token" })))["It"].take();
    assert_eq!(
        (&second["latestVersion"], &second["rolloutHash"]),
        (&json!("2"), &first["rolloutHash"])
    );
    let third = lab.apply(&version(json!({ "instanceType": "m6i.large" })))["It"].take();
    assert_ne!(third["rolloutHash"], first["rolloutHash"]);

    let template = json!({ "LaunchTemplateId": first["launchTemplateId"], "Version": "2" });
    lab.boto(&format!(
        "[client('autoscaling').create_auto_scaling_group(AutoScalingGroupName='g', MinSize=0, MaxSize=1, AvailabilityZones=['us-east-1a'], LaunchTemplate={template}), \
        client('eks').create_cluster(name='c', roleArn='{ROLE}', resourcesVpcConfig={{}}), \
        client('eks').create_nodegroup(clusterName='c', nodegroupName='n', nodeRole='{ROLE}', subnets=['s'], launchTemplate={{'id': {}, 'version': '3'}})]",
        first["launchTemplateId"]
    ));
    for size in ["xlarge", "2xlarge", "4xlarge"] {
        lab.apply(&version(json!({ "instanceType": format!("m6i.{size}") })));
    }
    let versions = lab.ec2("sorted(it['VersionNumber'] for it in ec2.describe_launch_template_versions(LaunchTemplateName='base')['LaunchTemplateVersions'])");
    assert_eq!(versions, json!([1, 2, 3, 5, 6]));
    lab.finish(&version(json!({})));
}

#[test]
fn an_ami_is_looked_up_for_the_instance_types_architecture() {
    let lab = Lab::new();
    let version =
        |image: &str, kind: &str| only(template(json!({ "imageId": image, "instanceType": kind })));
    let found =
        |image, kind| lab.world.decision(&version(image, kind)).props().unwrap()["imageId"].clone();
    for (kind, architecture) in [("m6i.large", "x86_64"), ("m7g.large", "arm64")] {
        let described = lab.ec2(&format!(
            "ec2.describe_images(ImageIds=[{}])['Images'][0]",
            found("name:amazon/al2023-ami-2023*", kind)
        ));
        assert_eq!(described["Architecture"], architecture);
        // moto does not have EKS's parameters.
        assert_contains(
            lab.world.refusal(&version("eks:1.31", kind), Goal::Apply),
            &[&format!(
                "/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/{architecture}/standard/recommended/image_id"
            )],
        );
    }
    assert_contains(
        lab.world.refusal(&version("name:amazon/none*", "t3.small"), Goal::Apply),
        &["no x86_64 AMI matches"],
    );
}

#[test]
fn a_scaling_group_leaves_the_autoscalers_size_alone() {
    let lab = Lab::new();
    let before = inventory(&lab.user);
    let version = |props: Value| {
        on_a_network(json!({ "T": template(json!({})), "It": scaling_group(props) }))
    };
    let described =
        || lab.boto("client('autoscaling').describe_auto_scaling_groups()['AutoScalingGroups'][0]");
    let size = || described()["DesiredCapacity"].take();
    let name = lab.apply(&version(
        json!({ "scalingConfig": sizes(1, 2, 9), "suspendedProcesses": ["AZRebalance"] }),
    ))["It"]["name"]
        .take();
    lab.boto(&format!(
        "client('autoscaling').set_desired_capacity(AutoScalingGroupName={name}, DesiredCapacity=6)"
    ));

    let mixed = json!({ "instanceTypes": ["m6i.large", "m5.large"], "onDemandPercentageAboveBaseCapacity": 0 });
    lab.apply(&version(json!({ "scalingConfig": sizes(1, 2, 8), "suspendedProcesses": ["HealthCheck"], "tags": { "a": "b" }, "subnets": ["${Net.privateSubnetIds[0]}"] })));
    assert!(!lab.world.calls().iter().any(|call| form(call).contains("DesiredCapacity")));
    let group = described();
    assert_eq!(
        [
            &group["DesiredCapacity"],
            &group["MaxSize"],
            &group["SuspendedProcesses"][0]["ProcessName"]
        ],
        [&json!(6), &json!(8), &json!("HealthCheck")]
    );
    lab.apply(&version(json!({ "scalingConfig": sizes(1, 2, 4) })));
    assert_eq!(size(), 4);
    lab.apply(&version(json!({ "scalingConfig": sizes(1, 3, 4) })));
    assert_eq!(size(), 3);

    lab.boto(&format!(
        "client('autoscaling').set_desired_capacity(AutoScalingGroupName={name}, DesiredCapacity=4)"
    ));
    let successor = version(
        json!({ "name": "next", "scalingConfig": sizes(1, 3, 4), "mixedInstances": mixed }),
    );
    lab.apply(&successor);
    let group = described();
    assert_eq!(
        (&group["AutoScalingGroupName"], &group["DesiredCapacity"]),
        (&json!("next"), &json!(4))
    );
    assert_eq!(
        group["MixedInstancesPolicy"]["LaunchTemplate"]["Overrides"][1]["InstanceType"],
        "m5.large"
    );
    lab.finish(&successor);
    assert_eq!(inventory(&lab.user), before);
}
