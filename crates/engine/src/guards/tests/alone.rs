use serde_json::json;

use super::*;
use crate::plan::Change;

fn same_name(when: When) -> Decision {
    let change =
        |path: &str, action| Change { path: path.into(), from: json!(1), to: json!(2), action };
    Decision {
        changes: vec![change("/size", Action::Update), change("/disk", Action::Replace)],
        ..replaced("A", Removal { blocks_successor: true, ..old("a", when) }, "a")
    }
}

#[test]
fn deleting_first_takes_consent() {
    refuse([same_name(When::Before)], Code::NeedsReplacement, "a must be replaced (disk 1 -> 2)");
    allow([same_name(When::Before).with(|it| it.delete_before_replace = true)]);
}

#[test]
fn the_name_is_blamed_unless_the_successor_has_another() {
    let at = |address: Option<&str>| Decision {
        address: address.map(String::from),
        ..same_name(When::Before)
    };
    refuse([at(Some("a"))], Code::NeedsReplacement, "needs the same name");
    refuse([at(None)], Code::NeedsReplacement, "needs the same name");
    refuse([at(Some("b"))], Code::NeedsReplacement, "cannot exist beside it");
}

#[test]
fn a_retained_instance_keeps_its_name() {
    let decision = same_name(When::Never).with(|it| it.delete_before_replace = true);
    refuse([decision], Code::Protected, "its successor cannot have its name");
}

#[test]
fn what_the_cloud_will_not_delete_is_refused_unless_it_stays_or_is_going_anyway() {
    let locked = |when, health| {
        let mut removal = old("a", when);
        removal.facts.undeletable = Some("it is locked".into());
        removal.facts.health = health;
        departed("A", removal)
    };
    refuse([locked(When::After, Health::Healthy)], Code::Protected, "it is locked");
    allow([locked(When::Never, Health::Healthy)]);
    allow([locked(When::After, Health::Deleting)]);
}

#[test]
fn a_protected_instance_is_neither_deleted_nor_replaced() {
    let guarded = protected(old("a", When::After));
    refuse([departed("A", guarded.clone())], Code::Protected, "would be deleted");
    refuse([replaced("A", guarded, "b")], Code::Protected, "would be replaced");
}

#[test]
fn protection_passes_over_a_failed_create_but_not_a_later_failure() {
    let failed = |phase| {
        let mut removal = protected(old("a", When::After));
        removal.facts.health = Health::Failed;
        removal.instance.phase = phase;
        replaced("A", removal, "b")
    };
    allow([failed(Phase::Creating)]);
    refuse([failed(Phase::Ready)], Code::Protected, "would be replaced");
}

#[test]
fn an_update_that_deletes_is_guarded_like_a_delete() {
    allow([deleting("A", "a")]);
    refuse([deleting("A", "a").with(|it| it.protect = true)], Code::Protected, "it is protected");
    refuse([deleting("A", "a").with(|it| it.retain = true)], Code::Protected, "it is retained");
}
