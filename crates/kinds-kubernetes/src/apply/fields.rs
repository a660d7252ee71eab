//! Comparing a manifest with a live object. The object always holds more, from defaults and from
//! other managers, so it only has to cover the manifest.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_protocol::kubectl::is_zero;
use ekstep_protocol::{Action, Change, has_unknown, is_unknown, pointer};
use ekstep_resource::json::{items, members, plain, text};
use ekstep_resource::tags::Ownership;
use serde_json::Value;

use super::{Mode, Want};
use crate::cluster::{APPLIED, Live};

/// The members by which Kubernetes tells the items of a list apart, the most telling first.
const LIST_KEYS: [&str; 8] =
    ["mountPath", "name", "containerPort", "port", "key", "type", "host", "path"];

/// Whether a list of plain values may hold more than the manifest gives.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    Exact,
    MayHoldMore,
}

/// One field, in each of the versions of an object that are compared.
#[derive(Clone, Copy)]
struct Field<'a> {
    wanted: &'a Value,
    /// In the manifest that was last applied. It only helps to name the fields that go.
    old: &'a Value,
    live: &'a Value,
    /// What the server would store, if it has said. That settles whether the field changes.
    tried: Option<&'a Value>,
}

fn change(path: &str, from: impl Into<Value>, to: impl Into<Value>) -> Change {
    Change { path: path.into(), from: from.into(), to: to.into(), action: Action::Update }
}

/// What writing `want` would change, as far as comparing can tell. `old` was last applied.
pub fn changes(
    want: &Want,
    old: Option<&Want>,
    live: Option<&Live>,
    owner: &Ownership,
) -> Vec<Change> {
    match (want.mode, live) {
        (Mode::Read, _) | (Mode::Absent, None) => Vec::new(),
        // With nothing to put in it, an object that is missing may stay so.
        (Mode::Merge, None) if want.manifest == want.place.bare_manifest() => Vec::new(),
        (Mode::Absent, Some(_)) => vec![change("/exists", true, false)],
        (_, None) => vec![change("/exists", false, true)],
        (Mode::Own, Some(live)) if live.is_terminating() => {
            vec![change("/status", "terminating", "ready")]
        }
        (_, Some(live)) => {
            let mut found = field_changes(want, old, live, None, owner);
            // Without the server's word, only an edit is reason enough to run a Job again.
            let template = |want: &Want| want.manifest["spec"]["template"].clone();
            if want.mode == Mode::Own
                && want.place.is_built_in("Job")
                && !want.was_applied_to(live)
                && old.is_none_or(|old| template(old) != template(want))
            {
                force_replacement(&mut found, "/spec/template");
            }
            found
        }
    }
}

/// The same, now that a dry run has shown what the server would store.
pub(super) fn confirmed_changes(
    want: &Want,
    old: Option<&Want>,
    live: &Live,
    tried: &Live,
    owner: &Ownership,
) -> Vec<Change> {
    // In a few custom kinds the status is an ordinary field, which a manifest may set.
    let sets_status = [live, tried].iter().any(|it| it.our_fields()["f:status"].is_object());
    let (before, after) = (essence(live, sets_status), essence(tried, sets_status));
    if before == after {
        // Giving up a field is a change too, since another manager may be waiting for it.
        let gives_up = !includes(tried.our_fields(), live.our_fields());
        return if gives_up { field_changes(want, old, live, None, owner) } else { Vec::new() };
    }
    // Naming the manifest's own fields keeps a plan the same whether or not it may ask the server.
    let mut found = field_changes(want, old, live, Some(&after), owner);
    found.retain(|it| !is_of_the_digest(it));
    if found.is_empty() {
        let field = Field { wanted: &after, old: &before, live: &before, tried: Some(&after) };
        walk("", field, Lists::Exact, &mut found);
    }
    if found.is_empty() {
        found.push(change("", before, after));
    }
    found
}

/// Says that the changes at or within `path` take a new object. Returns whether there are any.
pub(super) fn force_replacement(changes: &mut [Change], path: &str) -> bool {
    let forcing = changes.iter_mut().filter(|it| pointer::overlaps(&it.path, path));
    forcing.map(|it| it.action = Action::Replace).count() > 0
}

pub(super) fn is_of_the_digest(change: &Change) -> bool {
    change.path == pointer::child("/metadata/annotations", APPLIED)
}

/// An object without what every write changes.
fn essence(live: &Live, with_status: bool) -> Value {
    let mut json = Value::from(live.clone());
    let noise = [("/metadata", "generation"), ("/metadata/annotations", APPLIED)];
    for (parent, name) in noise.into_iter().chain((!with_status).then_some(("", "status"))) {
        if let Some(Value::Object(members)) = json.pointer_mut(parent) {
            members.remove(name);
        }
    }
    json
}

/// Whether one tree of managed fields has every field of another.
fn includes(fields: &Value, others: &Value) -> bool {
    members(others).all(|(key, inner)| fields.get(key).is_some_and(|it| includes(it, inner)))
}

fn field_changes(
    want: &Want,
    old: Option<&Want>,
    live: &Live,
    tried: Option<&Value>,
    owner: &Ownership,
) -> Vec<Change> {
    // A dropped field stays if the server defaults it or another manager shares it. So only the
    // digest can tell whether we still hold any.
    let old = old.filter(|_| !want.was_applied_to(live)).map_or(&Value::Null, |old| &old.manifest);
    // Others may add to the lists of an object that we only patch.
    let lists = if want.mode == Mode::Own { Lists::Exact } else { Lists::MayHoldMore };
    let mut found = Vec::new();
    walk(
        "",
        Field { wanted: &want.marked(owner), old, live: live.json(), tried },
        lists,
        &mut found,
    );
    // The digest needs no mention where the fields behind it have one.
    if found.len() > 1 {
        found.retain(|it| !is_of_the_digest(it));
    }
    found
}

