//! A delete that must not happen is refused while it is planned, before any dependent has gone.

use ekstep_sim::Cloud;

use super::kubernetes::connected;
use super::{Terraform, nodes, with_both};
use crate::support::*;

with_both!(
    a_protected_cluster_that_was_upgraded_outside_keeps_its_nodes,
    protection_that_was_turned_on_outside_counts_without_a_refresh,
    a_delete_whose_guards_cannot_be_read_is_not_planned
);

/// The cluster `main` with a node group in it.
fn cluster_with_nodes(arguments: &str) -> String {
    let cluster = format!(
        r#"resource "ekstep_eks_cluster" "main" {{
          name                 = "main"
          role_arn             = "{ROLE}"
          resources_vpc_config = {{ subnet_ids = ["subnet-0a", "subnet-0b"] }}
          {arguments}
        }}
        "#
    );
    cluster + &nodes("").replace("\"demo\"", "ekstep_eks_cluster.main.name")
}

#[track_caller]
fn assert_refused_in_the_plan(terraform: &Terraform, line: &str, cause: &str) {
    let said = terraform.expect(1, line);
    assert!(!said.contains("Destroying"), "{said}");
    assert_contains(said, &[cause]);
    let [group] = terraform.groups().try_into().unwrap();
    assert_eq!(group["status"], "ACTIVE");
}

fn a_protected_cluster_that_was_upgraded_outside_keeps_its_nodes(terraform: Terraform) {
    let config = cluster_with_nodes("version = \"1.31\"\ndeletion_protection = true");
    terraform.write(&config).apply();
    terraform.outside("POST", "/clusters/main/updates", json!({ "version": "1.32" }));

    terraform.write("");
    for line in ["destroy -auto-approve", "apply -auto-approve"] {
        assert_refused_in_the_plan(&terraform, line, "deletion protection");
    }
    let replace = "apply -auto-approve -replace=ekstep_eks_cluster.main";
    let upgraded = config.replace("1.31", "1.32");
    assert_refused_in_the_plan(terraform.write(&upgraded), replace, "deletion protection");

    terraform.write(&upgraded.replace("= true", "= false")).apply();
    let said = terraform.expect(0, "destroy -auto-approve");
    assert_contains(said, &["everything in the cluster is lost", "2 destroyed"]);
}

fn protection_that_was_turned_on_outside_counts_without_a_refresh(terraform: Terraform) {
    terraform.write(&cluster_with_nodes("")).apply();
    let protect = json!({ "deletionProtection": true });
    terraform.outside("POST", "/clusters/main/update-config", protect);
    let line = "destroy -auto-approve -refresh=false";
    assert_refused_in_the_plan(&terraform, line, "deletion protection");
}

fn a_delete_whose_guards_cannot_be_read_is_not_planned(mut terraform: Terraform) {
    terraform.write(&cluster_with_nodes("")).apply();
    let denied = json!({ "code": "AccessDeniedException", "message": "no reading today" });
    let server = server::Server::start(move |_| ("403 Forbidden".into(), denied.to_string()));
    terraform.user.set("AWS_ENDPOINT_URL", &server.url());
    assert_refused_in_the_plan(&terraform, "plan -destroy -refresh=false", "no reading today");
    assert_eq!(terraform.cloud.with(Cloud::clusters).len(), 2);
}

fn object(name: &str, manifest: &str, arguments: &str) -> String {
    format!(
        r#"resource "ekstep_kubernetes_object" "{name}" {{
          cluster  = {{ context = "test" }}
          manifest = {{ apiVersion = "v1", {manifest} }}
          {arguments}
        }}
        "#
    )
}

const KEEP: &str = "lifecycle { prevent_destroy = true }";

#[test]
fn prevent_destroy_stops_a_change_to_mode_absent() {
    let Some((terraform, server)) = connected() else { return };
    let exists = || !server.get("/api/v1/namespaces/default/configmaps/a").is_null();
    let manifest = r#"kind = "ConfigMap", metadata = { name = "a" }, data = { b = "c" }"#;
    terraform.write(&object("it", manifest, KEEP)).apply();

    terraform.write(&object("it", manifest, &format!("mode = \"absent\"\n{KEEP}")));
    assert_contains(terraform.expect(1, "apply -auto-approve"), &["cannot be destroyed"]);
    assert!(exists());

    let said = terraform.write(&object("it", manifest, "mode = \"absent\"")).apply();
    assert_contains(said, &["1 added, 0 changed, 1 destroyed"]);
    assert!(!exists());
}

/// Terraform does not tell a provider of `prevent_destroy`, so the manual says to set it on both.
#[test]
fn prevent_destroy_on_a_namespace_keeps_what_is_in_it() {
    let Some((terraform, server)) = connected() else { return };
    let namespace = |name: &str, arguments| {
        object(
            "space",
            &format!(r#"kind = "Namespace", metadata = {{ name = "{name}" }}"#),
            arguments,
        )
    };
    let manifest = r#"kind = "ConfigMap", metadata = { name = "a", namespace = "shop" }"#;
    let inside =
        object("it", manifest, &format!("depends_on = [ekstep_kubernetes_object.space]\n{KEEP}"));
    terraform.write(&(namespace("shop", KEEP) + &inside)).apply();

    let absent = format!("mode = \"absent\"\n{KEEP}");
    for change in [namespace("other", KEEP), namespace("shop", &absent)] {
        let said = terraform.write(&(change + &inside)).expect(1, "apply -auto-approve");
        assert_contains(said, &["cannot be destroyed"]);
    }
    assert_eq!(server.get("/api/v1/namespaces/shop")["status"]["phase"], "Active");

    // Without it, the plan says what else goes.
    let said = terraform.write(&object("it", manifest, KEEP)).expect(0, "plan");
    assert_contains(said, &["once it is deleted", "namespace"]);
}
