//! The provider under the real `terraform` and `tofu`. Both check every plan and result for
//! consistency, and fail the run if one is off.

mod account;
mod deletes;
mod failures;
mod infra;
mod kinds;
mod kubernetes;
mod neighbours;
mod ownership;
mod plans;
mod plugin;
mod settings;
mod successors;
mod upgrades;

use std::path::{Path, PathBuf};
use std::process::Command;

use ekstep_sim::Cloud;

use crate::support::binary::{Ran, User};
use crate::support::served::Served;
use crate::support::*;

pub const PROVIDER: &str = env!("CARGO_BIN_EXE_terraform-provider-ekstep");
const TIME_SCALE: f64 = 2000.0;
const HEADER: &str = r#"terraform {
  required_providers {
    ekstep = { source = "ekstep/ekstep" }
  }
}
"#;

/// A working folder with a simulated cloud of its own.
pub struct Terraform {
    pub user: User,
    program: PathBuf,
    pub cloud: Served,
}

/// Defines a test for each of the two programs.
macro_rules! with_both {
    ($($scenario:ident),+) => {$(
        mod $scenario {
            #[test]
            fn terraform() {
                crate::terraform::Terraform::new("terraform").into_iter().for_each(super::$scenario);
            }

            #[test]
            fn tofu() {
                crate::terraform::Terraform::new("tofu").into_iter().for_each(super::$scenario);
            }
        }
    )+};
}
use with_both;

impl Terraform {
    pub fn new(program: &str) -> Option<Self> {
        let (program, mut user) = (tool(&format!("terraform/bin/{program}"))?, User::new());
        let aws = tool("terraform/plugins/registry.terraform.io/hashicorp/aws/6.46.0")?;
        let aws = aws.read_dir().unwrap().next().unwrap().unwrap().path();
        let ours = Path::new(PROVIDER).parent().unwrap();
        let overrides = format!("\"ekstep/ekstep\" = {ours:?}\n\"hashicorp/aws\" = {aws:?}");
        user.write(
            "cli.tfrc",
            format!("provider_installation {{\ndev_overrides {{\n{overrides}\n}}\n}}"),
        );
        user.set("TF_CLI_CONFIG_FILE", "cli.tfrc");
        user.set("TF_CLI_ARGS", "-no-color");
        user.set("TF_INPUT", "0");
        user.set("CHECKPOINT_DISABLE", "1");
        let cloud = Served::start(&mut user, TIME_SCALE);
        let terraform = Terraform { user, program, cloud };
        terraform.configure("");
        Some(terraform)
    }

    /// Sets the provider block.
    pub fn configure(&self, settings: &str) {
        let block = format!("provider \"ekstep\" {{\ntime_scale = {TIME_SCALE}\n{settings}\n}}");
        self.user.write("provider.tf", format!("{HEADER}{block}"));
    }

    pub fn write(&self, config: &str) -> &Self {
        self.user.write("main.tf", config);
        self
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.user.program(&self.program);
        command.args(line.split(' '));
        command
    }

    /// What it printed, with the line breaks that it wraps text at taken out.
    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> String {
        let Ran { code: got, out, err } = Ran::of(&mut self.command(line));
        assert_eq!(got, code, "{line}\n{out}{err}");
        assert!(!err.contains("bug in the provider"), "{err}");
        (out + &err).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Applies, and checks that the next plan is clean.
    #[track_caller]
    pub fn apply(&self) -> String {
        let said = self.expect(0, "apply -auto-approve");
        self.expect(0, "plan -detailed-exitcode");
        said
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&Ran::of(&mut self.command(line)).out).unwrap()
    }

    /// The stored attributes of each instance of the managed resource `it`.
    pub fn instances(&self) -> Vec<Value> {
        let state: Value = serde_json::from_str(&self.user.read("terraform.tfstate")).unwrap();
        let mut resources = state["resources"].as_array().unwrap().iter();
        let it = resources.find(|it| it["name"] == "it" && it["mode"] == "managed");
        it.map(|it| it["instances"].as_array().unwrap().clone()).unwrap_or_default()
    }

    #[track_caller]
    pub fn it(&self) -> Value {
        self.instances()[0]["attributes"].clone()
    }

    pub fn groups(&self) -> Vec<Value> {
        self.cloud.with(Cloud::nodegroups)
    }

    /// Calls EKS as another tool would, and waits until that has taken effect.
    #[track_caller]
    pub fn outside(&self, method: &str, path: &str, body: Value) {
        let call = |method, path: &str, body| {
            self.cloud.with(|cloud, now| served::call_eks(cloud, now, method, path, body))
        };
        call(method, path, body);
        let everything = |cloud: &mut Cloud, now| {
            [
                cloud.clusters(now),
                cloud.nodegroups(now),
                cloud.fargate_profiles(now),
                cloud.addons(now),
            ]
        };
        // Some work shows only after a few seconds.
        let start = self.cloud.with(|_, now| now);
        let is_busy = |cloud: &mut Cloud, now| {
            now < start + MINUTE
                || everything(cloud, now)
                    .concat()
                    .iter()
                    .any(|it| it["status"].as_str().unwrap().ends_with("ING"))
        };
        while self.cloud.with(is_busy) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }
}

/// The node group `it`, with more arguments.
pub fn nodes(arguments: &str) -> String {
    format!(
        r#"resource "ekstep_eks_nodegroup" "it" {{
          cluster_name = "demo"
          node_role    = "{ROLE}"
          subnets      = ["subnet-0a", "subnet-0b"]
          {arguments}
        }}
        "#
    )
}
