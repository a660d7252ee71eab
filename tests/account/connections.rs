//! How the built binary reaches IAM.

use super::*;
use crate::support::binary::User;
use crate::support::server::Server;

#[test]
fn iam_is_signed_for_its_home_region_and_kms_for_the_stacks() {
    let mut user = User::new();
    let server =
        Server::start(|_| ("403 Forbidden\r\nx-amzn-errortype: AccessDenied".into(), "{}".into()));
    user.set("AWS_ENDPOINT_URL", &server.url());
    for kind in ["AWS.IAM.Role", "AWS.KMS.Key"] {
        user.fails(&format!("list {kind} --region eu-west-1"));
    }
    assert_contains(
        server.heads().join("\n"),
        &["/us-east-1/iam/aws4_request", "/eu-west-1/kms/aws4_request"],
    );
}

#[test]
fn the_certificates_that_a_profile_names_are_used() {
    let mut user = User::new();
    user.set("AWS_ENDPOINT_URL", &format!("https://{}", Server::quiet().address));
    user.set("AWS_CONFIG_FILE", "config");
    user.write("config", "[default]\nca_bundle = corporate.pem\n");
    user.write("corporate.pem", "no certificate");
    assert_contains(
        user.fails("list AWS.IAM.Role"),
        &["ca_bundle (corporate.pem)", "no PEM certificate"],
    );
}
