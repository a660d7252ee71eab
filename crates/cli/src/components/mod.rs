//! Getting a component that is not built in: where from, who signed it, and who consented to it.

pub mod approval;
mod cache;
pub mod registry;
mod signature;

use std::fs::File;
use std::io::{self, Read};

use ekstep_engine::ComponentRequest;
use ekstep_host::typed::{Wasm, digest};
use ekstep_host::{Code, Component, Error, Limits};

use self::registry::Artifact;
pub use self::signature::PublicKey;
use self::signature::{LARGEST_SIGNATURE, Signature};
use crate::args::Shared;
use crate::failure::about;

const LARGEST_COMPONENT: usize = 64 << 20;

/// Whether a component is the built-in one, wherever its bytes came from.
pub fn is_built_in(wasm: &Wasm) -> bool {
    wasm.digest() == ekstep_embedded::DIGEST
}

impl Shared {
    /// The component that `source` names, or else the built-in one.
    pub async fn wasm(&self, source: Option<&str>) -> Result<Wasm, Error> {
        match source {
            Some(source) => Ok(Wasm::new(fetch(source, None, self.verify_key.as_slice()).await?)),
            None => Ok(Wasm::embedded(ekstep_embedded::COMPONENT, ekstep_embedded::DIGEST)),
        }
    }

    /// A run that checked no signature must not pass for one that did.
    pub fn require_use_for_key(&self, names_a_component: bool) -> Result<(), Error> {
        if self.verify_key.is_none() || names_a_component || self.component.is_some() {
            return Ok(());
        }
        Err(Error::of(Code::BadSignature, "the built-in component has no signature to verify")
            .with_hint("name a signed one with --component, or leave --verify-key out"))
    }

    /// Loads a component that a stack asks for. The user must have consented to it already.
    pub async fn requested_component(
        &self,
        request: &ComponentRequest,
    ) -> Result<Component, Error> {
        let mut keys = vec![PublicKey::of(request)?];
        keys.extend(self.verify_key.clone());
        let bytes = fetch(&request.place, Some(&request.pin), &keys).await?;
        Ok(within_usual_limits(Component::load(&bytes)?))
    }
}

/// The wider limits for large inputs are for sets of manifests, and no stranger needs them.
pub fn within_usual_limits(component: Component) -> Component {
    component.with_limits(Limits::default())
}

/// Reads a file or pulls an artifact. It fails unless each of `keys` has signed that.
async fn fetch(place: &str, pin: Option<&str>, keys: &[PublicKey]) -> Result<Vec<u8>, Error> {
    if place.starts_with("oci://") {
        let url = pin.map_or_else(|| place.to_owned(), |pin| format!("{place}@{pin}"));
        let artifact = Artifact::find(&url).await?;
        for key in keys {
            verify_artifact(&artifact, key).await?;
        }
        return artifact.component().await;
    }
    let bytes = read(place, LARGEST_COMPONENT).map_err(about(place))?;
    if let Some(pin) = pin.filter(|&pin| pin != digest(&bytes)) {
        let message = format!("{place} is pinned to {pin}, and has the digest {}", digest(&bytes));
        return Err(Error::of(Code::BadComponent, message));
    }
    keys.iter().try_for_each(|key| verify_file(place, &bytes, key))?;
    Ok(bytes)
}

/// One byte past the limit is enough for the reader of the bytes to refuse them.
fn read(path: &str, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn verify_file(path: &str, bytes: &[u8], key: &PublicKey) -> Result<(), Error> {
    let bundle_path = format!("{path}.sigstore.json");
    let bundle = read(&bundle_path, LARGEST_SIGNATURE).map_err(|error| {
        unsigned(path, key, &format!("{bundle_path}: {error}")).with_hint(format!(
            "sign it with `cosign sign-blob --key KEY --bundle {bundle_path} {path}`"
        ))
    })?;
    key.verify_file(bytes, &bundle).map_err(|flaw| unsigned(path, key, &flaw.to_string()))
}

/// A signature that has passed is kept, and checked again each time, so a pinned artifact needs no
/// registry.
async fn verify_artifact(artifact: &Artifact, key: &PublicKey) -> Result<(), Error> {
    let verify = |signature: &Signature| key.verify_manifest(&artifact.digest, signature);
    let slot = digest(format!("{} {}", artifact.digest, key.fingerprint()).as_bytes());
    if cache::signature(&slot).is_some_and(|signature| verify(&signature).is_ok()) {
        return Ok(());
    }
    let mut flaws = Vec::new();
    for signature in artifact.signatures().await? {
        match verify(&signature) {
            Ok(()) => {
                cache::keep_signature(&slot, &signature);
                return Ok(());
            }
            Err(flaw) => flaws.push(flaw),
        }
    }
    let nearest_miss = flaws.into_iter().max().map(|flaw| flaw.to_string());
    Err(unsigned(&artifact.url, key, nearest_miss.as_deref().unwrap_or("it has no signature")))
}

fn unsigned(source: &str, key: &PublicKey, why: &str) -> Error {
    let message = format!("{source} is not signed by the key {}: {why}", key.fingerprint());
    Error::of(Code::BadSignature, message)
}
