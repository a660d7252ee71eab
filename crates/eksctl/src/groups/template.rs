//! The launch template that eksctl makes for every group.

use serde_json::{Value, json};

use super::image::{Family, Image};
use super::machines::{CAPACITY_BLOCK, Machines};
use super::{Group, Management};
use crate::config::Field;
use crate::network::{Network, Tier};
use crate::stack::{CLUSTER_NAME, Id, Stack, props, unless_empty};

const DEFAULT_GIB: i64 = 80;
const SSH_PORT: u16 = 22;
/// Bottlerocket keeps images and pods on this disk, so eksctl gives it the group's volume settings.
const BOTTLEROCKET_DATA: &str = "/dev/xvdb";
const BOTTLEROCKET_SYSTEM: &str = "/dev/xvda";

pub(super) fn declare(
    stack: &mut Stack,
    group: &Group,
    image: &Image,
    machines: &Machines,
    network: &Network,
) -> Id {
    let field = &group.field;
    let is_bottlerocket = image.family == Family::Bottlerocket;
    let mut volumes =
        Vec::from_iter(is_bottlerocket.then(|| volume(field, Some(BOTTLEROCKET_DATA.into()))));
    if is_bottlerocket && field.get("volumeEncrypted").is_on() {
        let key = field.get("volumeKmsKeyID").text();
        volumes
            .push(json!({ "deviceName": BOTTLEROCKET_SYSTEM, "encrypted": true, "kmsKeyId": key }));
    }
    volumes.extend(
        field
            .get("additionalVolumes")
            .items()
            .iter()
            .map(|it| volume(it, it.get("volumeName").required())),
    );
    let key_name = key_name(&field.get("ssh"));
    let mut security_groups = field.get("securityGroups").get("attachIDs").texts();
    security_groups.extend(key_name.as_ref().and_then(|_| ssh_group(stack, group, network)));
    if !security_groups.is_empty() {
        // EKS adds the cluster's group only to a template that names none.
        security_groups.insert(0, "${Cluster.clusterSecurityGroupId}".into());
    }
    let reservation = field.get("capacityReservation");
    let target = reservation.get("capacityReservationTarget");
    let is_block = machines.capacity_type == Some(CAPACITY_BLOCK);
    // Pods could reach the first version of the metadata service whatever the limit on hops.
    let shuts_out_pods = field.get("disablePodIMDS").is_on();
    let has_first_version = field.get("disableIMDSv1").flag() == Some(false) && !shuts_out_pods;
    let props = props! {
        "imageId": image.id,
        "rootVolume": (!is_bottlerocket).then(|| volume(field, None)),
        "volumes": unless_empty(volumes),
        "metadataOptions": json!({
            "httpPutResponseHopLimit": if shuts_out_pods { 1 } else { 2 },
            "httpTokens": has_first_version.then_some("optional"),
        }),
        "keyName": key_name,
        "securityGroupIds": unless_empty(security_groups),
        "placement": json!({ "groupName": field.get("placement").get("groupName").text() }),
        "capacityReservation": json!({
            "preference": reservation.get("capacityReservationPreference").text(),
            "id": target.get("capacityReservationID").text(),
            "resourceGroupArn": target.get("capacityReservationResourceGroupARN").text(),
            "capacityBlock": is_block.then_some(true),
        }),
        "nodeSettings": node_settings(field, image, key_name.is_some()),
        "userData": own_bootstrap(group, image),
        "instanceTags": instance_tags(stack, group),
    };
    for key in ["efaEnabled", "enableDetailedMonitoring", "enclaveEnabled"] {
        field.get(key).omit_if_on("ekstep's launch templates have no such setting");
    }
    stack.declare(&format!("{} Template", group.name), "AWS.EC2.LaunchTemplate", props)
}

fn volume(field: &Field, device: Option<String>) -> Value {
    json!({
        "deviceName": device,
        "volumeSize": field.get("volumeSize").integer().unwrap_or(DEFAULT_GIB),
        "volumeType": field.get("volumeType").text().unwrap_or("gp3".into()),
        "iops": field.get("volumeIOPS").integer(),
        "throughput": field.get("volumeThroughput").integer(),
        "encrypted": field.get("volumeEncrypted").flag(),
        "kmsKeyId": field.get("volumeKmsKeyID").text(),
    })
}

fn instance_tags(stack: &Stack, group: &Group) -> Value {
    let field = &group.field;
    let name = field
        .get("instanceName")
        .text()
        .unwrap_or(format!("{}-{}-Node", stack.cluster_name, group.name));
    let prefix = field.get("instancePrefix").text().map(|it| it + "-").unwrap_or_default();
    let mut tags = field.get("tags").texts_by_key();
    tags.entry("Name".into()).or_insert(prefix + &name);
    json!(tags)
}

