//! What each command's help shows besides its own flags: an example, and the shared flags that
//! matter to it. Every command still accepts every shared flag.

use clap::{Command, CommandFactory};

use crate::args::Cli;

const JSON: &[&str] = &["json"];
const STATE: &[&str] = &["state", "simulate", "verbose"];
const LEASE: &[&str] = &["lock_timeout"];
const CLOUD: &[&str] = &["simulate", "record", "verbose"];
const STACK: &[&str] = &["json", "state", "parallel", "simulate", "record", "verbose"];
const COMPONENT: &[&str] = &["component"];
const SIMULATOR: &[&str] = &["quota", "caller_policy", "time_scale"];

/// For each command, an example and its shared flags. The flags of the sandbox and of emulators
/// are for the few, so only `ekstep --help` lists them.
const COMMANDS: &[(&str, &str, &[&[&str]])] = &[
    ("check", "check --stage prod", &[JSON]),
    ("plan", "plan --stage prod --out prod.plan", &[STACK]),
    ("rehearse", "rehearse --stage prod --out upgrade.html", &[STACK]),
    ("apply", "apply --plan prod.plan", &[STACK, LEASE]),
    ("destroy", "destroy --stage dev", &[STACK, LEASE]),
    ("status", "status --stage prod", &[STACK]),
    ("roll", "roll Workers --stage prod", &[STACK, LEASE]),
    ("state", "state list --stage prod", &[]),
    ("state list", "state list --stage prod", &[JSON, STATE]),
    ("state show", "state show Workers", &[STATE]),
    ("state forget", "state forget Workers", &[JSON, STATE, LEASE]),
    ("state copy", "state copy .ekstep s3://acme-state/ekstep", &[JSON, &["verbose"], LEASE]),
    ("state history", "state history --stage prod", &[JSON, STATE]),
    ("state unlock", "state unlock --stage prod", &[JSON, STATE]),
    ("list", "list AWS.EKS.Nodegroup --region eu-west-1", &[JSON, CLOUD]),
    ("output", "output clusterName --stage prod", &[JSON, STATE]),
    ("schema", "schema > ekstep.schema.json", &[]),
    ("completions", "completions bash", &[]),
    ("component", "component --out ekstep.wasm", &[]),
    ("import", "import --cluster shop --out ekstep.yaml", &[CLOUD]),
    ("kubeconfig", "kubeconfig --cluster shop --out shop.kubeconfig", &[CLOUD]),
    ("token", "token --cluster shop", &[]),
    ("replay", "replay run.jsonl --timeline", &[JSON, COMPONENT]),
    ("inspect", "inspect new.wasm --against old.wasm", &[JSON, &["verify_key"]]),
    ("approve", "approve --stage prod", &[JSON]),
    ("iam-policy", "iam-policy --stage prod --read-only", &[&["state"]]),
    ("push", "push oci://registry.example.com/ekstep:0.2.0", &[JSON, COMPONENT]),
    ("conform", "conform -- python3 adapter.py", &[JSON]),
    ("sim", "sim --listen 127.0.0.1:4566 --time-scale 60", &[SIMULATOR]),
];

/// The command line, with its help complete.
pub fn command() -> Command {
    let root = Cli::command();
    let shared: Vec<_> = root.get_arguments().cloned().collect();
    let describe = |path: &str, command: Command| {
        let Some((_, example, groups)) = COMMANDS.iter().find(|(name, ..)| *name == path) else {
            return command;
        };
        // A command that has a flag of its own does not inherit the one of that name.
        let own = shared.iter().map(|flag| {
            let matters = groups.iter().any(|group| group.contains(&flag.get_id().as_str()));
            flag.clone().hide(!matters)
        });
        command.args(own).after_help(format!("Example:\n  ekstep {example}"))
    };
    let root = root.after_help("Example:\n  ekstep apply -f ekstep.yaml --simulate");
    root.mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        let command = command.mut_subcommands(|inner| {
            let path = format!("{name} {}", inner.get_name());
            describe(&path, inner)
        });
        describe(&name, command)
    })
}
