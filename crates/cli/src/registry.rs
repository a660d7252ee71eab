//! Components in OCI registries, in the CNCF's layout for Wasm artifacts.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use ekstep_host::{Code, Component, Error};
use futures_util::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, ImageLayer};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::{Value, json};

use crate::view;

pub const LARGEST_BLOB: usize = 64 << 20;
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

/// Publishes `bytes` and returns a reference that is pinned to them.
pub async fn push(url: &str, bytes: &[u8], component: &Component) -> Result<String, Error> {
    let reference = parse(url)?;
    // A fixed date, so that the same component always gets the same digest.
    let config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [digest(bytes)],
        "component": { "imports": [], "exports": component.exports() },
    })
    .to_string();
    let describe = |media_type, blob: &[u8]| json!({ "mediaType": media_type, "digest": digest(blob), "size": blob.len() });
    let mut layer = describe(LAYER_TYPE, bytes);
    layer["annotations"] = json!({ "org.opencontainers.image.title": "ekstep.wasm" });
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": describe(CONFIG_TYPE, config.as_bytes()),
        "layers": [layer],
    })
    .to_string();

    let (client, auth) = connect(&reference)?;
    let upload = async {
        client.auth(&reference, &auth, RegistryOperation::Push).await?;
        for blob in [bytes, config.as_bytes()] {
            client.push_blob(&reference, blob.to_vec(), &digest(blob)).await?;
        }
        let media_type = reqwest::header::HeaderValue::from_static(MANIFEST_TYPE);
        client.push_manifest_raw(&reference, manifest.clone(), media_type).await
    };
    upload.await.map_err(|error| failed(url, error))?;
    Ok(pinned(&reference, &digest(manifest.as_bytes())))
}

/// Fetches a component. One that is pinned by digest and cached needs no registry.
pub async fn pull(url: &str) -> Result<Vec<u8>, Error> {
    let reference = parse(url)?;
    let from_cache = || cached(&layer_digest(&cached(reference.digest()?)?)?);
    if let Some(bytes) = from_cache() {
        return Ok(bytes);
    }
    let (client, auth) = connect(&reference)?;
    let fetched = client.pull_manifest_raw(&reference, &auth, &[MANIFEST_TYPE]).await;
    let (manifest, _) = fetched.map_err(|error| failed(url, error))?;
    match reference.digest() {
        Some(wanted) => keep(url, wanted, &manifest)?,
        None => view::warn(&format!(
            "a tag can move; pin it as {}",
            pinned(&reference, &digest(&manifest))
        )),
    }
    let layer = layer_digest(&manifest)
        .ok_or_else(|| failed(url, "it is not a Wasm artifact with one layer"))?;
    if let Some(bytes) = cached(&layer) {
        return Ok(bytes);
    }
    let mut stream = client
        .pull_blob_stream(&reference, layer.as_str())
        .await
        .map_err(|error| failed(url, error))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = stream.next().await {
        bytes.extend_from_slice(&chunk.map_err(|error| failed(url, error))?);
        if bytes.len() > LARGEST_BLOB {
            return Err(failed(url, "it is larger than 64 MiB"));
        }
    }
    keep(url, &layer, &bytes).map(|()| bytes)
}

fn parse(url: &str) -> Result<Reference, Error> {
    let reference =
        url.strip_prefix("oci://").ok_or_else(|| failed(url, "a reference starts with oci://"))?;
    let parsed: Reference = reference.parse().map_err(|error| failed(url, error))?;
    // Docker would take a bare name for one of its own Hub's.
    if !reference.starts_with(&format!("{}/", parsed.registry())) {
        return Err(failed(
            url,
            "name the registry, as in oci://registry.example.com/ekstep:0.1.0",
        ));
    }
    Ok(parsed)
}

fn pinned(reference: &Reference, digest: &str) -> String {
    format!("oci://{}/{}@{digest}", reference.registry(), reference.repository())
}

fn connect(reference: &Reference) -> Result<(Client, RegistryAuth), Error> {
    let registry = reference.registry();
    // As in Docker, only a registry on this machine may go without TLS.
    let is_local = matches!(registry.split(':').next(), Some("localhost" | "127.0.0.1"));
    let client = Client::try_from(ClientConfig {
        protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(Duration::from_secs(10)),
        read_timeout: Some(Duration::from_secs(60)),
        use_monolithic_push: true,
        ..ClientConfig::default()
    });
    let key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let auth = match docker_credential::get_credential(key) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            RegistryAuth::Basic(user, password)
        }
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic("<token>".into(), token),
        Err(error @ CredentialRetrievalError::CredentialDecodingError) => {
            return Err(failed(registry, error));
        }
        // Without a login, a public registry still answers, and a private one says what is missing.
        Err(_) => RegistryAuth::Anonymous,
    };
    Ok((client.map_err(|error| failed(registry, error))?, auth))
}

fn layer_digest(manifest: &[u8]) -> Option<String> {
    let manifest: Value = serde_json::from_slice(manifest).ok()?;
    let [layer] = manifest["layers"].as_array()?.as_slice() else { return None };
    let is_wasm =
        manifest["config"]["mediaType"] == CONFIG_TYPE && layer["mediaType"] == LAYER_TYPE;
    layer["digest"].as_str().filter(|digest| is_wasm && hex(digest).is_some()).map(String::from)
}

fn digest(bytes: &[u8]) -> String {
    ImageLayer::new(bytes.to_vec(), String::new(), None).sha256_digest()
}

fn hex(digest: &str) -> Option<&str> {
    digest
        .strip_prefix("sha256:")
        .filter(|hex| hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn cache_file(digest: &str) -> Option<PathBuf> {
    Some(Component::cache_dir()?.join("blobs").join(hex(digest)?))
}

/// The cache is believed no more than a registry is.
fn cached(wanted: &str) -> Option<Vec<u8>> {
    std::fs::read(cache_file(wanted)?).ok().filter(|bytes| digest(bytes) == wanted)
}

/// Verifies a blob, and caches it if it can.
fn keep(url: &str, wanted: &str, bytes: &[u8]) -> Result<(), Error> {
    if digest(bytes) != wanted {
        return Err(failed(url, format!("the registry sent {} for {wanted}", digest(bytes))));
    }
    let save = |file: PathBuf| {
        std::fs::create_dir_all(file.parent()?).ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(file.parent()?).ok()?;
        draft.write_all(bytes).ok()?;
        draft.persist(file).ok()
    };
    cache_file(wanted).and_then(save);
    Ok(())
}

fn failed(url: &str, cause: impl std::fmt::Display) -> Error {
    Error::of(Code::Registry, format!("{url}: {cause}"))
}
