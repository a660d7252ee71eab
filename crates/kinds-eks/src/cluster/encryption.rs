//! The key of a cluster's secrets, which props may name by an alias.
//!
//! EKS reads back the key that the alias stood for at the time. That key never changes, so a later
//! change of the alias is no reason to replace the cluster.

use ekstep_protocol::Members;
use ekstep_resource::aws::api::KMS;
use ekstep_resource::aws::{arn, optional, unless_forbidden};
use ekstep_resource::call::Call;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::Result;
use ekstep_resource::props::Problems;
use serde_json::json;

use super::model::{Attributes, Props, key};

pub(super) const PATH: &str = "/encryptionConfig/0/provider/keyArn";

pub(super) fn is_alias(key: &str) -> bool {
    arn::parse(key).map_or(key, |arn| arn.resource).starts_with("alias/")
}

pub(super) fn check(props: &Props, problems: &mut Problems) {
    let is_key =
        |key: &String| is_alias(key) || arn::parse(key).is_some_and(|it| it.service == "kms");
    let message = "expected the ARN of a KMS key, or an alias such as alias/NAME";
    problems.require(key(&props.encryption_config).is_none_or(is_key), PATH, message);
}

pub(super) fn check_region(props: &Props, region: Option<&str>, problems: &mut Problems) {
    let its_region = key(&props.encryption_config).and_then(|key| Some(arn::parse(key)?.region));
    if let Some((theirs, ours)) = its_region.zip(region).filter(|(theirs, ours)| theirs != ours) {
        problems.add(PATH, format!("the key is in {theirs}, but the cluster is in {ours}"));
    }
}

/// The ARN of the key in place of an alias. An alias that cannot be looked up is left to EKS.
pub(super) async fn resolve(
    call: &Call,
    props: &Props,
    cluster: Option<&Attributes>,
) -> Result<Members> {
    let Some(alias) = key(&props.encryption_config).filter(|key| is_alias(key)) else {
        return Ok(Members::new());
    };
    let described = KMS.request("DescribeKey", json!({ "KeyId": alias })).fetch(&call.io).await;
    let described = unless_forbidden(optional(described))?.flatten().unwrap_or_default();
    let target = described["KeyMetadata"]["Arn"].as_str();
    let in_use = cluster.and_then(|cluster| key(&cluster.encryption_config)).map(String::as_str);
    if let Some((target, in_use)) = target.zip(in_use).filter(|(target, in_use)| target != in_use) {
        call.io.warn(format!(
            "{alias} stands for {target}, but a cluster's key cannot change; it keeps {in_use}"
        ));
    }
    Ok(in_use.or(target).map(|arn| (PATH.to_owned(), arn.into())).into_iter().collect())
}

/// Leaving the key out never costs a cluster.
pub(super) fn compare(props: &Props, cluster: &Attributes, diff: &mut Diff) {
    match (key(&cluster.encryption_config), key(&props.encryption_config)) {
        (_, None) => {}
        (None, declared) => diff.update(PATH, &None, &declared),
        (_, Some(declared)) if is_alias(declared) => {}
        (observed, declared) => diff.replace(PATH, &observed, &declared),
    }
}
