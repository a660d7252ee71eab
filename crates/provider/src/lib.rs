//! The resource kinds of ekstep.
//!
//! The functions here are those of `wit/provider.wit`, and `docs/component.md` describes their
//! JSON. Nothing in this crate does I/O: operations are [`Operation`]s that a host drives.

mod aws;
mod call;
mod diff;
mod document;
mod eks;
mod error;
mod kind;
mod kubernetes;
mod naming;
mod operation;
mod permits;
mod props;
mod tags;

use serde_json::json;

pub use call::Subject;
pub use error::Failure;
use error::{Code, Error, Result};
use kind::{Entry, entry};
pub use operation::{Operation, Verb};

/// Every kind. A new one is a new folder and a line here.
const KINDS: &[Entry] = &[
    entry::<eks::AccessEntry>(),
    entry::<eks::Addon>(),
    entry::<eks::Cluster>(),
    entry::<eks::FargateProfile>(),
    entry::<eks::Nodegroup>(),
    entry::<eks::PodIdentityAssociation>(),
    entry::<kubernetes::AwsAuth>(),
    entry::<kubernetes::KubeProxy>(),
    entry::<kubernetes::Object>(),
    entry::<kubernetes::Secret>(),
    entry::<kubernetes::Service>(),
    entry::<kubernetes::VpcCni>(),
];

/// Every kind with its schemas, stable attributes and cloud actions, as JSON.
pub fn manifest() -> String {
    let kinds: serde_json::Map<_, _> =
        KINDS.iter().map(|kind| (kind.name.to_owned(), (kind.describe)())).collect();
    json!({ "name": "ekstep", "version": env!("CARGO_PKG_VERSION"), "kinds": kinds }).to_string()
}

/// Validates props and returns them normalised.
pub fn check(kind: &str, props: &str) -> Result<String, Failure> {
    let props = serde_json::from_str(props).map_err(Error::input)?;
    Ok((find(kind)?.check)(props)?.to_string())
}

/// Says what it would take to get from the observed attributes to the new props.
pub fn diff(subject: Subject, input: &str) -> Result<String, Failure> {
    let kind = find(&subject.kind)?;
    Ok((kind.diff)(&subject, call::RawInput::parse(input)?)?.to_string())
}

fn find(name: &str) -> Result<&'static Entry> {
    KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| {
        let advice = props::suggest(name, KINDS.iter().map(|kind| kind.name));
        Error::new(Code::UnknownKind, format!("there is no kind `{name}`; {advice}"))
    })
}