fn walk(path: &str, field: Field, lists: Lists, found: &mut Vec<Change>) {
    let Field { wanted, old, live, tried } = field;
    // A published file may have a stub of a status, which the server ignores.
    let is_ignored = path == "/status" && tried.is_none_or(Value::is_null);
    if is_ignored || is_unknown(wanted) || tried == Some(live) {
        return;
    }
    if wanted.is_null() {
        let goes = !live.is_null() && (!old.is_null() || tried.is_some());
        return found.extend(goes.then(|| change(path, live.clone(), Value::Null)));
    }
    if wanted.is_object() {
        let dropped = members(old).filter(|(key, _)| wanted.get(key).is_none());
        for (key, _) in members(wanted).chain(dropped) {
            let tried = tried.map(|tried| &tried[key]);
            let member = Field { wanted: &wanted[key], old: &old[key], live: &live[key], tried };
            walk(&pointer::child(path, key), member, lists, found);
        }
        return;
    }
    // For a second address family, the server adds to these lists itself.
    let is_extended = matches!(path, "/spec/ipFamilies" | "/spec/clusterIPs");
    let lists = if is_extended { Lists::MayHoldMore } else { lists };
    let is_amount = path.contains("/resources/")
        && quantity(live).is_some_and(|it| Some(it) == quantity(wanted));
    if !has_unknown(wanted) && !walk_items(path, field, lists, found) {
        let differs = tried.is_some() || !(is_amount || covers(live, wanted, lists));
        found.extend(differs.then(|| change(path, live.clone(), wanted.clone())));
    }
}

/// Compares a list item by item. Returns false if its items have no keys.
fn walk_items(path: &str, field: Field, lists: Lists, found: &mut Vec<Change>) -> bool {
    let Some((key, wanted)) = LIST_KEYS.into_iter().find_map(|key| {
        let wanted = by_key(field.wanted, key).filter(|wanted| !wanted.is_empty())?;
        by_key(field.live, key).map(|_| (key, wanted))
    }) else {
        return false;
    };
    let [old, live, tried] = [field.old, field.live, field.tried.unwrap_or(&Value::Null)]
        .map(|list| by_key(list, key).unwrap_or_default());
    let count = found.len();
    for name in wanted.keys().chain(old.keys()).collect::<BTreeSet<_>>() {
        let [wanted, old, live, tried] = [&wanted, &old, &live, &tried]
            .map(|all| all.get(name).copied().unwrap_or(&Value::Null));
        let path = pointer::keyed_item(path, name);
        if live.is_null() && !wanted.is_null() {
            found.push(change(&path, Value::Null, wanted.clone()));
        } else {
            walk(
                &path,
                Field { wanted, old, live, tried: field.tried.map(|_| tried) },
                lists,
                found,
            );
        }
    }
    let order = |list: &Value| items(list).map(|item| item[key].clone()).collect::<Value>();
    if let Some(tried) =
        field.tried.filter(|tried| found.len() == count && order(tried) != order(field.live))
    {
        found.push(change(path, order(field.live), order(tried)));
    }
    true
}

/// Gives nothing unless each item of the list has `key`, with a value of its own.
fn by_key<'a>(list: &'a Value, key: &str) -> Option<BTreeMap<String, &'a Value>> {
    let mut all = BTreeMap::new();
    let is_keyed = items(list).all(|item| {
        (item[key].is_string() || item[key].is_number())
            && all.insert(plain(&item[key]), item).is_none()
    });
    is_keyed.then_some(all)
}

fn covers(live: &Value, wanted: &Value, lists: Lists) -> bool {
    match wanted {
        _ if live == wanted || wanted.is_null() || (live.is_null() && is_zero(wanted)) => true,
        Value::Object(wanted) => wanted.iter().all(|(key, value)| covers(&live[key], value, lists)),
        Value::Array(all) if lists == Lists::Exact && !all.iter().any(Value::is_object) => false,
        Value::Array(all) => all.iter().all(|item| items(live).any(|it| covers(it, item, lists))),
        _ => is_same_quantity(live, wanted),
    }
}

/// The server rewrites `0.5` as `500m`, `1000m` as `1`, and the number 1 as the text `1`. Two texts
/// without a unit are compared as texts, because `1.10` may be a version.
fn is_same_quantity(live: &Value, wanted: &Value) -> bool {
    let has_unit = |value: &Value| text(value).ends_with(|c: char| c.is_ascii_alphabetic());
    let amounts = quantity(live).zip(quantity(wanted));
    amounts.is_some_and(|(live, wanted)| (live - wanted).abs() <= live.abs() * 1e-12)
        && (!wanted.is_string() || has_unit(live) || has_unit(wanted))
}

fn quantity(value: &Value) -> Option<f64> {
    const UNITS: [(&str, f64); 10] = [
        ("Ki", 1024.0),
        ("Mi", 1_048_576.0),
        ("Gi", 1_073_741_824.0),
        ("Ti", 1_099_511_627_776.0),
        ("m", 1e-3),
        ("k", 1e3),
        ("M", 1e6),
        ("G", 1e9),
        ("T", 1e12),
        ("", 1.0),
    ];
    let scaled = |(unit, scale): &(&str, f64)| {
        Some(serde_json::from_str::<Value>(text(value).strip_suffix(unit)?).ok()?.as_f64()? * scale)
    };
    value.as_f64().or_else(|| UNITS.iter().find_map(scaled))
}
