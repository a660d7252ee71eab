//! A config's own differences, all of which take a new config.

use ekstep_resource::diff::Diff;
use ekstep_resource::input::Input;

use super::IdentityProviderConfig;
use super::model::Oidc;

type Optional = fn(&Oidc) -> &Option<String>;

const OPTIONAL: [(&str, Optional); 4] = [
    ("/usernameClaim", |oidc| &oidc.username_claim),
    ("/usernamePrefix", |oidc| &oidc.username_prefix),
    ("/groupsClaim", |oidc| &oidc.groups_claim),
    ("/groupsPrefix", |oidc| &oidc.groups_prefix),
];

pub(super) fn diff(input: &Input<IdentityProviderConfig>, diff: &mut Diff) {
    let Some(config) = &input.attributes else { return };
    let (declared, observed) = (&input.props.oidc, &config.oidc);
    let previous = input.previous_props.as_ref().map(|props| &props.oidc);
    diff.replace("/issuerUrl", &observed.issuer_url, &declared.issuer_url);
    diff.replace("/clientId", &observed.client_id, &declared.client_id);
    diff.replace("/requiredClaims", &observed.required_claims, &declared.required_claims);
    // EKS may read back its default for what was never declared.
    for (path, pick) in OPTIONAL {
        if previous.into_iter().chain([declared]).any(|oidc| pick(oidc).is_some()) {
            diff.replace(path, pick(observed), pick(declared));
        }
    }
    // A cluster takes an issuer once, so a successor cannot start beside it, whatever its name.
    diff.same_name |= observed.issuer_url == declared.issuer_url
        && config.cluster_name == input.props.cluster_name;
}
