//! The Kubernetes kinds against a real API server, which takes a few seconds to start. So some tests
//! run several scenarios against one.

mod access;
mod changes;
mod connections;
mod crashes;
mod drain;
mod draw;
mod dry_runs;
pub mod eks;
mod examples;
mod guards;
mod identity;
mod kubeconfig;
mod manifests;
mod readiness;
mod reading;
mod reconcilers;
mod secrets;
mod seeded;
mod services;
mod sets;
mod successors;

use std::process::Stdio;

use crate::support::apiserver::ApiServer;
use crate::support::binary::Running;
use crate::support::*;

fn resource(kind: &str, props: Value) -> Value {
    json!({ "type": format!("Kubernetes.{kind}"), "props": with(json!({ "cluster": "main" }), props) })
}

fn in_cluster(resources: Value) -> Value {
    let main = json!({ "context": "test", "nodeAddresses": ["192.168.0.9"] });
    with(stack(resources), json!({ "clusters": { "main": main } }))
}

impl ApiServer {
    /// Starts the controllers that delete what a deleted namespace or owner held.
    fn start_controllers(&self) -> Running {
        self.start_these_controllers("namespace,garbagecollector")
    }

    fn start_these_controllers(&self, names: &str) -> Running {
        let mut command =
            self.user.program(tool("kubernetes/bin/kube-controller-manager").unwrap());
        command.args([
            "--kubeconfig=kubeconfig",
            &format!("--controllers={names}"),
            "--leader-elect=false",
            "--secure-port=0",
        ]);
        Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Applies with the binary, and checks that a second plan is clean.
    #[track_caller]
    fn apply(&self, resources: Value) -> Value {
        self.user.write("s.yaml", in_cluster(resources).to_string());
        // The server takes real time to serve a new kind, and a faster clock would give up on it.
        let result = self.user.json("apply -f s.yaml --yes --time-scale 10");
        self.user.ok("plan -f s.yaml --detailed-exitcode");
        result
    }

    #[track_caller]
    fn fails(&self, resources: Value) -> String {
        self.user.write("s.yaml", in_cluster(resources).to_string());
        self.user.fails("apply -f s.yaml --yes --time-scale 100")
    }

    /// For an error that quotes a controller, which may not have acted when a short timeout ends.
    #[track_caller]
    fn comes_to_fail_with(&self, resources: Value, said: &[&str]) {
        let is_said = |error: &String| said.iter().all(|it| error.contains(it));
        let error = (0..20).map(|_| self.fails(resources.clone())).find(is_said);
        assert_contains(error.unwrap_or_else(|| self.fails(resources)), said);
    }

    /// Puts a definition, and waits until its kind is served.
    fn define(&self, definition: Value) {
        let text = |pointer| definition.pointer(pointer).unwrap().as_str().unwrap().to_owned();
        let path = format!("/apis/{}/{}", text("/spec/group"), text("/spec/versions/0/name"));
        let plural = format!("\"{}\"", text("/spec/names/plural"));
        self.put(definition);
        self.until(|| self.get(&path)["resources"].to_string().contains(&plural));
    }

    /// Puts an admission policy, and a binding that denies whatever fails it.
    fn enforce(&self, name: &str, policy: Value) {
        let binding = json!({ "policyName": name, "validationActions": ["Deny"] });
        for (kind, spec) in
            [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)]
        {
            self.put(json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": name }, "spec": spec }));
        }
    }

    /// The plan as a user reads it.
    #[track_caller]
    fn plan(&self, resources: Value) -> String {
        self.user.write("s.yaml", in_cluster(resources).to_string());
        self.user.ok("plan -f s.yaml --time-scale 100")
    }

    #[track_caller]
    fn plan_fails(&self, resources: Value) -> String {
        self.user.write("s.yaml", in_cluster(resources).to_string());
        self.user.fails("plan -f s.yaml --time-scale 100")
    }

    /// Writes `objects` to a file, and gives a set of that file which does not wait.
    fn set(&self, file: &str, objects: &[Value]) -> Value {
        let documents: Vec<_> = objects.iter().map(|object| format!("---\n{object}\n")).collect();
        self.user.write(file, documents.concat());
        resource("Manifests", json!({ "yaml": format!("${{file:{file}}}"), "wait": false }))
    }

    /// What the cluster holds of the object that a manifest is about, or null.
    fn live(&self, manifest: &Value) -> Value {
        self.get(&manifests::path(manifest))
    }

    /// Plays the object's controller.
    #[track_caller]
    fn report(&self, object: &str, status: Value) {
        self.user.write("status.json", json!({ "status": status }).to_string());
        self.kubectl(&format!(
            "patch {object} --subresource status --type merge --patch-file status.json"
        ));
    }

    /// Waits until a controller, or a run in the background, has brought something about.
    #[track_caller]
    fn until(&self, holds: impl Fn() -> bool) {
        let pause = || std::thread::sleep(std::time::Duration::from_millis(200));
        assert!(
            (0..900).any(|_| holds() || {
                pause();
                false
            }),
            "it never came about"
        );
    }

    /// The namespace controller takes real seconds.
    #[track_caller]
    fn destroy_namespaces(&self) {
        self.user.ok("destroy -f s.yaml --yes --time-scale 3");
    }

    #[track_caller]
    fn destroy(&self) {
        self.user.ok("destroy -f s.yaml --yes --time-scale 100");
    }
}

#[test]
fn scenarios() {
    let Some(mut server) = ApiServer::start(None) else { return };
    the_example_works_and_a_second_apply_moves_no_resource_version(&mut server);
    secrets::no_value_is_written_anywhere(&mut server);
    secrets::a_patch_owns_only_its_fields(&server);
    secrets::an_immutable_one_is_replaced(&server);
    services::endpoints_cover_every_port_and_shape(&server);
    services::a_load_balancer_is_waited_for(&server);
    services::one_object_can_change_its_kind(&server);
    secrets::another_stacks_secret_is_never_patched(&server);
    reconcilers::an_object_is_found_through_discovery(&server);
    reconcilers::the_cni_and_kube_proxy(&server);
    reconcilers::aws_auth_keeps_the_entries_of_others(&server);
    identity::kinds_of_one_name_in_two_groups_are_two_objects(&server);
    identity::what_another_stack_adopted_is_left_alone(&server);
    identity::an_old_id_is_forgotten_after_a_run_that_failed_half_way(&server);
    identity::read_and_diff_name_the_same_objects(&server);
    secrets::an_object_never_carries_the_values_of_a_secret(&server);
    connections::every_way_to_log_in(&server);
    connections::grants_cover_namespaces_and_kinds(&server);
    crashes::a_crash_at_every_step(&server);
    crashes::aws_auth_survives_a_concurrent_writer(&server);
    secrets::a_saved_plan_and_a_state_in_s3_hold_no_value(&mut server);
}

fn the_example_works_and_a_second_apply_moves_no_resource_version(server: &mut ApiServer) {
    server.user.set("DB_PASSWORD", "dummy-password");
    server.user.write("s.yaml", std::fs::read(root().join("examples/kubernetes.yaml")).unwrap());
    server.user.set("KUBE_CONTEXT", "test");
    assert_contains(
        server.user.fails("apply -f s.yaml --yes --simulate"),
        &["does not model Kubernetes."],
    );
    server.user.ok("apply -f s.yaml --yes");
    let versions = || {
        server.kubectl(
            "get secrets,services,configmaps,deployments -A -o jsonpath={.items[*].metadata.resourceVersion}",
        )
    };
    let before = versions();
    assert_contains(server.user.ok("apply -f s.yaml --yes"), &["No changes: 4 unchanged"]);
    assert_eq!(versions(), before);
    server.destroy();
    assert!(server.get("/api/v1/namespaces/default/secrets/db").is_null());
}
