//! Open-ended manifests and secrets, against a real API server.

use super::Terraform;
use crate::support::apiserver::ApiServer;
use crate::support::*;

const CONFIG: &str = r#"
locals { cluster = { context = "test" } }
resource "ekstep_kubernetes_secret" "it" {
  cluster     = local.cluster
  name        = "db"
  string_data = { password = "first-password" }
}
resource "ekstep_kubernetes_service" "web" {
  cluster = local.cluster
  name    = "web"
  ports   = [{ name = "a", port = 80, target_port = 8080 }, { name = "b", port = 81, target_port = "http" }]
}
resource "ekstep_kubernetes_object" "settings" {
  cluster = local.cluster
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", finalizers = tolist([]) }
    data       = tomap({ hash = ekstep_kubernetes_secret.it.content_hash, host = ekstep_kubernetes_service.web.hostname })
  }
}
data "ekstep_kubernetes_secret" "db" {
  cluster   = local.cluster
  namespace = ekstep_kubernetes_secret.it.namespace
  name      = "db"
}
output "password" {
  value     = base64decode(data.ekstep_kubernetes_secret.db.data.password)
  sensitive = true
}
"#;

pub fn connected() -> Option<(Terraform, ApiServer)> {
    let (terraform, server) = (Terraform::new("tofu"), ApiServer::start(None));
    let (mut terraform, server) = terraform.zip(server)?;
    terraform.user.set("KUBECONFIG", server.user.path("kubeconfig").to_str().unwrap());
    Some((terraform, server))
}

#[test]
fn objects_converge_and_secrets_show_in_no_plan_or_journal() {
    let Some((mut terraform, server)) = connected() else { return };
    terraform.user.env.retain(|(name, _)| *name != "AWS_REGION");
    terraform.configure("record = \"journals\"");
    let get = |path: &str| server.get(&format!("/api/v1/namespaces/default/{path}"));

    let mut said = terraform.write(CONFIG).apply();
    let ports = get("services/web")["spec"]["ports"].take();
    assert_eq!([&ports[0]["targetPort"], &ports[1]["targetPort"]], [&json!(8080), &json!("http")]);
    assert_eq!(terraform.json("output -json password"), "first-password");
    let schemas = terraform.json("providers schema -json")["provider_schemas"].take();
    let data = &schemas.as_object().unwrap().values().next().unwrap()["data_source_schemas"];
    let secret = &data["ekstep_kubernetes_secret"]["block"]["attributes"];
    assert!(["content_hash", "data", "objects"].iter().all(|it| secret[it]["sensitive"] == true));
    let hash = get("configmaps/settings")["data"]["hash"].take();

    said += &terraform.write(&CONFIG.replace("first-", "second-")).apply();
    assert_eq!(terraform.json("output -json password"), "second-password");
    assert_ne!(get("configmaps/settings")["data"]["hash"], hash);

    server.kubectl(
        r#"patch secret db --field-manager ekstep -p {"stringData":{"password":"third-password"}}"#,
    );
    said += &terraform.expect(2, "plan -detailed-exitcode");
    assert_contains(&said, &["data.password is"]);
    let journals = terraform.user.path("journals").read_dir().unwrap().map(|it| it.unwrap().path());
    for journal in journals {
        terraform.user.ok(&format!("replay {}", journal.display()));
        said += &std::fs::read_to_string(journal).unwrap();
    }
    assert_contains(&said, &["\"call\":\"reconcile\""]);
    // As text, and in base64 at each of its three offsets.
    for secret in ["-password", "LXBhc3N3b3J", "1wYXNzd29y", "tcGFzc3dvcm"] {
        assert!(!said.contains(secret), "{secret}");
    }

    terraform.expect(0, "state rm ekstep_kubernetes_service.web");
    let id = r#"{"cluster":{"context":"test"},"namespace":"default","name":"web"}"#;
    terraform.expect(0, &format!("import ekstep_kubernetes_service.web {id}"));
    assert_contains(terraform.expect(0, "destroy -auto-approve"), &["3 destroyed"]);
    assert!(get("secrets/db").is_null() && get("services/web").is_null());
}

