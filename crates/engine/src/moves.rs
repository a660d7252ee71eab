//! `movedFrom`: the state's record of a resource passes to its new id before anything is planned.

use std::collections::BTreeMap;

use ekstep_host::{Code, Error};
use ekstep_state::{Edit, Phase, Snapshot};

use crate::Stack;

/// The edits after which the state knows each moved resource, and what uses it, by the new id.
/// Each moved instance remembers the old id, until an apply has put the new one in its tags.
pub(crate) fn moves(stack: &Stack, snapshot: &Snapshot) -> Result<Vec<Edit>, Error> {
    let moved = stack.resources.iter().filter_map(|it| Some((it.moved_from.as_ref()?, &it.id)));
    let new_ids: BTreeMap<_, _> =
        moved.filter(|(old, _)| snapshot.resources.contains_key(*old)).collect();
    // An unfinished create may go, as when a rename was stopped so that `movedFrom` could be added.
    let is_taken = |id: &str| snapshot.instances(id).iter().any(|it| it.phase != Phase::Creating);
    if let Some((old, new)) = new_ids.iter().find(|(_, new)| is_taken(new)) {
        let message = format!("`{new}` cannot move from `{old}`, because the state holds both");
        let hint =
            format!("remove `movedFrom`, or first run `ekstep destroy --target {new}` without it");
        return Err(Error::of(Code::Usage, message).with_hint(hint));
    }
    let mut edits = Vec::new();
    for (id, instances) in &snapshot.resources {
        let uses = instances.iter().flat_map(|instance| &instance.settings.depends_on);
        if !uses.chain([id]).any(|id| new_ids.contains_key(id)) {
            continue;
        }
        // The oldest is saved first, so that their order stays the same.
        for mut instance in instances.iter().rev().cloned() {
            if let Some(&new_id) = new_ids.get(id) {
                edits.push(Edit::forget(&instance));
                instance.settings.former_id.get_or_insert_with(|| id.clone());
                instance.id.clone_from(new_id);
            }
            for used in &mut instance.settings.depends_on {
                if let Some(&new_id) = new_ids.get(used) {
                    used.clone_from(new_id);
                }
            }
            edits.push(Edit::save(instance));
        }
    }
    Ok(edits)
}
