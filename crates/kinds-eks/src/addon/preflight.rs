//! What only the cloud can tell about an add-on's props: its versions, its schema, and whether it
//! will have anywhere to run.

use ekstep_resource::aws::optional;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::Call;
use ekstep_resource::document;
use ekstep_resource::error::Result;
use ekstep_resource::kind::{Input, Kind};
use ekstep_resource::props::Problems;
use serde_json::Value;

use super::versions::{Offer, is_alias, numbers};
use super::{Addon, schema};
use crate::fargate::FargateProfile;
use crate::fargate::PROFILES;
use crate::nodegroup::NODEGROUPS;
use crate::nodegroup::Nodegroup;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<Addon>) -> Result<()> {
    let props = &input.props;
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    props
        .service_account_role_arn
        .iter()
        .for_each(|role| cluster.check_role(role, "/serviceAccountRoleArn", &mut problems));
    let values =
        props.configuration_values.as_ref().and_then(|values| document::parse(values).ok());
    if let Some(minor) = cluster
        .version()
        .filter(|_| problems.can_judge("/addonName") && problems.can_judge("/addonVersion"))
        && let Some(offer) = Offer::fetch(call, &props.addon_name, minor).await?
    {
        let installed = input.attributes.as_ref().and_then(|addon| addon.addon_version.as_deref());
        let declared = props.addon_version.as_deref().filter(|version| !is_alias(version));
        let version = declared
            .or(installed.filter(|_| props.addon_version.is_none()))
            .or(offer.default())
            .unwrap_or_default();
        let choices = offer.choices(installed);
        // A version that is no longer offered may stay, as long as its cluster does too.
        let upgrading = cluster.is_upgrading();
        if installed.is_some_and(|installed| numbers(version) < numbers(installed))
            && declared.is_some()
        {
            let installed = installed.unwrap_or_default();
            problems.add(
                "/addonVersion",
                format!(
                    "an add-on cannot go back from {installed} to {version}; choose from {choices}"
                ),
            );
        } else if !offer.has(version) && (installed != Some(version) || upgrading) {
            problems.add(
                "/addonVersion",
                format!("{version} is not offered for Kubernetes {minor}; choose from {choices}"),
            );
        } else if let Some(values) = values.as_ref().filter(|_| offer.has(version)) {
            check_configuration(call, &props.addon_name, version, values, &mut problems).await?;
        }
    }
    if props.addon_name == "coredns" && problems.can_judge("/configurationValues") {
        let current = document::parse(&input.json.attributes["configurationValues"]).ok();
        let on_fargate = values.or(current).is_some_and(|it| {
            it["computeType"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("fargate"))
        });
        warn_if_homeless(call, input, &cluster, on_fargate).await?;
    }
    problems.finish().map(drop)
}

async fn check_configuration(
    call: &Call,
    name: &str,
    version: &str,
    values: &Value,
    problems: &mut Problems,
) -> Result<()> {
    let request =
        Rest::eks("DescribeAddonConfiguration", "GET", "/addons/configuration-schemas".into());
    let decode = |reply: Value| {
        Some(
            serde_json::from_str::<Value>(reply["configurationSchema"].as_str()?)
                .unwrap_or_default(),
        )
    };
    let schema = request
        .query("addonName", name)
        .query("addonVersion", version)
        .fetch(&call.io, &decode)
        .await?;
    for (path, message) in schema::faults(values, &schema) {
        problems.add(&format!("/configurationValues{path}"), message);
    }
    Ok(())
}

/// coredns is a Deployment, so without nodes or a matching profile it stays DEGRADED.
async fn warn_if_homeless(
    call: &Call,
    input: &Input<Addon>,
    cluster: &Parent,
    on_fargate: bool,
) -> Result<()> {
    let name = input.json.props["clusterName"].as_str();
    let warning = if on_fargate {
        let mut profiles: Vec<_> =
            input.json.upstream(FargateProfile::NAME).map(|it| it.props.clone()).collect();
        if let Some(name) = name {
            profiles.extend(
                PROFILES.members(&call.io, name).await?.into_iter().map(|it| it.attributes),
            );
        }
        let mut selectors =
            profiles.iter().filter_map(|profile| profile["selectors"].as_array()).flatten();
        (!selectors.any(takes_coredns)).then_some("it is set to Fargate, but no profile selects it in kube-system; add one, and name it in dependsOn")
    } else {
        let mut has_nodes = input.json.upstream(Nodegroup::NAME).next().is_some()
            || cluster.setting("/computeConfig/enabled") == true;
        if let Some(name) = name.filter(|_| !has_nodes) {
            has_nodes =
                optional(NODEGROUPS.listing(name).names(&call.io, NODEGROUPS.list_key).await)?
                    .is_some_and(|names| !names.is_empty());
        }
        (!has_nodes).then_some(
            "the cluster has no node group yet; name one in dependsOn, or set computeType: Fargate",
        )
    };
    warning
        .into_iter()
        .for_each(|why| call.io.warn(format!("coredns would have nowhere to run: {why}")));
    Ok(())
}

fn takes_coredns(selector: &Value) -> bool {
    const LABELS: [(&str, &str); 2] =
        [("k8s-app", "kube-dns"), ("eks.amazonaws.com/component", "coredns")];
    // A pattern that is not yet known may match.
    let fits = |pattern: &Value, text: &str| {
        pattern.as_str().is_none_or(|pattern| glob(pattern.as_bytes(), text.as_bytes()))
    };
    let mut wanted = selector["labels"].as_object().into_iter().flatten();
    fits(&selector["namespace"], "kube-system")
        && wanted.all(|(key, value)| {
            LABELS
                .iter()
                .any(|(name, text)| glob(key.as_bytes(), name.as_bytes()) && fits(value, text))
        })
}

/// `*` and `?`, by keeping every length of `text` that the pattern so far can cover.
fn glob(pattern: &[u8], text: &[u8]) -> bool {
    let mut covered: Vec<_> = (0..=text.len()).map(|length| length == 0).collect();
    for &symbol in pattern {
        let next = |length: usize| match symbol {
            b'*' => covered[..=length].contains(&true),
            _ => {
                length > 0 && covered[length - 1] && (symbol == b'?' || symbol == text[length - 1])
            }
        };
        covered = (0..=text.len()).map(next).collect();
    }
    covered[text.len()]
}
