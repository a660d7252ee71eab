//! Keeps credentials until shortly before they expire, so that a long wait outlives them.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_types::error::ErrorMetadata;
use tokio::sync::Mutex;

use crate::Error;
use crate::error::chain;

const MARGIN: Duration = Duration::from_secs(60);

pub(super) const RENEW: &str =
    "sign in again, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";

pub(super) struct CredentialCache {
    provider: Option<SharedCredentialsProvider>,
    current: Mutex<Option<Credentials>>,
}

impl CredentialCache {
    pub fn new(provider: Option<SharedCredentialsProvider>) -> Self {
        CredentialCache { provider, current: Mutex::default() }
    }

    pub async fn get(&self) -> Result<Credentials, Error> {
        let mut current = self.current.lock().await;
        let lasts =
            |it: &&Credentials| it.expiry().is_none_or(|end| end > SystemTime::now() + MARGIN);
        if let Some(credentials) = current.as_ref().filter(lasts) {
            return Ok(credentials.clone());
        }
        let loaded = match &self.provider {
            Some(provider) => provider.provide_credentials().await,
            None => Err(CredentialsError::not_loaded_no_source()),
        };
        let message = match loaded {
            Ok(credentials) => return Ok(current.insert(credentials).clone()),
            Err(CredentialsError::CredentialsNotLoaded(_)) => {
                "no AWS credentials were found".to_owned()
            }
            Err(error) => format!("the AWS credentials could not be loaded: {}", cause(&error)),
        };
        Err(Error::new("credentials", message).with_hint(RENEW))
    }

    pub async fn forget(&self) {
        *self.current.lock().await = None;
    }
}

/// A service's own words, if it gave any. The SDK would print them in the form of a Rust struct.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    let said = causes.find_map(|cause| cause.downcast_ref::<ErrorMetadata>());
    match said.and_then(|it| it.code().zip(it.message())) {
        Some((code, message)) => format!("{code}: {message}"),
        None => chain(error),
    }
}
