//! Who an entry's principal is inside Kubernetes, which depends on the entry's type.

use serde::{Deserialize, Serialize};

use crate::eks::shapes::check_length;
use crate::error::{Result, require};
use crate::iam::Principal;
use crate::world::World;

const RESERVED_PREFIXES: &[&str] = &["system:", "eks:", "aws:", "amazon:", "iam:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(in crate::eks) enum Kind {
    Standard,
    Ec2,
    Ec2Linux,
    Ec2Windows,
    FargateLinux,
    HybridLinux,
    HyperpodLinux,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    pub username: String,
    pub groups: Vec<String>,
}

impl Kind {
    /// Auto Mode's nodes, of type `EC2`, get their permissions from a policy.
    pub fn takes_policies(self) -> bool {
        matches!(self, Kind::Standard | Kind::Ec2)
    }

    /// Checks what a request gives, and generates the rest.
    pub(super) fn identity(
        self,
        world: &World,
        arn: &str,
        username: Option<String>,
        groups: Option<Vec<String>>,
    ) -> Result<Identity> {
        let Principal { account, kind, name } = super::parse(world, arn)?;
        let groups = groups.unwrap_or_default();
        if let Some(node) = self.node_identity() {
            require!(
                kind == "role" && account == world.settings.account,
                "An access entry for nodes needs an IAM role in the cluster's account."
            );
            require!(
                username.is_none() && groups.is_empty(),
                "Only a STANDARD access entry can be given a username or kubernetesGroups."
            );
            return Ok(node);
        }
        for group in &groups {
            check_length("group", group, 1..=63)?;
            let is_reserved = RESERVED_PREFIXES.iter().any(|prefix| group.starts_with(prefix));
            require!(
                !is_reserved || world.replays_first_release,
                "The group '{group}' has a reserved prefix."
            );
        }
        if let Some(username) = &username {
            check_length("username", username, 1..=255)?;
            require!(
                !RESERVED_PREFIXES.iter().any(|prefix| username.starts_with(prefix)),
                "The username '{username}' has a reserved prefix."
            );
        }
        let partition = world.settings.partition();
        let username = username.unwrap_or_else(|| match kind {
            "role" => {
                format!("arn:{partition}:sts::{account}:assumed-role/{name}/{{{{SessionName}}}}")
            }
            _ => arn.into(),
        });
        Ok(Identity { username, groups })
    }

    fn node_identity(self) -> Option<Identity> {
        let (name, extra_groups): (_, &[&str]) = match self {
            Kind::Standard => return None,
            Kind::Ec2Linux => ("{{EC2PrivateDNSName}}", &[]),
            Kind::Ec2Windows => ("{{EC2PrivateDNSName}}", &["eks:kube-proxy-windows"]),
            Kind::FargateLinux => {
                ("{{SessionName}}", &["system:bootstrappers", "system:node-proxier"])
            }
            Kind::Ec2 | Kind::HybridLinux => ("{{SessionName}}", &[]),
            Kind::HyperpodLinux => ("hyperpod-{{SessionName}}", &[]),
        };
        let groups = ["system:nodes"].iter().chain(extra_groups).map(|&group| group.into());
        Some(Identity { username: format!("system:node:{name}"), groups: groups.collect() })
    }
}
