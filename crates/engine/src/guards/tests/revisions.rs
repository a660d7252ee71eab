use super::*;

/// Puts `revised` in the place of the first decision of the plan that the user saw.
fn revise<const N: usize>(shown: [Decision; N], revised: Decision) -> Result<Guarded, Error> {
    let mut guarded = allow(shown);
    let before = guarded.decisions()[0].clone();
    let verdict = guarded.revise(0, revised.clone(), &Consent::to(guarded.decisions()));
    let standing = if verdict.is_ok() { revised.action } else { before.action };
    assert_eq!(guarded.decisions()[0].action, standing);
    verdict.map(|()| guarded)
}

#[track_caller]
fn assert_refused(verdict: Result<Guarded, Error>, code: Code, text: &str) {
    assert_says(&verdict.err().expect("a refusal"), code, text);
}

#[test]
fn only_what_the_plan_showed_is_deleted() {
    let replacement = || replaced("A", old("a", When::After), "b");
    assert_refused(
        revise([kept("A", "a")], replacement()),
        Code::PlanChanged,
        "a would be deleted,",
    );
    assert!(revise([undecided("A", "a")], replacement()).is_ok());
    assert!(revise([replacement()], replacement()).is_ok());
}

#[test]
fn only_a_broken_instance_goes_earlier_than_the_plan_showed() {
    let shown = || [replaced("A", old("a", When::After), "b")];
    let mut early = replaced("A", old("a", When::Before), "b");
    assert_refused(revise(shown(), early.clone()), Code::PlanChanged, "before its successor");
    early.removals[0].facts.health = Health::Failed;
    assert!(revise(shown(), early).is_ok());
}

#[test]
fn a_replacement_that_comes_true_spares_what_is_protected_inside() {
    let shown = [undecided("Home", "home"), kept("It", "home/it").with(|it| it.protect = true)];
    let revised = replaced("Home", old("home", When::After), "next");
    assert_refused(revise(shown, revised), Code::Protected, "`It` is protected");
}

#[test]
fn a_resource_that_turns_out_to_stay_holds_its_container() {
    let shown = [undecided("It", "home/it"), replaced("Home", old("home", When::After), "next")];
    assert_refused(revise(shown, kept("It", "home/it")), Code::Protected, "`It` is still declared");
}

#[test]
fn an_address_that_becomes_known_must_be_free() {
    let revised = || replaced("A", old("a", When::After), "b");
    let shown = [undecided("A", "a"), kept("B", "b")];
    assert_refused(revise(shown, revised()), Code::InvalidProps, "`B` also declares b");
}

#[test]
fn an_address_that_a_resource_has_given_up_is_free() {
    let shown = [created("A", "a"), created("B", "b")];
    let mut guarded = revise(shown, created("A", "c")).unwrap();
    assert_eq!(guarded.revise(1, created("B", "a"), &Consent::to(&[])), Ok(()));
}

#[test]
fn an_instance_whose_address_turns_out_to_be_declared_passes_on() {
    let shown = [created("New", "unknown"), departed("Old", old("a", When::After))];
    let guarded = revise(shown, kept("New", "a")).unwrap();
    assert_eq!(guarded.decisions()[1].action, Action::Forget);
}

#[test]
fn a_container_is_deleted_first_only_if_the_plan_has_its_residents_go_before_it() {
    let first = || replaced("Home", old("home", When::Before), "home");
    let leaving = || departed("It", old("home/it", When::After));
    let verdict = revise([undecided("Home", "home"), leaving()], first());
    assert_refused(verdict, Code::PlanChanged, "before `It`, which it holds");
    assert!(revise([first(), leaving()], first()).is_ok());
    assert!(revise([undecided("Home", "home")], first()).is_ok());
}

#[test]
fn an_update_deletes_only_the_parts_that_the_plan_showed() {
    let dropping = || deleting("A", "part");
    assert_refused(
        revise([kept("A", "A")], dropping()),
        Code::PlanChanged,
        "part would be deleted",
    );
    assert!(revise([dropping()], dropping()).is_ok());
    assert!(revise([created("A", "A")], dropping()).is_ok());
    assert!(revise([kept("A", "A").with(|it| it.objects.clear())], dropping()).is_ok());
}
