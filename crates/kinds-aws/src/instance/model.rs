//! Props and attributes. The doc comments are the user's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ec2::machine::Machine;
use crate::ec2::parts::State;
use crate::model::Named;

/// One EC2 instance, such as a control plane machine or a bastion.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub machine: Machine,
    /// The id of the instance's subnet.
    pub subnet_id: String,
    /// Existing network interfaces to use in place of a new one. The first must be in `subnetId`.
    /// ekstep adds `securityGroupIds` to their own groups, and removes those again when it deletes
    /// the instance.
    #[serde(default)]
    #[schemars(length(max = 15))]
    pub network_interface_ids: Vec<String>,
    /// Whether the instance gets a public IP address. Default: the subnet's setting, or true for a
    /// bastion.
    pub associate_public_ip_address: Option<bool>,
    /// Makes the instance a bastion, with a security group of its own. `imageId` then defaults to
    /// Amazon Linux 2023, and `instanceType` to t3.micro. Any other instance needs both props.
    pub bastion: Option<Bastion>,
    /// The ARNs of the target groups to register the instance with.
    #[serde(default)]
    pub target_group_arns: Vec<String>,
    /// The classic load balancers to register the instance with.
    #[serde(default)]
    pub load_balancer_names: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bastion {
    /// The CIDR ranges that can reach the bastion over SSH. Default: none.
    #[serde(default)]
    pub allowed_cidrs: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The instance's id.
    #[schemars(required)]
    pub instance_id: Option<String>,
    /// The instance's state, such as running or stopped. ekstep does not start a stopped instance.
    #[schemars(with = "String")]
    pub state: Option<State>,
    /// The id of the instance's AMI.
    #[schemars(required)]
    pub image_id: Option<String>,
    /// The EC2 instance type.
    #[schemars(required)]
    pub instance_type: Option<String>,
    /// The id of the instance's subnet.
    #[schemars(required)]
    pub subnet_id: Option<String>,
    /// The instance's availability zone.
    #[schemars(required)]
    pub zone: Option<String>,
    /// The instance's IP address in the VPC.
    #[schemars(required)]
    pub private_ip_address: Option<String>,
    /// The instance's DNS name in the VPC.
    #[schemars(required)]
    pub private_dns_name: Option<String>,
    /// The instance's public IP address, if it has one.
    pub public_ip_address: Option<String>,
    /// The declared target groups that the instance is registered with.
    pub target_group_arns: Vec<String>,
    /// The declared classic load balancers that the instance is registered with.
    pub load_balancer_names: Vec<String>,
}

impl Props {
    /// Only a bastion may leave it out.
    pub(super) fn instance_type(&self) -> &str {
        self.machine.instance_type.as_deref().unwrap_or("t3.micro")
    }
}
