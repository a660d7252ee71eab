//! Upgrading a cluster, and going back.

use super::*;

with_both!(a_rollback_takes_the_setting_and_two_applies, the_plan_shows_the_insights);

fn config(cluster: &str, arguments: &str, nodes: &str) -> String {
    format!(
        r#"resource "ekstep_eks_cluster" "main" {{
          name                 = "main"
          role_arn             = "{ROLE}"
          version              = "{cluster}"
          resources_vpc_config = {{ subnet_ids = ["subnet-0a", "subnet-0b"] }}
          {arguments}
        }}
        {}"#,
        super::nodes(&format!("version = \"{nodes}\""))
            .replace("\"demo\"", "ekstep_eks_cluster.main.name")
    )
}

fn a_rollback_takes_the_setting_and_two_applies(terraform: Terraform) {
    terraform.write(&config("1.35", "", "1.35")).apply();
    terraform.configure("rollback = true");
    terraform.write(&config("1.36", "", "1.36")).apply();
    terraform.configure("");
    let refusal = terraform.write(&config("1.35", "", "1.35")).expect(1, "plan");
    assert_contains(refusal, &["without `rollback = true` on the provider"]);
    terraform.configure("rollback = true");
    assert_contains(
        terraform.expect(1, "plan"),
        &["must go back to 1.35 or be deleted before its cluster"],
    );
    terraform.write(&config("1.36", "", "1.35")).apply();
    terraform.write(&config("1.35", "", "1.35")).apply();
    assert_eq!(terraform.cloud.with(Cloud::clusters)[1]["version"], "1.35");
    assert_eq!(terraform.groups()[0]["version"], "1.35");
    assert_contains(
        terraform.write(&config("1.35", "", "1.34")).expect(1, "plan"),
        &["rolled back since"],
    );
}

fn the_plan_shows_the_insights(terraform: Terraform) {
    terraform.write(&config("1.35", "", "1.35")).apply();
    terraform
        .cloud
        .with(|cloud, now| cloud.call_deprecated_api(now, "main", "/apis/old", "helm/v2", "1.36"));
    assert_contains(
        terraform.write(&config("1.36", "", "1.36")).expect(0, "plan"),
        &["Warning", "helm/v2"],
    );
    let strict = config("1.36", "require_passing_insights = true", "1.36");
    assert_contains(
        terraform.write(&strict).expect(1, "plan"),
        &["Invalid require_passing_insights", "helm/v2"],
    );
    terraform.write(&config("1.36", "force_update = true", "1.36")).apply();
}
