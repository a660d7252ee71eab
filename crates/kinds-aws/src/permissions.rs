//! The IAM permissions of one of these resources.

use ekstep_resource::permissions::Permissions;
use ekstep_resource::tags::Ownership;
use serde_json::Value;

use super::Rules;

const DISK_KEY_ACTIONS: &[&str] = &[
    "kms:CreateGrant",
    "kms:Decrypt",
    "kms:DescribeKey",
    "kms:GenerateDataKeyWithoutPlaintext",
    "kms:ReEncrypt*",
];

pub(super) fn add(rules: &Rules, props: &Value, owner: &Ownership, permissions: &mut Permissions) {
    let name = match &props["name"] {
        Value::Null => rules.cased(rules.naming().pattern(owner.subject)),
        name => name.as_str().unwrap_or("*").into(),
    };
    let parameter = match &props["imageId"] {
        Value::Object(_) => "*",
        image => image.as_str().and_then(|it| it.strip_prefix("ssm:")).unwrap_or("aws/service/*"),
    };
    let fill = |arn: &str| {
        let arn = arn.replace("PARAMETER", parameter.trim_start_matches('/'));
        arn.replace("BUCKET", props["bucket"].as_str().unwrap_or("*")).replace("NAME", &name)
    };
    // Bootstrap data needs only the service that it is kept in.
    let store = props
        .get("content")
        .map(|_| props["store"].as_str().unwrap_or("secretsManager").to_lowercase());
    let is_used = |action: &str| {
        store.as_ref().is_none_or(|store| {
            action.starts_with(store) || action.starts_with("ec2") || props["store"].is_object()
        }) && (!action.starts_with("s3-presign") || !props["presignSeconds"].is_null())
    };
    for action in
        rules.actions.read.iter().chain(rules.actions.write).filter(|action| is_used(action))
    {
        let arn = rules
            .arns
            .iter()
            .find(|(prefix, _)| action.starts_with(prefix))
            .map_or("*", |(_, arn)| arn);
        // A presigned URL has the rights of its signer.
        permissions.add(&[&action.replace("s3-presign", "s3")], &fill(arn));
    }
    for (action, arn) in rules.indirect.iter().filter(|(action, _)| is_used(action)) {
        permissions.add(&[action], &fill(arn));
    }
    // A scaling group launches under its own role, and an instance with the caller's rights.
    if props.get("subnetId").is_some() {
        if props.get("spot").is_some_and(|spot| spot != false) {
            let role = "arn:*:iam::*:role/aws-service-role/spot.amazonaws.com/*";
            permissions.add(&["iam:CreateServiceLinkedRole"], role);
        }
        if let Some(key) = props["rootVolume"].get("kmsKeyId") {
            permissions.add(
                DISK_KEY_ACTIONS,
                key.as_str().filter(|it| it.contains(":key/")).unwrap_or("*"),
            );
        }
    }
    // A profile's role usually has its name, but only IAM knows.
    if let Some(profile) = props.get("iamInstanceProfile") {
        let role = profile.as_str().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
        permissions.add(&["iam:PassRole"], &format!("arn:*:iam::*:role/*{role}"));
    }
}
