//! The bearer token of an EKS cluster: a presigned STS call that the cluster makes on our behalf.

use std::time::{Duration, SystemTime};

use aws_sigv4::http_request::{SignatureLocation, SigningSettings};
use data_encoding::BASE64URL_NOPAD;

use super::{Aws, endpoint, sign};
use crate::{Error, Request};

/// A cluster takes a token for 15 minutes, whatever its URL says. This leaves one to spare.
const LIFE: Duration = Duration::from_secs(14 * 60);

impl Aws {
    /// A token for the Kubernetes API of `cluster`, and when it should be renewed. Nothing is sent.
    pub async fn cluster_token(&self, cluster: &str) -> Result<(String, SystemTime), Error> {
        let credentials = self.credentials.get().await?;
        let expiry =
            credentials.expiry().into_iter().fold(SystemTime::now() + LIFE, SystemTime::min);
        let request = Request {
            service: "sts".into(),
            scope: None,
            method: "GET".into(),
            path: "/?Action=GetCallerIdentity&Version=2011-06-15".into(),
            headers: vec![("x-k8s-aws-id".into(), cluster.into())],
            body: Vec::new(),
            sensitive: false,
        };
        let mut settings = SigningSettings::default();
        (settings.signature_location, settings.expires_in) =
            (SignatureLocation::QueryParams, Some(Duration::from_secs(60)));
        let signed = endpoint::origin(&self.config, "sts", &self.region).and_then(|origin| {
            sign::sign(&request, &(origin + &request.path), &self.region, credentials, settings)
        });
        let url = signed.map_err(|why| Error::new("refused", why))?.uri().to_string();
        Ok((format!("k8s-aws-v1.{}", BASE64URL_NOPAD.encode(url.as_bytes())), expiry))
    }
}
