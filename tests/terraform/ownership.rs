//! A resource that another stack has adopted is neither changed nor deleted.

use super::{Terraform, nodes, with_both};
use crate::support::*;

with_both!(
    what_another_stack_adopted_is_left_alone,
    an_adoption_since_the_last_refresh_counts_too,
    an_import_takes_back_what_was_adopted,
    a_failed_change_of_owner_leaves_the_resource_ours
);

fn web(arguments: &str) -> String {
    nodes(&format!("nodegroup_name = \"web\"\n{arguments}"))
}

/// Creates the group, and has the `ekstep` command adopt it. Returns what the cloud then holds.
fn create_and_lose(terraform: &Terraform) -> Vec<Value> {
    terraform.write(&web("")).apply();
    let props = json!({
        "clusterName": "demo", "nodegroupName": "web", "nodeRole": ROLE,
        "subnets": ["subnet-0a", "subnet-0b"],
    });
    let resources = json!({ "Web": { "type": "AWS.EKS.Nodegroup", "props": props } });
    terraform.user.write("s.yaml", json!({ "stack": "other", "resources": resources }).to_string());
    terraform.user.ok("apply -f s.yaml --adopt --yes");
    let groups = terraform.groups();
    assert_eq!(groups[0]["tags"]["ekstep::stack"], "other");
    groups
}

const ADOPTER: &str = "it now belongs to `Web` in stack `other`";

fn what_another_stack_adopted_is_left_alone(terraform: Terraform) {
    let adopted = create_and_lose(&terraform);
    assert_contains(terraform.apply(), &[ADOPTER, "0 added, 0 changed, 0 destroyed"]);
    for change in ["labels = { a = \"b\" }", "disk_size = 50"] {
        assert_contains(
            terraform.write(&web(change)).expect(1, "plan"),
            &["Error: it now belongs"],
        );
    }
    let said = terraform.write(&web("")).expect(1, "plan -replace=ekstep_eks_nodegroup.it");
    assert_contains(said, &["Error: it now belongs"]);

    assert_contains(terraform.expect(0, "destroy -auto-approve"), &[ADOPTER, "is left alone"]);
    assert_eq!(terraform.instances().len(), 0);
    assert_eq!(terraform.groups(), adopted);
}

fn an_adoption_since_the_last_refresh_counts_too(terraform: Terraform) {
    let adopted = create_and_lose(&terraform);
    terraform.write(&web("labels = { a = \"b\" }"));
    assert_contains(terraform.expect(1, "apply -auto-approve -refresh=false"), &[ADOPTER]);
    // Terraform drops the private state of a tainted resource.
    terraform.expect(0, "taint ekstep_eks_nodegroup.it");
    assert_contains(terraform.expect(0, "destroy -auto-approve -refresh=false"), &[ADOPTER]);
    assert_eq!(terraform.groups(), adopted);
}

fn an_import_takes_back_what_was_adopted(terraform: Terraform) {
    create_and_lose(&terraform);
    terraform.expect(0, "state rm ekstep_eks_nodegroup.it");
    terraform.expect(0, "import ekstep_eks_nodegroup.it demo/web");
    assert_contains(terraform.apply(), &["0 added, 1 changed, 0 destroyed"]);
    assert_eq!(terraform.groups()[0]["tags"]["ekstep::stack"], "terraform");
}

fn a_failed_change_of_owner_leaves_the_resource_ours(terraform: Terraform) {
    terraform.write(&web("logical_id = \"one\"")).apply();
    terraform.cloud.with(|cloud, _| cloud.doom(Doom::ConfigUpdate));
    terraform.write(&web("logical_id = \"two\"\nlabels = { a = \"b\" }"));
    terraform.expect(1, "apply -auto-approve");
    assert_eq!(terraform.groups()[0]["tags"]["ekstep::id"], "two");
    assert_eq!(terraform.it()["ownership"]["id"], "one");

    terraform.write("").apply();
    assert_eq!(terraform.groups().len(), 0);
}
