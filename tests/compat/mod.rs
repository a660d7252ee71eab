//! Each folder here is what a release offered and stored. None is ever edited, and `./x freeze`
//! adds that of the current version. What 0.1.0 offered is in all whose names start with that.

mod cloud;
mod freeze;
mod journals;
mod operator;
mod pairings;
mod programs;
mod protocol;
mod stored;
mod surface;
mod team;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::binary::User;
use crate::support::served::Served;
use crate::support::*;
use crate::terraform::Terraform;

const STORED: [&str; 2] = ["simulated/state.db", "simulated/cloud.json"];

/// The file or folder `part` of each release that has one, the oldest first.
fn frozen(part: &str) -> Vec<PathBuf> {
    let entries = root().join("tests/compat").read_dir().unwrap();
    let mut releases: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    releases.retain(|release| release.join(part).exists());
    assert!(!releases.is_empty(), "no release has {part}");
    releases.sort_by_key(|release| {
        let name = release.file_name().unwrap().to_str().unwrap();
        name.split(['.', '-']).map_while(|number| number.parse().ok()).collect::<Vec<u32>>()
    });
    releases.iter().map(|release| release.join(part)).collect()
}

/// The folders that hold what a release stored for the EKS kinds.
fn releases() -> Vec<PathBuf> {
    frozen("surface.txt").iter().map(|file| file.parent().unwrap().to_owned()).collect()
}

fn read_facts(file: &Path) -> surface::Facts {
    fs::read_to_string(file).unwrap().lines().map(String::from).collect()
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::copy(from, to).unwrap();
}

fn freeze_cloud(served: &Served, folder: &Path) {
    let text = served.with(|cloud, _| serde_json::to_string(cloud).unwrap());
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("cloud.json"), text).unwrap();
}

fn thaw_cloud(served: &Served, folder: &Path) {
    let text = fs::read(folder.join("cloud.json")).unwrap();
    served.with(|cloud, _| *cloud = serde_json::from_slice(&text).unwrap());
}

#[test]
fn all_that_a_release_offered_is_still_there() {
    let Some(terraform) = Terraform::new("tofu") else { return };
    let now = surface::current(&terraform);
    for release in releases() {
        let released = read_facts(&release.join("surface.txt"));
        assert_eq!(surface::breaks(&released, &now), [""; 0], "{}", release.display());
    }

    let mut broken = now.clone();
    assert!(broken.remove("command plan --detailed-exitcode"));
    let demands = [
        "AWS.EKS.Addon props demands: \"tags\"",
        "AWS.EKS.Addon props.tags demands: replaces",
        "terraform resource ekstep_eks_addon .status demands: sensitive",
        "AWS.EKS.Addon props.new demands: replaces",
        "AWS.New props demands: \"a\"",
    ];
    broken.extend(demands.map(String::from));
    assert_eq!(surface::breaks(&now, &broken).len(), 4);
}

#[test]
fn its_state_opens_whole() {
    for release in releases() {
        let user = User::new();
        copy(&release.join("stack.yaml"), &user.path("s.yaml"));
        STORED.iter().for_each(|file| copy(&release.join(file), &user.path(".ekstep").join(file)));
        let plan = user.json("plan -f s.yaml --simulate --detailed-exitcode");
        assert_eq!(user.json("output --simulate"), plan["outputs"]);
        // A plan and a destroy could find everything again by its tags. `status` knows only the state.
        assert!(!user.ok("status -f s.yaml --simulate").contains("not-in-state"));
        let destroyed = user.json("destroy -f s.yaml --simulate --yes")["outcomes"].take();
        assert_eq!(
            destroyed.as_array().unwrap().len(),
            plan["resources"].as_array().unwrap().len()
        );
    }
}

#[test]
fn its_journal_is_read() {
    for journal in journals::of_the_simulator() {
        let user = User::new();
        user.write("journal.jsonl", journals::read(&journal));
        // A later component may decide differently, which a replay then reports.
        let replay = user.run("replay journal.jsonl --json");
        let replay: Value = serde_json::from_str(&replay.out).unwrap();
        assert!(replay["steps"].as_u64().unwrap() > 0 && replay["cut"] == false, "{replay}");
    }
}

#[test]
fn its_terraform_state_plans_clean() {
    for (release, program) in releases().iter().flat_map(|it| [(it, "terraform"), (it, "tofu")]) {
        let Some(terraform) = Terraform::new(program) else { return };
        let stored = |name: &str| fs::read_to_string(release.join("terraform").join(name)).unwrap();
        thaw_cloud(&terraform.cloud, &release.join("terraform"));
        let registry =
            if program == "tofu" { "registry.opentofu.org" } else { "registry.terraform.io" };
        terraform.user.write(
            "terraform.tfstate",
            stored("terraform.tfstate").replace("registry.terraform.io", registry),
        );
        terraform.write(&stored("main.tf")).expect(0, "plan -detailed-exitcode");
        assert_contains(terraform.expect(0, "destroy -auto-approve"), &["2 destroyed"]);
        assert_eq!(terraform.groups().len(), 0);
    }
}
