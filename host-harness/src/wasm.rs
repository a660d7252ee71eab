//! A component's bytes, and the digest that names them.

use std::borrow::Cow;

use aws_lc_rs::digest::{SHA256, digest as hash};
use data_encoding::HEXLOWER;

use crate::cache::Folders;
use crate::{Component, Error};

/// `sha256:` and the hash of `bytes`.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    // `sha2` is slow on processors without SHA instructions, and a component has megabytes.
    format!("sha256:{}", HEXLOWER.encode(hash(&SHA256, bytes.as_ref()).as_ref()))
}

/// A component that is yet to be loaded.
pub struct Wasm {
    bytes: Cow<'static, [u8]>,
    digest: String,
}

impl Wasm {
    /// One that was read or fetched.
    pub fn new(bytes: Vec<u8>) -> Self {
        Wasm { digest: digest(&bytes), bytes: bytes.into() }
    }

    /// One that is part of the program, whose build has hashed it. Unless it has to be compiled,
    /// its bytes are never even read from the disk.
    pub fn embedded(bytes: &'static [u8], digest: &str) -> Self {
        Wasm { bytes: bytes.into(), digest: digest.into() }
    }

    /// The bytes of the `.wasm` file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// See [`digest`].
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// See [`Component::load`].
    pub fn load(&self) -> Result<Component, Error> {
        Component::load_from(&Folders::usual(), &self.bytes, &self.digest)
    }
}
