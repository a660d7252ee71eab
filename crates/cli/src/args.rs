//! The command line. The doc comments are the help text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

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
    /// The folder that holds the state
    #[arg(long, global = true, value_name = "DIR", default_value = ".ekstep")]
    pub state: PathBuf,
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
    /// Run the clock N times faster than real time, for emulators
    #[arg(long, global = true, value_name = "N", value_parser = scale)]
    pub time_scale: Option<f64>,
    /// Write a journal of every call into the component, for `replay`
    #[arg(long, global = true, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Use another component: a file, or oci://REGISTRY/NAME@sha256:…
    #[arg(long, global = true, value_name = "PATH|oci://REF")]
    pub component: Option<String>,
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
}

#[derive(Subcommand)]
pub enum Command {
    /// Validate a stack file, offline
    Check(File),
    /// Show what apply would change, drift included
    Plan {
        #[command(flatten)]
        target: Target,
        /// Exit with 2 when changes are pending
        #[arg(long)]
        detailed_exitcode: bool,
    },
    /// Bring the cloud to what a stack file declares
    Apply(Change),
    /// Delete everything that a stack has made
    Destroy(Change),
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
    },
    /// Print the JSON Schema of a stack file, or the description of one kind
    Schema {
        /// Such as AWS.EKS.Nodegroup
        kind: Option<String>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the built-in WebAssembly component to a file
    Component {
        /// Where to write it
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Write a stack file for a cluster and what is in it
    Import {
        #[command(flatten)]
        cluster: Cluster,
        /// Default: the stack that owns the resources, or else the cluster's name
        #[arg(long, value_name = "NAME")]
        stack: Option<String>,
        /// A new file to write instead of standard output
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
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
    Replay {
        /// A file written by --record
        file: PathBuf,
        /// Also show what happened and where the time went
        #[arg(long)]
        timeline: bool,
    },
    /// Show a component's digest, its kinds and the actions that it asks for
    Inspect {
        /// Default: that of --component, or the built-in one
        #[arg(value_name = "PATH|oci://REF")]
        source: Option<String>,
    },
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
        /// Such as oci://registry.example.com/ekstep:0.1.0
        reference: String,
    },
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

#[derive(Args)]
pub struct File {
    /// The stack file, YAML or JSON
    #[arg(short, long, value_name = "FILE")]
    pub file: PathBuf,
}

#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    pub file: File,
    /// Take over resources that exist but are not this stack's
    #[arg(long)]
    pub adopt: bool,
}

#[derive(Args)]
pub struct Change {
    #[command(flatten)]
    pub target: Target,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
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

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|scale| (0.01..=1e6).contains(scale))
        .ok_or("expected a number from 0.01 to 1000000")
}
