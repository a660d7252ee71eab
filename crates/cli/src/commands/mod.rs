//! What each command does.

mod cluster;
mod component;
mod lookup;
mod replay;
mod sim;
mod stack;

use std::process::ExitCode;

use ekstep_engine::Goal;

use crate::args::{Cli, Command};
use crate::failure::Failure;
use crate::session::Session;

type Done = Result<ExitCode, Failure>;

const SUCCESS: Done = Ok(ExitCode::SUCCESS);

pub async fn run(Cli { command, shared }: Cli) -> Done {
    let session = || Session::start(&shared);
    match command {
        Command::Check(file) => stack::check(&session().await?, &file),
        Command::Plan { target, detailed_exitcode } => {
            stack::plan(&session().await?, &target, detailed_exitcode).await
        }
        Command::Apply(change) => stack::change(&session().await?, &change, Goal::Apply).await,
        Command::Destroy(change) => stack::change(&session().await?, &change, Goal::Destroy).await,
        Command::List { kind, region } => {
            lookup::list(&session().await?, &kind, region.as_deref()).await
        }
        Command::Import { cluster, stack, out } => {
            cluster::import(&session().await?, &cluster, stack.as_deref(), out.as_deref()).await
        }
        Command::Kubeconfig { cluster, out } => {
            cluster::kubeconfig(&session().await?, &cluster, out.as_deref()).await
        }
        Command::Token(cluster) => cluster::token(&shared, &cluster).await,
        Command::Output { name } => lookup::output(&shared, name.as_deref()).await,
        Command::Schema { kind } => lookup::schema(&session().await?, kind.as_deref()),
        Command::Completions { shell } => lookup::completions(shell),
        Command::Component { out } => component::write(&shared, &out),
        Command::Inspect { source } => component::inspect(&shared, source.as_deref()).await,
        Command::Push { reference } => component::push(&shared, &reference).await,
        Command::Replay { file, timeline } => replay::replay(&shared, &file, timeline).await,
        Command::IamPolicy { file, read_only } => {
            stack::iam_policy(&session().await?, &file, read_only)
        }
        Command::Sim { listen } => sim::serve(&shared, &listen).await,
    }
}
