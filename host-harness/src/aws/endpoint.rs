//! Where a service lives. The component never has a say in this.

use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;

/// The services that a request may name, with the id that their endpoint settings go by.
const SERVICES: &[(&str, &str)] = &[("ec2", "EC2"), ("eks", "EKS"), ("ssm", "SSM"), ("sts", "STS")];

/// A region's prefix, with its partition's domain and dual-stack domain.
const PARTITIONS: &[(&str, &str, &str)] = &[
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];

/// A region becomes part of a host name, so it must be one DNS label.
pub(super) fn is_region(text: &str) -> bool {
    text.contains('-')
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}

/// The URL that a request's path is appended to.
pub(super) fn origin(config: &SdkConfig, service: &str, region: &str) -> Result<String, String> {
    let Some((_, id)) = SERVICES.iter().find(|(name, _)| *name == service) else {
        return Err(format!("this host has no connection for the service `{service}`"));
    };
    let key = ServiceConfigKey::builder()
        .service_id(id)
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build();
    let specific = key.ok().and_then(|key| config.service_config()?.load_config(key));
    let ignored = std::env::var("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
        .is_ok_and(|it| it.eq_ignore_ascii_case("true"));
    match specific.as_deref().or(config.endpoint_url()).filter(|_| !ignored) {
        Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
            Ok(url.trim_end_matches('/').to_owned())
        }
        Some(url) => Err(format!("the endpoint `{url}` does not start with http:// or https://")),
        None => {
            let (fips, dual_stack) =
                (config.use_fips() == Some(true), config.use_dual_stack() == Some(true));
            Ok(format!("https://{}", host_name(service, region, fips, dual_stack)))
        }
    }
}

fn host_name(service: &str, region: &str, fips: bool, dual_stack: bool) -> String {
    let partition = PARTITIONS.iter().find(|(prefix, ..)| region.starts_with(prefix));
    let &(_, domain, dual_domain) = partition.unwrap_or(&("", "amazonaws.com", "api.aws"));
    match (fips, dual_stack) {
        (false, false) => format!("{service}.{region}.{domain}"),
        (false, true) => format!("{service}.{region}.{dual_domain}"),
        (true, true) => format!("{service}-fips.{region}.{dual_domain}"),
        // GovCloud's ordinary endpoints are its FIPS ones.
        (true, false) if region.starts_with("us-gov-") => format!("{service}.{region}.{domain}"),
        (true, false) if service == "eks" && partition.is_none() => {
            format!("fips.eks.{region}.{domain}")
        }
        (true, false) => format!("{service}-fips.{region}.{domain}"),
    }
}

#[cfg(test)]
mod tests {
    /// Each line of the table is what botocore 1.45's endpoint rules give for a service and a
    /// region: plain, FIPS, dual-stack, and both.
    #[test]
    fn host_names_equal_botocores() {
        for line in include_str!("endpoints.txt").lines() {
            let words: Vec<_> = line.split(' ').collect();
            let ours = [(false, false), (true, false), (false, true), (true, true)]
                .map(|(fips, dual_stack)| super::host_name(words[0], words[1], fips, dual_stack));
            assert_eq!(ours, words[2..]);
        }
    }
}
