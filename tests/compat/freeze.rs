//! Records what this version offers and stores, in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::cloud::{Cloud, FAST, Family};
use super::surface::{self, Facts};
use super::{STORED, copy, freeze_cloud, frozen, operator, protocol, team};
use crate::support::binary::{Ran, User};
use crate::support::*;
use crate::terraform::{Terraform, nodes};

/// What a person writes. One that the new folder lacks is taken over from the last release.
const WRITTEN: [&str; 4] =
    ["stack.yaml", "aws/stack.yaml", "kubernetes/others.json", "kubernetes/stack.yaml"];

#[test]
#[ignore = "./x freeze runs this"]
fn this_version() {
    let release = root().join("tests/compat").join(env!("CARGO_PKG_VERSION"));
    assert!(!release.join("surface.txt").exists(), "this version is frozen already");
    for file in WRITTEN.iter().filter(|file| !release.join(file).exists()) {
        copy(frozen(file).last().unwrap(), &release.join(file));
    }
    for file in ["host.py", "replay.py", "services.json"] {
        copy(&root().join("examples/python").join(file), &release.join("python").join(file));
    }
    eks(&release);
    for family in Family::ALL {
        let folder = release.join(family.folder());
        outside_eks(&Cloud::fresh(family, &folder).unwrap(), &folder);
    }
    team::freeze(&release.join("team"));
    operator::freeze(&release.join("operator"));
    let terraform = Terraform::new("terraform").unwrap();
    let offered = surface::current(&terraform);
    terraform_state(&terraform, &release);
    write_facts(release.join("protocol.txt"), &protocol::current());
    // `./x compat` builds the release from this commit.
    let head = Ran::of(Command::new("git").current_dir(root()).args(["rev-parse", "HEAD"]));
    assert_eq!(head.code, 0, "{}", head.err);
    fs::write(release.join("commit"), head.out).unwrap();
    // This comes last, so that a freeze that failed can be run again.
    write_facts(release.join("surface.txt"), &offered);
}

fn write_facts(file: PathBuf, facts: &Facts) {
    fs::write(file, facts.iter().map(|fact| format!("{fact}\n")).collect::<String>()).unwrap();
}

fn eks(release: &Path) {
    let user = User::new();
    copy(&release.join("stack.yaml"), &user.path("s.yaml"));
    user.ok("apply -f s.yaml --simulate --yes --record journal.jsonl");
    for file in STORED {
        copy(&user.path(".ekstep").join(file), &release.join(file));
    }
    freeze_journal(&user, release);
}

fn outside_eks(cloud: &Cloud, folder: &Path) {
    let user = cloud.user();
    user.ok(&format!("apply {FAST} --record journal.jsonl"));
    cloud.freeze(folder);
    freeze_journal(user, folder);
    user.ok("plan -f s.yaml --detailed-exitcode");
}

fn freeze_journal(user: &User, folder: &Path) {
    assert_eq!(Ran::of(user.program("/bin/gzip").args(["-9n", "journal.jsonl"])).code, 0);
    copy(&user.path("journal.jsonl.gz"), &folder.join("journal.jsonl.gz"));
}

fn terraform_state(terraform: &Terraform, release: &Path) {
    let addon = "resource \"ekstep_eks_addon\" \"cni\" {\ncluster_name = \"demo\"\naddon_name = \"vpc-cni\"\nconfiguration_values = { env = { WARM_IP_TARGET = \"5\" } }\n}\n";
    terraform
        .write(
            &(nodes("scaling_config = { min_size = 1, max_size = 9, desired_size = 2 }") + addon),
        )
        .expect(0, "fmt");
    terraform.apply();
    // Only the private state knows that this size is not drift.
    let name = terraform.it()["nodegroup_name"].clone();
    terraform
        .cloud
        .with(|cloud, now| assert!(cloud.autoscale(now, "demo", name.as_str().unwrap(), 7)));
    freeze_cloud(&terraform.cloud, &release.join("terraform"));
    for file in ["main.tf", "terraform.tfstate"] {
        copy(&terraform.user.path(file), &release.join("terraform").join(file));
    }
}
