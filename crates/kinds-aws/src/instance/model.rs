//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use schemars::JsonSchema;

use crate::ec2::machine::Machine;
use crate::model::{Found, Named};

/// One EC2 instance, such as a control plane machine or a bastion.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    #[serde(flatten)]
    machine: Machine,
    /// Its subnet.
    subnet_id: String,
    /// Whether it gets a public address. Default: as the subnet says, and true for a bastion.
    associate_public_ip_address: Option<bool>,
    /// Makes it a bastion, with a security group of its own. `imageId` then defaults to Amazon
    /// Linux 2023, and `instanceType` to t3.micro.
    bastion: Option<Bastion>,
    /// The target groups to be registered with.
    target_group_arns: Option<Vec<String>>,
    /// The classic load balancers to be registered with.
    load_balancer_names: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Bastion {
    /// Who can use SSH to it. Default: nobody.
    allowed_cidrs: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// The instance's id.
    instance_id: String,
    /// Such as running or stopped. A stopped instance is left so.
    state: String,
    /// Its AMI.
    image_id: String,
    /// Its type.
    instance_type: String,
    /// Its subnet.
    subnet_id: String,
    /// Its zone.
    zone: String,
    /// Its address in the VPC.
    private_ip_address: String,
    /// Its name in the VPC.
    private_dns_name: String,
    /// Its address on the internet.
    public_ip_address: Option<String>,
    /// Those of the declared target groups that it is registered with.
    target_group_arns: Vec<String>,
    /// The same for classic load balancers.
    load_balancer_names: Vec<String>,
}
