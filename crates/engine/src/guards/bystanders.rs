//! The guard for what must stay although the plan does not manage it.

use ekstep_host::Error;
use ekstep_protocol::ObjectId;

use super::alone::protected;
use super::claims::place;
use super::losses::losses;
use crate::plan::{Bystander, Decision, Interest};

/// Its objects and containers, and its address, which covers a patch that has no object of its own.
pub(super) fn stakes(bystander: &Bystander) -> impl Iterator<Item = ObjectId> {
    let Bystander { kind, address, facts, .. } = bystander;
    let place = address.iter().map(|address| ObjectId::new(kind, address));
    place.chain(facts.objects.iter().chain(&facts.containers).cloned())
}

pub(super) fn spare(loser: &Decision, other: &Decision) -> Result<(), Error> {
    for bystander in &other.bystanders {
        let is_at_stake = |object: &ObjectId| stakes(bystander).any(|it| it == *object);
        if let Some(same) = loser.deletions().find(|it| place(it).as_ref().is_some_and(is_at_stake))
        {
            return Err(refusal(&other.id, bystander, same.name()));
        }
        if let Some(loss) = losses(loser).find(|loss| is_at_stake(loss.object)) {
            return Err(refusal(&other.id, bystander, &loss.name()));
        }
    }
    Ok(())
}

fn refusal(id: &str, bystander: &Bystander, lost: &str) -> Error {
    let adjective = match &bystander.interest {
        Interest::Protected => "protected",
        Interest::Retained => "retained",
        Interest::NoTarget => {
            let message = format!("`{id}` is no target, but would be lost with {lost}");
            return protected(message).with_hint(format!("add --target {id}"));
        }
        Interest::AdoptedBy(owner) => {
            let name = bystander.address.as_deref().unwrap_or(id);
            let message = format!("{name} belongs to {owner}, but would be lost with {lost}");
            let hint =
                format!("keep {lost}; or, to lose {name}, first remove only `{id}` and apply");
            return protected(message).with_hint(hint);
        }
    };
    protected(format!("`{id}` is {adjective}, but would be lost with {lost}")).with_hint(format!(
        "apply the file first, with --adopt if you renamed `{id}`; or remove its guard"
    ))
}
