//! Components in OCI registries, in the CNCF's layout for Wasm artifacts.

use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use ekstep_host::{Code, Component, Error};
use futures_util::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::{Value, json};

use super::signature::{LARGEST_SIGNATURE, Signature};
use super::{LARGEST_COMPONENT, cache, digest};
use crate::view;

/// Each takes two requests to look at.
const MOST_SIGNATURES: usize = 100;
const PIN: &str = "a reference takes the digest that `push` prints, and not that of `inspect`";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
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

/// A component's manifest in a registry.
pub(super) struct Artifact {
    pub url: String,
    /// The manifest's digest, which is what a reference is pinned to and what a key signs.
    pub digest: String,
    reference: Reference,
    layer: String,
}

/// One repository, with the user's login.
struct Repository<'a> {
    url: &'a str,
    reference: &'a Reference,
    client: Client,
    auth: RegistryAuth,
}

impl Artifact {
    /// One that is pinned by digest and cached needs no registry.
    pub async fn find(url: &str) -> Result<Self, Error> {
        let reference = parse(url)?;
        let manifest = match reference.digest().and_then(cache::blob) {
            Some(manifest) => manifest,
            None => {
                let found = Repository::open(url, &reference).await?.manifest(&reference).await?;
                let found = found.inspect(|manifest| cache::keep_blob(manifest));
                found.ok_or_else(|| {
                    failed(url, "the registry has no such artifact").with_hint(PIN)
                })?
            }
        };
        let digest = digest(&manifest);
        if reference.digest().is_none() {
            view::warn(&format!("a tag can move; pin it as {}", pinned(&reference, &digest)));
        }
        let layer = layer_digest(&manifest).ok_or_else(|| {
            failed(url, "it is not a Wasm artifact with one layer").with_hint(PIN)
        })?;
        Ok(Artifact { url: url.into(), digest, reference, layer })
    }

    pub async fn component(&self) -> Result<Vec<u8>, Error> {
        if let Some(bytes) = cache::blob(&self.layer) {
            return Ok(bytes);
        }
        let repository = Repository::open(&self.url, &self.reference).await?;
        repository.blob(&self.layer, LARGEST_COMPONENT).await.inspect(|it| cache::keep_blob(it))
    }

    /// Those among its referrers, and those under the tag of the older form.
    pub async fn signatures(&self) -> Result<Vec<Signature>, Error> {
        let repository = Repository::open(&self.url, &self.reference).await?;
        let (registry, name) = (self.reference.registry(), self.reference.repository());
        let at = |digest: &str| Reference::with_digest(registry.into(), name.into(), digest.into());
        // Where a registry lacks the API for referrers, their index does not say of what type they are.
        let index = repository.client.pull_referrers(&at(&self.digest), None).await;
        let referrers = index.map_err(|error| failed(&self.url, error))?.manifests;
        let tag = format!("{}.sig", self.digest.replace(':', "-"));
        let mut holders = vec![Reference::with_tag(registry.into(), name.into(), tag)];
        let manifests = referrers.iter().filter(|referrer| referrer.media_type == MANIFEST_TYPE);
        holders.extend(manifests.take(MOST_SIGNATURES).map(|referrer| at(&referrer.digest)));

        let mut signatures = Vec::new();
        for holder in holders {
            let Some(manifest) = repository.manifest(&holder).await? else { continue };
            let manifest: Value =
                serde_json::from_slice(&manifest).map_err(|error| failed(&self.url, error))?;
            let layers = manifest["layers"].as_array().into_iter().flatten();
            for layer in layers.take(MOST_SIGNATURES - signatures.len()) {
                signatures.extend(repository.signature(layer).await?);
            }
        }
        Ok(signatures)
    }
}

impl<'a> Repository<'a> {
    async fn open(url: &'a str, reference: &'a Reference) -> Result<Self, Error> {
        let (client, auth) = connect(reference)?;
        client.store_auth_if_needed(reference.resolve_registry(), &auth).await;
        Ok(Repository { url, reference, client, auth })
    }

    /// Gives nothing if the registry has no such manifest.
    async fn manifest(&self, reference: &Reference) -> Result<Option<Vec<u8>>, Error> {
        match self.client.pull_manifest_raw(reference, &self.auth, &[MANIFEST_TYPE]).await {
            Ok((manifest, _)) => {
                reference.digest().map_or(Ok(()), |wanted| self.require(wanted, &manifest))?;
                Ok(Some(manifest.into()))
            }
            Err(error) if is_not_found(&error) => Ok(None),
            Err(error) => Err(failed(self.url, error)),
        }
    }

    /// Gives nothing for a layer that is no signature, such as a bill of materials.
    async fn signature(&self, layer: &Value) -> Result<Option<Signature>, Error> {
        let detached = layer["annotations"][SIGNATURE_ANNOTATION].as_str();
        let is_signature = detached.is_some() || layer["mediaType"] == BUNDLE_TYPE;
        // A bundle may also attest to a large document.
        let is_small = layer["size"].as_u64().is_some_and(|size| size <= LARGEST_SIGNATURE as u64);
        let digest = layer["digest"].as_str().filter(|digest| cache::hex(digest).is_some());
        let Some(digest) = digest.filter(|_| is_signature && is_small) else { return Ok(None) };
        let text = String::from_utf8_lossy(&self.blob(digest, LARGEST_SIGNATURE).await?).into();
        Ok(Some(match detached {
            Some(signature) => Signature::Detached { payload: text, signature: signature.into() },
            None => Signature::Bundle(text),
        }))
    }

    async fn blob(&self, digest: &str, limit: usize) -> Result<Vec<u8>, Error> {
        let pulling = self.client.pull_blob_stream(self.reference, digest).await;
        let mut stream = pulling.map_err(|error| failed(self.url, error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = stream.next().await {
            bytes.extend_from_slice(&chunk.map_err(|error| failed(self.url, error))?);
            if bytes.len() > limit {
                return Err(failed(self.url, format!("it is larger than {} MiB", limit >> 20)));
            }
        }
        self.require(digest, &bytes).map(|()| bytes)
    }

    fn require(&self, wanted: &str, bytes: &[u8]) -> Result<(), Error> {
        match digest(bytes) {
            found if found == wanted => Ok(()),
            found => Err(failed(self.url, format!("the registry sent {found} for {wanted}"))),
        }
    }
}

fn is_not_found(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|it| matches!(it.code, OciErrorCode::ManifestUnknown | OciErrorCode::NotFound)),
        OciDistributionError::ServerError { code, .. } => *code == 404,
        _ => false,
    }
}

fn parse(url: &str) -> Result<Reference, Error> {
    let reference =
        url.strip_prefix("oci://").ok_or_else(|| failed(url, "a reference starts with oci://"))?;
    let parsed: Reference = reference.parse().map_err(|error| failed(url, error))?;
    // Docker would take a bare name for one of its own Hub's.
    if !reference.starts_with(&format!("{}/", parsed.registry())) {
        return Err(failed(
            url,
            "name the registry, as in oci://registry.example.com/ekstep:0.2.0",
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
    layer["digest"]
        .as_str()
        .filter(|digest| is_wasm && cache::hex(digest).is_some())
        .map(String::from)
}

fn failed(url: &str, cause: impl std::fmt::Display) -> Error {
    Error::of(Code::Registry, format!("{url}: {cause}"))
}
