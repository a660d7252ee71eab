//! `diff` and the facts of a set, from what a read has noted about each object.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_protocol::{Action, Change, Members, ObjectId};
use ekstep_resource::call::Subject;
use ekstep_resource::diff::Diff;
use ekstep_resource::facts::{Facts, Footprint, Health, Identity, Marks};
use ekstep_resource::input::Input;
use ekstep_resource::tags::{Ownership, Tags};
use serde_json::Value;

use super::Manifests;
use super::documents::Placed;
use super::model::{Attributes, Ledger, Member, Note, Props, Stranger};
use crate::apply::{Names, await_readiness, path_of};
use crate::cluster::access;

/// The plan of a create names this many objects of each kind.
const MOST_NAMED: usize = 20;

impl Props {
    pub fn default_namespace<'a>(&'a self, ledger: Option<&'a Ledger>) -> &'a str {
        let of_the_context = ledger.and_then(|ledger| ledger.namespace.as_deref());
        self.namespace.as_deref().or(of_the_context).unwrap_or("default")
    }
}

impl Member {
    /// Whether the set may delete it: its marks name the resource, by its id or by the one before.
    pub fn is_held(&self, subject: &Subject, ledger: &Ledger) -> bool {
        match &self.note.stranger {
            None => true,
            Some(Stranger::Unowned) => false,
            Some(Stranger::Of(owner)) => {
                (&owner.stack, &owner.stage) == (&subject.stack, &subject.stage)
                    && ledger.holder.as_ref() == Some(&owner.id)
            }
        }
    }

    /// The ids that are lost when the set gives it up.
    fn ids(&self, names: Names) -> Vec<ObjectId> {
        if self.place.is_permanent() {
            return Vec::new();
        }
        names.of_object(&self.place, self.uid.as_deref(), self.note.defines.as_deref())
    }
}

/// The objects that the props ask for, with the scopes that the attributes show.
fn placed<'a>(props: &'a Props, seen: Option<&Attributes>) -> (Vec<Placed<'a>>, Vec<String>) {
    let scope_of = |it: Member| (it.place.qualified_kind(), it.place.namespace.is_some());
    let scopes: BTreeMap<_, _> =
        seen.into_iter().flat_map(Attributes::members).map(scope_of).collect();
    let namespace = props.default_namespace(seen.map(|seen| &seen.ledger));
    props.documents().place(namespace, &|it| scopes.get(&it.qualified_kind()).copied())
}

/// What the set lives in does not include its own namespaces and definitions.
fn footprint(subject: &Subject, connection: &str, names: Names, members: &[Member]) -> Footprint {
    let has_wanted = members.iter().any(Member::is_wanted);
    let kept = || members.iter().filter(|it| it.is_wanted() || !has_wanted);
    let own: BTreeSet<_> = kept().flat_map(|member| member.ids(names)).collect();
    let around: BTreeSet<_> =
        kept().flat_map(|it| names.holding(&it.place, &it.note.owners)).collect();
    names.footprint(
        Some(format!("{connection}/Manifests/{}", subject.id)),
        members.iter().flat_map(|member| member.ids(names)).collect(),
        around.difference(&own).cloned().collect(),
    )
}

pub fn planned(input: &Input<Manifests>) -> Footprint {
    let Some(connection) = &input.props.in_cluster.connection() else {
        return Footprint { address: None, parent: None, objects: vec![], containers: vec![] };
    };
    let member = |Placed { place, document }: Placed| {
        let defines = document.defines.clone().map(|(kind, _)| kind);
        Member {
            place,
            uid: None,
            note: Note { digest: Some(String::new()), defines, ..Note::default() },
        }
    };
    let mut members: Vec<_> =
        placed(&input.props, input.attributes.as_ref()).0.into_iter().map(member).collect();
    if input.json.unknown.touches("/namespace") {
        members.retain(|member| member.place.namespace.is_none());
    }
    footprint(&input.json.subject, connection, Names::over(connection), &members)
}

pub fn facts(input: &Input<Manifests>, attributes: &Attributes) -> Facts {
    let (cluster, members, subject) =
        (attributes.cluster(), attributes.members(), &input.json.subject);
    let mut footprint = footprint(subject, &cluster.connection, Names::within(&cluster), &members);
    // The object to which the subject has the least right speaks for all.
    let strangers = members.iter().filter(|member| member.note.stranger.is_some());
    let least = strangers.min_by_key(|member| member.is_held(subject, &attributes.ledger));
    if let Some(foreign) = least.filter(|member| !member.is_held(subject, &attributes.ledger)) {
        footprint.address = Some(format!("{}/{}", cluster.connection, foreign.place.address()));
    }
    let marks = match least.and_then(|member| member.note.stranger.clone()) {
        None => Marks::Tags(input.owner().complete(&Tags::new())),
        Some(Stranger::Unowned) => Marks::Tags(Tags::new()),
        Some(Stranger::Of(owner)) => {
            let other = Subject {
                stack: owner.stack,
                stage: owner.stage,
                id: owner.id,
                ..Subject::default()
            };
            Marks::Tags(Ownership::new(&other, &input.json.options).complete(&Tags::new()))
        }
    };
    let is_unready = input.props.waits() && members.iter().any(Member::is_unready);
    Facts {
        identity: Identity::None,
        marks,
        footprint,
        health: if is_unready { Health::Changing } else { Health::Healthy },
        undeletable: None,
        loss: loss(&members),
    }
}

fn loss(members: &[Member]) -> String {
    let doomed: Vec<_> =
        members.iter().filter(|it| it.uid.is_some() && !it.place.is_permanent()).collect();
    let mut loss = match doomed.len() {
        1 => "its object is deleted from the cluster".to_owned(),
        count => format!("its {count} objects are deleted from the cluster"),
    };
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for Member { place, .. } in doomed {
        place.collateral().inspect(|also| homes.entry(*also).or_default().push(place.name.clone()));
    }
    for (collateral, names) in homes {
        loss += &format!("; for {}, {collateral}", some_of(names, 3).join(", "));
    }
    loss
}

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
    summarise(doubts).into_iter().for_each(|text| diff.warn(text));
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

/// One warning for all the objects that the server has not checked.
pub fn summarise(doubts: Vec<String>) -> Option<String> {
    let mut doubts = doubts.into_iter();
    let first = doubts.next()?;
    Some(if doubts.len() == 0 {
        first
    } else {
        format!("{first} (and so for {} more)", doubts.len())
    })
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

fn some_of(mut names: Vec<String>, most: usize) -> Vec<String> {
    if names.len() > most + 1 {
        let others = names.split_off(most).len();
        names.push(format!("and {others} more"));
    }
    names
}
