//! What only the cloud can tell about an add-on's props: its versions, its schema, and whether its
//! service accounts are free.

use ekstep_machine::Io;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::numbers;
use serde_json::Value;

use super::versions::{Offer, is_alias};
use super::{Addon, coredns, schema};
use crate::parent::Parent;
use crate::pod_identity;

pub(super) async fn preflight(call: &Call, input: &Input<Addon>) -> Result<()> {
    let props = &input.props;
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    if let Some(role) = &props.service_account_role_arn {
        cluster.check_role(role, "/serviceAccountRoleArn", &mut problems);
    }
    let mut default_namespace = None;
    if let Some(minor) = cluster.version
        && problems.can_judge("/addonName")
        && problems.can_judge("/addonVersion")
        && let Some(offer) = Offer::fetch(&call.io, &props.addon_name, minor).await?
    {
        if let Some(version) = check_version(input, &cluster, &offer, &mut problems)
            && let Some(values) = props.configuration()
        {
            check_configuration(&call.io, &props.addon_name, version, &values, &mut problems)
                .await?;
        }
        if cluster.changes_version && call.options.forecast {
            warn_if_left_behind(&call.io, input, &offer);
        }
        default_namespace = offer.default_namespace;
    }
    let namespace = props.namespace().or_else(|| input.attributes.as_ref()?.namespace());
    let mut is_blocked = false;
    if let Some(namespace) = namespace.or(default_namespace.as_deref())
        && let Some(cluster) = &cluster.lasting_name
        && problems.can_judge("/namespaceConfig")
    {
        for (path, message) in occupied_service_accounts(call, input, cluster, namespace).await? {
            is_blocked = true;
            problems.add(&path, message);
        }
    }
    if props.addon_name == "coredns" && problems.can_judge("/configurationValues") {
        coredns::warn_if_unschedulable(call, input, &cluster).await?;
    }
    // This code tells an engine that no change to the cluster can mend the problem.
    let code = if is_blocked { Code::Conflict } else { Code::InvalidProps };
    problems.finish().map(drop).map_err(|error| Error { code, ..error })
}

/// Gives the version that the add-on will have, if EKS offers it.
fn check_version<'a>(
    input: &'a Input<Addon>,
    cluster: &Parent,
    offer: &'a Offer,
    problems: &mut Problems,
) -> Option<&'a str> {
    let installed = input.attributes.as_ref().and_then(|addon| addon.addon_version.as_deref());
    let declared = input.props.addon_version.as_deref();
    let pinned = declared.filter(|version| !is_alias(version));
    let version = pinned.or(installed.filter(|_| declared.is_none())).or(offer.default())?;
    if offer.has(version) {
        return Some(version);
    }
    // A version that is no longer offered may stay, as long as its cluster's version does too.
    if installed != Some(version) || cluster.changes_version {
        let (kubernetes, choices) = (offer.kubernetes, offer.choices());
        let message =
            format!("{version} is not offered for Kubernetes {kubernetes}; choose from {choices}");
        problems.add("/addonVersion", message);
    }
    None
}

fn warn_if_left_behind(io: &Io, input: &Input<Addon>, offer: &Offer) {
    let installed = input.attributes.as_ref().and_then(|addon| addon.addon_version.as_deref());
    let declared = input.props.addon_version.as_deref();
    if let (Some(installed), Some(default)) = (installed, offer.default())
        && declared.is_none_or(|declared| declared == installed)
        && numbers(installed) < numbers(default)
    {
        io.warn(format!(
            "it stays at {installed}, while the default for Kubernetes {} is {default}; \
             `addonVersion: default` takes it along",
            offer.kubernetes
        ));
    }
}

async fn check_configuration(
    io: &Io,
    name: &str,
    version: &str,
    values: &Value,
    problems: &mut Problems,
) -> Result<()> {
    let request =
        Rest::eks("DescribeAddonConfiguration", "GET", "/addons/configuration-schemas".into())
            .query("addonName", name)
            .query("addonVersion", version);
    let text =
        request.fetch(io, &|it| it["configurationSchema"].as_str().map(String::from)).await?;
    // For an add-on that takes no configuration, EKS answers with a sentence in place of a schema.
    // The check is then left to EKS.
    if let Ok(schema) = serde_json::from_str(&text) {
        for (path, message) in schema::faults(values, &schema) {
            problems.add(&format!("/configurationValues{path}"), message);
        }
    }
    Ok(())
}

/// A service account has one association, and an add-on cannot take over one that it did not make.
/// Gives the path and the problem of each service account that has another's.
async fn occupied_service_accounts(
    call: &Call,
    input: &Input<Addon>,
    cluster: &str,
    namespace: &str,
) -> Result<Vec<(String, String)>> {
    let mut occupied = Vec::new();
    let existing = input.attributes.as_ref();
    let own = existing.map_or(&[][..], |addon| &addon.pod_identity_associations);
    for (index, wanted) in input.props.pod_identity_associations.iter().flatten().enumerate() {
        let name = &wanted.service_account;
        let path = format!("/podIdentityAssociations/{index}/serviceAccount");
        if own.iter().any(|it| it.service_account == *name) || input.json.unknown.touches(&path) {
            continue;
        }
        let found = match pod_identity::of_service_account(&call.io, cluster, namespace, name).await
        {
            // A policy that allows managing add-ons need not allow this look. Nothing is lost
            // without it: EKS refuses the write, and the apply stops there.
            Err(error) if error.code == Code::AccessDenied => {
                call.io.warn(format!("{name} may have an association already: {}", error.message));
                continue;
            }
            found => found?,
        };
        // An add-on's association is this add-on's, or goes with the one that this one replaces.
        let Some(found) = found.filter(|it| it.owner_arn.is_none()) else { continue };
        let id = &found.association_id;
        let advice = match call.owner().named_in(&found.tags) {
            Some(owner) => format!("it is {owner}, so remove that in an earlier apply"),
            None => "delete it, or leave this out".to_owned(),
        };
        let message = format!(
            "{namespace}/{name} has the association {id} already, \
             which an add-on cannot take over; {advice}"
        );
        occupied.push((path, message));
    }
    Ok(occupied)
}
