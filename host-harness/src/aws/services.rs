//! The AWS APIs that a host connects to: their host names, and their routes.
//!
//! `services.json` is generated from botocore's data by `./x bless`. The JavaScript and Python hosts
//! read the same file.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Deserialize;

use crate::Request;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    serde_json::from_str(include_str!("services.json")).expect("services.json is generated")
});

static PARTITIONS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).expect("services.json is generated");
    TABLE.partitions.iter().map(|(name, pattern)| (name.as_str(), compile(pattern))).collect()
});

/// The SDKs take a region that no partition claims for one of this.
const DEFAULT_PARTITION: &str = "aws";

#[derive(Deserialize)]
struct Table {
    /// The pattern of each partition's regions.
    partitions: BTreeMap<String, String>,
    apis: Vec<Api>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Api {
    /// The name that a request gives, and is signed with.
    service: String,
    /// The name that its endpoint settings go by.
    pub id: String,
    version: String,
    pub protocol: Protocol,
    /// What the header `X-Amz-Target` of a JSON API starts with.
    pub target_prefix: Option<String>,
    /// What the content type of a JSON API ends in.
    pub json_version: Option<String>,
    /// The region that a global service is signed for, by partition.
    signing_regions: BTreeMap<String, String>,
    /// By partition, and by region for a region that differs from its partition.
    hosts: BTreeMap<String, HostNames>,
    /// The action of each route of a REST API, such as `GET /clusters/*`.
    pub routes: BTreeMap<String, String>,
}

/// How a request says which action it is.
#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Protocol {
    #[serde(alias = "ec2")]
    Query,
    Json,
    RestJson,
    RestXml,
}

/// Each has `{region}` in it, unless the service is global.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HostNames {
    plain: Option<String>,
    fips: Option<String>,
    dual_stack: Option<String>,
    fips_dual_stack: Option<String>,
}

/// Which of a region's endpoints is wanted.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub fips: bool,
    pub dual_stack: bool,
}

pub(super) fn partition(region: &str) -> &'static str {
    let claimed = PARTITIONS.iter().find(|(_, regions)| regions.is_match(region));
    claimed.map_or(DEFAULT_PARTITION, |(name, _)| name)
}

impl Api {
    /// The first API of a service.
    pub fn named(service: &str) -> Option<&'static Api> {
        TABLE.apis.iter().find(|api| api.service == service)
    }

    /// The classic load balancers share a service name with the others, and differ in the version.
    pub fn of(request: &Request) -> Option<&'static Api> {
        let mut pairs = request.body.split(|byte| *byte == b'&').take(2);
        let version = pairs.find_map(|pair| pair.strip_prefix(b"Version="));
        let is_it =
            |api: &&Api| api.service == request.service && version == Some(api.version.as_bytes());
        TABLE.apis.iter().find(is_it).or_else(|| Api::named(&request.service))
    }

    /// The region that a request from `region` is signed for.
    pub(super) fn signing_region<'a>(&'a self, region: &'a str) -> &'a str {
        self.signing_regions.get(partition(region)).map_or(region, String::as_str)
    }

    /// Gives nothing if the region has no such endpoint.
    pub(super) fn host_name(&self, region: &str, variant: Variant) -> Option<String> {
        let names = self.hosts.get(region).or(self.hosts.get(partition(region)))?;
        let name = match variant {
            Variant { fips: false, dual_stack: false } => &names.plain,
            Variant { fips: true, dual_stack: false } => &names.fips,
            Variant { fips: false, dual_stack: true } => &names.dual_stack,
            Variant { fips: true, dual_stack: true } => &names.fips_dual_stack,
        };
        Some(name.as_ref()?.replace("{region}", region))
    }
}

#[cfg(test)]
mod tests {
    use super::{Api, Variant};

    /// Each line has a service, a region, and the host names that botocore's clients use there:
    /// plain, FIPS, dual-stack, and both. A dash is for one that does not exist.
    #[test]
    fn host_names_equal_botocores() {
        for line in include_str!("../../../tests/vectors/endpoints.txt").lines() {
            let words: Vec<_> = line.split(' ').collect();
            let api = Api::named(words[0]).unwrap();
            let ours = [(false, false), (true, false), (false, true), (true, true)]
                .map(|(fips, dual_stack)| api.host_name(words[1], Variant { fips, dual_stack }));
            assert_eq!(ours.map(|name| name.unwrap_or("-".into())), words[2..], "{line}");
        }
    }

    #[test]
    fn iam_is_signed_for_the_home_region_of_its_partition() {
        let signed_for = |service, region| Api::named(service).unwrap().signing_region(region);
        assert_eq!(signed_for("iam", "eu-west-1"), "us-east-1");
        assert_eq!(signed_for("iam", "cn-northwest-1"), "cn-north-1");
        assert_eq!(signed_for("iam", "us-gov-east-1"), "us-gov-west-1");
        assert_eq!(signed_for("kms", "eu-west-1"), "eu-west-1");
    }
}
