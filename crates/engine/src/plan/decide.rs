//! Deciding about a declared resource.
//!
//! A resource may have several instances after an interrupted replacement. Nothing here depends on
//! how that came about: the newest instance that fits the props is kept, and the others go.

use ekstep_host::{Error, Level, Note, Verb};
use serde_json::{Value, json};

use super::observe::{Found, Verdict};
use super::{Action, Change, Context, Decision, When};
use crate::has_unknown;
use crate::stack::Resource;
use crate::state::{Phase, Row};
use crate::{Engine, Event};

/// What the cloud holds of a resource.
struct Survey {
    /// The props with their aliases pinned.
    props: Value,
    /// The most recent first.
    found: Vec<Found>,
    gone: Vec<Row>,
    /// The row that a new instance would get.
    fresh: Row,
}

impl Engine<'_> {
    pub(super) async fn decide(
        &self,
        resource: &Resource,
        given: Value,
        rows: Vec<Row>,
        context: Context,
    ) -> Result<Decision, Error> {
        // Props that were applied as they stand are in normal form, and `diff` checks them again.
        let is_normal = rows.iter().any(|row| row.kind == resource.kind && row.props == given);
        let normal =
            if is_normal { given.clone() } else { self.host.check(&resource.kind, &given)? };
        let Survey { props, mut found, gone, fresh } =
            self.survey(resource, normal, rows, &context).await?;
        // A read may have left an alias open, such as a filter that an earlier change could match.
        let assumed = match context.container_changes() || has_unknown(&props) {
            true => Some(Value::Null),
            false => (!resource.settings.depends_on.is_empty()).then_some(given),
        };
        found.iter().try_for_each(|found| self.require_owned(found))?;
        let mut decision = Decision {
            id: resource.id.clone(),
            kind: resource.kind.clone(),
            adopt: found.iter().any(|found| !found.owned),
            props,
            assumed,
            gone,
            context,
            ..Decision::default()
        };
        let (keeper, is_saved) = match found.iter().position(fits) {
            Some(index) => self.keep(resource, found.remove(index), found, &mut decision)?,
            None => (self.create(resource, fresh, found, &mut decision)?, false),
        };
        decision.require_unprotected("replaced", "undo the change, or remove `protect`")?;
        // An unchanged resource may still be unable to live with a change of its container.
        if decision.action != Action::Noop || decision.context.container_changes() {
            self.preflight(resource, &keeper, &mut decision).await?;
        }
        if decision.action == Action::Noop {
            decision.props = Value::Null;
        }
        decision.keeper = (decision.action != Action::Noop || !is_saved).then(|| Box::new(keeper));
        Ok(decision)
    }

    /// Its warnings become part of the plan.
    async fn preflight(
        &self,
        resource: &Resource,
        keeper: &Row,
        decision: &mut Decision,
    ) -> Result<(), Error> {
        let mut input = input_for(keeper, &decision.props);
        input["options"] = json!({ "deleteFirst": decision.emptied().is_some(), "dependents": resource.dependents });
        decision.context.add_to(&mut input);
        let on_note = |note: Note| match note.level {
            Level::Warning => decision.warnings.push(note.text),
            Level::Progress => (self.observer)(Event::Note(&resource.id, note)),
        };
        self.run_noting(Verb::Preflight, keeper, input, on_note).await.map(drop)
    }

    async fn survey(
        &self,
        resource: &Resource,
        mut props: Value,
        rows: Vec<Row>,
        context: &Context,
    ) -> Result<Survey, Error> {
        let (mut found, mut gone) = (Vec::new(), Vec::new());
        let (is_new, mut pinned) = (rows.is_empty(), false);
        for row in rows {
            // Without attributes, only the props that it was created with say where it is.
            let current = row.kind == resource.kind && !row.attributes.is_null();
            let reading = match current {
                true => self.read_stored(&row, &mut props, context).await?,
                false => {
                    self.read_stored(&row, &mut row.props.clone(), &Context::default()).await?
                }
            };
            pinned |= current;
            match reading {
                Some(reading) => found.push(reading),
                None => gone.push(row),
            }
        }
        // Reusing the id of an instance that seems absent reuses its name, so that it is found
        // rather than doubled if it turns up after all.
        let reusable =
            gone.iter().find(|row| row.kind == resource.kind && row.phase != Phase::Deleting);
        let fresh = Row {
            id: resource.id.clone(),
            instance_id: reusable.map_or_else(|| self.host.unique(), |row| row.instance_id.clone()),
            kind: resource.kind.clone(),
            phase: Phase::Creating,
            props: Value::Null,
            attributes: Value::Null,
            replaces: Value::Null,
            settings: resource.settings.clone(),
        };
        let mut occupant =
            if pinned { None } else { self.probe(&fresh, &mut props, is_new, context).await? };
        for found in &mut found {
            found.verdict = self.judge(resource, &found.row, &props)?;
        }
        if !found.iter().any(fits) {
            if pinned {
                occupant = self.probe(&fresh, &mut props, false, context).await?;
            }
            let is_known = |it: &Found| {
                found
                    .iter()
                    .any(|known| known.row.kind == it.row.kind && known.address == it.address)
            };
            if let Some(occupant) = occupant.filter(|it| !is_known(it)) {
                found.push(Found { verdict: self.compare(&occupant.row, &props)?, ..occupant });
            }
        }
        // What lives in a container that is deleted first goes with it, and is made again.
        for found in found.iter_mut().filter(|found| context.empties(&found.verdict.parent)) {
            (found.verdict.action, found.verdict.same_name) = (Action::Replace, true);
        }
        Ok(Survey { props, found, gone, fresh })
    }

    fn judge(&self, resource: &Resource, row: &Row, props: &Value) -> Result<Verdict, Error> {
        if row.kind == resource.kind {
            return self.compare(row, props);
        }
        let change = Change {
            path: "/type".into(),
            from: json!(row.kind),
            to: json!(resource.kind),
            action: Action::Replace,
        };
        let own = self.compare(row, &row.props).unwrap_or_default();
        Ok(Verdict { action: Action::Replace, changes: vec![change], same_name: false, ..own })
    }

    /// Returns the row to keep, and whether the state holds it as it is.
    fn keep(
        &self,
        resource: &Resource,
        keeper: Found,
        mut others: Vec<Found>,
        decision: &mut Decision,
    ) -> Result<(Row, bool), Error> {
        let Found { mut row, verdict, saved, address, .. } = keeper;
        // Two kinds may describe one object, which then only changes hands.
        let stables = &self.kinds.kind(&row.kind)?.stables;
        let is_same = |other: &mut Found| {
            let agrees = |name: &String| {
                !row.attributes[name].is_null()
                    && row.attributes[name] == other.row.attributes[name]
            };
            other.row.kind != row.kind && !stables.is_empty() && stables.iter().all(agrees)
        };
        decision.gone.extend(others.extract_if(.., is_same).map(|other| other.row));
        // An unfinished instance, or one that is about to stand alone, must first be seen healthy.
        let settled = matches!(row.phase, Phase::Ready | Phase::Updating) && others.is_empty();
        decision.action = if settled { verdict.action } else { verdict.action.max(Action::Update) };
        decision.drift = row.phase == Phase::Ready
            && row.props == decision.props
            && verdict.action != Action::Noop;
        (decision.address, decision.changes, decision.attributes) =
            (address, verdict.changes, verdict.attributes.into());
        (decision.stages, decision.stepped) = (verdict.stages, verdict.stepped);
        (decision.disruption, decision.warnings) = (verdict.disruption, verdict.warnings);
        if verdict.action == Action::MayReplace
            && verdict.same_name
            && !resource.delete_before_replace
        {
            decision.warnings.push(
                "if it must be replaced, the apply will stop here, because its name is fixed"
                    .into(),
            );
        }
        row.replaces = others
            .iter()
            .find(|other| other.row.phase != Phase::Creating)
            .map(|it| predecessor(&it.row, resource))
            .unwrap_or_default();
        for other in others {
            self.give_up(other, When::After, &resource.settings, decision)?;
        }
        let unchanged = saved
            && row.phase == Phase::Ready
            && row.props == decision.props
            && row.settings == resource.settings;
        if decision.action == Action::Noop {
            (row.props, row.phase) = (decision.props.clone(), Phase::Ready);
        }
        row.settings = resource.settings.clone();
        Ok((row, unchanged))
    }

    fn create(
        &self,
        resource: &Resource,
        mut row: Row,
        found: Vec<Found>,
        decision: &mut Decision,
    ) -> Result<Row, Error> {
        let verdict = self.compare(&row, &decision.props)?;
        (decision.address, decision.attributes, decision.warnings) =
            (verdict.address, verdict.attributes.into(), verdict.warnings);
        // The one that serves now, as opposed to the leftovers of failed attempts.
        let serving =
            found.iter().position(|it| !it.verdict.broken && it.row.phase != Phase::Creating);
        decision.action = if found.is_empty() { Action::Create } else { Action::Replace };
        decision.drift =
            found.is_empty() && decision.gone.iter().any(|row| row.phase == Phase::Ready);
        let from_gone = decision.gone.iter().find_map(|old| match old.phase {
            Phase::Deleting => Some(predecessor(old, resource)),
            Phase::Creating => Some(old.replaces.clone()),
            Phase::Ready | Phase::Updating => None,
        });
        let inherited = found.iter().map(|it| &it.row.replaces).find(|it| !it.is_null()).cloned();
        let from_serving = serving.map(|index| predecessor(&found[index].row, resource));
        row.replaces = from_serving.or(inherited).or(from_gone).unwrap_or_default();

        for (index, mut old) in found.into_iter().enumerate() {
            let is_main = index == serving.unwrap_or(0);
            if is_main {
                decision.changes = std::mem::take(&mut old.verdict.changes);
                decision.warnings = std::mem::take(&mut old.verdict.warnings);
            }
            let is_doomed = old.verdict.leaving || decision.context.empties(&old.verdict.parent);
            if old.verdict.same_name && !is_doomed && !resource.delete_before_replace {
                return Err(name_is_taken(&old, decision));
            }
            // Failed attempts go first, or each new one would add to them.
            let first = old.verdict.same_name
                || resource.delete_before_replace
                || (old.verdict.broken && !is_main && old.row.phase == Phase::Creating);
            self.give_up(
                old,
                if first { When::Before } else { When::After },
                &resource.settings,
                decision,
            )?;
        }
        row.props = if has_unknown(&decision.props) { Value::Null } else { decision.props.clone() };
        Ok(row)
    }
}

