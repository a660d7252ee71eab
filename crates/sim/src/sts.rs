//! STS `GetCallerIdentity`.

use crate::message::{Request, Response};
use crate::query::{Form, document, leaf, node};
use crate::settings::Settings;

const NAMESPACE: &str = "https://sts.amazonaws.com/doc/2011-06-15/";

/// Every caller is the same IAM user.
pub(crate) fn caller_arn(settings: &Settings) -> String {
    settings.iam_arn("user/simulated")
}

pub(crate) fn handle(settings: &Settings, request: &Request, id: &str) -> Response {
    let form = Form::for_action(request, "GetCallerIdentity", "2011-06-15");
    let (status, body) = match form.and_then(Form::finish) {
        Ok(()) => {
            let identity = [
                leaf("Arn", &caller_arn(settings)),
                leaf("UserId", "AIDASIMULATEDEXAMPLE"),
                leaf("Account", &settings.account),
            ];
            let children = [
                node("GetCallerIdentityResult", &identity),
                node("ResponseMetadata", &[leaf("RequestId", id)]),
            ];
            (200, document("GetCallerIdentityResponse", NAMESPACE, &children))
        }
        Err(refusal) => {
            let error = [
                leaf("Type", "Sender"),
                leaf("Code", refusal.code),
                leaf("Message", &refusal.message),
            ];
            let children = [node("Error", &error), leaf("RequestId", id)];
            (refusal.status, document("ErrorResponse", NAMESPACE, &children))
        }
    };
    Response::new(status, "text/xml", id, body)
}
