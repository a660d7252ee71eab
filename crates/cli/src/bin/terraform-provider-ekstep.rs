//! The program that Terraform and OpenTofu start. `docs/terraform.md` describes it.

use std::io::Write;
use std::process::ExitCode;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = ekstep_terraform::serve(ekstep_embedded::COMPONENT).await else {
        return ExitCode::SUCCESS;
    };
    // If this cannot be written either, the exit code is all that is left to say it.
    let _ = writeln!(std::io::stderr(), "error: {error}");
    ExitCode::FAILURE
}
