//! The command line. The doc comments are the help text.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use ekstep_engine::{Allowance, Document, Machine};
use ekstep_state::Location;

use crate::commands::{Approve, Conform, Inspect, Replay};
use crate::components::{PublicKey, approval};

pub const DEFAULT_FILE: &str = "ekstep.yaml";

/// Manages Amazon EKS from a stack file.
#[derive(Parser)]
#[command(name = "ekstep", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// Where the state is: a folder, s3://BUCKET/PREFIX or kubernetes://NAMESPACE [default: the file's `state`, or .ekstep]
    #[arg(long, global = true, value_name = "LOCATION", value_parser = location())]
    pub state: Option<Location>,
    /// How long to wait for another run to end [default: 90s for S3, and none for a folder]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration)]
    pub lock_timeout: Option<Duration>,
    /// Print each request with its status, time and request id
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// How many resources to work on at once
    #[arg(long, global = true, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub parallel: u16,
    /// Use the built-in simulator: no account, no network, no waiting
    #[arg(long, global = true)]
    pub simulate: bool,
    /// Change a quota of the simulator, as in nodegroups-per-cluster=500
    #[arg(long, global = true, value_name = "NAME=N", value_parser = quota)]
    pub quota: Vec<(String, usize)>,
    /// Have the simulator deny every call that this IAM policy does not allow
    #[arg(long, global = true, value_name = "FILE", value_parser = caller_policy)]
    pub caller_policy: Option<ekstep_sim::Policy>,
    /// Run the clock N times faster than real time, for emulators
    #[arg(long, global = true, value_name = "N", value_parser = scale)]
    pub time_scale: Option<f64>,
    /// Write a journal of every call into the component, for `replay`
    #[arg(long, global = true, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Use another component: a file, or oci://REGISTRY/NAME@sha256:…
    #[arg(long, global = true, value_name = "PATH|oci://REF")]
    pub component: Option<String>,
    /// Refuse a component that this cosign key has not signed
    #[arg(long, global = true, value_name = "FILE", value_parser = public_key)]
    pub verify_key: Option<PublicKey>,
    /// Consent to a component that the stack asks for, by the digest that `approve` prints
    #[arg(long, global = true, value_name = "DIGEST", value_delimiter = ',', value_parser = approval::parse_digest)]
    pub approve: Vec<String>,
    /// Let the component use a service or an action, as in eks or 'eks:Describe*'
    #[arg(long, global = true, value_name = "ACTION", value_delimiter = ',')]
    pub allow: Vec<String>,
    /// Let the component work on a cluster, by name or as in 'dev-*'
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    pub allow_cluster: Vec<String>,
    /// Let the component work on Kubernetes objects in a namespace
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    pub allow_namespace: Vec<String>,
    /// Let the component work on Kubernetes objects of a kind, as in secrets
    #[arg(long, global = true, value_name = "PLURAL", value_delimiter = ',')]
    pub allow_kind: Vec<String>,
    /// Let the component write to IAM under a path, as in /teams/shop/, or by name, as in 'shop-*'
    #[arg(long, global = true, value_name = "PATH|NAME", value_delimiter = ',', value_parser = iam_pattern)]
    pub allow_iam: Vec<String>,
    /// Let the component create and change only roles that have this permissions boundary
    #[arg(long, global = true, value_name = "POLICY_ARN", value_parser = Allowance::parse_boundary)]
    pub iam_boundary: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Validate a stack file, offline
    Check(File),
    /// Show what apply would change, drift included
    Plan(Plan),
    /// Try the plan out on a simulated copy of the cloud, and show a timeline
    Rehearse(Rehearse),
    /// Bring the cloud to what a stack file declares
    Apply(Apply),
    /// Delete everything that a stack has made
    Destroy(Destroy),
    /// Show the health, version, size and drift of each resource
    Status(File),
    /// Replace the nodes of a group in turn, and change nothing else
    Roll(Roll),
    /// Look into a state, move it, or mend it
    #[command(subcommand)]
    State(StateCommand),
    /// List every resource of a kind in the account and region
    List {
        /// Such as AWS.EKS.Nodegroup
        kind: String,
        /// Default: the AWS environment's
        #[arg(long)]
        region: Option<String>,
    },
    /// Print the outputs of the last apply
    Output {
        /// Print only this one, and text without quotes
        name: Option<String>,
        #[command(flatten)]
        which: WhichState,
    },
    /// Print the JSON Schema of a stack file, or the description of one kind
    Schema {
        /// Such as AWS.EKS.Nodegroup
        kind: Option<String>,
        /// Include the kinds of this stack file's components
        #[arg(short, long, value_name = "FILE")]
        file: Option<PathBuf>,
        #[command(flatten)]
        choice: Choice,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the built-in WebAssembly component to a file
    Component {
        /// Where to write it
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Write the runner: the component with a host around it, for any WASI runtime
        #[arg(long)]
        runner: bool,
    },
    /// Write a stack file for a cluster and what is in it, or from an eksctl file
    Import(Import),
    /// Print a kubeconfig for a cluster
    Kubeconfig {
        #[command(flatten)]
        cluster: Cluster,
        /// A new file to write instead of standard output
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Print the ExecCredential that such a kubeconfig asks for
    Token(Cluster),
    /// Run a journal again offline, and show the first step that differs
    Replay(Replay),
    /// Show a component's digest, its kinds and the actions that it asks for
    Inspect(Inspect),
    /// Consent to the components that a stack file asks for, on this machine
    Approve(Approve),
    /// Print the least IAM policy for a stack
    IamPolicy {
        #[command(flatten)]
        file: File,
        /// Only what plan needs
        #[arg(long)]
        read_only: bool,
    },
    /// Publish the component to an OCI registry
    Push {
        /// Such as oci://registry.example.com/ekstep:0.2.0
        reference: String,
    },
    /// Check that an engine keeps the rules that make it safe, against the simulator
    Conform(Conform),
    /// Serve the simulator over HTTP
    Sim {
        /// The address to listen on; port 0 picks a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4566")]
        listen: String,
    },
}

#[derive(Args)]
pub struct Cluster {
    /// The cluster's name
    #[arg(long, value_name = "NAME", value_parser = cluster_name)]
    pub cluster: String,
    /// Default: the AWS environment's
    #[arg(long)]
    pub region: Option<String>,
}

#[derive(clap::Args)]
pub struct Import {
    /// The cluster's name
    #[arg(long, value_name = "NAME", value_parser = cluster_name, required_unless_present = "eksctl")]
    pub cluster: Option<String>,
    /// Convert this ClusterConfig, offline. Exits with 2 if a field cannot be carried over
    #[arg(long, value_name = "FILE", conflicts_with = "cluster")]
    pub eksctl: Option<PathBuf>,
    /// Default: the eksctl file's, or else the AWS environment's
    #[arg(long)]
    pub region: Option<String>,
    /// Default: the stack that owns the resources, or else the cluster's name
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
    /// Default: the stage that owns the resources, or else dev
    #[arg(long, value_name = "NAME")]
    pub stage: Option<String>,
    /// A new file to write instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum StateCommand {
    /// List the resources that a state holds
    List(WhichState),
    /// Print all that a state holds of one resource
    Show {
        /// The resource's id
        id: String,
        #[command(flatten)]
        which: WhichState,
    },
    /// Drop resources from a state, and leave them in the cloud
    Forget {
        /// The resources' ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        which: WhichState,
    },
    /// Copy a state to another location
    #[command(allow_missing_positional = true)]
    Copy {
        /// Default: where the state is now
        #[arg(value_parser = location())]
        from: Option<Location>,
        /// A folder, s3://BUCKET/PREFIX or kubernetes://NAMESPACE
        #[arg(value_parser = location())]
        to: Location,
        #[command(flatten)]
        which: WhichState,
        /// The KMS key of a copy in S3 [default: the file's `stateKmsKey`]
        #[arg(long, value_name = "KEY")]
        kms_key: Option<String>,
    },
    /// List the runs that have changed a state
    History(WhichState),
    /// End another run's lease now, which stops that run before its next write
    Unlock(WhichState),
}

#[derive(Args)]
pub struct File {
    /// The stack file, YAML or JSON
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_FILE)]
    pub file: PathBuf,
    #[command(flatten)]
    pub choice: Choice,
}

