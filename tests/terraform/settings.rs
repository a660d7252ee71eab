//! `default_tags` and `assume_role`.

use super::{Terraform, nodes, with_both};
use crate::support::*;

with_both!(default_tags_are_on_every_resource_and_its_own_win, the_provider_works_as_the_role);

fn default_tags_are_on_every_resource_and_its_own_win(terraform: Terraform) {
    let tags = || {
        let tags = &terraform.groups()[0]["tags"];
        json!([tags["team"], tags["cost"]])
    };
    terraform.configure(r#"default_tags = { team = "shop", cost = "1" }"#);
    terraform.write(&nodes(r#"tags = { team = "web" }"#)).apply();
    assert_eq!(tags(), json!(["web", "1"]));

    terraform.configure(r#"default_tags = { team = "shop", cost = "2" }"#);
    assert_contains(terraform.apply(), &["0 added, 1 changed, 0 destroyed"]);
    assert_eq!(tags(), json!(["web", "2"]));

    terraform.write(&nodes("")).apply();
    assert_eq!(tags(), json!(["shop", "2"]));
    terraform.configure("");
    terraform.apply();
    assert_eq!(tags(), json!([null, null]));
}

fn the_provider_works_as_the_role(mut terraform: Terraform) {
    let _moto = moto::start_empty(&mut terraform.user);
    terraform.write(
        r#"resource "ekstep_eks_cluster" "it" {
          role_arn             = "arn:aws:iam::222222222222:role/cluster"
          resources_vpc_config = { subnet_ids = ["subnet-0a", "subnet-0b"] }
          version              = "1.31"
        }"#,
    );
    terraform.configure(r#"assume_role = { role_arn = "deploy" }"#);
    assert_contains(terraform.expect(1, "plan"), &["`deploy` is not the ARN of a role"]);
    terraform.configure(r#"assume_role = { role_arn = "arn:aws:iam::222222222222:role/deploy" }"#);
    terraform.expect(0, "apply -auto-approve");
    assert_contains(terraform.it(), &[":222222222222:cluster/"]);
    assert_eq!(moto::boto(&terraform.user, "client('eks').list_clusters()['clusters']"), json!([]));
}
