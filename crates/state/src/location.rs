//! Where states are kept, as a user names it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::StateName;

/// A place for the states of any number of stacks and stages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    /// A folder on this machine.
    Folder(PathBuf),
    /// `s3://BUCKET/PREFIX`.
    S3(Bucket),
    /// `kubernetes://NAMESPACE`, with `?context=NAME` for another cluster than the current one.
    Kubernetes(Namespace),
}

/// A namespace of a Kubernetes cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Namespace {
    /// Its name.
    pub name: String,
    /// The kubeconfig's context for its cluster, unless that is the current one.
    pub context: Option<String>,
}

impl FromStr for Namespace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, context) = match text.split_once("?context=") {
            Some((name, context)) => (name, Some(context.to_owned())),
            None => (text, None),
        };
        let is_of_a_name = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-');
        if !(1..=63).contains(&name.len()) || !name.chars().all(is_of_a_name) {
            return Err("expected kubernetes://NAMESPACE, or that with ?context=NAME".into());
        }
        Ok(Namespace { name: name.into(), context })
    }
}

/// A part of an S3 bucket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    /// The bucket's name.
    pub name: String,
    /// What every key starts with, without a slash at either end. It may be empty.
    pub prefix: String,
    /// The KMS key that encrypts what is written, in place of the bucket's default.
    pub kms_key: Option<String>,
}

impl Bucket {
    /// What the keys of one state start with.
    pub fn folder_of(&self, name: &StateName) -> String {
        format!("{}/{}", self.prefix, name.path()).trim_start_matches('/').into()
    }
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(rest) = text.strip_prefix("kubernetes://") {
            return rest.parse().map(Location::Kubernetes);
        }
        let Some(rest) = text.strip_prefix("s3://") else {
            // To take a misspelt URL for a folder would give each member of a team their own state.
            let has_scheme =
                ["s3:", "kubernetes:"].iter().any(|it| text.to_lowercase().starts_with(it));
            if text.is_empty() || text.contains("://") || has_scheme {
                return Err(
                    "expected a folder, s3://BUCKET/PREFIX or kubernetes://NAMESPACE".into()
                );
            }
            return Ok(Location::Folder(text.into()));
        };
        let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let is_of_a_name = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
        if !(3..=63).contains(&name.len()) || !name.chars().all(is_of_a_name) {
            return Err("a bucket's name takes 3 to 63 small letters, digits, `-` and `.`".into());
        }
        // These would mean something else in an IAM policy, or look like options of the URL.
        let prefix = object_store::path::Path::parse(prefix).ok();
        let Some(prefix) = prefix.filter(|it| !it.as_ref().contains(['*', '?', '$'])) else {
            return Err(
                "a prefix cannot hold `//`, `..`, `*`, `?`, `$` or a control character".into()
            );
        };
        Ok(Location::S3(Bucket { name: name.into(), prefix: prefix.into(), kms_key: None }))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Folder(folder) => folder.display().fmt(formatter),
            Location::S3(bucket) => bucket.fmt(formatter),
            Location::Kubernetes(namespace) => namespace.fmt(formatter),
        }
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "kubernetes://{}", self.name)?;
        self.context.iter().try_for_each(|context| write!(formatter, "?context={context}"))
    }
}

impl fmt::Display for Bucket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.prefix.is_empty() { "" } else { "/" };
        write!(formatter, "s3://{}{slash}{}", self.name, self.prefix)
    }
}
