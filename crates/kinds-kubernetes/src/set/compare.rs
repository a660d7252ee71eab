//! `diff`: what it takes to get from the notes of a read to what the props want.

use std::collections::BTreeMap;

use ekstep_protocol::{Action, Change, Members};
use ekstep_resource::diff::Diff;
use ekstep_resource::input::Input;
use serde_json::Value;

use super::Manifests;
use super::brief::{one_warning, some_of};
use super::documents::Placed;
use super::facts::placed;
use super::model::{Attributes, Member, Props};
use crate::apply::{Names, await_readiness, path_of};
use crate::cluster::access;

/// The plan of a create names this many objects of each kind.
const MOST_NAMED: usize = 20;

pub fn diff(input: &Input<Manifests>, seen: Option<&Attributes>, diff: &mut Diff) {
    let documents = input.props.documents();
    if !documents.hooks.is_empty() {
        let hooks = some_of(documents.hooks.clone(), MOST_NAMED).join(", ");
        diff.warn(format!(
            "Helm hooks for a test, a rollback or an uninstall are left out: {hooks}"
        ));
    }
    let members = seen.map(Attributes::members).unwrap_or_default();
    let (wanted, clashes) = placed(&input.props, seen);
    for title in clashes {
        diff.problems.add("/yaml", format!("{title} has two manifests, which differ"));
    }
    let Some(attributes) = seen else {
        return diff.summary = summary(&input.props, &wanted);
    };
    // If the props had only given the same cluster another name, `read` would have taken it.
    if let Some(connection) = input.props.in_cluster.connection() {
        diff.replace("/cluster", &attributes.connection, &connection);
    }
    diff.same_name = !diff.replaces();
    if diff.replaces() {
        return;
    }
    if attributes.ledger.barred {
        access::await_in(diff);
    }
    if attributes.ledger.awaited && input.props.waits() {
        await_readiness(diff);
        let titles = members.iter().filter(|it| it.is_unready()).map(|it| it.place.title());
        diff.warn(format!("not ready: {}", some_of(titles.collect(), MOST_NAMED).join(", ")));
    }
    let holder = attributes.ledger.holder.as_ref().unwrap_or(&input.json.subject.id);
    diff.update("/id", holder, &input.json.subject.id);
    if input.json.unknown.touches("/namespace") {
        return;
    }
    let cluster = attributes.cluster();
    let names = Names::within(&cluster);
    let mut known: BTreeMap<_, _> = members.iter().map(|it| (it.place.key(), it)).collect();
    for Placed { place, document } in &wanted {
        match known.remove(&place.key()) {
            Some(member) if member.note.digest.as_ref() == Some(&document.digest) => {
                compare(member, names, diff);
            }
            // These props are not those of the read, so nothing says which fields differ.
            Some(Member { uid: Some(_), .. }) => {
                diff.update(&path_of(place), "as applied", "edited")
            }
            _ => diff.update(&path_of(place), &None, &Some("created")),
        }
    }
    for member in known.into_values().filter(|it| it.uid.is_some() && !documents.is_partial) {
        let fate = if member.place.is_permanent() { "released" } else { "deleted" };
        diff.update(&path_of(&member.place), "managed", fate);
        delete(member, names, diff);
    }
    let doubts = members.into_iter().filter_map(|member| member.note.verdict.doubt).collect();
    one_warning(doubts).into_iter().for_each(|text| diff.warn(text));
}

fn compare(member: &Member, names: Names, diff: &mut Diff) {
    let (path, title) = (path_of(&member.place), member.place.title());
    if member.uid.is_none() {
        return diff.update(&path, &None, &Some("created"));
    }
    for Change { path: field, from, to, .. } in member.note.verdict.changes.clone() {
        diff.record(&format!("{path}{field}"), from, to, Action::Update);
    }
    if member.note.verdict.replaces() {
        diff.disrupt(format!("{title} is replaced, because it cannot change in place"));
        diff.deletes.extend(member.ids(names));
    }
    if member.note.drops_load_balancer {
        diff.disrupt(format!("the load balancer of {title} will be deleted"));
        diff.deletes.push(names.of_load_balancer(&member.place));
    }
}

fn delete(member: &Member, names: Names, diff: &mut Diff) {
    if let Some(collateral) = member.place.collateral().filter(|_| !member.place.is_permanent()) {
        diff.disrupt(format!("with {}, {collateral}", member.place.title()));
    }
    diff.deletes.extend(member.ids(names));
}

/// By kind, the names of the objects.
fn summary(props: &Props, wanted: &[Placed]) -> Members {
    // Only the host knows the namespace of a context, so such an object is named without one.
    let knows_default = props.namespace.is_some() || props.in_cluster.cluster.eks.is_some();
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for Placed { place, document } in wanted {
        let is_known = knows_default || document.declared.namespace.is_some();
        let namespace = place.namespace.as_ref().filter(|_| is_known);
        let name = namespace.map_or(place.name.clone(), |it| format!("{it}/{}", place.name));
        by_kind.entry(&place.kind).or_default().push(name);
    }
    let mut shown: Members = by_kind
        .into_iter()
        .map(|(kind, names)| (kind.clone(), some_of(names, MOST_NAMED).into()))
        .collect();
    shown.extend(props.documents().is_partial.then(|| ("more".into(), ekstep_protocol::unknown())));
    Members::from_iter([("yaml".into(), Value::Object(shown))])
}
