//! A released binary with today's component, and today's binary with the released component.
//!
//! The ignored tests need `EKSTEP_RELEASED` to name that binary. `./x compat` builds it from the
//! git history, which takes too long for CI.

use std::fs;
use std::path::PathBuf;

use super::cloud::{Cloud, FAST, Family};
use super::{copy, frozen, journals};
use crate::support::binary::{EKSTEP, Ran, User};
use crate::support::*;

/// A component other than the built-in one may do only what the flags allow.
const OTHER_COMPONENT: &str =
    "--component other.wasm --allow * --allow-cluster * --allow-namespace * --allow-kind *";
const APPLY: &str = "apply -f s.yaml --simulate --yes";
const DESTROY: &str = "destroy -f s.yaml --simulate --yes";

#[derive(Clone, Copy)]
enum Pairing {
    OldBinary,
    OldComponent,
}

fn released() -> PathBuf {
    let path = std::env::var("EKSTEP_RELEASED").expect("EKSTEP_RELEASED names a released binary");
    fs::canonicalize(path).unwrap()
}

fn released_version() -> String {
    let said = Ran::of(User::new().program(released()).arg("--version")).out;
    said.trim().strip_prefix("ekstep ").expect("the released binary names its version").into()
}

/// Those of `paths` that were frozen for the released binary.
fn of_the_release(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let version = released_version();
    let folder = format!("/compat/{version}");
    paths.retain(|path| path.to_string_lossy().contains(&folder));
    assert!(!paths.is_empty(), "nothing is frozen of {version}");
    paths
}

impl Pairing {
    fn arrange(self, user: &mut User) {
        let (binary, source_of_component) = match self {
            Pairing::OldBinary => (released(), EKSTEP.into()),
            Pairing::OldComponent => (EKSTEP.into(), released()),
        };
        user.switch_to(source_of_component, "");
        user.ok("component --out other.wasm");
        // The binary of 0.1.0 has no such flag, and its kinds write nothing that needs it.
        let iam = match self {
            Pairing::OldBinary if released_version() == "0.1.0" => "",
            _ => "--allow-iam /",
        };
        user.switch_to(binary, &format!("{OTHER_COMPONENT} {iam}"));
    }

    fn user(self) -> User {
        let mut user = User::new();
        self.arrange(&mut user);
        user
    }
}

/// 0.1.0 takes any kind with a Kubernetes verb under `actions` for one that lives inside a cluster.
#[test]
fn a_kind_of_aws_asks_for_kubernetes_verbs_apart_from_its_actions() {
    let user = User::new();
    let kinds = user.json("inspect")["kinds"].take();
    for (name, kind) in kinds.as_object().unwrap() {
        let has_a_verb = kind["actions"].to_string().contains("kubernetes:");
        assert_eq!(has_a_verb, name.starts_with("Kubernetes."), "{name}");
    }
    assert_eq!(kinds["AWS.EKS.Nodegroup"]["kubernetesActions"]["write"][0], "kubernetes:Evict");
    assert_contains(user.ok("inspect"), &["write: kubernetes:Evict"]);
}

fn count(user: &User, kind: &str) -> usize {
    user.json(&format!("list {kind} --simulate")).as_array().unwrap().len()
}

fn a_cluster_is_created_upgraded_and_destroyed(pairing: Pairing) {
    let user = pairing.user();
    let clusters_before = count(&user, "AWS.EKS.Cluster");
    copy(&frozen("stack.yaml")[0], &user.path("s.yaml"));
    for version in ["version: 1.31", "version: 1.33"] {
        user.write("s.yaml", user.read("s.yaml").replace("version: 1.31", version));
        user.ok(APPLY);
        user.ok("plan -f s.yaml --simulate --detailed-exitcode");
    }
    let groups = user.json("list AWS.EKS.Nodegroup --simulate");
    assert_eq!([&groups[0]["version"], &groups[1]["version"]], ["1.33"; 2]);
    user.ok(DESTROY);
    assert_eq!(count(&user, "AWS.EKS.Cluster"), clusters_before);
}

fn the_eks_kinds_are_created_and_destroyed(pairing: Pairing) {
    let user = pairing.user();
    let clusters_before = count(&user, "AWS.EKS.Cluster");
    copy(&of_the_release(frozen("stack.yaml"))[0], &user.path("s.yaml"));
    user.ok(APPLY);
    user.ok("plan -f s.yaml --simulate --detailed-exitcode");
    assert_eq!(count(&user, "AWS.EKS.Cluster"), clusters_before + 1);
    user.ok(DESTROY);
    assert_eq!(count(&user, "AWS.EKS.Cluster"), clusters_before);
}

fn a_node_group_is_replaced_at_its_size(pairing: Pairing) {
    let user = pairing.user();
    for props in [json!({ "scalingConfig": sizes(1, 4, 9) }), json!({ "diskSize": 50 })] {
        let bounds = json!({ "scalingConfig": { "minSize": 1, "maxSize": 9 } });
        user.write("s.yaml", workers(with(bounds, props)).to_string());
        user.ok(APPLY);
    }
    let groups = user.json("list AWS.EKS.Nodegroup --simulate");
    let [group] = groups.as_array().unwrap().as_slice() else { panic!("{groups}") };
    assert_eq!([&group["diskSize"], &group["scalingConfig"]["desiredSize"]], [50, 4]);
}

