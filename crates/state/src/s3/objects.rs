//! The requests of an S3 store, and what it does when one fails.

use std::sync::Arc;

use ekstep_protocol::presigned::withhold;
use object_store::path::Path;
use object_store::{
    Error as Fault, ObjectStore, ObjectStoreExt, PutMode, PutPayload, UpdateVersion,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::head::{FORMAT, Head, Header};
use crate::{Error, Timer};

pub(super) const HEAD: &str = "state.json";
const PROBE: &str = "probe";

/// The pauses between the tries of one request.
const PAUSES_MS: [u64; 6] = [100, 300, 1_000, 2_000, 4_000, 8_000];

/// The objects of one state.
pub(super) struct Objects {
    pub store: Arc<dyn ObjectStore>,
    pub folder: Path,
    pub location: String,
    pub timer: Arc<dyn Timer>,
}

/// A head as the bucket holds it.
#[derive(Clone)]
pub(super) struct Stored {
    pub head: Head,
    pub etag: String,
    pub bytes: usize,
}

/// How a conditional write of the head ended.
pub(super) enum Swap {
    Done(Stored),
    /// The bucket holds another head than the one that the write expected, or none.
    Outrun(Option<Stored>),
}

impl Objects {
    fn key(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }

    /// Sends a request that does no harm when it is sent twice, until it is answered.
    pub async fn persist<T, F>(&self, request: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            match request().await {
                Ok(reply) => return Ok(reply),
                Err(fault) => self.pause_after(&fault, &mut pauses).await?,
            }
        }
    }

    async fn pause_after(
        &self,
        fault: &Fault,
        pauses: &mut impl Iterator<Item = u64>,
    ) -> Result<(), Error> {
        match pauses.next().filter(|_| may_pass(fault)) {
            Some(pause_ms) => {
                self.timer.sleep(pause_ms).await;
                Ok(())
            }
            None => Err(self.unusable(describe(fault))),
        }
    }

    /// An object's body and ETag, unless the bucket says that it has no such key.
    async fn get(&self, name: &str) -> Result<Option<(Vec<u8>, Option<String>)>, Error> {
        let key = self.key(name);
        self.persist(|| async {
            match self.store.get(&key).await {
                Ok(reply) => {
                    let etag = reply.meta.e_tag.clone();
                    Ok(Some((reply.bytes().await?.into(), etag)))
                }
                // A misspelt bucket and a proxy answer 404 too, and neither is an empty state.
                Err(fault) if element(&fault, "Code").as_deref() == Some("NoSuchKey") => Ok(None),
                Err(fault) => Err(fault),
            }
        })
        .await
    }

    pub async fn head(&self) -> Result<Option<Stored>, Error> {
        let Some((body, etag)) = self.get(HEAD).await? else { return Ok(None) };
        let Header { format } = self.parse(HEAD, &body)?;
        if format != FORMAT {
            let location = self.location.clone();
            return Err(Error::NewerFormat { location, found: format, known: FORMAT });
        }
        let (head, etag) = (self.parse(HEAD, &body)?, self.require_etag(etag)?);
        Ok(Some(Stored { head, etag, bytes: body.len() }))
    }

    pub async fn part<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        self.get(name).await?.map(|(body, _)| self.parse(name, &body)).transpose()
    }

    pub async fn put(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let (key, body) = (self.key(name), self.body(value)?);
        self.persist(|| self.store.put(&key, body.clone())).await.map(drop)
    }

    /// A part that nothing names is only litter, so a failure is not worth the user's attention.
    pub async fn discard(&self, name: &str) {
        let _ = self.store.delete(&self.key(name)).await;
    }

    /// Writes `head` if the bucket still holds the one with the ETag `expected`, or none.
    pub async fn swap(&self, expected: Option<&str>, head: Head) -> Result<Swap, Error> {
        let head = Head { format: FORMAT, nonce: crate::run::nonce(), ..head };
        let (key, body) = (self.key(HEAD), self.body(&head)?);
        let mode = expected.map_or(PutMode::Create, if_match);
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            let fault = match self.store.put_opts(&key, body.clone(), mode.clone().into()).await {
                Ok(reply) => {
                    let etag = self.require_etag(reply.e_tag)?;
                    return Ok(Swap::Done(Stored { head, etag, bytes: body.content_length() }));
                }
                Err(fault) => fault,
            };
            // Even a failed condition may be our own doing, if the reply to an earlier try was lost.
            match self.head().await? {
                Some(stored) if stored.head.nonce == head.nonce => return Ok(Swap::Done(stored)),
                stored if stored.as_ref().map(|it| &*it.etag) != expected => {
                    return Ok(Swap::Outrun(stored));
                }
                _ => self.pause_after(&fault, &mut pauses).await?,
            }
        }
    }

    /// Fails unless the server refuses two writes whose conditions do not hold.
    pub async fn require_conditions(&self) -> Result<(), Error> {
        self.put(PROBE, &"ekstep writes this to check that the bucket honours conditions").await?;
        let key = self.key(PROBE);
        let require = async |condition, mode: PutMode| {
            let is_refused = self.persist(|| async {
                match self.store.put_opts(&key, PutPayload::new(), mode.clone().into()).await {
                    Ok(_) => Ok(false),
                    Err(Fault::AlreadyExists { .. } | Fault::Precondition { .. }) => Ok(true),
                    Err(fault) => Err(fault),
                }
            });
            if is_refused.await? {
                return Ok(());
            }
            Err(Error::IgnoresConditions { location: self.location.clone(), condition })
        };
        let wrong_etag = if_match("\"00000000000000000000000000000000\"");
        tokio::try_join!(require("If-None-Match", PutMode::Create), require("If-Match", wrong_etag))
            .map(drop)
    }

    fn body(&self, value: &impl Serialize) -> Result<PutPayload, Error> {
        let text =
            serde_json::to_string(value).map_err(|cause| self.unusable(cause.to_string()))?;
        Ok(withhold(&text).into_owned().into())
    }

    fn parse<T: DeserializeOwned>(&self, name: &str, body: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|cause| self.damaged(format!("{name}: {cause}")))
    }

    fn require_etag(&self, etag: Option<String>) -> Result<String, Error> {
        etag.ok_or_else(|| self.unusable("its server gives no ETag".into()))
    }

    pub fn damaged(&self, cause: String) -> Error {
        Error::Damaged { location: self.location.clone(), cause }
    }

    pub fn unusable(&self, cause: String) -> Error {
        Error::Unusable { location: self.location.clone(), cause }
    }
}

fn if_match(etag: &str) -> PutMode {
    PutMode::Update(UpdateVersion { e_tag: Some(etag.into()), version: None })
}

/// Whether trying again can help. A 409 comes as `AlreadyExists`, and asks for just that.
fn may_pass(fault: &Fault) -> bool {
    let is_lasting = matches!(
        fault,
        Fault::PermissionDenied { .. } | Fault::Unauthenticated { .. } | Fault::NotFound { .. }
    );
    !is_lasting
}

/// S3's own words where it gave any, or else the first cause.
fn describe(fault: &Fault) -> String {
    if let Some(code) = element(fault, "Code") {
        return format!("{code}: {}", element(fault, "Message").unwrap_or_default());
    }
    let causes = std::iter::successors(Some(fault as &dyn std::error::Error), |it| it.source());
    causes.last().unwrap_or(fault).to_string()
}

/// `object_store` passes the XML of an error on only as a part of its message.
fn element(fault: &Fault, name: &str) -> Option<String> {
    let text = fault.to_string();
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0.to_owned())
}
