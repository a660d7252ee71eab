//! Nothing is deleted after the work that was to take its place has failed.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use ekstep_sim::Cloud;

use super::Terraform;
use crate::infra::IMAGE;
use crate::support::binary::Running;
use crate::support::server::Server;
use crate::support::*;

/// What Auto Scaling does wrong.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    RefusesUpdates,
    LaunchesNothing,
}

/// Puts moto behind a server that acts out the fault.
fn start_moto(terraform: &mut Terraform) -> (Running, Arc<Mutex<Fault>>) {
    let moto = moto::start_empty(&mut terraform.user);
    let address = terraform.user.endpoint().replace("http://", "");
    let fault = Arc::new(Mutex::new(Fault::None));
    let current = fault.clone();
    let server = Server::start(move |request| {
        let fault = *current.lock().unwrap();
        if fault == Fault::RefusesUpdates && request.contains("Action=UpdateAutoScalingGroup") {
            let error = "<Error><Code>ValidationError</Code><Message>not today</Message></Error>";
            return ("400 Bad Request".into(), format!("<ErrorResponse>{error}</ErrorResponse>"));
        }
        let (status, body) = forward(&address, request);
        if fault == Fault::LaunchesNothing && request.contains("Action=DescribeAutoScalingGroups") {
            return (status, body.replace("InService", "Pending"));
        }
        (status, body)
    });
    terraform.user.set("AWS_ENDPOINT_URL", &server.url());
    (moto, fault)
}

/// Returns the status and the body of the reply.
fn forward(address: &str, request: &str) -> (String, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(request.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    let (_, status) = head.lines().next().unwrap().split_once(' ').unwrap();
    (status.into(), body.into())
}

fn machines(template: &str, group: &str) -> String {
    format!(
        r#"
resource "ekstep_ec2_network" "main" {{ nat_gateways = "none" }}
resource "ekstep_ec2_launch_template" "main" {{
  name          = "{template}"
  image_id      = "{IMAGE}"
  instance_type = "t3.small"
  lifecycle {{ create_before_destroy = true }}
}}
resource "ekstep_auto_scaling_group" "it" {{
  name           = "{group}"
  subnets        = ekstep_ec2_network.main.private_subnet_ids
  scaling_config = {{ min_size = 1, max_size = 2, desired_size = 1 }}
  launch_template = {{
    id      = ekstep_ec2_launch_template.main.launch_template_id
    version = ekstep_ec2_launch_template.main.latest_version
  }}
  timeouts {{ create = "10m" }}
  lifecycle {{ create_before_destroy = true }}
}}
"#
    )
}

#[test]
fn a_renamed_template_stays_while_its_group_cannot_move_to_the_new_one() {
    let Some(mut terraform) = Terraform::new("terraform") else { return };
    let (_moto, fault) = start_moto(&mut terraform);
    terraform.write(&machines("old", "web")).apply();

    *fault.lock().unwrap() = Fault::RefusesUpdates;
    let said = terraform.write(&machines("new", "web")).expect(1, "apply -auto-approve");
    assert_contains(said, &["not today"]);
    let names = "sorted(it['LaunchTemplateName'] for it in client('ec2').describe_launch_templates()['LaunchTemplates'])";
    assert_eq!(moto::boto(&terraform.user, names), json!(["new", "old"]));
}

#[test]
fn a_renamed_scaling_group_stays_while_its_successor_has_no_healthy_instance() {
    let Some(mut terraform) = Terraform::new("tofu") else { return };
    let (_moto, fault) = start_moto(&mut terraform);
    terraform.write(&machines("base", "old")).apply();

    *fault.lock().unwrap() = Fault::LaunchesNothing;
    let said = terraform.write(&machines("base", "new")).expect(1, "apply -auto-approve");
    assert_contains(said, &["in the state as tainted"]);
    let names = "sorted(it['AutoScalingGroupName'] for it in client('autoscaling').describe_auto_scaling_groups()['AutoScalingGroups'])";
    assert_eq!(moto::boto(&terraform.user, names), json!(["new", "old"]));
}

fn cni(arguments: &str) -> String {
    format!(
        r#"resource "ekstep_eks_addon" "it" {{
          cluster_name = "demo"
          addon_name   = "vpc-cni"
          {arguments}
        }}
        "#
    )
}

/// Starts with a pod identity of its own beside `others`, and moves it into the add-on.
fn move_a_pod_identity_into_its_addon(terraform: &Terraform, others: &str) {
    let association = format!(
        r#"resource "ekstep_eks_pod_identity_association" "cni" {{
          cluster_name    = "demo"
          namespace       = "kube-system"
          service_account = "aws-node"
          role_arn        = "{ROLE}"
        }}
        "#
    );
    terraform.write(&(association + others)).apply();
    let associations = || terraform.cloud.with(Cloud::pod_identity_associations);
    let before = associations();

    let moved = cni(&format!(
        r#"pod_identity_associations = [{{ service_account = "aws-node", role_arn = "{ROLE}" }}]"#
    ));
    let said = terraform.write(&moved).expect(1, "apply -auto-approve");
    assert_contains(said, &["aws-node has the association", "remove that in an earlier apply"]);
    assert_eq!(associations(), before);

    terraform.write(others).apply();
    terraform.write(&moved).apply();
    let [held] = associations().try_into().unwrap();
    assert_eq!(held["ownerArn"], terraform.it()["addon_arn"]);
}

#[test]
fn a_pod_identity_stays_when_the_update_that_needs_its_place_is_refused() {
    let Some(terraform) = Terraform::new("terraform") else { return };
    move_a_pod_identity_into_its_addon(&terraform, &cni(""));
}

#[test]
fn a_pod_identity_stays_when_the_new_addon_that_needs_its_place_is_refused() {
    let Some(terraform) = Terraform::new("tofu") else { return };
    move_a_pod_identity_into_its_addon(&terraform, "");
}
