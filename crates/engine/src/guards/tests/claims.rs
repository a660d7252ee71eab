use super::*;

#[test]
fn the_later_of_two_resources_at_one_address_is_refused() {
    let patch = |id| kept(id, "a").with(|it| it.objects.clear());
    refuse([patch("A"), patch("B")], Code::InvalidProps, "`A` also declares a");
}

#[test]
fn two_kinds_cannot_declare_one_object() {
    let other = Decision { kind: "Other".into(), ..created("B", "a") };
    refuse([kept("A", "a"), other], Code::InvalidProps, "`A` also declares object a");
}

#[test]
fn a_renamed_resource_passes_its_instance_on_and_deletes_nothing() {
    let of_another_kind = Decision { kind: "Other".into(), ..kept("New", "a") };
    let without_objects = kept("New", "a").with(|it| it.objects.clear());
    for heir in [of_another_kind, without_objects] {
        let bystander = kept("Bystander", "b");
        let decisions =
            allow([bystander, heir, departed("Old", old("a", When::After))]).into_decisions();
        let Decision { action, removals, handovers, .. } = &decisions[2];
        assert_eq!((*action, removals.len(), &*handovers[0].to), (Action::Forget, 0, "New"));
        assert_eq!(decisions[1].action, Action::Noop);
    }
}

#[test]
fn a_resource_that_passes_one_instance_on_still_deletes_the_other() {
    let mut both = departed("Old", old("a", When::After));
    both.removals.push(old("b", When::After));
    let guarded = allow([kept("New", "a"), both]);
    let Decision { action, removals, .. } = &guarded.decisions()[1];
    assert_eq!((*action, removals), (Action::Delete, &vec![old("b", When::After)]));
}

#[test]
fn a_resource_is_not_its_own_heir() {
    let guarded = allow([replaced("A", old("a", When::Before), "a")]);
    assert_eq!(guarded.decisions()[0].removals.len(), 1);
    assert!(guarded.is_deleted_first(&object("a")));
}

#[test]
fn only_what_goes_before_its_successor_counts_as_deleted_first() {
    let mut both = replaced("A", old("a", When::After), "c");
    both.removals.push(old("b", When::Before));
    assert!(!allow([both]).is_deleted_first(&object("a")));
}
