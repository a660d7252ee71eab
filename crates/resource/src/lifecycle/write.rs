//! `reconcile` and `delete`: the checks that come before any write.

use serde_json::Value;

use super::erased::Kind;
use super::{claim, expect, look, pin};
use crate::call::Call;
use crate::error::{Code, Error, Result};
use crate::input::Untyped;
use crate::resource::{Meta, Naming, Nesting};

pub(super) async fn reconcile(kind: &dyn Kind, call: &Call, input: Untyped) -> Result<Value> {
    refuse_a_move(kind.meta(), &input)?;
    let mut instance = kind.instance(input)?;
    let resolved = instance.resolve_before_observing(call).await?;
    pin(&mut *instance, &resolved)?;
    if let Some(sighting) = look(call, &*instance).await? {
        claim::claim(kind.meta(), call, sighting)?;
    }
    let resolved = instance.resolve(call).await?;
    pin(&mut *instance, &resolved)?;
    if !instance.input().unknown.is_empty() {
        return Err(Error::input("reconcile needs every alias to stand for a known value"));
    }
    instance.converge(call).await
}

/// Going on would create a second resource at the new place, and lose track of the first.
fn refuse_a_move(meta: &Meta, input: &Untyped) -> Result<()> {
    let Some(place) = &input.place else { return Ok(()) };
    if matches!(meta.naming, Naming::Routed) || !place.is_left_by(meta, &input.props) {
        return Ok(());
    }
    let further =
        if meta.nesting == Nesting::InCluster { " or moved to another cluster" } else { "" };
    let message = format!("{} {} cannot be renamed{further}", meta.noun, place.name);
    Err(Error::new(Code::NeedsReplacement, message))
}

pub(super) async fn delete(kind: &dyn Kind, call: &Call, input: Untyped) -> Result<()> {
    let instance = kind.instance(input)?;
    let holds = instance.holds(call).await?;
    let Some(sighting) = expect(call, &*instance).await? else { return Ok(()) };
    let title = claim::title(kind.meta(), &sighting.facts);
    // Our own tags do not settle this: they are also on the resource's successor.
    if claim::is_another(&*instance, &sighting.facts) {
        call.io.warn(format!("{title} is a namesake of the one to delete, and stays"));
        return Ok(());
    }
    claim::claim(kind.meta(), call, sighting)?;
    if !holds.is_empty() {
        // The cloud would answer "in use", which reads like a turn that will come.
        let is_under = kind.meta().nesting == Nesting::UnderClusters;
        let relation = if is_under { "is still in use by the cluster" } else { "still holds" };
        let message = format!("{title} {relation} {}", holds.join(", "));
        return Err(Error::new(Code::Rejected, message).hint("delete those first"));
    }
    instance.remove(call).await
}
