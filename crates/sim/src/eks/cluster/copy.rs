//! A copy of a real cluster.

use serde_json::Value;

use super::config::{AuthenticationMode, Config, SupportType};
use super::extras::Extras;
use super::{Cluster, Phase};
use crate::replica::{items, member, millis, text};
use crate::world::World;

/// What EKS chooses for a cluster. Other resources may refer to these, so a copy keeps them.
const CHOSEN: [&str; 6] = [
    "/endpoint",
    "/certificateAuthority/data",
    "/identity",
    "/platformVersion",
    "/resourcesVpcConfig/vpcId",
    "/kubernetesNetworkConfig/serviceIpv6Cidr",
];

impl Cluster {
    pub(in crate::eks) fn copy(world: &mut World, shown: &Value) -> Cluster {
        let services = &shown["kubernetesNetworkConfig"];
        let logged = items(&shown["logging"]["clusterLogging"]).filter(|it| it["enabled"] == true);
        let config = Config {
            service_ipv4_cidr: member(&services["serviceIpv4Cidr"]),
            logs: logged.flat_map(|it| items(&it["types"])).map(text).collect(),
            encryption_key: member(&shown["encryptionConfig"][0]["provider"]["keyArn"]),
            authentication: member::<Option<_>>(&shown["accessConfig"]["authenticationMode"])
                .unwrap_or(AuthenticationMode::ConfigMap),
            support: member::<Option<_>>(&shown["upgradePolicy"]["supportType"])
                .unwrap_or(SupportType::Extended),
            auto_mode: member(&shown["computeConfig"]),
            deletion_protection: member(&shown["deletionProtection"]),
            gateway_api: member(&services["elasticLoadBalancing"]["gatewayApi"]),
            extras: Extras::copy(shown),
        };
        Cluster {
            arn: text(&shown["arn"]),
            tags: member(&shown["tags"]),
            created_at: millis(&shown["createdAt"]),
            role: text(&shown["roleArn"]),
            network: member(&shown["resourcesVpcConfig"]),
            config,
            phase: if shown["status"] == "FAILED" { Phase::Failed } else { Phase::Active },
            original: Some(shown.clone()),
            ..Cluster::new(world, &text(&shown["name"]), &text(&shown["version"]))
        }
    }

    pub(super) fn show_original_in(&self, shown: &mut Value) {
        for pointer in CHOSEN {
            let original = self.original.as_ref().and_then(|it| it.pointer(pointer));
            if let (Some(original), Some(own)) = (original, shown.pointer_mut(pointer)) {
                own.clone_from(original);
            }
        }
    }
}
