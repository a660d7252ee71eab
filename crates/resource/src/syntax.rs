//! The syntax of EKS names and Kubernetes labels and versions.

use std::fmt;

use crate::props::Problems;

/// A Kubernetes version, 1.N.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minor(pub u16);

impl Minor {
    /// Single digits are refused: EKS began at 1.10, so `1.3` is a `1.30` that lost its zero.
    pub fn parse(text: &str) -> Option<Self> {
        let minor = Minor(text.strip_prefix("1.")?.parse().ok().filter(|minor| *minor >= 10)?);
        (minor.to_string() == text).then_some(minor)
    }

    /// The oldest nodes that a control plane of this version supports.
    pub fn oldest_nodes(self) -> Self {
        Minor(self.0 - if self.0 >= 28 { 3 } else { 2 })
    }

    /// The version in an AMI release such as `1.31.3-20250103`. Bottlerocket's look alike, as in
    /// `1.29.0-c55d099c`, but count its own releases.
    pub fn of_release(release: &str) -> Option<Self> {
        let (version, date) = release.split_once('-')?;
        let dated = date.starts_with("20") && date.chars().all(|c| c.is_ascii_digit() || c == '.');
        dated.then(|| Minor::parse(version.rsplit_once('.')?.0)).flatten()
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "1.{}", self.0)
    }
}

/// The numbers in a version, for ordering: `eksbuild.10` comes after `eksbuild.9`.
pub fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

/// Reports a problem at `path` unless the text is a Kubernetes version.
pub fn check_version(text: &str, path: &str, problems: &mut Problems) {
    if Minor::parse(text).is_none() {
        problems.add(path, format!("`{text}` is not a Kubernetes version such as 1.35"));
    }
}

/// Reports a problem at `path` unless EKS allows the name.
pub fn check_name(name: &str, longest: usize, path: &str, problems: &mut Problems) {
    let legal = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.len() <= longest
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if !legal {
        let rule =
            format!("1 to {longest} letters, digits, `-` and `_`, the first a letter or digit");
        problems.add(path, format!("a name takes {rule}"));
    }
}

/// Reports a problem at `path` unless Kubernetes allows the name for a namespace.
pub fn check_namespace(name: &str, path: &str, problems: &mut Problems) {
    problems.require(
        is_dns_label(name),
        path,
        "a namespace takes 1 to 63 lower-case letters, digits and inner `-`",
    );
}

/// Reports a problem at `path` unless the text can be the URL of an OpenID Connect issuer.
pub fn check_issuer(url: &str, path: &str, problems: &mut Problems) {
    let is_plain = |c: char| c.is_ascii_graphic() && !matches!(c, '?' | '#');
    let rest = url.strip_prefix("https://").unwrap_or_default();
    let is_issuer =
        rest.starts_with(|c: char| c.is_ascii_alphanumeric()) && rest.chars().all(is_plain);
    problems.require(is_issuer, path, "expected a URL that starts with https:// and has no query");
}

/// What [`is_word`] allows, in words for the user.
pub const WORD_RULE: &str =
    "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

/// A label value, or a label key without its prefix.
pub fn is_word(text: &str) -> bool {
    is_bounded(text, 63, |c| c.is_ascii_alphanumeric(), "-_.")
}

/// A label or taint key: a word, perhaps after a DNS name and a slash.
pub fn is_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, word)) => {
            domain.len() <= 253 && domain.split('.').all(is_dns_label) && is_word(word)
        }
        None => is_word(text),
    }
}

/// Whether the text is one part of a DNS name, in lower case.
pub fn is_dns_label(text: &str) -> bool {
    is_bounded(text, 63, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_bounded(text: &str, longest: usize, plain: fn(char) -> bool, inner: &str) -> bool {
    text.len() <= longest
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || inner.contains(c))
}
