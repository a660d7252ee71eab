//! Comparing wanted objects with live ones. A live object always holds more, from defaults and
//! other managers, so it only has to cover what is wanted.

use ekstep_protocol::{has_unknown, pointer};
use ekstep_resource::diff::Diff;
use ekstep_resource::json::{items, members, text};
use ekstep_resource::kind::Untyped;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};

use super::want::{APPLIED, Mode, Want, is_ours, is_owned, is_zero, same_place, title};
use super::{Rules, api};

pub(super) fn diff(rules: &Rules, input: &Untyped, owner: &Ownership, diff: &mut Diff) {
    let Untyped { props, previous_props, attributes: observed, .. } = input;
    let live: Vec<_> = items(&observed["objects"]).cloned().collect();
    let (wants, connection) = ((rules.wants)(props, &live, owner), api::connection(props));
    diff.address = connection.as_ref().and_then(|connection| address(rules, connection, &wants));
    let cluster = observed["connection"]
        .as_str()
        .or(connection.as_deref())
        .and_then(|it| it.strip_prefix("eks:"));
    diff.parent = cluster.map(ekstep_resource::aws::eks::cluster_parent);
    if observed.is_null() {
        return;
    }
    // Another name for the same cluster has been taken over by `read` already.
    if connection.as_ref().is_some_and(|connection| observed["connection"] != **connection) {
        diff.replace("/cluster", &observed["connection"], &json!(connection));
    }
    if let (true, [want]) = (rules.single, &wants[..])
        && want.title().is_some()
        && !same_place(&want.manifest, &place(observed))
    {
        diff.replace("/object", &title(&place(observed)), &want.title());
    }
    diff.same_name = !diff.replaces();
    diff.removal = Some(removal(&wants).into());
    if diff.replaces() {
        return;
    }
    (rules.diff)(input, owner, diff);
    if diff.is_itemised() {
        return diff.unsettle_all();
    }
    let earlier = if previous_props.is_null() {
        Vec::new()
    } else {
        (rules.wants)(previous_props, &live, owner)
    };
    for want in &wants {
        let prefix = if rules.single {
            String::new()
        } else {
            pointer::child("", &want.title().unwrap_or_default().replace('/', " "))
        };
        let old = earlier.iter().find(|old| same_place(&old.manifest, &want.manifest));
        for (path, from, to) in changes(want, old, want.find(&live), owner) {
            diff.update(&format!("{prefix}{path}"), &from, &to);
            diff.unsettle_all();
        }
        let is_theirs = |live: &Value| is_owned(live) && !is_ours(live, owner);
        if want.mode == Mode::Patch && want.find(&live).is_some_and(is_theirs) {
            diff.problems.add(
                "/mode",
                "another ekstep resource owns this object, and a patch would wipe its fields",
            );
        }
        if want.mode == Mode::Absent && want.find(&live).is_some() {
            diff.disrupt(format!("{} will be deleted", want.title().unwrap_or_default()));
        }
        if let Some(lack) = want.find(&live).and_then(|live| (rules.pending)(props, live)) {
            diff.update("/status", &format!("waiting for {lack}"), &"ready".to_owned());
            diff.unsettle_all();
        }
    }
    for surplus in surplus(&wants, &live, owner) {
        diff.update(
            &pointer::child("", &title(surplus).unwrap_or_default().replace('/', " ")),
            "managed",
            if is_owned(surplus) { "deleted" } else { "released" },
        );
        diff.unsettle_all();
    }
    if !input.unknown.is_empty() {
        diff.unsettle_all();
    }
}

pub(super) fn address(rules: &Rules, connection: &str, wants: &[Want]) -> Option<String> {
    if rules.single {
        Some(format!("{connection}/{}", wants.first()?.title()?))
    } else {
        Some(connection.into())
    }
}

/// Where stored attributes say that their one object is.
pub(super) fn place(attributes: &Value) -> Value {
    let metadata = json!({ "name": attributes["name"], "namespace": attributes["namespace"] });
    super::want::bare(
        &json!({ "apiVersion": attributes["apiVersion"], "kind": attributes["kind"], "metadata": metadata }),
    )
}

