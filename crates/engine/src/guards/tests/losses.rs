use super::*;

fn dropped(address: &str) -> Decision {
    departed("Home", old(address, When::After))
}

#[test]
fn a_container_is_not_deleted_with_a_declared_resource_at_any_depth() {
    let resident = || kept("It", "home/room/it");
    refuse(
        [resident(), dropped("home")],
        Code::Protected,
        "home would be deleted, but `It` is still",
    );
    refuse(
        [resident().with(|it| it.protect = true), dropped("home")],
        Code::Protected,
        "`It` is protected",
    );
    refuse(
        [resident().with(|it| it.retain = true), dropped("home")],
        Code::Protected,
        "`It` is retained",
    );
    allow([resident(), dropped("elsewhere")]);
}

#[test]
fn a_resource_that_moves_out_does_not_hold_its_old_container() {
    let moved = replaced("It", old("home/it", When::After), "next/it");
    allow([moved.clone(), dropped("home")]);
    let moved_earlier = Decision { removals: moved.removals, ..kept("It", "next/it") };
    allow([moved_earlier, dropped("home")]);
}

#[test]
fn a_container_is_not_deleted_with_a_retained_instance_that_has_left_the_file() {
    let resident = |address, when| departed("It", old(address, when));
    refuse(
        [resident("home/it", When::Never), dropped("home")],
        Code::Protected,
        "`It` is retained",
    );
    allow([resident("home/it", When::After), dropped("home")]);
    let mut two = resident("home/it", When::After);
    two.removals.push(old("next/it", When::Never));
    allow([two, dropped("home")]);
}

#[test]
fn a_retained_container_loses_nothing() {
    allow([kept("It", "home/it"), departed("Home", old("home", When::Never))]);
}

#[test]
fn an_update_does_not_delete_what_another_resource_is_or_lives_in() {
    for address in ["home", "home/it"] {
        let text = format!("object {address} would be deleted");
        refuse([kept("It", "home/it"), deleting("Patch", address)], Code::Protected, &text);
        let retained = departed("It", old("home/it", When::Never));
        refuse([retained, deleting("Patch", address)], Code::Protected, "`It` is retained");
    }
}

#[test]
fn a_guarded_instance_is_not_lost_while_it_passes_to_a_new_name() {
    let heir = || replaced("New", old("a", When::Before), "a");
    for guarded in [protected(old("a", When::After)), old("a", When::Never)] {
        refuse(
            [heir(), departed("Old", guarded.clone())],
            Code::Protected,
            "as it passes to `New`",
        );
        allow([kept("New", "a"), departed("Old", guarded)]);
    }
    allow([heir(), departed("Old", old("a", When::After))]);
}

#[test]
fn nothing_is_made_in_a_container_that_goes_for_good() {
    refuse([created("It", "home/it"), dropped("home")], Code::Protected, "`It` is still declared");
    let patch = deleting("Patch", "home");
    refuse(
        [created("It", "home/it"), created("Home", "home"), patch],
        Code::Protected,
        "`It` is still",
    );
    allow([created("It", "home/it"), replaced("Home", old("home", When::Before), "home")]);
}

#[test]
fn a_resource_that_may_move_is_given_the_chance_only_if_its_container_goes_last() {
    let moving = |when| replaced("Home", old("home", when), "next");
    allow([undecided("It", "home/it"), moving(When::After)]);
    refuse(
        [undecided("It", "home/it"), moving(When::Before)],
        Code::Protected,
        "is still declared",
    );
}

#[test]
fn a_new_id_does_not_get_round_the_consent_to_replace_a_cluster() {
    let cluster = || holding(old("home", When::After), &[]);
    let moved = || replaced("It", old("home/it", When::After), "next/it");
    refuse([moved(), departed("Home", cluster())], Code::Protected, "made again elsewhere");
    allow([moved(), replaced("Home", cluster(), "next")]);
}

#[test]
fn a_cluster_is_deleted_only_if_the_plan_deletes_all_that_it_holds() {
    let cluster =
        |addresses| replaced("Home", holding(old("home", When::After), addresses), "next");
    let going = || departed("It", old("home/it", When::After));
    allow([going(), cluster(&["home/it"])]);
    allow([undecided("It", "home/it"), cluster(&["home/it"])]);
    refuse(
        [going(), cluster(&["home/it", "home/theirs"])],
        Code::Protected,
        "it holds home/theirs,",
    );
}

#[test]
fn a_key_is_deleted_only_if_the_plan_deletes_all_that_use_it() {
    let key =
        || departed("Key", Removal { users: vec!["key/user".into()], ..old("key", When::After) });
    allow([departed("User", old("key/user", When::After)), key()]);
    refuse([key()], Code::Protected, "it is in use by key/user,");
}

#[test]
fn a_guarded_resource_leaves_a_container_only_if_that_waits_for_it() {
    let moving = |protect| {
        kept("It", "it").with(|it| {
            it.leaves = vec![object("home")];
            it.protect = protect;
        })
    };
    let home = |when| replaced("Home", old("home", when), "next");
    allow([moving(true), home(When::After)]);
    allow([moving(false), home(When::Before)]);
    refuse([moving(true), home(When::Before)], Code::Protected, "`It` is protected");
    allow([moving(false), deleting("Parts", "home")]);
    refuse([moving(true), deleting("Parts", "home")], Code::Protected, "`It` is protected");

    let locked = || moving(false).with(|it| it.is_undeletable = true);
    allow([locked(), home(When::After)]);
    for early in [home(When::Before), deleting("Parts", "home")] {
        refuse([locked(), early.clone()], Code::Protected, "`It` is protected");
        let retained = moving(false).with(|it| it.retain = true);
        refuse([retained, early], Code::Protected, "`It` is retained");
    }
}

#[test]
fn a_resource_does_not_delete_the_old_instance_in_which_its_new_one_lives() {
    let moving_in = |when| replaced("It", old("home", when), "home/it");
    refuse([moving_in(When::After)], Code::Protected, "`It` is still declared in it");
    allow([moving_in(When::Never)]);
    allow([moving_in(When::After), kept("Heir", "home")]);
    allow([replaced("It", old("home", When::Before), "home")]);
}
