//! What a shared store needs of its server: named objects, and one conditional write.

use futures_util::future::BoxFuture;

use crate::Error;

/// The object that holds the lease and the latest edits.
pub(crate) const HEAD: &str = "state.json";

/// The objects of one state. No method tries a request again, because the store has rules for that.
pub(crate) trait Shelf: Send + Sync {
    /// Gives nothing only if the server says that it has no such object.
    fn get<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Object>, Fault>>;

    /// Writes an object other than the head, whatever is there.
    fn put<'a>(&'a self, name: &'a str, body: &'a [u8]) -> BoxFuture<'a, Result<(), Fault>>;

    /// Writes the head if the server holds the version `expected`, or none. Returns the new version.
    fn swap<'a>(
        &'a self,
        expected: Option<&'a str>,
        body: &'a [u8],
    ) -> BoxFuture<'a, Result<String, Fault>>;

    /// Deletes the head if the server holds the version `expected`. A server that cannot make a
    /// delete conditional keeps it.
    fn remove<'a>(&'a self, expected: &'a str) -> BoxFuture<'a, Result<(), Fault>>;

    /// What to [`Shelf::discard`] once a head that names no part has replaced one that names `parts`.
    fn litter(&self, parts: Vec<String>) -> BoxFuture<'_, Result<Vec<String>, Fault>>;

    /// Deletes one piece of litter.
    fn discard<'a>(&'a self, litter: &'a str) -> BoxFuture<'a, Result<(), Fault>>;

    /// A condition that the server is seen to ignore.
    fn ignored_condition(&self) -> BoxFuture<'_, Result<Option<&'static str>, Fault>>;
}

pub(crate) struct Object {
    pub body: Vec<u8>,
    /// What the server tells this write of it from the next by.
    pub version: String,
}

/// Why a request has failed.
pub(crate) enum Fault {
    /// Trying again may help.
    Passing(String),
    Lasting(String),
    /// The server has answered with something that ekstep did not write.
    Damage(String),
}

impl Fault {
    pub fn at(self, location: &str) -> Error {
        let location = location.into();
        match self {
            Fault::Passing(cause) | Fault::Lasting(cause) => Error::Unusable { location, cause },
            Fault::Damage(cause) => Error::Damaged { location, cause },
        }
    }
}