/// The objects that carry our marks and are no longer wanted.
pub(super) fn surplus<'a>(
    wants: &'a [Want],
    live: &'a [Value],
    owner: &'a Ownership,
) -> impl Iterator<Item = &'a Value> {
    live.iter()
        .filter(|it| is_ours(it, owner) && !wants.iter().any(|want| same_place(&want.manifest, it)))
}

fn removal(wants: &[Want]) -> &'static str {
    let any = |modes: &[Mode]| wants.iter().any(|want| modes.contains(&want.mode));
    match (any(&[Mode::Own]), any(&[Mode::Patch, Mode::Merge])) {
        (true, _) => "what it created is deleted from the cluster",
        (_, true) => "only what it set is removed, and the object stays",
        _ => "nothing in the cluster changes",
    }
}

type Changes = Vec<(String, Value, Value)>;

/// What applying `want` would change. `old` only helps to name the fields that go.
pub(super) fn changes(
    want: &Want,
    old: Option<&Want>,
    live: Option<&Value>,
    owner: &Ownership,
) -> Changes {
    let mut found = Changes::new();
    match (want.mode, live) {
        (Mode::Read, _) | (Mode::Absent, None) => {}
        (Mode::Absent, Some(_)) => found.push(("/exists".into(), true.into(), false.into())),
        (_, None) => found.push(("/exists".into(), false.into(), true.into())),
        (_, Some(live))
            if want.mode == Mode::Own && live["metadata"]["deletionTimestamp"].is_string() =>
        {
            found.push(("/status".into(), "terminating".into(), "ready".into()));
        }
        (_, Some(live)) => {
            let marked = want.marked(owner);
            // A dropped field that the server defaults, or that another manager shares, stays. So
            // only the digest can tell whether we still hold any.
            let digest = |object: &Value| object["metadata"]["annotations"][APPLIED].clone();
            let old = old
                .filter(|_| digest(&marked) != digest(live))
                .map_or(&Value::Null, |old| &old.manifest);
            walk("", &marked, old, live, want.mode == Mode::Own, &mut found);
            // The digest needs no mention where the fields behind it have one.
            if found.len() > 1 {
                found
                    .retain(|(path, ..)| *path != pointer::child("/metadata/annotations", APPLIED));
            }
        }
    }
    found
}

fn walk(path: &str, wanted: &Value, old: &Value, live: &Value, exact: bool, found: &mut Changes) {
    if has_unknown(wanted) && (!wanted.is_object() || wanted.get("$unknown").is_some()) {
        return;
    }
    // For a second address family, the server adds to these lists itself.
    let exact = exact && !matches!(path, "/spec/ipFamilies" | "/spec/clusterIPs");
    if !wanted.is_object() {
        return found.extend(
            (!covers(live, wanted, exact)).then(|| (path.into(), live.clone(), wanted.clone())),
        );
    }
    for (key, value) in members(wanted) {
        walk(&pointer::child(path, key), value, &old[key], &live[key], exact, found);
    }
    for (key, _) in
        members(old).filter(|(key, _)| wanted.get(key).is_none() && !live[key].is_null())
    {
        found.push((pointer::child(path, key), live[key].clone(), Value::Null));
    }
}

/// `exact` forbids further plain items in a list, which others may add to an object that we only patch.
fn covers(live: &Value, wanted: &Value, exact: bool) -> bool {
    match wanted {
        _ if live == wanted || (live.is_null() && is_zero(wanted)) => true,
        Value::Object(wanted) => wanted.iter().all(|(key, value)| covers(&live[key], value, exact)),
        Value::Array(all) if exact && !all.iter().any(Value::is_object) => false,
        Value::Array(all) => all.iter().all(|item| items(live).any(|it| covers(it, item, exact))),
        _ => {
            quantity(live)
                .zip(quantity(wanted))
                .is_some_and(|(live, wanted)| (live - wanted).abs() <= live.abs() * 1e-12)
                && (!wanted.is_string() || has_unit(live) || has_unit(wanted))
        }
    }
}

/// The server rewrites `0.5` as `500m`, `1000m` as `1`, and the number 1 as the text `1`.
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

fn has_unit(value: &Value) -> bool {
    text(value).ends_with(|c: char| c.is_ascii_alphabetic())
}
