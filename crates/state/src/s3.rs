//! The objects of a shared state as keys in an S3 bucket.

use std::sync::Arc;

use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, PutPayload, UpdateVersion};

use crate::shelf::{Fault, HEAD, Object, Shelf};

const PROBE: &str = "probe";

/// A folder of a bucket.
pub(crate) struct S3 {
    pub store: Arc<dyn ObjectStore>,
    pub folder: Path,
}

impl S3 {
    fn key(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }

    /// The two folder names of each state that is two levels below this folder.
    pub async fn states_below(&self) -> Result<Vec<(String, String)>, Fault> {
        let all: Vec<_> = self.store.list(Some(&self.folder)).try_collect().await?;
        let names = |key: &Path| {
            let parts: Vec<_> =
                key.prefix_match(&self.folder)?.map(|it| it.as_ref().to_owned()).collect();
            let [stack, stage, name] = parts.try_into().ok()?;
            (name == HEAD).then_some((stack, stage))
        };
        Ok(all.iter().filter_map(|object| names(&object.location)).collect())
    }

    /// Whether the server lets a write through whose condition does not hold.
    async fn ignores(&self, mode: PutMode) -> Result<bool, Fault> {
        match self.store.put_opts(&self.key(PROBE), PutPayload::new(), mode.into()).await {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

impl Shelf for S3 {
    fn get<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Object>, Fault>> {
        Box::pin(async move {
            match self.store.get(&self.key(name)).await {
                Ok(reply) => {
                    let version = require_etag(reply.meta.e_tag.clone())?;
                    Ok(Some(Object { body: reply.bytes().await?.into(), version }))
                }
                // A misspelt bucket and a proxy answer 404 too, and neither is an empty state.
                Err(error) if element(&error, "Code").as_deref() == Some("NoSuchKey") => Ok(None),
                Err(error) => Err(error.into()),
            }
        })
    }

    fn put<'a>(&'a self, name: &'a str, body: &'a [u8]) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            self.store.put(&self.key(name), body.to_vec().into()).await?;
            Ok(())
        })
    }

    fn swap<'a>(
        &'a self,
        expected: Option<&'a str>,
        body: &'a [u8],
    ) -> BoxFuture<'a, Result<String, Fault>> {
        Box::pin(async move {
            let (key, mode) = (self.key(HEAD), expected.map_or(PutMode::Create, if_match));
            require_etag(self.store.put_opts(&key, body.to_vec().into(), mode.into()).await?.e_tag)
        })
    }

    fn remove<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async { Ok(()) })
    }

    fn litter(&self, parts: Vec<String>) -> BoxFuture<'_, Result<Vec<String>, Fault>> {
        Box::pin(async { Ok(parts) })
    }

    fn discard<'a>(&'a self, part: &'a str) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move { Ok(self.store.delete(&self.key(part)).await?) })
    }

    fn ignored_condition(&self) -> BoxFuture<'_, Result<Option<&'static str>, Fault>> {
        Box::pin(async {
            let text = r#""ekstep writes this to check that the bucket honours conditions""#;
            self.put(PROBE, text.as_bytes()).await?;
            let wrong_etag = if_match("\"00000000000000000000000000000000\"");
            Ok(match tokio::try_join!(self.ignores(PutMode::Create), self.ignores(wrong_etag))? {
                (true, _) => Some("If-None-Match"),
                (false, true) => Some("If-Match"),
                (false, false) => None,
            })
        })
    }
}

fn require_etag(etag: Option<String>) -> Result<String, Fault> {
    etag.ok_or_else(|| Fault::Lasting("its server gives no ETag".into()))
}

fn if_match(etag: &str) -> PutMode {
    PutMode::Update(UpdateVersion { e_tag: Some(etag.into()), version: None })
}

impl From<Error> for Fault {
    /// A 409 comes as `AlreadyExists`, and asks for another try.
    fn from(error: Error) -> Self {
        match error {
            Error::PermissionDenied { .. }
            | Error::Unauthenticated { .. }
            | Error::NotFound { .. } => Fault::Lasting(describe(&error)),
            _ => Fault::Passing(describe(&error)),
        }
    }
}

/// S3's own words where it gave any, or else the first cause.
fn describe(error: &Error) -> String {
    match element(error, "Code") {
        Some(code) => format!("{code}: {}", element(error, "Message").unwrap_or_default()),
        None => crate::error::first_cause(error),
    }
}

/// `object_store` passes the XML of an error on only as a part of its message.
fn element(error: &Error, name: &str) -> Option<String> {
    let text = error.to_string();
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0.to_owned())
}
