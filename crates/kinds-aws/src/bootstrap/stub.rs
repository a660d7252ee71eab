//! The user data that fetches the content at boot.
//!
//! It is a boothook, which puts the content where cloud-init's later steps look. An include of a
//! file that is not there yet would make a stock cloud-init stop.

use ekstep_machine::Io;
use ekstep_protocol::presigned::is_withheld;
use ekstep_resource::call::SECOND_LOOK_MS;
use ekstep_resource::error::{Code, Error, Result};

use super::model::Service;
use super::observe::Seen;
use super::store::Store;

const TEMPLATE: &str = include_str!("stub.txt");

/// What the stub does about content that is a template, as kubeadm's bootstrap data is.
const RENDER: &str = r#"if head -n 1 "$file" | grep -qi '^## *template: *jinja'; then
  cloud-init devel render "$file" >"$file.rendered"
  mv "$file.rendered" "$file"
fi
"#;
/// The value of the tag [`PART`](crate::tagging::PART) on the chunks of content whose stub does that.
/// The stub of 0.1.0 does not, and must stay as it is: other user data would replace machines.
pub(super) const RENDERING: &str = "content or template";

/// Marks the user data that works for only one machine.
pub(crate) const SINGLE_USE: &str = "# ekstep: this works once.";
/// Marks the user data that holds a presigned URL.
pub(crate) const EXPIRING: &str = "# ekstep: this expires.";

/// Why a new machine cannot have user data that came from a shared state or a saved plan.
pub(crate) const URL_WITHHELD: &str = "a new instance is needed, and the signature of this \
    presigned URL was not stored; make a new URL by passing --replace for the bootstrap data";

pub(crate) fn is_stub(user_data: &str) -> bool {
    user_data.contains("\n# ekstep: ")
}

/// Fails for user data with which a machine would boot unconfigured, as when another has used it up.
pub(crate) async fn require_unused(io: &Io, user_data: &str) -> Result<()> {
    if is_withheld(user_data) {
        return Err(Error::new(Code::InvalidProps, URL_WITHHELD));
    }
    let location = user_data.lines().find_map(|line| line.strip_prefix("location='"));
    let Some(location) = location.filter(|_| user_data.contains(SINGLE_USE)) else { return Ok(()) };
    let service = if location.starts_with('/') { Service::Ssm } else { Service::SecretsManager };
    let store = Store { service, location: location.trim_end_matches('\'').into() };
    for pause_ms in [0, SECOND_LOOK_MS] {
        io.sleep(pause_ms).await;
        if store.tags(io, 0).await?.is_some() {
            return Ok(());
        }
    }
    let message = format!("the bootstrap data {} works only once, and is used up", store.location);
    Err(Error::new(Code::NotFound, message).hint("change its content, which writes it again"))
}

/// Every value that goes into the script has been checked to hold no quote.
pub(super) fn user_data(store: &Store, seen: &Seen) -> String {
    if let Some(url) = &seen.url {
        return format!("#include\n{EXPIRING}\n{url}\n");
    }
    let (get, delete) = match store.service {
        Service::SecretsManager => (
            r#"aws secretsmanager get-secret-value --secret-id "$location$1" --query SecretBinary --output text | base64 -d"#,
            r#"aws secretsmanager delete-secret --secret-id "$location$1" --force-delete-without-recovery"#,
        ),
        Service::Ssm => (
            r#"aws ssm get-parameter --name "$location$1" --with-decryption --query Parameter.Value --output text | base64 -d"#,
            r#"aws ssm delete-parameter --name "$location$1""#,
        ),
        Service::S3 => (r#"aws s3 cp "$location" -"#, ":"),
    };
    let last = seen.chunks.len().saturating_sub(1).to_string();
    // Under a fixed name, only this tells machines that the content is another.
    let fingerprint = seen.fingerprint.as_deref().unwrap_or_default();
    let version: String = fingerprint.matches(|c: char| c.is_ascii_hexdigit()).take(8).collect();
    let values = [
        ("@USE@", if seen.is_single_use { SINGLE_USE } else { "# ekstep: this can be reused." }),
        ("@VERSION@", &version),
        ("@GET@", get),
        ("@DELETE@", if seen.is_single_use { delete } else { ":" }),
        ("@LAST@", &last),
        ("@REGION@", &seen.region),
        ("@LOCATION@", &store.location),
    ];
    let template = TEMPLATE.replace("@RENDER@", if seen.renders { RENDER } else { "" });
    values
        .iter()
        .fold(template, |script, (mark, value)| script.replace(mark, &value.replace('\'', "")))
}