#[test]
fn a_doubt_deletes_no_object_and_a_successor_takes_nobodys_access() {
    let Some((terraform, server)) = connected() else { return };
    let config = |token: &str| {
        format!(
            r#"
resource "terraform_data" "later" {{ input = "{token}" }}
resource "ekstep_kubernetes_object" "it" {{
  cluster  = {{ context = "test" }}
  manifest = sensitive(yamldecode("{{ apiVersion: v1, kind: ConfigMap, metadata: {{ name: a }}, data: {{ b: x${{terraform_data.later.output}} }} }}"))
}}
resource "ekstep_kubernetes_aws_auth" "main" {{
  cluster    = {{ context = "test" }}
  logical_id = "auth"
  roles      = {{ "{ROLE}" = {{ username = "admin", groups = ["admins"] }} }}
  lifecycle {{ create_before_destroy = true }}
}}
"#
        )
    };
    terraform.write(&config("one")).apply();
    let uid = terraform.it()["uid"].take();
    let mut said = terraform.write(&config("two")).apply();
    assert_eq!(terraform.it()["uid"], uid);
    assert_eq!(server.get("/api/v1/namespaces/default/configmaps/a")["data"]["b"], "xtwo");

    said += &terraform.expect(1, "apply -auto-approve -replace=ekstep_kubernetes_aws_auth.main");
    assert_contains(&said, &["has an entry for this ARN"]);
    let auth = server.get("/api/v1/namespaces/kube-system/configmaps/aws-auth");
    assert_contains(&auth["data"]["mapRoles"], &[ROLE]);

    server.kubectl(r#"patch configmap a -p {"data":{"b":"xthree"}}"#);
    said += &terraform.expect(2, "plan -detailed-exitcode");
    assert!(["xone", "xtwo", "xthree"].iter().all(|value| !said.contains(value)), "{said}");
}

#[test]
fn a_conflict_shows_as_drift_until_the_resource_is_edited_and_then_fails_the_plan() {
    let Some((terraform, server)) = connected() else { return };
    let config = |other: &str| {
        format!(
            r#"
resource "ekstep_kubernetes_object" "it" {{
  cluster  = {{ context = "test" }}
  manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "a" }}, data = {{ taken = "ours", other = "{other}" }} }}
}}
"#
        )
    };
    terraform.write(&config("one")).apply();
    server.kubectl(r#"patch configmap a --field-manager rival -p {"data":{"taken":"theirs"}}"#);
    assert_contains(terraform.expect(2, "plan -detailed-exitcode"), &["data.taken", "rival"]);
    assert_contains(
        terraform.write(&config("two")).expect(1, "plan"),
        &["the cluster would refuse ConfigMap/a", "rival"],
    );
}

#[test]
fn a_set_of_manifests_is_checked_by_the_server_pruned_and_never_printed() {
    let Some((terraform, server)) = connected() else { return };
    let config = r#"
resource "ekstep_kubernetes_manifests" "it" {
  cluster = { context = "test" }
  yaml    = [file("m.yaml")]
}
"#;
    let map = |name: &str, data: &str| {
        format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: {name} }}\n{data}\n")
    };
    let write = |maps: String| {
        let secret =
            "apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData: { a: MARKER }\n";
        terraform.user.write("m.yaml", secret.to_owned() + &maps);
        terraform.write(config)
    };
    let mut said = write(map("a", "dat: {}")).expect(1, "plan");
    assert_contains(&said, &["the cluster would refuse ConfigMap/default/a"]);
    said += &write(map("a", "data: { k: one }") + &map("b", "")).apply();
    said += &write(map("a", "data: { k: two }")).apply();
    assert_contains(&said, &["[\"ConfigMap default a\"].data.k", "this change deletes"]);
    assert_eq!(
        server.kubectl("get configmaps -o jsonpath={.items[*].data.k}|{.items[*].metadata.name}"),
        "two|a"
    );
    assert_eq!(server.get("/api/v1/namespaces/default/secrets/db")["data"]["a"], "TUFSS0VS");
    said += &terraform.expect(0, "destroy -auto-approve");
    assert!(!said.contains("MARKER"), "{said}");
    assert_eq!(server.kubectl("get configmaps,secrets -o name"), "");
}
