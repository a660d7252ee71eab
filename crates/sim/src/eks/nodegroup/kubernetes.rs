//! Labels and taints: what the API refuses, and what only the kubelet does.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::eks::shapes::{check_enum, check_length};
use crate::error::{Result, require};

const TAINTS_MAX: usize = 50;
const EFFECTS: &[&str] = &["NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE"];
const REFUSED_PREFIXES: &[&str] = &["kubernetes.io/", "k8s.io/", "eks.amazonaws.com/"];

/// The labels under reserved subdomains that a kubelet may give its own node, besides its own two
/// subdomains.
const KUBELET_LABELS: &[&str] = &[
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

pub(super) type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Taint {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    pub effect: String,
}

impl Taint {
    /// One key may be present once with each effect.
    pub fn identity(&self) -> (&str, &str) {
        (&self.key, &self.effect)
    }
}

pub(super) fn check_labels(labels: &Labels) -> Result<()> {
    for (key, value) in labels {
        check_key("label key", key)?;
        require!(
            !REFUSED_PREFIXES.iter().any(|prefix| key.starts_with(prefix)),
            "Label cannot start with reserved prefixes [{}]",
            REFUSED_PREFIXES.join(", ")
        );
        // Kubernetes allows an empty value; EKS doesn't.
        check_length("label value", value, 1..=63)?;
        require!(is_name(value), "The label value '{value}' is not valid in Kubernetes.");
    }
    Ok(())
}

/// Checks taints, and drops empty values as the service does.
pub(super) fn taints(mut taints: Vec<Taint>) -> Result<Vec<Taint>> {
    require!(taints.len() <= TAINTS_MAX, "A node group can have at most {TAINTS_MAX} taints.");
    for taint in &mut taints {
        check_key("taint key", &taint.key)?;
        check_enum("taint effect", Some(&taint.effect), EFFECTS)?;
        taint.value.take_if(|value| value.is_empty());
        let Some(value) = &taint.value else { continue };
        check_length("taint value", value, 0..=63)?;
        require!(is_name(value), "The taint value '{value}' is not valid in Kubernetes.");
    }
    let identities: BTreeSet<_> = taints.iter().map(Taint::identity).collect();
    require!(identities.len() == taints.len(), "Two taints have the same key and effect.");
    Ok(taints)
}

/// Whether a label that the API accepts makes the kubelet exit, so that its node never joins.
pub(super) fn stops_kubelet(labels: &Labels) -> bool {
    labels.keys().any(|key| {
        let Some((domain, _)) = key.split_once('/') else { return false };
        let within = |parent: &str| {
            domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let is_allowed = within("node.kubernetes.io")
            || within("kubelet.kubernetes.io")
            || KUBELET_LABELS.contains(&key.as_str());
        (within("kubernetes.io") || within("k8s.io")) && !is_allowed
    })
}

/// The API model's 63 characters include the prefix, which Kubernetes counts apart.
fn check_key(what: &str, key: &str) -> Result<()> {
    check_length(what, key, 1..=63)?;
    let is_valid = match key.split_once('/') {
        Some((domain, name)) => domain.split('.').all(is_dns_label) && is_name(name),
        None => is_name(key),
    };
    require!(is_valid, "The {what} '{key}' is not valid in Kubernetes.");
    Ok(())
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}

fn is_dns_label(text: &str) -> bool {
    is_name(text) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}
