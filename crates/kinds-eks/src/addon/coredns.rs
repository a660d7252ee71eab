//! Whether coredns will have anywhere to run. It is a Deployment, so without nodes or a matching
//! Fargate profile it stays DEGRADED.

use ekstep_resource::call::Call;
use ekstep_resource::error::{Result, to_json};
use ekstep_resource::input::Input;
use ekstep_resource::json::{items, members, text};
use ekstep_resource::resource::Resource;
use serde_json::Value;

use super::Addon;
use crate::fargate::FargateProfile;
use crate::find;
use crate::nodegroup::Nodegroup;
use crate::parent::Parent;

const POD_LABELS: [(&str, &str); 2] =
    [("k8s-app", "kube-dns"), ("eks.amazonaws.com/component", "coredns")];

pub(super) async fn warn_if_unschedulable(
    call: &Call,
    input: &Input<Addon>,
    cluster: &Parent,
) -> Result<()> {
    let configuration =
        input.props.configuration().or_else(|| input.attributes.as_ref()?.configuration().ok());
    let is_on_fargate =
        configuration.is_some_and(|it| text(&it["computeType"]).eq_ignore_ascii_case("fargate"));
    let reason = if is_on_fargate && !has_profile(call, input).await? {
        "it is set to Fargate, but no profile selects it in kube-system; \
         add one, and name it in dependsOn"
    } else if !is_on_fargate && !cluster.has_auto_mode && !has_node_group(call, input).await? {
        "the cluster has no node group yet; name one in dependsOn, or set computeType: Fargate"
    } else {
        return Ok(());
    };
    call.io.warn(format!("coredns would have nowhere to run: {reason}"));
    Ok(())
}

fn cluster_name(input: &Input<Addon>) -> Option<&str> {
    (!input.json.unknown.touches("/clusterName")).then_some(&input.props.cluster_name)
}

async fn has_node_group(call: &Call, input: &Input<Addon>) -> Result<bool> {
    if input.json.upstream(Nodegroup::META.name).next().is_some() {
        return Ok(true);
    }
    let Some(cluster) = cluster_name(input) else { return Ok(false) };
    Ok(!find::places::<Nodegroup>(&call.io, Some(cluster)).await?.is_empty())
}

/// The selectors are JSON, because those of a planned profile may hold unknown values.
async fn has_profile(call: &Call, input: &Input<Addon>) -> Result<bool> {
    let planned = input.json.upstream(FargateProfile::META.name);
    let mut lists: Vec<_> = planned.map(|profile| profile.props["selectors"].clone()).collect();
    if let Some(cluster) = cluster_name(input) {
        let existing = find::members::<FargateProfile>(&call.io, cluster).await?;
        lists.extend(existing.iter().map(|profile| to_json(&profile.selectors)));
    }
    Ok(lists.iter().flat_map(items).any(selects_coredns))
}

fn selects_coredns(selector: &Value) -> bool {
    // A pattern that is not yet known may match.
    let fits = |pattern: &Value, text| pattern.as_str().is_none_or(|pattern| glob(pattern, text));
    fits(&selector["namespace"], "kube-system")
        && members(&selector["labels"]).all(|(key, value)| {
            POD_LABELS.iter().any(|(name, text)| glob(key, name) && fits(value, text))
        })
}

/// Matches `*` and `?`, by keeping every length of `text` that the pattern so far can cover.
fn glob(pattern: &str, text: &str) -> bool {
    let text = text.as_bytes();
    let mut covered: Vec<_> = (0..=text.len()).map(|length| length == 0).collect();
    for symbol in pattern.bytes() {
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
