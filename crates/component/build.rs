//! Generates the manifest and its schemas, so that the component holds their text and not the
//! much larger code that makes it.

#[path = "src/kinds.rs"]
mod kinds;

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let (manifest, schemas) = ekstep_resource::provider::generate(kinds::FAMILIES);
    let code =
        format!("Provider {{ kinds: &KINDS, manifest: {manifest:?}, schemas: &{schemas:?} }}");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("provider.rs"), code)
}