/// Naming a key allows SSH, unless `allow` says no.
fn key_name(ssh: &Field) -> Option<String> {
    let session_manager = ssh.get("enableSsm");
    if session_manager.flag() == Some(false) {
        session_manager
            .omit("the usual policies allow Session Manager; list others in `attachPolicyARNs`");
    }
    let allow = ssh.get("allow");
    if allow.flag() == Some(false) {
        ssh.settle();
        return None;
    }
    let name = ssh.get("publicKeyName").text();
    if name.is_none()
        && ["allow", "publicKey", "publicKeyPath"].iter().any(|key| ssh.get(key).is_given())
    {
        ssh.omit("ekstep imports no key pair; import it in EC2, and give `publicKeyName`");
    }
    name
}

/// Gives the group's id.
fn ssh_group(stack: &mut Stack, group: &Group, network: &Network) -> Option<String> {
    let ssh = group.field.get("ssh");
    let rule = match unless_empty(ssh.get("sourceSecurityGroupIds").texts()) {
        Some(sources) => json!({ "port": SSH_PORT, "groups": sources }),
        None if group.tier == Tier::Private => {
            let Some(range) = &network.range else {
                ssh.omit("give `vpc.cidr`, from which these private nodes let in SSH");
                return None;
            };
            json!({ "port": SSH_PORT, "cidrs": [range] })
        }
        None => {
            ssh.note("as under eksctl, port 22 of these public nodes is open to the internet");
            json!({ "port": SSH_PORT, "cidrs": ["0.0.0.0/0"] })
        }
    };
    let props =
        props! { "vpcId": "${Cluster.vpcId}", "groups": json!({ "ssh": { "ingress": [rule] } }) };
    let id = stack.declare(&format!("{} Ssh", group.name), "AWS.EC2.SecurityGroups", props);
    Some(id.attribute("groupIds.ssh"))
}

fn node_settings(field: &Field, image: &Image, has_key: bool) -> Option<Value> {
    let os = match image.family {
        Family::Al2023 => None,
        Family::Bottlerocket => Some("bottlerocket"),
        Family::Windows(_) if image.id.is_none() => Some("windows"),
        _ => return None,
    };
    let mut settings = props! {
        "kubeletConfig": (!image.family.is_windows()).then(|| kubelet_config(field)),
        "commandsBeforeJoin": unless_empty(field.get("preBootstrapCommands").texts()),
        "bottlerocket": (image.family == Family::Bottlerocket).then(|| bottlerocket(&field.get("bottlerocket"), has_key)),
        "cluster": image.id.as_ref().map(|_| json!({
            "name": CLUSTER_NAME,
            "endpoint": "${Cluster.endpoint}",
            "certificateAuthorityData": "${Cluster.certificateAuthorityData}",
            "serviceCidr": "${Cluster.kubernetesNetworkConfig.serviceIpv4Cidr}",
        })),
    };
    // Under Windows, the system alone decides which disk is the root.
    if !settings.is_empty() || image.family.is_windows() {
        settings.extend(props! { "os": os });
    }
    Some(settings.into_iter().collect())
}

fn kubelet_config(field: &Field) -> Value {
    let extra = field.get("kubeletExtraConfig").entries();
    let mut config: Value = extra.iter().map(|(key, value)| (*key, value.whole())).collect();
    if let Some(most) = field.get("maxPodsPerNode").integer() {
        config["maxPods"] = most.into();
    }
    if let Some(address) = field.get("clusterDNS").text() {
        config["clusterDNS"] = json!([address]);
    }
    config
}

/// SSH leads into the admin container, so a key turns that on.
fn bottlerocket(field: &Field, has_key: bool) -> Value {
    let given = field.get("settings").entries();
    let mut settings: Value = given.iter().map(|(key, value)| (*key, value.whole())).collect();
    let admin = field.get("enableAdminContainer");
    match admin.flag().or(has_key.then_some(true)) {
        Some(_) if settings.get("host-containers").is_some() => {
            admin.omit("set it under `settings.host-containers`")
        }
        Some(is_on) => settings["host-containers"] = json!({ "admin": { "enabled": is_on } }),
        None => {}
    }
    settings
}

/// The script by which an AMI joins that neither EKS nor the node settings know.
fn own_bootstrap(group: &Group, image: &Image) -> Option<String> {
    let (field, command) = (&group.field, group.field.get("overrideBootstrapCommand"));
    let is_foreign = image.family == Family::Other;
    if is_foreign && group.management == Management::ByEks && command.is_given() {
        let lines = field.get("preBootstrapCommands").texts().into_iter().chain(command.text());
        return Some(format!("#!/bin/bash\nset -e\n{}", Vec::from_iter(lines).join("\n")));
    }
    command.omit(
        "it relies on what eksctl puts on a node; use the template's `nodeSettings` or `userData`",
    );
    if is_foreign || (image.family.is_windows() && image.id.is_some()) {
        field
            .get("ami")
            .omit("the template has this AMI, but no user data by which its nodes join");
    }
    None
}
