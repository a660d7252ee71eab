//! Comparing a manifest with a live object. The object always holds more, from defaults and from
//! other managers, so it only has to cover the manifest.

use ekstep_protocol::{has_unknown, is_unknown, pointer};
use ekstep_resource::aws::rest::is_empty;
use ekstep_resource::json::{items, members, text};
use ekstep_resource::tags::Ownership;
use serde_json::Value;

use super::{Mode, Want};
use crate::cluster::{APPLIED, Live};

/// One field that a write would change.
pub(super) struct Change {
    pub path: String,
    pub from: Value,
    pub to: Value,
}

/// Whether a list of plain values may hold more than the manifest gives.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    Exact,
    MayHoldMore,
}

impl Change {
    fn new(path: &str, from: impl Into<Value>, to: impl Into<Value>) -> Self {
        Change { path: path.into(), from: from.into(), to: to.into() }
    }
}

/// What writing `want` would change. `old` only helps to name the fields that go.
pub(super) fn changes(
    want: &Want,
    old: Option<&Want>,
    live: Option<&Live>,
    owner: &Ownership,
) -> Vec<Change> {
    match (want.mode, live) {
        (Mode::Read, _) | (Mode::Absent, None) => Vec::new(),
        // With nothing to put in it, an object that is missing may stay so.
        (Mode::Merge, None) if want.manifest == want.place.bare_manifest() => Vec::new(),
        (Mode::Absent, Some(_)) => vec![Change::new("/exists", true, false)],
        (_, None) => vec![Change::new("/exists", false, true)],
        (Mode::Own, Some(live)) if live.is_terminating() => {
            vec![Change::new("/status", "terminating", "ready")]
        }
        (_, Some(live)) => field_changes(want, old, live, owner),
    }
}

fn field_changes(want: &Want, old: Option<&Want>, live: &Live, owner: &Ownership) -> Vec<Change> {
    let wanted = want.marked(owner);
    let digest_path = pointer::child("/metadata/annotations", APPLIED);
    // A dropped field stays if the server defaults it or another manager shares it. So only the
    // digest can tell whether we still hold any.
    let is_applied =
        wanted.pointer(&digest_path).and_then(Value::as_str) == live.annotation(APPLIED);
    let old = old.filter(|_| !is_applied).map_or(&Value::Null, |old| &old.manifest);
    // Others may add to the lists of an object that we only patch.
    let lists = if want.mode == Mode::Own { Lists::Exact } else { Lists::MayHoldMore };
    let mut found = Vec::new();
    walk("", &wanted, old, live.json(), lists, &mut found);
    // The digest needs no mention where the fields behind it have one.
    if found.len() > 1 {
        found.retain(|change| change.path != digest_path);
    }
    found
}

fn walk(
    path: &str,
    wanted: &Value,
    old: &Value,
    live: &Value,
    lists: Lists,
    found: &mut Vec<Change>,
) {
    if !wanted.is_object() {
        // For a second address family, the server adds to these lists itself.
        let is_extended = matches!(path, "/spec/ipFamilies" | "/spec/clusterIPs");
        let lists = if is_extended { Lists::MayHoldMore } else { lists };
        if !has_unknown(wanted) && !covers(live, wanted, lists) {
            found.push(Change::new(path, live.clone(), wanted.clone()));
        }
    } else if !is_unknown(wanted) {
        for (key, value) in members(wanted) {
            walk(&pointer::child(path, key), value, &old[key], &live[key], lists, found);
        }
        for (key, _) in members(old) {
            if wanted.get(key).is_none() && !live[key].is_null() {
                found.push(Change::new(&pointer::child(path, key), live[key].clone(), Value::Null));
            }
        }
    }
}

fn covers(live: &Value, wanted: &Value, lists: Lists) -> bool {
    match wanted {
        _ if live == wanted || (live.is_null() && is_zero(wanted)) => true,
        Value::Object(wanted) => wanted.iter().all(|(key, value)| covers(&live[key], value, lists)),
        Value::Array(all) if lists == Lists::Exact && !all.iter().any(Value::is_object) => false,
        Value::Array(all) => all.iter().all(|item| items(live).any(|it| covers(it, item, lists))),
        _ => is_same_quantity(live, wanted),
    }
}

/// The server leaves out a field at its zero value.
pub fn is_zero(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "" || is_empty(value)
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
