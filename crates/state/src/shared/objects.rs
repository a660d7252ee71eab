//! The head and the parts of a shared state, and what happens when a request for one fails.

use std::sync::Arc;

use ekstep_protocol::presigned::withhold;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::WIDTH;
use super::head::{FORMAT, Head, Header};
use crate::retry::{Tries, persist};
use crate::shelf::{Fault, HEAD, Object, Shelf};
use crate::{Error, Timer};

/// The objects of one state.
pub(super) struct Objects {
    pub shelf: Box<dyn Shelf>,
    pub location: String,
    pub timer: Arc<dyn Timer>,
}

/// A head as the server holds it.
#[derive(Clone)]
pub(super) struct Stored {
    pub head: Head,
    pub version: String,
    pub bytes: usize,
}

/// How a conditional write of the head ended.
pub(super) enum Swap {
    Done(Stored),
    /// The server holds another head than the one that the write expected, or none.
    Outrun(Option<Stored>),
}

impl Objects {
    async fn persist<T, F>(&self, request: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        persist(&*self.timer, request).await.map_err(|fault| fault.at(&self.location))
    }

    pub async fn head(&self) -> Result<Option<Stored>, Error> {
        let Some(Object { body, version }) = self.persist(|| self.shelf.get(HEAD)).await? else {
            return Ok(None);
        };
        let Header { format } = self.parse(HEAD, &body)?;
        if format != FORMAT {
            let location = self.location.clone();
            return Err(Error::NewerFormat { location, found: format, known: FORMAT });
        }
        Ok(Some(Stored { head: self.parse(HEAD, &body)?, version, bytes: body.len() }))
    }

    pub async fn part<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let object = self.persist(|| self.shelf.get(name)).await?;
        object.map(|object| self.parse(name, &object.body)).transpose()
    }

    pub async fn put(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let body = self.body(value)?;
        self.persist(|| self.shelf.put(name, &body)).await
    }

    /// What nothing will name any more once `head` has been replaced by one without parts.
    pub async fn litter(&self, head: &Head) -> Result<Vec<String>, Error> {
        self.persist(|| self.shelf.litter(head.part_names().collect())).await
    }

    /// Litter does no harm, so a failure is not worth the user's attention.
    pub async fn discard(&self, litter: Vec<String>) {
        let discard = |name: String| async move { self.shelf.discard(&name).await };
        stream::iter(litter).map(discard).buffer_unordered(WIDTH).count().await;
    }

    /// Writes `head` if the server still holds the one of the version `expected`, or none.
    pub async fn swap(&self, expected: Option<&str>, head: Head) -> Result<Swap, Error> {
        let head = Head { format: FORMAT, nonce: crate::run::nonce(), ..head };
        let body = self.body(&head)?;
        let mut tries = Tries::new(&*self.timer);
        loop {
            let fault = match self.shelf.swap(expected, &body).await {
                Ok(version) => return Ok(Swap::Done(Stored { head, version, bytes: body.len() })),
                Err(fault) => fault,
            };
            // Even a failed condition may be our own doing, if the reply to an earlier try was lost.
            match self.head().await? {
                Some(stored) if stored.head.nonce == head.nonce => return Ok(Swap::Done(stored)),
                stored if stored.as_ref().map(|it| &*it.version) != expected => {
                    return Ok(Swap::Outrun(stored));
                }
                _ => tries.pause_after(fault).await.map_err(|fault| fault.at(&self.location))?,
            }
        }
    }

    /// Deletes the head, unless it has been written since it had the version `expected`.
    pub async fn remove(&self, expected: &str) -> Result<(), Error> {
        self.shelf.remove(expected).await.map_err(|fault| fault.at(&self.location))
    }

    /// Fails unless the server refuses a write whose condition does not hold.
    pub async fn require_conditions(&self) -> Result<(), Error> {
        let ignored = self.persist(|| self.shelf.ignored_condition()).await?;
        let Some(condition) = ignored else { return Ok(()) };
        Err(Error::IgnoresConditions { location: self.location.clone(), condition })
    }

    fn body(&self, value: &impl Serialize) -> Result<Vec<u8>, Error> {
        let text =
            serde_json::to_string(value).map_err(|cause| self.unusable(cause.to_string()))?;
        Ok(withhold(&text).into_owned().into())
    }

    fn parse<T: DeserializeOwned>(&self, name: &str, body: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|cause| self.damaged(format!("{name}: {cause}")))
    }

    pub fn damaged(&self, cause: String) -> Error {
        Error::Damaged { location: self.location.clone(), cause }
    }

    pub fn unusable(&self, cause: String) -> Error {
        Error::Unusable { location: self.location.clone(), cause }
    }
}
