//! The steps to a provider, and to none.

use ekstep_resource::aws::api::IAM;
use ekstep_resource::aws::tag_list::pairs;
use serde_json::json;

use super::OidcProvider;
use super::observe::Seen;
use crate::iam::Tagging;
use crate::plan::Plan;
use crate::planned::Input;
use crate::values::{except, set};

const ARN: &str = "OpenIDConnectProviderArn";
const TAGS: Tagging = Tagging {
    tag: "TagOpenIDConnectProvider",
    untag: "UntagOpenIDConnectProvider",
    parameter: ARN,
};
/// The audience of the tokens that EKS gives to service accounts.
const STS: &str = "sts.amazonaws.com";

pub(super) fn converge(plan: &mut Plan, input: &Input<OidcProvider>, seen: &Seen) {
    let props = &input.props;
    let client_ids = props.client_ids.as_ref().map_or_else(|| set([STS]), set);
    let thumbprints =
        props.thumbprints.as_ref().map(|all| set(all.iter().map(|it| it.to_lowercase())));
    let Some(found) = &seen.provider else {
        let create = json!({
            "Url": props.url,
            "ClientIDList": client_ids,
            "ThumbprintList": thumbprints,
            "Tags": pairs(&plan.iam_tags(&seen.home)),
        });
        return plan.add("", "provider", IAM.request("CreateOpenIDConnectProvider", create));
    };
    // A URL that is not yet known, such as that of a cluster which is being replaced, will most
    // likely be a new one. The plan judges again once it is known.
    plan.diff.same_name &= !plan.declared.unknown.touches("/url");
    plan.retag_iam(&TAGS, &found.arn, &found.tags, &seen.home);
    // Audiences that were never declared may be in use, so an adopted provider keeps them.
    let wanted = if plan.declared.manages("/clientIds") {
        client_ids
    } else {
        &client_ids | &found.client_ids
    };
    plan.differs("/clientIds", &found.client_ids, &wanted);
    for (action, ids) in [
        ("AddClientIDToOpenIDConnectProvider", except(&wanted, &found.client_ids)),
        ("RemoveClientIDFromOpenIDConnectProvider", except(&found.client_ids, &wanted)),
    ] {
        for id in ids {
            plan.send(id, IAM.request(action, json!({ ARN: found.arn, "ClientID": id })));
        }
    }
    if let Some(thumbprints) = thumbprints {
        let update = json!({ ARN: found.arn, "ThumbprintList": thumbprints });
        let update = IAM.request("UpdateOpenIDConnectProviderThumbprint", update);
        plan.change("/thumbprints", &found.thumbprints, &thumbprints, update);
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if let Some(found) = &seen.provider {
        plan.remove(
            "",
            "provider",
            IAM.request("DeleteOpenIDConnectProvider", json!({ ARN: found.arn })),
        );
    }
}
