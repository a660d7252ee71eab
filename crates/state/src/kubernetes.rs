//! The objects of a shared state as Secrets in a Kubernetes namespace.
//!
//! An object is compressed. If it is still too large for one Secret, the rest goes into further
//! ones, its chunks. Those are written first and under new names, so the one write that names them
//! switches the whole object at once.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;

use data_encoding::HEXLOWER;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use futures_util::future::BoxFuture;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, ListParams, ObjectMeta, PostParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use sha2::{Digest, Sha256};

use crate::StateName;
use crate::run::nonce;
use crate::shelf::{Fault, HEAD, Object, Shelf};

/// The type of each Secret that holds some of a state.
pub const SECRET_TYPE: &str = "ekstep.dev/state";

/// This label tells the Secrets of one state from those of another.
const STATE: &str = "ekstep.dev/state";
/// This label is `head`, `part` or `chunk`.
const ROLE: &str = "ekstep.dev/role";
const STACK: &str = "ekstep.dev/stack";
const STAGE: &str = "ekstep.dev/stage";
/// This annotation lists the names of an object's chunks, in order.
const CHUNKS: &str = "ekstep.dev/chunks";
const KEY: &str = "json.gz";

/// A Secret holds at most 1 MiB.
const CHUNK_BYTES: usize = 768 << 10;
/// A request that hangs must be given up and sent again well before the lease lapses.
const TIMEOUT: Duration = Duration::from_secs(8);

/// The Secrets of one state.
pub(crate) struct Secrets {
    api: Api<Secret>,
    state: StateName,
    /// A stack's name may hold anything, so this stands for it in labels.
    hash: String,
}

impl Secrets {
    pub fn new(client: Client, namespace: &str, state: &StateName) -> Self {
        let hash = HEXLOWER.encode(&Sha256::digest(state.path())[..16]);
        Secrets { api: Api::namespaced(client, namespace), state: state.clone(), hash }
    }

    /// The states that a namespace holds.
    pub async fn states_in(client: &Client, namespace: &str) -> Result<Vec<StateName>, Fault> {
        let api = Api::<Secret>::namespaced(client.clone(), namespace);
        let heads = ListParams::default().labels(&format!("{ROLE}=head"));
        let name = |annotations: &BTreeMap<String, String>| {
            let (stack, stage) = (annotations.get(STACK)?.clone(), annotations.get(STAGE)?.clone());
            Some(StateName { stack, stage })
        };
        let found = in_time(api.list_metadata(&heads)).await?;
        Ok(found.iter().filter_map(|head| name(head.annotations())).collect())
    }

    fn name_of(&self, object: &str) -> String {
        match object {
            HEAD => format!("ekstep-{}", self.hash),
            _ => format!("ekstep-{}-{object}", self.hash),
        }
    }

    fn secret(&self, object: &str, role: &str, bytes: &[u8]) -> Secret {
        let map = |pairs: [(&str, &str); 2]| {
            Some(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
        };
        Secret {
            metadata: ObjectMeta {
                name: Some(self.name_of(object)),
                labels: map([(STATE, &self.hash), (ROLE, role)]),
                annotations: map([(STACK, &self.state.stack), (STAGE, &self.state.stage)]),
                ..ObjectMeta::default()
            },
            type_: Some(SECRET_TYPE.into()),
            data: Some([(KEY.into(), ByteString(bytes.into()))].into()),
            ..Secret::default()
        }
    }

    /// Writes an object's chunks, and returns the Secret that names them.
    async fn prepare(&self, object: &str, role: &str, body: &[u8]) -> Result<Secret, Fault> {
        let mut compressed = Vec::new();
        let compressing = GzEncoder::new(body, Compression::fast()).read_to_end(&mut compressed);
        compressing.map_err(|cause| Fault::Lasting(cause.to_string()))?;
        let (first, rest) = compressed.split_at(compressed.len().min(CHUNK_BYTES));
        let mut names = Vec::new();
        for bytes in rest.chunks(CHUNK_BYTES) {
            let chunk = self.secret(&format!("chunk-{}", nonce()), "chunk", bytes);
            names.push(in_time(self.api.create(&PostParams::default(), &chunk)).await?.name_any());
        }
        let mut secret = self.secret(object, role, first);
        if !names.is_empty() {
            secret.annotations_mut().insert(CHUNKS.into(), names.join(" "));
        }
        Ok(secret)
    }

    async fn read(&self, object: &str) -> Result<Option<Object>, Fault> {
        let name = self.name_of(object);
        let Some(secret) = in_time(self.api.get_opt(&name)).await? else { return Ok(None) };
        let mut compressed = bytes_in(&secret)?.to_vec();
        for chunk in secret.annotations().get(CHUNKS).into_iter().flat_map(|it| it.split(' ')) {
            // A run that has ended meanwhile has deleted it, and the next try then reads its head.
            let missing = || Fault::Passing(format!("the Secret {chunk} is missing"));
            let chunk = in_time(self.api.get_opt(chunk)).await?.ok_or_else(missing)?;
            compressed.extend(bytes_in(&chunk)?);
        }
        let mut body = Vec::new();
        let decompressing = GzDecoder::new(&*compressed).read_to_end(&mut body);
        decompressing.map_err(|cause| Fault::Damage(format!("the Secret {name}: {cause}")))?;
        Ok(Some(Object { body, version: version_of(secret)? }))
    }
}

impl Shelf for Secrets {
    fn get<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Object>, Fault>> {
        Box::pin(self.read(name))
    }

