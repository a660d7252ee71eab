//! The user data that a template's node settings stand for, in the form that each system reads.

use data_encoding::{BASE64, BASE64_MIME};
use ekstep_protocol::pointer;
use ekstep_resource::aws::launch_template::NodeOs;
use ekstep_resource::aws::rest::compact;
use ekstep_resource::digest::digest;
use ekstep_resource::props::Problems;
use serde_json::{Value, json};

use super::model::{NodeSettings, Props};
use crate::ec2::machine::check_user_data_size;

const PATH: &str = "/nodeSettings";

/// Bottlerocket's names for the fields of the kubelet's configuration that it has.
const BOTTLEROCKET_NAMES: [(&str, &str); 29] = [
    ("allowedUnsafeSysctls", "allowed-unsafe-sysctls"),
    ("clusterDNS", "cluster-dns-ip"),
    ("clusterDomain", "cluster-domain"),
    ("containerLogMaxFiles", "container-log-max-files"),
    ("containerLogMaxSize", "container-log-max-size"),
    ("cpuCFSQuota", "cpu-cfs-quota-enforced"),
    ("cpuManagerPolicy", "cpu-manager-policy"),
    ("cpuManagerReconcilePeriod", "cpu-manager-reconcile-period"),
    ("eventBurst", "event-burst"),
    ("eventRecordQPS", "event-qps"),
    ("evictionHard", "eviction-hard"),
    ("evictionMaxPodGracePeriod", "eviction-max-pod-grace-period"),
    ("evictionSoft", "eviction-soft"),
    ("evictionSoftGracePeriod", "eviction-soft-grace-period"),
    ("imageGCHighThresholdPercent", "image-gc-high-threshold-percent"),
    ("imageGCLowThresholdPercent", "image-gc-low-threshold-percent"),
    ("kubeAPIBurst", "kube-api-burst"),
    ("kubeAPIQPS", "kube-api-qps"),
    ("kubeReserved", "kube-reserved"),
    ("maxPods", "max-pods"),
    ("memoryManagerPolicy", "memory-manager-policy"),
    ("podPidsLimit", "pod-pids-limit"),
    ("registryBurst", "registry-burst"),
    ("registryPullQPS", "registry-qps"),
    ("shutdownGracePeriod", "shutdown-grace-period"),
    ("shutdownGracePeriodCriticalPods", "shutdown-grace-period-for-critical-pods"),
    ("systemReserved", "system-reserved"),
    ("topologyManagerPolicy", "topology-manager-policy"),
    ("topologyManagerScope", "topology-manager-scope"),
];

/// How cloud-init tells the type of some user data, and what a MIME part calls that type.
const PART_TYPES: [(&str, &str); 4] = [
    ("#!", "text/x-shellscript"),
    ("#cloud-boothook", "text/cloud-boothook"),
    ("#cloud-config", "text/cloud-config"),
    ("#include", "text/x-include-url"),
];

impl Props {
    /// What the machines get: the prop `userData`, or what the node settings make of it.
    pub(super) fn user_data(&self) -> String {
        let own = &self.machine.user_data;
        match &self.node_settings {
            None => own.clone(),
            Some(node) if node.os == NodeOs::Al2023 => multipart(node, own),
            // `check` has refused settings that TOML cannot hold.
            Some(node) if node.os == NodeOs::Bottlerocket => bottlerocket(node).unwrap_or_default(),
            Some(node) => powershell(node),
        }
    }
}

pub(super) fn check(props: &Props, node: &NodeSettings, problems: &mut Problems) {
    let at = |name: &str| pointer::child(PATH, name);
    if !problems.can_judge(&at("os")) {
        return;
    }
    let (os, own) = (node.os, &props.machine.user_data);
    for (path, is_given, takers) in [
        (at("kubeletFlags"), !node.kubelet_flags.is_empty(), &[NodeOs::Al2023][..]),
        (
            at("kubeletConfig"),
            !node.kubelet_config.is_empty(),
            &[NodeOs::Al2023, NodeOs::Bottlerocket],
        ),
        (at("cluster"), node.cluster.is_some(), &[NodeOs::Al2023, NodeOs::Bottlerocket]),
        (at("bottlerocket"), !node.bottlerocket.is_empty(), &[NodeOs::Bottlerocket]),
        ("/userData".into(), !own.is_empty(), &[NodeOs::Al2023]),
    ] {
        let message = format!("this cannot go into the user data for {}", os.spelling());
        problems.require(!is_given || takers.contains(&os), &path, &message);
    }
    let has_type = own.is_empty() || os != NodeOs::Al2023 || part_type(own).is_some();
    problems.require(
        has_type,
        "/userData",
        "beside nodeSettings, this must start with #! or #cloud-config",
    );
    if props.machine.image_id.is_some() {
        let message =
            "with `imageId`, Windows needs your own `userData` in place of these settings";
        problems.require(os != NodeOs::Windows, PATH, message);
        let message = "with `imageId`, EKS does not tell the nodes their cluster";
        problems.require(os == NodeOs::Windows || node.cluster.is_some(), &at("cluster"), message);
    }
    let ends_early = |command: &String| command.to_lowercase().contains("</powershell>");
    problems.require(
        os != NodeOs::Windows || !node.commands_before_join.iter().any(ends_early),
        &at("commandsBeforeJoin"),
        "`</powershell>` would end the script early",
    );
    let lacks_range =
        os == NodeOs::Al2023 && node.cluster.as_ref().is_some_and(|it| it.service_cidr.is_none());
    problems.require(!lacks_range, "/nodeSettings/cluster/serviceCidr", "al2023 needs this");
    if os == NodeOs::Bottlerocket {
        for name in node.kubelet_config.keys().filter(|name| bottlerocket_name(name).is_none()) {
            let message =
                "give this in Bottlerocket's own spelling, under `bottlerocket.kubernetes`";
            problems.add(&pointer::child(&at("kubeletConfig"), name), message);
        }
        if let Err(cause) = bottlerocket(node) {
            problems.add(PATH, format!("TOML cannot hold these settings: {cause}"));
        }
    }
    check_user_data_size(&props.user_data(), PATH, problems);
}

