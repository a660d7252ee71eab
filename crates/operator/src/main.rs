//! `ekstep-operator` keeps the `Stack` objects of a Kubernetes cluster reconciled. `docs/operator.md`
//! describes it.
//!
//! It is a front end: every rule of planning is the engine's. From the outside in:
//!
//! | Module | Its job |
//! |---|---|
//! | `election` | Chooses the one replica of a shard that works |
//! | `fleet` | Watches the objects, and keeps a worker for each stack |
//! | `worker` | Decides when its stack is looked at, and waits for a slot |
//! | `pass` | Looks at one stack once: plans, asks for approval or applies, and reports |

mod api;
mod args;
mod clouds;
mod election;
mod fence;
mod fleet;
mod metrics;
mod operator;
mod pass;
mod probes;
mod roster;
mod slots;
mod worker;

use std::error::Error;
use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use ekstep_host::Component;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::args::{Command, Settings};

// The allocator is the system's, because the command's keeps more memory for each thread.

/// Passes run on further threads, and get the stack that the command has on its main one.
const STACK_BYTES: usize = 8 << 20;
/// Idle threads take turns, so with a longer life all those of a busy moment would keep their memory.
const IDLE_THREAD_LIFE: Duration = Duration::from_millis(50);

/// Why the process cannot go on.
type Fatal = Box<dyn Error>;

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Crds => print_definitions(),
        Command::Compile => compile(),
        Command::Run(settings) => run(settings),
    };
    let Err(error) = done else { return ExitCode::SUCCESS };
    eprintln!("error: {}", ekstep_view::safe_lines(&error.to_string()));
    ExitCode::FAILURE
}

fn print_definitions() -> Result<(), Fatal> {
    Ok(std::io::stdout().write_all(api::definitions()?.as_bytes())?)
}

/// Loading passes over a cache that cannot be written, but here that is the whole task.
fn compile() -> Result<(), Fatal> {
    let folder = Component::cache_dir().ok_or("set EKSTEP_CACHE_DIR")?;
    let unusable =
        || format!("{} must be a folder that this user alone can write", folder.display());
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(|_| unusable())?;
    Component::load_with_cache(ekstep_embedded::COMPONENT, Some(&folder))?;
    folder.read_dir()?.next().map(drop).ok_or_else(|| unusable().into())
}

fn run(settings: Settings) -> Result<(), Fatal> {
    console::set_colors_enabled(false);
    // Only our own events are logged, because those of the AWS SDK can hold keys.
    let requests = if settings.verbose { Level::DEBUG } else { Level::INFO };
    let ours = Targets::new()
        .with_target("ekstep_operator", Level::INFO)
        .with_target("ekstep_host", requests);
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false);
    let lines = lines.with_target(false).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(ours).with(lines).init();

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.thread_stack_size(STACK_BYTES).thread_keep_alive(IDLE_THREAD_LIFE);
    let runtime = runtime.enable_all().build()?;
    let result = runtime.block_on(operator::run(settings));
    // Dropping the runtime would wait for a pass that was given up on.
    runtime.shutdown_background();
    result
}

/// The API server's own words if it gave any, which `kube` would follow with a dump of its reply.
fn describe(error: &(dyn Error + 'static)) -> String {
    let mut causes = std::iter::successors(Some(error), |&error| error.source());
    match causes.find_map(|cause| cause.downcast_ref::<kube::Error>()) {
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => error.to_string(),
    }
}
