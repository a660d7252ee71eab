//! A Terraform provider for the component in the file that `COMPONENT` names. The tests use it to
//! run the provider with the component of an earlier release.

use std::error::Error;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::var_os("COMPONENT").ok_or("set COMPONENT to the component's file")?;
    ekstep_terraform::serve(&ekstep_host::typed::Wasm::new(std::fs::read(path)?)).await
}
