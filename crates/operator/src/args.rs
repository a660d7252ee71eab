//! The command line.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, Parser, value_parser};
use ekstep_engine::Limits;

/// Keeps the Stack objects of a Kubernetes cluster reconciled
#[derive(Parser)]
#[command(name = "ekstep-operator", version)]
pub enum Command {
    /// Print the custom resource definitions
    Crds,
    /// Compile the component into the cache folder, so that `run` starts in less memory
    Compile,
    /// Run the operator
    Run(Settings),
}

#[derive(Args)]
pub struct Settings {
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    /// The namespace of the states and the Lease [default: the pod's, or the kubeconfig's]
    #[arg(long, value_name = "NAME", value_parser = label)]
    pub namespace: Option<String>,
    /// Serve the stacks whose label ekstep.dev/shard has this value [default: those without it]
    #[arg(long, value_name = "NAME", value_parser = label)]
    pub shard: Option<String>,
    /// How many seconds a leader may be silent before another replica takes over
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = value_parser!(u16).range(1..))]
    pub lease_seconds: u16,
    /// How many stacks are planned at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(2..=100))]
    pub plans: u16,
    /// How many plans that disrupt nothing are applied at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(2..=200))]
    pub applies: u16,
    /// How many disruptive plans, such as upgrades, are applied at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u16).range(2..=200))]
    pub disruptions: u16,
    /// The most resources that one stack may have
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000))]
    pub max_resources: u32,
    /// The most MiB that one stack may come to, with its loops and values filled in
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    pub max_mib: u16,
    /// Run waits and intervals this many times faster, to match `ekstep sim --time-scale`
    #[arg(long, value_name = "N", default_value_t = 1.0, value_parser = scale)]
    pub time_scale: f64,
    /// Log each request to a cloud
    #[arg(short, long)]
    pub verbose: bool,
}

impl Settings {
    pub fn limits(&self) -> Limits {
        Limits { resources: self.max_resources as usize, mebibytes: self.max_mib.into() }
    }

    pub fn lease_duration(&self) -> Duration {
        Duration::from_secs(self.lease_seconds.into())
    }
}

/// It goes into a label, a URL and the name of an object.
fn label(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-');
    let is_label = (1..=63).contains(&text.len())
        && text.chars().all(is_allowed)
        && text.trim_matches('-') == text;
    is_label.then(|| text.into()).ok_or("expected up to 63 small letters, digits and inner `-`")
}

fn scale(text: &str) -> Result<f64, &'static str> {
    let scale = text.parse().ok().filter(|scale| (1.0..=1e9).contains(scale));
    scale.ok_or("expected a number from 1 to 1000000000")
}
