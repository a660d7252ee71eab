//! Joining a state in S3 to the host's credentials and endpoints, and the permissions that it takes.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ekstep_host::typed::{BucketAccess, Keys};
use ekstep_host::{Aws, Code, Error, Response, TransportError};
use ekstep_protocol::Permission;
use ekstep_state::{Bucket, Location, RealTimer, Storage};
use http_body_util::BodyExt;
use object_store::aws::{AmazonS3Builder, AwsCredential};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, CredentialProvider, RetryConfig};

use crate::Stack;

/// A write that hangs must be given up and sent again well before the lease lapses.
const WRITE_TIMEOUT: Duration = Duration::from_secs(8);
/// A large write gets another second for each so many bytes.
const SLOWEST_BYTES_PER_SECOND: usize = 256 << 10;

/// Reaches `bucket` with the caller's own credentials, in whichever region it is.
pub async fn connect_bucket(aws: Arc<Aws>, bucket: &Bucket) -> Result<Storage, Error> {
    let way = Way(Arc::new(BucketAccess::find(aws, &bucket.name).await?));
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&bucket.name)
        .with_region(&way.0.region)
        // This makes it take the endpoint for the bucket's own URL, whatever form that has.
        .with_virtual_hosted_style_request(true)
        .with_endpoint(&way.0.url)
        .with_disable_bulk_delete(true)
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_credentials(Arc::new(way.clone()))
        .with_http_connector(way);
    if let Some(key) = &bucket.kms_key {
        builder = builder.with_sse_kms_encryption(key);
    }
    let unusable = |cause| Error::of(Code::BadState, format!("{bucket} cannot be used: {cause}"));
    let objects = Arc::new(builder.build().map_err(unusable)?);
    Ok(Storage::S3 { bucket: bucket.clone(), objects, timer: Arc::new(RealTimer::default()) })
}

/// The host's side of `object_store`, so that proxies, certificates and `-v` apply to the state too.
#[derive(Clone)]
struct Way(Arc<BucketAccess>);

impl fmt::Debug for Way {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.url)
    }
}

#[async_trait]
impl CredentialProvider for Way {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let failed =
            |error: Error| object_store::Error::Generic { store: "S3", source: error.into() };
        let Keys { id, secret, token } = self.0.keys().await.map_err(failed)?;
        Ok(Arc::new(AwsCredential { key_id: id, secret_key: secret, token }))
    }
}

impl HttpConnector for Way {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Way {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let failed = |why: String| HttpError::new_boxed(HttpErrorKind::Unknown, why.into());
        let (parts, body) = request.into_parts();
        let body = body.collect().await?.to_bytes().to_vec();
        let extra = Duration::from_secs((body.len() / SLOWEST_BYTES_PER_SECOND) as u64);
        let timeout = (parts.method == http::Method::PUT).then(|| WRITE_TIMEOUT + extra);
        let reply = self.0.send(http::Request::from_parts(parts, body), timeout).await;
        let Response { status, headers, body } = reply.map_err(
            |(TransportError::NotSent(why)
             | TransportError::NoReply(why)
             | TransportError::Refused(why))| failed(why),
        )?;
        let mut response = http::Response::builder().status(status);
        for (name, value) in headers {
            response = response.header(name, value);
        }
        response.body(body.into()).map_err(|error| failed(error.to_string()))
    }
}

/// What a run needs besides the permissions of its resources.
pub(crate) fn permissions(state: &Location, stack: &Stack) -> Vec<Permission> {
    let mut all = Vec::new();
    let mut add = |action: &str, resource: &str, read| {
        all.push(Permission { action: action.into(), resource: resource.into(), read });
    };
    if let Some(role) = &stack.header.assume_role {
        add("sts:AssumeRole", &role.role_arn, true);
    }
    let Location::S3(bucket) = state else { return all };
    let objects = |stack_name: &str| {
        let mut name = stack.header.state_name();
        name.stack = stack_name.into();
        format!("arn:*:s3:::{}/{}/*", bucket.name, bucket.folder_of(&name))
    };
    // Without this, S3 answers "access denied" for a state that does not exist yet.
    add("s3:ListBucket", &format!("arn:*:s3:::{}", bucket.name), true);
    for name in stack.wants.stacks.iter().chain([&stack.header.name]) {
        add("s3:GetObject", &objects(name), true);
    }
    add("s3:PutObject", &objects(&stack.header.name), false);
    add("s3:DeleteObject", &objects(&stack.header.name), false);
    if let Some(key) = &bucket.kms_key {
        // IAM matches a key only by its ARN, which an alias does not tell.
        let arn = match key {
            _ if key.contains("alias/") => "arn:*:kms:*:*:key/*".into(),
            _ if key.starts_with("arn:") => key.clone(),
            _ => format!("arn:*:kms:*:*:key/{key}"),
        };
        add("kms:Decrypt", &arn, true);
        add("kms:GenerateDataKey", &arn, false);
    }
    all
}
