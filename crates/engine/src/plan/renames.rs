//! Noticing that an id has changed without `movedFrom`, which turns a rename into a replacement.

use std::collections::HashMap;

use super::{Action, Decision};

/// Warns on each create under a generated name for which one of the same kind is deleted.
pub(super) fn warn_of_renames(decisions: &mut [Decision]) {
    let mut departed = HashMap::<_, Vec<_>>::new();
    let mut by_props = HashMap::new();
    for decision in decisions.iter().rev().filter(|it| it.action == Action::Delete) {
        for removal in decision.deletions().take(1) {
            let kind = removal.instance.kind.clone();
            by_props.insert((kind.clone(), removal.instance.props.clone()), decision.id.clone());
            departed.entry(kind).or_default().push(decision.id.clone());
        }
    }
    let is_generated = |it: &&mut Decision| it.action == Action::Create && it.address.is_none();
    for decision in decisions.iter_mut().filter(is_generated) {
        let Some(of_its_kind) = departed.get_mut(&decision.kind) else { continue };
        let twin = by_props.remove(&(decision.kind.clone(), decision.shared_props().cloned()));
        let Some(old) = twin.or_else(|| of_its_kind.pop()) else { continue };
        decision.warnings.push(format!(
            "this plan also deletes `{old}`, and this one takes over nothing from it, not even its \
             size; if only the id has changed, add `movedFrom: {old}`"
        ));
    }
}