    fn put<'a>(&'a self, name: &'a str, body: &'a [u8]) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            let (part, params) = (self.prepare(name, "part", body).await?, PostParams::default());
            let writing = async {
                match self.api.create(&params, &part).await {
                    Err(kube::Error::Api(status)) if status.is_already_exists() => {
                        self.api.replace(&part.name_any(), &params, &part).await
                    }
                    created => created,
                }
            };
            in_time(writing).await.map(drop)
        })
    }

    fn swap<'a>(
        &'a self,
        expected: Option<&'a str>,
        body: &'a [u8],
    ) -> BoxFuture<'a, Result<String, Fault>> {
        Box::pin(async move {
            let (mut head, params) = (self.prepare(HEAD, "head", body).await?, Default::default());
            head.metadata.resource_version = expected.map(String::from);
            version_of(match expected {
                Some(_) => in_time(self.api.replace(&head.name_any(), &params, &head)).await?,
                None => in_time(self.api.create(&params, &head)).await?,
            })
        })
    }

    fn remove<'a>(&'a self, expected: &'a str) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            let unchanged = Preconditions { resource_version: Some(expected.into()), uid: None };
            let params = DeleteParams::default().preconditions(unchanged);
            in_time(self.api.delete(&self.name_of(HEAD), &params)).await.map(drop)
        })
    }

    /// This also finds what a killed run wrote, and never came to name.
    fn litter(&self, _: Vec<String>) -> BoxFuture<'_, Result<Vec<String>, Fault>> {
        Box::pin(async {
            let labels = format!("{STATE}={},{ROLE}!=head", self.hash);
            let found =
                in_time(self.api.list_metadata(&ListParams::default().labels(&labels))).await?;
            Ok(found.iter().map(ResourceExt::name_any).collect())
        })
    }

    fn discard<'a>(&'a self, secret: &'a str) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async { in_time(self.api.delete(secret, &Default::default())).await.map(drop) })
    }

    fn ignored_condition(&self) -> BoxFuture<'_, Result<Option<&'static str>, Fault>> {
        Box::pin(async { Ok(None) })
    }
}

fn bytes_in(secret: &Secret) -> Result<&[u8], Fault> {
    let bytes = secret.data.as_ref().and_then(|data| data.get(KEY));
    let lacking = || Fault::Damage(format!("the Secret {} lacks `{KEY}`", secret.name_any()));
    Ok(&bytes.ok_or_else(lacking)?.0)
}

fn version_of(secret: Secret) -> Result<String, Fault> {
    let lacking = || Fault::Lasting("its server gives no resourceVersion".into());
    secret.metadata.resource_version.ok_or_else(lacking)
}

async fn in_time<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Fault> {
    match tokio::time::timeout(TIMEOUT, request).await {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(kube::Error::Api(status))) if matches!(status.code, 400..=404 | 413 | 422) => {
            Err(Fault::Lasting(status.message))
        }
        Ok(Err(kube::Error::Api(status))) => Err(Fault::Passing(status.message)),
        // The library's own message would quote what an exec plugin has printed.
        Ok(Err(kube::Error::Auth(_))) => Err(Fault::Lasting("there are no credentials".into())),
        Ok(Err(error)) => Err(Fault::Passing(crate::error::first_cause(&error))),
        Err(_) => Err(Fault::Passing("no reply came in time".into())),
    }
}
