//! What each command does.

mod lookup;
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
        Command::Check(file) => stack::check(&session()?, &file),
        Command::Plan { target, detailed_exitcode } => {
            stack::plan(&session()?, &target, detailed_exitcode).await
        }
        Command::Apply(change) => stack::change(&session()?, &change, Goal::Apply).await,
        Command::Destroy(change) => stack::change(&session()?, &change, Goal::Destroy).await,
        Command::List { kind } => lookup::list(&session()?, &kind).await,
        Command::Output { name } => lookup::output(&shared, name.as_deref()),
        Command::Schema { kind } => lookup::schema(&session()?, kind.as_deref()),
        Command::Completions { shell } => lookup::completions(shell),
        Command::Component { out } => lookup::component(&out),
        Command::Sim { listen } => sim::serve(&shared, &listen).await,
    }
}
