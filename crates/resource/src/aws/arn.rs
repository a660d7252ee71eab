//! Checks on the names that AWS gives things.

use ekstep_protocol::ObjectId;

use crate::props::Problems;

/// The parts of an ARN that kinds look at.
pub struct Arn<'a> {
    /// The partition, such as `aws`.
    pub partition: &'a str,
    /// The service, such as `iam`.
    pub service: &'a str,
    /// The region, which global services leave empty.
    pub region: &'a str,
    /// The id of the account, which some services leave empty.
    pub account: &'a str,
    /// Everything after the account, such as `role/admin`.
    pub resource: &'a str,
}

/// Takes an ARN apart, or gives nothing if the text is none.
pub fn parse(text: &str) -> Option<Arn<'_>> {
    match text.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", partition, service, region, account, resource] if partition.starts_with("aws") => {
            Some(Arn { partition, service, region, account, resource })
        }
        _ => None,
    }
}

/// What has this ARN, as an object that one kind makes and others build on.
pub fn object(arn: &str) -> ObjectId {
    ObjectId::new("ARN", arn)
}

/// The partition that a region is in, as ARNs spell it.
pub fn partition(region: &str) -> &'static str {
    let partitions = [
        ("cn-", "aws-cn"),
        ("eu-isoe-", "aws-iso-e"),
        ("eusc-", "aws-eusc"),
        ("us-gov-", "aws-us-gov"),
        ("us-iso-", "aws-iso"),
        ("us-isob-", "aws-iso-b"),
        ("us-isof-", "aws-iso-f"),
    ];
    partitions.iter().find(|(prefix, _)| region.starts_with(prefix)).map_or("aws", |(_, name)| name)
}

/// Reports a problem at `path` unless the text is the ARN of an IAM role.
pub fn check_role(text: &str, path: &str, problems: &mut Problems) {
    let is_account = |id: &str| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit());
    let arn = parse(text).filter(|arn| arn.service == "iam" && is_account(arn.account));
    let resource = arn.filter(|_| text.bytes().all(|byte| byte.is_ascii_graphic()));
    match resource.and_then(|arn| arn.resource.split_once('/')) {
        Some(("role", name)) if !name.is_empty() => {}
        Some(("instance-profile", _)) => {
            problems.add(path, "this is an instance profile; give the ARN of its role");
        }
        _ => problems.add(path, "expected a role ARN such as arn:aws:iam::123456789012:role/NAME"),
    }
}

/// Checks a list of EC2 ids such as `subnet-0a1b`.
pub fn check_ids(ids: &[String], prefix: &str, path: &str, problems: &mut Problems) {
    for (index, id) in ids.iter().enumerate() {
        let rest = id.strip_prefix(prefix).unwrap_or_default();
        if rest.is_empty() || !rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            problems
                .add(&format!("{path}/{index}"), format!("expected an id such as {prefix}0a1b2c"));
        } else if ids[..index].contains(id) {
            problems.add(&format!("{path}/{index}"), format!("`{id}` is listed twice"));
        }
    }
}
