//! The kinds that a cluster stands on, and the two that only a newer cluster has.

use ekstep_sim::Cloud;

use super::{Terraform, with_both};
use crate::support::*;

with_both!(all_of_them_live_together);

const CONFIG: &str = r#"
locals {
  document = { Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ["s3:ONE"], Resource = "*" }] }
  tags     = { round = "ONE" }
}
resource "ekstep_iam_policy" "it" {
  document = jsonencode(local.document)
}
resource "ekstep_iam_role" "it" {
  preset              = "capability"
  managed_policy_arns = [ekstep_iam_policy.it.arn]
  inline_policies     = { object = local.document, text = jsonencode(local.document) }
}
resource "ekstep_iam_open_id_connect_provider" "it" {
  url        = "https://issuer.example.com"
  client_ids = ["ONE"]
}
resource "ekstep_kms_key" "it" {
  alias = "alias/ONE"
}
resource "ekstep_logs_log_group" "it" {
  name              = "/shop"
  retention_in_days = 7
  tags              = local.tags
}
resource "ekstep_eks_interruption_queue" "it" {
  tags = local.tags
}
resource "ekstep_eks_capability" "it" {
  cluster_name    = "demo"
  capability_name = "kro"
  type            = "KRO"
  role_arn        = ekstep_iam_role.it.arn
  tags            = local.tags
}
resource "ekstep_eks_identity_provider_config" "it" {
  cluster_name                  = "demo"
  identity_provider_config_name = "login"
  issuer_url                    = "https://login.example.com"
  client_id                     = "eks"
  tags                          = local.tags
}
resource "ekstep_ec2_launch_template" "it" {
  node_settings = { kubelet_config = { maxPods = 58, serializeImagePulls = false, kubeReserved = { memory = "1Gi" }, clusterDomain = "ONE" } }
}
data "ekstep_iam_role" "it" {
  name = ekstep_iam_role.it.name
}
output "role" {
  value = data.ekstep_iam_role.it.arn
}
"#;

fn all_of_them_live_together(terraform: Terraform) {
    let before = terraform.cloud.with(Cloud::inventory);
    assert_contains(terraform.write(CONFIG).apply(), &["9 added", "role = \"arn:aws:iam::"]);
    assert_contains(
        terraform.write(&CONFIG.replace("ONE", "TWO")).apply(),
        &["0 added, 9 changed, 0 destroyed"],
    );
    assert_eq!(terraform.cloud.with(Cloud::capabilities)[0]["tags"]["round"], "TWO");
    terraform.expect(0, "destroy -auto-approve");
    assert_eq!(terraform.cloud.with(Cloud::inventory), before);
}

#[test]
fn a_profile_that_assumes_a_role_brings_its_own_region() {
    let Some(mut terraform) = Terraform::new("terraform") else { return };
    let _moto = moto::start_empty(&mut terraform.user);
    terraform.user.env.retain(|(name, _)| !name.ends_with("_REGION"));
    terraform.user.set("AWS_CONFIG_FILE", "config");
    terraform.user.write(
        "config",
        format!(
            "[profile base]\naws_access_key_id = a\naws_secret_access_key = b\n\
             [profile deploy]\nrole_arn = {ROLE}\nsource_profile = base\nregion = eu-west-1\n"
        ),
    );
    terraform.configure("profile = \"deploy\"");
    terraform.write("resource \"ekstep_logs_log_group\" \"it\" {\nname = \"/shop\"\n}").apply();
    assert_contains(&terraform.it()["arn"], &[":eu-west-1:"]);
}
