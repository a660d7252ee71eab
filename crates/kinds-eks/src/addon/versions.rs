//! The versions that EKS offers of an add-on, and which of them `default` and `latest` mean.

use std::collections::BTreeMap;

use ekstep_machine::Io;
use ekstep_protocol::unknown;
use ekstep_resource::Verb;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Input;
use ekstep_resource::json::items;
use ekstep_resource::props::{Problems, suggest};
use ekstep_resource::syntax::{Minor, numbers};
use serde_json::Value;

use super::Addon;
use crate::parent::Parent;

pub(super) fn is_alias(version: &str) -> bool {
    matches!(version, "default" | "latest")
}

/// The versions of one add-on for one Kubernetes version.
pub(crate) struct Offer {
    /// Oldest first.
    pub versions: Vec<String>,
    default: Option<String>,
    pub kubernetes: Minor,
    /// Where the add-on runs unless its props say otherwise.
    pub default_namespace: Option<String>,
}

impl Offer {
    /// Like [`Offer::listed`], but fails if no version at all is offered.
    pub async fn fetch(io: &Io, name: &str, kubernetes: Minor) -> Result<Option<Self>> {
        let offer = Offer::listed(io, name, kubernetes).await?;
        if offer.as_ref().is_some_and(|offer| offer.versions.is_empty()) {
            let all = listing(kubernetes).catalogue(io, "addons").await?.unwrap_or_default();
            let advice = suggest(name, all.iter().filter_map(|addon| addon["addonName"].as_str()));
            let mut problems = Problems::default();
            problems.add(
                "/addonName",
                format!("EKS offers no add-on `{name}` for Kubernetes {kubernetes}; {advice}"),
            );
            problems.finish()?;
        }
        Ok(offer)
    }

    /// Gives nothing if the endpoint, being an emulator, has no catalogue.
    pub async fn listed(io: &Io, name: &str, kubernetes: Minor) -> Result<Option<Self>> {
        let cluster = kubernetes.to_string();
        let request = listing(kubernetes).query("addonName", name);
        let Some(addons) = request.catalogue(io, "addons").await? else { return Ok(None) };
        let (mut sorted, mut default) = (BTreeMap::new(), None);
        for entry in addons.iter().flat_map(|addon| items(&addon["addonVersions"])) {
            let Some(version) = entry["addonVersion"].as_str() else { continue };
            for fit in
                items(&entry["compatibilities"]).filter(|it| it["clusterVersion"] == *cluster)
            {
                sorted.insert(numbers(version), version.to_owned());
                default = (fit["defaultVersion"] == true).then(|| version.to_owned()).or(default);
            }
        }
        let default_namespace =
            addons.iter().find_map(|addon| addon["defaultNamespace"].as_str()).map(String::from);
        let versions = sorted.into_values().collect();
        Ok(Some(Offer { versions, default, kubernetes, default_namespace }))
    }

    pub fn has(&self, version: &str) -> bool {
        self.versions.iter().any(|it| it == version)
    }

    pub fn default(&self) -> Option<&str> {
        self.default.as_ref().or(self.versions.last()).map(String::as_str)
    }

    /// The newest few, for a message.
    pub fn choices(&self) -> String {
        let newest = self.versions.iter().rev().take(12).map(String::as_str);
        ["default", "latest"].into_iter().chain(newest).collect::<Vec<_>>().join(", ")
    }
}

fn listing(kubernetes: Minor) -> Rest {
    Rest::eks("DescribeAddonVersions", "GET", "/addons/supported-versions".into())
        .query("kubernetesVersion", &kubernetes.to_string())
}

/// The version to use in place of the declared one, if that is an alias.
pub(super) async fn resolve(
    call: &Call,
    input: &Input<Addon>,
    installed: Option<&str>,
) -> Result<Option<Value>> {
    // `read` fits a pinned version to a wave, and the host passes that one on to `reconcile`.
    let fits_to_wave = call.options.interim && call.verb == Verb::Read;
    let declared = input.props.addon_version.as_deref();
    let Some(declared) = declared.filter(|it| is_alias(it) || fits_to_wave) else {
        return Ok(None);
    };
    let parent = Parent::find(call, &input.json).await?;
    let Some(cluster) = parent.version.filter(|_| !input.json.unknown.touches("/addonName")) else {
        return Ok(Some(unknown()));
    };
    let offer =
        Offer::fetch(&call.io, &input.props.addon_name, cluster).await?.ok_or_else(|| {
            Error::new(Code::Rejected, format!("this endpoint cannot say what `{declared}` is"))
                .hint("pin addonVersion, or leave it out")
        })?;
    let chosen = match declared {
        "latest" => offer.versions.last().map(String::as_str),
        // On the way through several minors, a version pinned for the last does not fit the others.
        _ if offer.has(declared) => Some(declared),
        _ => offer.default(),
    };
    // Outside a rollback an alias never goes back, as when a newer version was installed by hand.
    let goes_back =
        |installed| call.options.rollback && (parent.changes_version || !offer.has(installed));
    let newer = installed.filter(|it| !goes_back(it)).filter(|it| {
        (is_alias(declared) || !offer.has(declared)) && Some(numbers(it)) > chosen.map(numbers)
    });
    Ok(newer.or(chosen).map(Value::from))
}
