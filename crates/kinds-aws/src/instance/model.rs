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
    /// Its subnet.
    pub subnet_id: String,
    /// Existing network interfaces to use in place of a new one. The first must be in `subnetId`.
    /// They get `securityGroupIds` beside their own groups, and lose those again when it is deleted.
    #[serde(default)]
    #[schemars(length(max = 15))]
    pub network_interface_ids: Vec<String>,
    /// Whether it gets a public address. Default: as the subnet says, and true for a bastion.
    pub associate_public_ip_address: Option<bool>,
    /// Makes it a bastion, with a security group of its own. `imageId` then defaults to Amazon
    /// Linux 2023, and `instanceType` to t3.micro.
    pub bastion: Option<Bastion>,
    /// The target groups to be registered with.
    #[serde(default)]
    pub target_group_arns: Vec<String>,
    /// The classic load balancers to be registered with.
    #[serde(default)]
    pub load_balancer_names: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bastion {
    /// Who can use SSH to it. Default: nobody.
    #[serde(default)]
    pub allowed_cidrs: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The instance's id.
    #[schemars(required)]
    pub instance_id: Option<String>,
    /// Such as running or stopped. A stopped instance is left so.
    #[schemars(with = "String")]
    pub state: Option<State>,
    /// Its AMI.
    #[schemars(required)]
    pub image_id: Option<String>,
    /// Its type.
    #[schemars(required)]
    pub instance_type: Option<String>,
    /// Its subnet.
    #[schemars(required)]
    pub subnet_id: Option<String>,
    /// Its zone.
    #[schemars(required)]
    pub zone: Option<String>,
    /// Its address in the VPC.
    #[schemars(required)]
    pub private_ip_address: Option<String>,
    /// Its name in the VPC.
    #[schemars(required)]
    pub private_dns_name: Option<String>,
    /// Its address on the internet.
    pub public_ip_address: Option<String>,
    /// Those of the declared target groups that it is registered with.
    pub target_group_arns: Vec<String>,
    /// The same for classic load balancers.
    pub load_balancer_names: Vec<String>,
}

impl Props {
    /// Only a bastion may leave it out.
    pub(super) fn instance_type(&self) -> &str {
        self.machine.instance_type.as_deref().unwrap_or("t3.micro")
    }
}
