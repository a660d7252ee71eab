//! What an error reply means. The API models list errors incompletely, so this goes by code and
//! status alike for every operation.

use ekstep_machine::Response;
use serde_json::Value;

use super::query;
use crate::error::{Code, Error};

const THROTTLING: &[&str] = &[
    "Throttling",
    "ThrottlingException",
    "ThrottledException",
    "TooManyRequestsException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "SlowDown",
];
const BAD_CREDENTIALS: &[&str] = &[
    "ExpiredToken",
    "ExpiredTokenException",
    "RequestExpired",
    "UnrecognizedClientException",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "SignatureDoesNotMatch",
    "AuthFailure",
];
/// Parts of the names of errors that end once other work does.
const BUSY: &[&str] = &[
    "ConcurrentModification",
    "DeletedRecently",
    "DependencyViolation",
    "InProgress",
    "InUse",
    "IncorrectInstanceState",
    "IncorrectState",
    "OperationAborted",
];

/// Enough of a message to act on, however much a proxy sends.
const LONGEST_MESSAGE: usize = 2000;

pub(super) fn classify(action: &str, response: &Response) -> Error {
    let status = response.status;
    // Only AWS names its errors. A bare 404 is a proxy or a wrong endpoint, never "absent".
    let Some((name, message)) = parse(response) else {
        return match status {
            429 => failure(Code::Throttled, format!("{action} got HTTP 429"), response),
            _ => unreadable(action, response),
        };
    };
    let code = match name.as_str() {
        name if status == 429 || THROTTLING.contains(&name) => Code::Throttled,
        name if status >= 500 || name.starts_with("RequestTimeout") => Code::Unavailable,
        // EC2's answer while a deleted NAT gateway still holds the address.
        "AuthFailure" if matches!(action, "ReleaseAddress" | "DisassociateAddress") => Code::Busy,
        // S3's answer for an object that was deleted from a bucket with versions.
        "MethodNotAllowed" if action == "GetObjectTagging" => Code::NotFound,
        name if BAD_CREDENTIALS.contains(&name) => Code::Credentials,
        name if name.contains("NotFound") || name.starts_with("NoSuch") => Code::NotFound,
        "InvalidResourceId" | "QueueDoesNotExist" | "AWS.SimpleQueueService.NonExistentQueue" => {
            Code::NotFound
        }
        "ClientException" if message.contains("No cluster found for name") => Code::NotFound,
        "TooManyUpdates" => Code::Busy,
        name if name.contains("LimitExceeded") || name.starts_with("TooMany") => Code::Quota,
        "BucketAlreadyExists" | "BucketNotEmpty" | "InvalidConfigurationRequest" => Code::Rejected,
        name if status == 409 || BUSY.iter().any(|part| name.contains(part)) => Code::Busy,
        name if status == 401 || status == 403 || name.starts_with("AccessDenied") => {
            Code::AccessDenied
        }
        _ => Code::Rejected,
    };
    let message: String = message.chars().take(LONGEST_MESSAGE).collect();
    failure(code, format!("{action} failed with {name}: {message}"), response)
        .with(|details| details.cloud_code = Some(name))
}

pub(super) fn unreadable(action: &str, response: &Response) -> Error {
    let message = format!("{action} got HTTP {} with a body that makes no sense", response.status);
    failure(Code::Unavailable, message, response)
        .hint("check the endpoint and any proxy in between, then run again")
}

fn failure(code: Code, message: String, response: &Response) -> Error {
    let hint = match code {
        Code::Throttled => "run again, with less parallel work if it repeats",
        Code::Unavailable | Code::Busy => "run again later",
        Code::Credentials => "renew the AWS credentials and check the system clock, then run again",
        Code::Quota => "ask for a higher quota in Service Quotas, or delete what is not needed",
        Code::AccessDenied => "allow this action in the caller's IAM policy",
        Code::NotFound => "check the name, the account and the region",
        _ => "correct what AWS names and run again",
    };
    let id = response.header("x-amzn-requestid").or(response.header("x-amz-request-id"));
    Error::new(code, message).hint(hint).with(|details| details.request_id = id.map(String::from))
}

/// The error's name and message, from a JSON or an XML reply.
fn parse(response: &Response) -> Option<(String, String)> {
    let body = serde_json::from_slice(&response.body).unwrap_or_else(|_| {
        let xml = query::to_json(&response.body).unwrap_or_default();
        xml.pointer("/Errors/Error").or(xml.get("Error")).unwrap_or(&xml).clone()
    });
    let text = |keys: &[&str]| keys.iter().find_map(|key| Value::as_str(body.get(key)?));
    let name = response.header("x-amzn-errortype").or(text(&["code", "Code", "__type"]))?;
    let name = name.split(':').next()?.rsplit('#').next()?;
    let message = text(&["message", "Message"]).unwrap_or("(no message)");
    (!name.is_empty()).then(|| (name.chars().take(100).collect(), message.to_owned()))
}
