//! Capabilities and identity providers.

use super::*;

#[test]
fn a_capability_changes_in_place_and_is_replaced_for_another_type() {
    let argo = |users: &[&str]| {
        let identities: Vec<_> =
            users.iter().map(|id| json!({ "id": id, "type": "SSO_USER" })).collect();
        let settings = json!({
            "awsIdc": { "idcInstanceArn": "arn:aws:sso:::instance/ssoins-1" },
            "rbacRoleMappings": [{ "role": "ADMIN", "identities": identities }],
        });
        only(capability(json!({ "type": "ARGOCD", "configuration": { "argoCd": settings } })))
    };
    let world = World::with(&argo(&["a", "b"]));
    world.apply(&argo(&["b", "c"]));
    assert_eq!(world.writes(), ["UpdateCapability"]);
    let found = world.cloud().capabilities(world.now()).remove(0);
    let users = &found["configuration"]["argoCd"]["rbacRoleMappings"][0]["identities"];
    assert_eq!(json!([users[0]["id"], users[1]["id"], users[2]]), json!(["b", "c", null]));
    assert_eq!(world.refusal(&only(capability(json!({}))), Goal::Apply).code, "needs-replacement");
    world.destroy(&argo(&["b", "c"]));
    assert_eq!(world.cloud().capabilities(world.now()).len(), 0);
}

#[test]
fn a_capability_that_fails_says_why_and_is_made_again() {
    let (world, it) = (World::new(), only(delete_first(capability(json!({})))));
    world.cloud().doom(Doom::CapabilityCreate);
    assert_eq!(world.failure(&it, Goal::Apply).code, "create-failed");
    world.apply(&it);
}

#[test]
fn a_cluster_with_somebody_elses_capability_keeps_its_nodes() {
    let ours = stack(json!({ "C": cluster(json!({})), "G": inside(group(json!({}))) }));
    let world = World::with(&ours);
    let theirs = json!({ "capabilityName": "theirs", "type": "KRO", "roleArn": format!("{ROLE}-kro"), "deletePropagationPolicy": "RETAIN" });
    world.outside("POST", "/clusters/main/capabilities", theirs);
    assert_contains(world.refusal(&ours, Goal::Destroy), &["holds", "theirs"]);
}

#[test]
fn an_identity_provider_is_replaced_by_deleting_first_because_a_cluster_has_one() {
    let world = World::with(&only(identity_provider(json!({}))));
    world.apply(&only(identity_provider(json!({ "tags": { "a": "b" } }))));
    assert_eq!(world.writes(), ["TagResource"]);
    let changed = identity_provider(
        json!({ "identityProviderConfigName": "next", "usernameClaim": "email" }),
    );
    assert_contains(
        world.refusal(&only(changed.clone()), Goal::Apply).hint().unwrap(),
        &["deleteBeforeReplace"],
    );
    world.apply(&only(delete_first(changed)));
    assert_eq!(
        world.writes(),
        ["DisassociateIdentityProviderConfig", "AssociateIdentityProviderConfig"]
    );
    assert_eq!(world.cloud().identity_providers(world.now())[0]["usernameClaim"], "email");
}