fn protected_cluster(version: &str) -> String {
    let cluster = cluster(json!({ "version": version, "deletionProtection": true }));
    stack(json!({ "C": cluster, "G": inside(group(json!({}))) })).to_string()
}

fn deletion_protection_keeps_the_nodes(pairing: Pairing) {
    let user = pairing.user();
    user.write("s.yaml", protected_cluster("1.31"));
    user.ok(APPLY);
    assert_contains(user.fails(DESTROY), &["deletionProtection"]);
    assert_eq!(count(&user, NODEGROUP), 1);
}

/// The state then asks for a version that the cluster cannot go back to, so its `diff` fails.
fn deletion_protection_keeps_the_nodes_after_an_upgrade_from_outside(pairing: Pairing) {
    let user = pairing.user();
    let state = user.path(".ekstep/simulated/state.db");
    user.write("s.yaml", protected_cluster("1.31"));
    user.ok(APPLY);
    let before_upgrade = fs::read(&state).unwrap();
    user.write("upgrade.yaml", protected_cluster("1.32"));
    user.ok("apply -f upgrade.yaml --simulate --yes");
    fs::write(&state, before_upgrade).unwrap();
    assert_contains(user.fails(DESTROY), &["deletionProtection"]);
    assert_eq!(count(&user, NODEGROUP), 1);
}

/// The component of 0.1.0 does not say what a change takes along. Later ones do.
fn a_plan_warns_only_if_its_guards_are_weaker(pairing: Pairing) {
    let user = pairing.user();
    user.write("s.yaml", only(with(group(json!({})), json!({ "protect": true }))).to_string());
    let plan = user.ok("plan -f s.yaml --simulate");
    let warns = plan.contains("the component is too old");
    assert_eq!(warns, released_version() == "0.1.0", "{plan}");
}

fn what_another_stack_adopted_stays(pairing: Pairing) {
    let user = pairing.user();
    let ours = workers(json!({ "nodegroupName": "web" }));
    user.write("s.yaml", ours.to_string());
    user.write("theirs.yaml", with(ours, json!({ "stack": "theirs" })).to_string());
    user.ok(APPLY);
    // The two stacks share the simulated cloud, but each has a state of its own.
    let state = user.path(".ekstep/simulated/state.db");
    fs::rename(&state, user.path("ours.db")).unwrap();
    user.ok("apply -f theirs.yaml --simulate --yes --adopt");
    fs::rename(user.path("ours.db"), state).unwrap();
    user.ok(DESTROY);
    let groups = user.json("list AWS.EKS.Nodegroup --simulate");
    assert_eq!(groups[0]["tags"]["ekstep::stack"], "theirs");
}

fn create_update_and_destroy(pairing: Pairing, family: Family) {
    let folder = &of_the_release(frozen(family.folder()))[0];
    let Some(mut cloud) = Cloud::fresh(family, folder) else { return };
    pairing.arrange(cloud.user_mut());
    cloud.user().ok(&format!("apply {FAST}"));
    cloud.user().ok("plan -f s.yaml --detailed-exitcode");
    cloud.edit_in_place();
    cloud.destroy();
}

fn the_aws_kinds_are_created_updated_and_destroyed(pairing: Pairing) {
    create_update_and_destroy(pairing, Family::Aws);
}

fn the_kubernetes_kinds_are_created_updated_and_destroyed(pairing: Pairing) {
    create_update_and_destroy(pairing, Family::Kubernetes);
}

fn the_released_journals_replay_exactly(pairing: Pairing) {
    let user = pairing.user();
    for journal in of_the_release(journals::all()) {
        user.write("run.jsonl", journals::read(&journal));
        let replay = user.json("replay run.jsonl");
        assert!(replay["ok"] == true && replay["cut"] == false, "{}", journal.display());
    }
}

/// Defines a module that has a test for each scenario under one pairing.
macro_rules! tests {
    (#[$attribute:meta] $module:ident: $pairing:ident, $($scenario:ident),+) => {
        mod $module {$(
            #[test]
            #[$attribute]
            fn $scenario() {
                super::$scenario(super::Pairing::$pairing);
            }
        )+}
    };
}

tests! {
    #[ignore = "./x compat runs this"]
    old_binary: OldBinary,
    a_cluster_is_created_upgraded_and_destroyed,
    a_node_group_is_replaced_at_its_size,
    deletion_protection_keeps_the_nodes,
    what_another_stack_adopted_stays,
    the_eks_kinds_are_created_and_destroyed,
    the_aws_kinds_are_created_updated_and_destroyed,
    the_kubernetes_kinds_are_created_updated_and_destroyed
}

tests! {
    #[ignore = "./x compat runs this"]
    old_component: OldComponent,
    a_cluster_is_created_upgraded_and_destroyed,
    a_node_group_is_replaced_at_its_size,
    deletion_protection_keeps_the_nodes,
    deletion_protection_keeps_the_nodes_after_an_upgrade_from_outside,
    a_plan_warns_only_if_its_guards_are_weaker,
    what_another_stack_adopted_stays,
    the_eks_kinds_are_created_and_destroyed,
    the_aws_kinds_are_created_updated_and_destroyed,
    the_kubernetes_kinds_are_created_updated_and_destroyed,
    the_released_journals_replay_exactly
}