fn fits(found: &Found) -> bool {
    found.verdict.action < Action::Replace
}

fn predecessor(row: &Row, resource: &Resource) -> Value {
    if row.kind == resource.kind {
        json!({ "props": row.props, "attributes": row.attributes })
    } else {
        Value::Null
    }
}

/// The input of `preflight` and `reconcile`.
pub(crate) fn input_for(keeper: &Row, props: &Value) -> Value {
    json!({ "props": props, "olds": keeper.props, "attributes": keeper.attributes, "replaces": keeper.replaces })
}

fn name_is_taken(old: &Found, decision: &Decision) -> Error {
    let changes = decision.changes.iter().chain(&old.verdict.changes);
    let forcing = changes.filter(|change| change.action == Action::Replace);
    let reasons: Vec<_> = forcing
        .map(|it| format!("{} {} -> {}", crate::field_name(&it.path), it.from, it.to))
        .collect();
    let message = format!(
        "{} must be replaced ({}), but its successor needs the same name",
        old.address.as_deref().unwrap_or("it"),
        reasons.join("; ")
    );
    let loss = old
        .verdict
        .removal
        .as_ref()
        .map(|loss| format!(": {loss} before the new one exists"))
        .unwrap_or_default();
    Error::new("needs-replacement", message).with_hint(format!(
        "change or drop the fixed name, so that the new one starts first, or set `deleteBeforeReplace: true`{loss}"
    ))
}
