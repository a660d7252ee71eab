//! Where a service lives. The component never has a say in this.

use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;

use super::services::{Api, Variant};
use crate::Request;

/// A region becomes part of a host name, so it must be one DNS label.
pub(super) fn is_region(text: &str) -> bool {
    text.contains('-')
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}

/// It goes into a host name or a path.
fn is_bucket(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
    };
    (3..=63).contains(&text.len()) && text.split('.').all(is_label)
}

/// Where a request goes.
pub(super) fn url(config: &SdkConfig, request: &Request, region: &str) -> Result<String, String> {
    let (service, path) = (request.service.as_str(), &request.path);
    // Anything else would run on into the origin's host name or port.
    if !path.starts_with('/') {
        return Err("its path does not start with `/`".into());
    }
    let Some(api) = Api::of(request) else {
        return Err(format!("this host has no connection for the service `{service}`"));
    };
    let custom = custom_origin(config, api)?;
    let is_custom = custom.is_some();
    let origin = custom.map_or_else(|| aws_origin(config, api, region), Ok)?;
    match request.scope.as_deref().filter(|_| service == "s3") {
        None => Ok(origin + path),
        Some(bucket) if !is_bucket(bucket) => {
            Err(format!("`{bucket}` is not the name of a bucket"))
        }
        // A dot in a host name would not match S3's certificate.
        Some(bucket) if is_custom || bucket.contains('.') => Ok(format!("{origin}/{bucket}{path}")),
        Some(bucket) => Ok(origin.replacen("//", &format!("//{bucket}."), 1) + path),
    }
}

/// The endpoint that a setting names, if any.
fn custom_origin(config: &SdkConfig, api: &Api) -> Result<Option<String>, String> {
    let key = ServiceConfigKey::builder()
        .service_id(&api.id)
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build();
    let specific = key.ok().and_then(|key| config.service_config()?.load_config(key));
    let ignored = std::env::var("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
        .is_ok_and(|it| it.eq_ignore_ascii_case("true"));
    match specific.as_deref().or(config.endpoint_url()).filter(|_| !ignored) {
        Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
            Ok(Some(url.trim_end_matches('/').to_owned()))
        }
        Some(url) => Err(format!("the endpoint `{url}` does not start with http:// or https://")),
        None => Ok(None),
    }
}

fn aws_origin(config: &SdkConfig, api: &Api, region: &str) -> Result<String, String> {
    let variant = Variant {
        fips: config.use_fips() == Some(true),
        dual_stack: config.use_dual_stack() == Some(true),
    };
    match api.host_name(region, variant) {
        Some(name) => Ok(format!("https://{name}")),
        None => Err(format!("{} has no such FIPS or dual-stack endpoint in {region}", api.id)),
    }
}