fn part_type(user_data: &str) -> Option<&'static str> {
    PART_TYPES.iter().find(|(start, _)| user_data.starts_with(start)).map(|(_, name)| *name)
}

/// nodeadm reads its part before cloud-init runs the others, and starts the kubelet after them.
fn multipart(node: &NodeSettings, own: &str) -> String {
    let cluster = node.cluster.as_ref().map(|cluster| {
        json!({
            "name": cluster.name,
            "apiServerEndpoint": cluster.endpoint,
            "certificateAuthority": cluster.certificate_authority_data,
            "cidr": cluster.service_cidr,
        })
    });
    let kubelet = compact(json!({ "config": node.kubelet_config, "flags": node.kubelet_flags }));
    let spec = compact(json!({ "cluster": cluster, "kubelet": kubelet }));
    let mut parts = Vec::new();
    if spec != json!({}) {
        // JSON is YAML too, and keeps every text a text.
        let config =
            json!({ "apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec });
        parts.push(format!("Content-Type: application/node.eks.aws\n\n{config:#}"));
    }
    let scripts = node.commands_before_join.iter().map(|command| script(command));
    for text in scripts.chain([own.to_owned()]) {
        parts.extend(part_type(&text).map(|name| cloud_init_part(name, &text)));
    }
    if parts.is_empty() {
        return String::new();
    }
    let boundary = delimiter(&parts.concat());
    let mut document =
        format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n");
    for part in parts {
        document += &format!("--{boundary}\n{part}\n\n");
    }
    document + &format!("--{boundary}--\n")
}

/// cloud-init garbles any text but ASCII, unless that is encoded.
fn cloud_init_part(content_type: &str, text: &str) -> String {
    let header = format!("Content-Type: {content_type}; charset=\"utf-8\"");
    if text.is_ascii() {
        format!("{header}\n\n{text}")
    } else {
        format!(
            "{header}\nContent-Transfer-Encoding: base64\n\n{}",
            BASE64_MIME.encode(text.as_bytes())
        )
    }
}

/// No text can hold its own digest, so none can hold the line that ends it.
fn delimiter(text: &str) -> String {
    format!("ekstep-{}", digest(text, 24))
}

/// One script that runs each command as a script of its own.
fn script_of_all(commands: &[String]) -> String {
    let run = |command: &String| {
        let (text, end) = (script(command), delimiter(command));
        format!("cat >\"$file\" <<'{end}'\n{text}\n{end}\n\"$file\"\n")
    };
    script(&format!(
        "file=$(mktemp)\nchmod +x \"$file\"\n{}",
        String::from_iter(commands.iter().map(run))
    ))
}

fn script(command: &str) -> String {
    if command.starts_with("#!") {
        command.into()
    } else {
        format!("#!/bin/bash\nset -e\n{command}")
    }
}

fn bottlerocket_name(field: &str) -> Option<&'static str> {
    BOTTLEROCKET_NAMES.iter().find(|(known, _)| *known == field).map(|(_, name)| *name)
}

fn bottlerocket(node: &NodeSettings) -> Result<String, toml::ser::Error> {
    let mut settings = json!(node.bottlerocket);
    // What is given in Bottlerocket's own spelling wins.
    let mut add = |table: &str, key: &str, value: Value| {
        if settings[table].is_null() {
            settings[table] = json!({});
        }
        if let Some(members) = settings[table].as_object_mut() {
            members.entry(key).or_insert(value);
        }
    };
    for (field, value) in &node.kubelet_config {
        add("kubernetes", bottlerocket_name(field).unwrap_or(field), value.clone());
    }
    if let Some(cluster) = &node.cluster {
        add("kubernetes", "cluster-name", json!(cluster.name));
        add("kubernetes", "api-server", json!(cluster.endpoint));
        add("kubernetes", "cluster-certificate", json!(cluster.certificate_authority_data));
    }
    // Bottlerocket has no shell. Its default bootstrap container runs a script, and the containers
    // run in no fixed order, so there is one for all the commands.
    if !node.commands_before_join.is_empty() {
        let encoded = BASE64.encode(script_of_all(&node.commands_before_join).as_bytes());
        let container = json!({ "mode": "once", "essential": true, "user-data": encoded });
        add("bootstrap-containers", "before-join", container);
    }
    if settings == json!({}) {
        Ok(String::new())
    } else {
        toml::to_string(&json!({ "settings": settings }))
    }
}

fn powershell(node: &NodeSettings) -> String {
    match &node.commands_before_join[..] {
        [] => String::new(),
        commands => format!("<powershell>\n{}\n</powershell>\n", commands.join("\n")),
    }
}
