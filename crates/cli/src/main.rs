//! The `ekstep` command: arguments and presentation. `docs/commands.md` describes it.

mod args;
mod commands;
mod components;
mod failure;
mod files;
mod help;
mod interrupt;
mod rehearsal;
mod session;
mod simulated;
mod states;
mod view;

use std::process::ExitCode;

use clap::FromArgMatches;

use crate::args::Cli;
use crate::failure::Failure;

/// A plan makes and frees many small JSON values, which this does faster than the system.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli =
        match help::command().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches))
        {
            Ok(cli) => cli,
            Err(usage) => return show_usage(&usage),
        };
    if cli.shared.verbose {
        view::show_requests();
    }
    let as_json = cli.shared.json;
    match run(cli) {
        Ok(code) => unless_output_was_lost(code),
        Err(failure) => {
            failure.show(as_json);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> Result<ExitCode, Failure> {
    let threads = ekstep_engine::useful_threads();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(commands::run(cli));
    // Dropping the runtime would wait for a name look-up or an exec plugin that was given up on.
    runtime.shutdown_background();
    result
}

/// Shows the help, the version, or what is wrong with the command line.
fn show_usage(usage: &clap::Error) -> ExitCode {
    let text = usage.render();
    let paint = |in_color: bool| if in_color { text.ansi().to_string() } else { text.to_string() };
    if usage.use_stderr() {
        view::err(paint(console::colors_enabled_stderr()).trim_end());
        // Clap would exit with 2, which here means that changes are pending.
        return ExitCode::FAILURE;
    }
    view::out(paint(console::colors_enabled()).trim_end());
    unless_output_was_lost(ExitCode::SUCCESS)
}

fn unless_output_was_lost(code: ExitCode) -> ExitCode {
    let Err(error) = view::ensure_shown() else { return code };
    // The result has been written as far as it could be, and `--json` promises one document.
    failure::show_errors([(None, &error)].into_iter());
    ExitCode::FAILURE
}
