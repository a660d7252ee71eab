//! Writes to IAM need a grant of their own.

use ekstep_host::{Component, Grants};

use super::*;
use crate::support::binary::User;
use crate::support::rogue::{KIND, Rogue, sending};
use crate::support::world::subject;

const BOUNDARY: &str = "arn:aws:iam::123456789012:policy/shop-limit";

fn granting(world: &mut World, grants: Grants) {
    world.host = world.host.clone().with_grants(grants);
}

fn under(pattern: &str) -> Grants {
    Grants::as_requested().allow_iam(pattern)
}

fn furnished(n: usize, props: Value) -> Value {
    let own = json!({ "preset": "node", "instanceProfile": true, "inlinePolicies": { "own": allowing(json!(format!("s3:Get{n}"))) }, "tags": { n.to_string(): "x" } });
    only(role(with(own, props)))
}

#[test]
fn no_wildcard_grants_a_write() {
    for grants in [
        Grants::as_requested(),
        Grants::as_requested().allow("iam").allow("iam:*"),
        under("*"),
        under(""),
        under("/*"),
        under("//"),
        under("/*/"),
    ] {
        let mut world = World::new();
        granting(&mut world, grants);
        assert_contains(
            world.failure(&furnished(1, json!({})), Goal::Apply),
            &["IAM writes", "not granted"],
        );
        assert_eq!(world.writes(), [""; 0]);
    }
}

#[test]
fn a_path_or_a_prefix_covers_a_whole_life_and_nothing_beside_it() {
    let cases = [
        (
            "/teams/shop/",
            json!({ "path": "/teams/shop/web/" }),
            json!({ "path": "/teams/shopping/" }),
        ),
        ("/teams/shop", json!({ "path": "/teams/shop/" }), json!({ "path": "/teams/shopping/" })),
        ("shop-*", json!({ "name": "shop-web" }), json!({ "name": "admin" })),
    ];
    for (pattern, inside, outside) in cases {
        let mut world = World::new();
        granting(&mut world, under(pattern));
        world.apply(&furnished(1, inside.clone()));
        world.apply(&furnished(2, inside.clone()));
        world.destroy(&furnished(2, inside));

        let mut world = World::with(&furnished(1, outside.clone()));
        granting(&mut world, under(pattern));
        for goal in [Goal::Apply, Goal::Destroy] {
            assert_contains(world.failure(&furnished(2, outside.clone()), goal), &["not granted"]);
            assert_eq!(world.writes(), [""; 0]);
        }
    }
}

#[test]
fn a_demanded_boundary_must_be_there_and_cannot_be_taken_off_or_rewritten() {
    let mut world = World::new();
    let limit = allowing(json!("s3:*")).to_string();
    query(&world, "iam:CreatePolicy", &[("PolicyName", "shop-limit"), ("PolicyDocument", &limit)]);
    let bounded = json!({ "name": "shop-web", "permissionsBoundary": BOUNDARY });
    let unbounded = json!({ "name": "shop-web" });
    world.apply(&furnished(1, unbounded.clone()));
    granting(&mut world, under("shop-*").require_iam_boundary(BOUNDARY));

    assert_contains(
        world.failure(&furnished(2, unbounded.clone()), Goal::Apply),
        &["permissions boundary"],
    );
    assert!(world.writes().iter().all(|action| action.ends_with("InstanceProfile")));
    world.apply(&furnished(2, bounded.clone()));
    assert_contains(
        world.failure(&furnished(2, unbounded.clone()), Goal::Apply),
        &["permissions boundary"],
    );
    world.destroy(&furnished(2, bounded));
    assert_contains(
        world.failure(&furnished(1, unbounded), Goal::Apply),
        &["permissions boundary"],
    );

    world.state = Default::default();
    world.adopt.set(true);
    let wider = only(resource(
        "IAM.Policy",
        json!({ "name": "shop-limit", "document": allowing(json!("*")) }),
    ));
    assert_contains(world.failure(&wider, Goal::Apply), &["is the boundary"]);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn a_request_that_iam_could_read_otherwise_or_that_is_about_a_user_never_passes() {
    let cases = [
        ("Action=DeleteRole&RoleName=shop-a", true),
        ("Action=DeleteRole&RoleName=admin", false),
        ("Action=DeleteRole&RoleName=shop-a&RoleName=admin", false),
        ("Action=DeleteRole&RoleName=shop-a&rolename=admin", false),
        ("Action=DeleteRole&RoleName=shop-a&Role%4Eame=admin", false),
        ("Action=DeleteRole&RoleName=shop-a;RoleName=admin", false),
        ("Action=DeleteRole", false),
        ("Action=CreateAccessKey&UserName=shop-a", false),
    ];
    for (body, passes) in cases {
        let headers = vec![("content-type", "application/x-www-form-urlencoded".into())];
        let rogue = Rogue { service: "iam", headers, body: body.into(), ..sending("POST", "/") };
        let world = World::new();
        let component = Component::load_with_cache(&rogue.build(), None).unwrap();
        let host = ekstep_host::Host::new(component, world.wire.clone(), world.wire.clone())
            .with_grants(under("shop-*"));
        world.drive(host.run(Verb::Reconcile, &subject(KIND), json!({}), drop));
        assert_eq!(world.calls().len(), usize::from(passes), "{body}");
    }
}

#[test]
fn the_flags_narrow_the_built_in_component_and_refuse_a_wildcard() {
    let user = User::with(&furnished(1, json!({})));
    let apply = "apply -f s.yaml --simulate --yes";
    for pattern in ["*", "/*", "//"] {
        assert_contains(
            user.fails(&format!("{apply} --allow-iam {pattern}")),
            &["a wildcard grants nothing"],
        );
    }
    for pattern in ["*-web", "/team*", "/teams//"] {
        assert_contains(
            user.fails(&format!("{apply} --allow-iam {pattern}")),
            &["expected a path"],
        );
    }
    assert_contains(user.fails(&format!("{apply} --allow-iam other-*")), &["not granted"]);
    assert_contains(
        user.fails(&format!("{apply} --iam-boundary {BOUNDARY}")),
        &["permissions boundary"],
    );
    user.ok(&format!("{apply} --allow-iam shop-*"));
}
