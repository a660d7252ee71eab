//! The program that Terraform and OpenTofu start. `docs/terraform.md` describes it.

use std::io::Write;
use std::process::ExitCode;

use ekstep_host::typed::Wasm;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let component = Wasm::embedded(ekstep_embedded::COMPONENT, ekstep_embedded::DIGEST);
    let Err(error) = ekstep_terraform::serve(&component).await else {
        return ExitCode::SUCCESS;
    };
    // If this cannot be written either, the exit code is all that is left to say it.
    let _ = writeln!(std::io::stderr(), "error: {error}");
    ExitCode::FAILURE
}
