//! Deciding about instances that are no longer wanted.

use ekstep_host::Error;
use serde_json::Value;

use super::observe::Found;
use super::{Action, Context, Decision, Removal, When};
use crate::Engine;
use crate::state::{Phase, Row, Settings};

impl Engine<'_> {
    /// For a resource that has left the stack file, or for any under `destroy`.
    pub(super) async fn decide_removal(&self, id: &str, rows: Vec<Row>) -> Result<Decision, Error> {
        let Some(newest) = rows.first() else { return Ok(Decision::default()) };
        let settings = self.stack.resource(id).map_or(&newest.settings, |it| &it.settings).clone();
        let mut decision =
            Decision { id: id.into(), kind: newest.kind.clone(), ..Decision::default() };
        // Like `protect` and `retain`, a switch in the file counts without having been applied.
        let declared = self
            .stack
            .resource(id)
            .and_then(|it| Some((&it.kind, self.props(it, &|_| None).ok()?)));
        for mut row in rows {
            if let Some((_, props)) =
                declared.as_ref().filter(|(kind, _)| **kind == row.kind && row.props.is_object())
            {
                let switches =
                    props.as_object().into_iter().flatten().filter(|(_, value)| value.is_boolean());
                switches.for_each(|(name, value)| row.props[name] = value.clone());
            }
            let Some(mut found) =
                self.read_stored(&row, &mut row.props.clone(), &Context::default()).await?
            else {
                decision.gone.push(row);
                continue;
            };
            // Props that no longer fit, such as an older version, must not block this. Judged as
            // if new, they still say which container it is in.
            let as_new =
                || self.compare(&Row { attributes: Value::Null, ..row.clone() }, &row.props);
            found.verdict =
                self.compare(&found.row, &row.props).or_else(|_| as_new()).unwrap_or_default();
            if let Some(owner) = found.owner.as_ref().filter(|_| !found.owned) {
                decision.warnings.push(format!("it now belongs to {owner}, and is left alone"));
                decision.gone.push(row);
                continue;
            }
            if !settings.retain {
                self.require_owned(&found)?;
                decision.adopt |= !found.owned;
            }
            self.give_up(found, When::After, &settings, &mut decision)?;
        }
        let deletes = decision.removals.iter().any(|removal| removal.when != When::Never);
        decision.action = if deletes { Action::Delete } else { Action::Forget };
        Ok(decision)
    }

    /// Adds the removal of `old` to a decision, as far as `retain` allows.
    pub(super) fn give_up(
        &self,
        old: Found,
        when: When,
        settings: &Settings,
        decision: &mut Decision,
    ) -> Result<(), Error> {
        let name = old.address.as_deref().unwrap_or("it");
        let worthless =
            old.verdict.leaving || (old.verdict.broken && old.row.phase == Phase::Creating);
        let retained = settings.retain && !worthless;
        if retained && old.verdict.same_name && when == When::Before {
            let message = format!("{name} is retained, so its successor cannot have its name");
            return Err(
                Error::new("protected", message).with_hint("change the name, or remove `retain`")
            );
        }
        if let Some(why) =
            old.verdict.undeletable.as_ref().filter(|_| !retained && !old.verdict.leaving)
        {
            return Err(Error::new("protected", format!("{name} cannot be deleted: {why}")));
        }
        let settings =
            Settings { depends_on: old.row.settings.depends_on.clone(), ..settings.clone() };
        decision.removals.push(Removal {
            address: old.address,
            when: if retained { When::Never } else { when },
            loss: old.verdict.removal.filter(|_| !retained && !worthless),
            adopt: !old.owned,
            broken: old.verdict.broken || old.verdict.leaving,
            parent: old.verdict.parent,
            evicted: false,
            protected: settings.protect && !worthless,
            row: Row { settings, ..old.row },
        });
        Ok(())
    }
}