#[derive(Args)]
pub struct Choice {
    /// One of the file's `stages` [default: the file's `stage`, or dev]
    #[arg(long, value_name = "NAME")]
    pub stage: Option<String>,
    /// Set one of the file's `vars`
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub vars: Vec<(String, String)>,
}

#[derive(Args)]
pub struct WhichState {
    /// The stack file that says which state is meant [default: ekstep.yaml, if it exists]
    #[arg(short, long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// The stack, if there is no file and the location holds several
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    pub stack: Option<String>,
    #[command(flatten)]
    pub choice: Choice,
}

#[derive(Args)]
pub struct Scope {
    #[command(flatten)]
    pub file: File,
    /// Take over resources that exist but are not this stack's
    #[arg(long)]
    pub adopt: bool,
    /// Also delete what has the stack's tags, but is in neither the file nor the state
    #[arg(long)]
    pub prune: bool,
    /// Only this resource, and what it cannot do without
    #[arg(long = "target", value_name = "ID", conflicts_with = "prune")]
    pub targets: Vec<String>,
}

#[derive(Args, Default)]
pub struct Besides {
    /// Replace this resource although its props have not changed
    #[arg(long, value_name = "ID")]
    pub replace: Vec<String>,
    /// Let a cluster and its nodes go back to the minor before their last upgrade
    #[arg(long)]
    pub rollback: bool,
}

