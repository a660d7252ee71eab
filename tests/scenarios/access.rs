//! Access entries and pod identity associations.

use crate::support::*;

#[test]
fn policies_and_groups_are_authoritative_and_access_is_given_before_it_is_taken() {
    let first = json!({ "username": "dev", "kubernetesGroups": ["a", "b"], "accessPolicies": [policy("View", &[]), policy("Edit", &["x", "y"])] });
    let world = World::with(&only(entry(first)));
    let reordered = json!({ "kubernetesGroups": ["b", "a"], "accessPolicies": [policy("Edit", &["y", "x"]), policy("View", &[])] });
    assert!(!world.plan(&only(entry(reordered))).has_changes());

    world.apply(&only(entry(
        json!({ "accessPolicies": [policy("Admin", &[]), policy("Edit", &["x"])] }),
    )));
    assert_eq!(
        world.writes(),
        [
            "AssociateAccessPolicy",
            "AssociateAccessPolicy",
            "UpdateAccessEntry",
            "DisassociateAccessPolicy"
        ]
    );
    let found = world.cloud().access_entries(world.now()).remove(0);
    assert!(
        found["username"] == "dev"
            && found["kubernetesGroups"][0].is_null()
            && found["accessPolicies"].as_array().unwrap().len() == 2
    );
}

#[test]
fn a_node_entry_keeps_the_groups_that_eks_gives_it() {
    let world = World::with(&only(entry(json!({ "type": "EC2_LINUX" }))));
    assert_eq!(world.refusal(&only(entry(json!({}))), Goal::Apply).code, "needs-replacement");
}

#[test]
fn an_entry_needs_a_cluster_that_takes_entries_by_then() {
    let both = |mode| {
        stack(
            json!({ "C": cluster(json!({ "accessConfig": { "authenticationMode": mode } })), "E": inside(entry(json!({}))) }),
        )
    };
    let world = World::with(&stack(json!({ "C": both("CONFIG_MAP")["resources"]["C"] })));
    assert_contains(
        world.refusal(&both("CONFIG_MAP"), Goal::Apply),
        &["authenticationMode is CONFIG_MAP"],
    );
    world.apply(&both("API_AND_CONFIG_MAP"));
}

#[test]
fn new_roles_are_waited_for() {
    let cni = addon("vpc-cni", json!({ "serviceAccountRoleArn": ROLE }));
    for resource in
        [entry(json!({ "principalArn": ROLE })), identity(json!({})), cni, cluster(json!({}))]
    {
        let world = World::new();
        world.cloud().new_role(ROLE, world.now() + MINUTE);
        world.apply(&only(resource));
    }
}

#[test]
fn an_association_changes_roles_in_place_and_moves_by_creating_first() {
    let other = "arn:aws:iam::123456789012:role/other";
    let world = World::with(&only(identity(json!({}))));
    let found = || world.cloud().pod_identity_associations(world.now()).remove(0);
    let id = found()["associationId"].take();
    world.apply(&only(identity(
        json!({ "roleArn": other, "targetRoleArn": ROLE, "disableSessionTags": true }),
    )));
    assert_eq!(
        json!([found()["roleArn"], found()["targetRoleArn"], found()["associationId"]]),
        json!([other, ROLE, id])
    );
    world.apply(&only(identity(json!({}))));
    assert!(found()["targetRoleArn"].is_null() && found()["disableSessionTags"] == false);
    world.apply(&only(identity(json!({ "namespace": "next" }))));
    assert_eq!(world.writes(), ["CreatePodIdentityAssociation", "DeletePodIdentityAssociation"]);
}

#[test]
fn an_add_ons_association_cannot_be_adopted() {
    let associations =
        json!({ "podIdentityAssociations": [{ "serviceAccount": "aws-node", "roleArn": ROLE }] });
    let cni = json!({ "Cni": addon("vpc-cni", associations) });
    let world = World::with(&stack(cni.clone()));
    world.adopt.set(true);
    let rival = json!({ "It": identity(json!({ "namespace": "kube-system", "serviceAccount": "aws-node" })) });
    assert_contains(
        world.refusal(&stack(with(cni, rival)), Goal::Apply),
        &["belongs to the add-on"],
    );
}

#[test]
fn a_misspelt_policy_takes_no_access_away() {
    let granted = |name| only(entry(json!({ "accessPolicies": [policy(name, &[])] })));
    let world = World::with(&granted("Admin"));
    assert_contains(
        &world.decision(&granted("Admn")).disruption[0],
        &["loses AmazonEKSAdminPolicy"],
    );
    assert_contains(world.failure(&granted("Admn"), Goal::Apply), &["AssociateAccessPolicy"]);
    assert_eq!(world.writes(), [""; 0]);
}
