//! The guards that need only one decision: what it does to its own instances.

use ekstep_host::{Code, Error};
use ekstep_protocol::Health;
use ekstep_protocol::pointer::field_name;

use crate::plan::{Action, Decision, Declared, Removal, When};

pub(crate) fn judge_alone(decision: &Decision) -> Result<(), Error> {
    for removal in &decision.removals {
        require_free_name(decision, removal)?;
        require_deletable(removal)?;
        require_unprotected(decision, removal)?;
    }
    decision.declared.as_ref().map_or(Ok(()), require_no_guarded_loss)
}

/// Deleting first leaves a gap, so it takes consent.
fn require_free_name(decision: &Decision, old: &Removal) -> Result<(), Error> {
    if !old.blocks_successor {
        return Ok(());
    }
    if !decision.declared.as_ref().is_some_and(|declared| declared.delete_before_replace) {
        return Err(name_is_taken(decision, old));
    }
    if old.when == When::Never {
        let message = format!("{} is retained, so its successor cannot have its name", old.name());
        return Err(protected(message).with_hint("change the name, or remove `retain`"));
    }
    Ok(())
}

fn name_is_taken(decision: &Decision, old: &Removal) -> Error {
    let forcing = decision.changes.iter().filter(|change| change.action == Action::Replace);
    let reasons = forcing.map(|it| format!("{} {} -> {}", field_name(&it.path), it.from, it.to));
    let reasons: Vec<_> = reasons.chain(decision.forced.then(|| "--replace".into())).collect();
    // Something other than its name can stand in the way, such as a limit of one to a cluster.
    let is_renamed = decision.address.is_some() && decision.address != old.address;
    let (obstacle, other_way) = if is_renamed {
        ("cannot exist beside it", "")
    } else {
        (
            "needs the same name",
            "change or drop the fixed name, so that the new one starts first, or ",
        )
    };
    let (name, reasons) = (old.name(), reasons.join("; "));
    let message = format!("{name} must be replaced ({reasons}), but its successor {obstacle}");
    let loss = old.facts.loss.as_ref().map(|loss| format!(": {loss} before the new one exists"));
    Error::of(Code::NeedsReplacement, message).with_hint(format!(
        "{other_way}set `deleteBeforeReplace: true`{}",
        loss.unwrap_or_default()
    ))
}

/// The cloud would refuse too, but only after everything that depends on the instance has gone.
fn require_deletable(old: &Removal) -> Result<(), Error> {
    match &old.facts.undeletable {
        Some(why) if old.when != When::Never && old.facts.health != Health::Deleting => {
            Err(protected(format!("{} cannot be deleted: {why}", old.name())))
        }
        _ => Ok(()),
    }
}

fn require_unprotected(decision: &Decision, old: &Removal) -> Result<(), Error> {
    if !old.is_protected() {
        return Ok(());
    }
    let (fate, hint) = match decision.declared {
        Some(_) => ("replaced", "undo the change, or remove `protect`"),
        None => (
            "deleted",
            "remove `protect` from it; if it has left the file, declare it again without `protect` and apply first",
        ),
    };
    Err(protected(format!("{} is protected, and would be {fate}", old.name())).with_hint(hint))
}

/// Any loss counts as a delete, even one that an update brings about.
fn require_no_guarded_loss(declared: &Declared) -> Result<(), Error> {
    let Some(object) = declared.deletes.first() else { return Ok(()) };
    let (adjective, setting) = match (declared.protect, declared.retain) {
        (true, _) => ("protected", "protect"),
        (_, true) => ("retained", "retain"),
        (false, false) => return Ok(()),
    };
    Err(protected(format!("it is {adjective}, and this change would delete {object}"))
        .with_hint(format!("undo the change, or remove `{setting}`")))
}

pub(super) fn protected(message: String) -> Error {
    Error::of(Code::Protected, message)
}