#[derive(Args)]
pub struct Yes {
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub besides: Besides,
    /// Save the plan, for `apply --plan`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// How to print the plan
    #[arg(long, value_enum, default_value = "text", conflicts_with = "json")]
    pub format: Format,
    /// Exit with 2 when changes are pending
    #[arg(long)]
    pub detailed_exitcode: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Markdown,
}

#[derive(Args)]
pub struct Rehearse {
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub besides: Besides,
    /// Have the work on this resource fail, and show what that leaves
    #[arg(long, value_name = "ID")]
    pub fail: Vec<String>,
    /// Also write the timeline as a web page
    #[arg(long, value_name = "FILE.html")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub besides: Besides,
    /// Carry out a saved plan, with no question
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "adopt", "prune", "targets", "replace", "rollback"])]
    pub plan: Option<PathBuf>,
    /// Stop an upgrade once this wave is done; the next apply carries on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub until_wave: Option<u16>,
    #[command(flatten)]
    pub yes: Yes,
}

#[derive(Args)]
pub struct Destroy {
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub yes: Yes,
}

#[derive(Args)]
pub struct Roll {
    /// A node group or a scaling group, or a loop of them
    pub id: String,
    #[command(flatten)]
    pub file: File,
    #[command(flatten)]
    pub yes: Yes,
}

fn location() -> impl TypedValueParser<Value = Location> {
    OsStringValueParser::new().try_map(|text: OsString| match text.to_str() {
        Some(text) => text.parse(),
        None => Ok(Location::Folder(text.into())),
    })
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "expected a duration such as 90s or 10m")
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn quota(text: &str) -> Result<(String, usize), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=N")?;
    let value = value.parse().map_err(|_| "expected a whole number after `=`")?;
    ekstep_sim::Quotas::default().set(name, value).map_err(|error| error.to_string())?;
    Ok((name.to_owned(), value))
}

fn cluster_name(text: &str) -> Result<String, &'static str> {
    let is_name =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_name.then(|| text.to_owned()).ok_or("a cluster's name takes letters, digits, `-` and `_`")
}

fn caller_policy(path: &str) -> Result<ekstep_sim::Policy, String> {
    let document = Document::read(path.as_ref()).map_err(|problems| problems[0].message.clone())?;
    ekstep_sim::Policy::of_caller(&document.to_json().to_string()).map_err(|why| why.to_string())
}

fn iam_pattern(text: &str) -> Result<String, &'static str> {
    ekstep_host::Grants::check_iam_pattern(text).map(|()| text.into())
}

fn public_key(path: &str) -> Result<PublicKey, String> {
    let text = crate::session::environment.file(path.as_ref()).map_err(|why| why.to_string())?;
    Ok(PublicKey::parse(&text)?)
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|scale| (0.01..=1e6).contains(scale))
        .ok_or("expected a number from 0.01 to 1000000")
}
