//! What the component can say about a stack without a cloud.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_protocol::{Diff, Input, Members, ObjectId, Options, Permission, is_unknown};
use ekstep_state::Location;
use serde_json::{Value, json};

use super::graph::{self, Containment};
use super::problem::Findings;
use super::{Resource, Stack};
use crate::bucket::permissions;
use crate::plan::Place;
use crate::workers::map_on_threads;

/// How many diffs are held at once.
const LARGEST_BATCH: usize = 256;

/// Diffs each resource as if it were new, with the attributes that are certain by its turn.
/// Each result comes with the position of its resource. `id` gives the id that it is made under.
fn diff_each<'a>(
    stack: &'a Stack,
    client: &'a Client,
    options: Options,
    id: fn(&Resource) -> &str,
) -> impl Iterator<Item = (usize, Result<Diff, Error>)> {
    diff_each_edited(stack, client, options, id, |_, _| {})
}

/// The same with `edit` applied to each resource's props.
fn diff_each_edited<'a>(
    stack: &'a Stack,
    client: &'a Client,
    options: Options,
    id: fn(&Resource) -> &str,
    edit: fn(&Resource, &mut Value),
) -> impl Iterator<Item = (usize, Result<Diff, Error>)> {
    let mut known: HashMap<&str, Members> = HashMap::new();
    let needed: BTreeSet<_> =
        stack.resources.iter().flat_map(|resource| &resource.settings.depends_on).collect();
    graph::in_batches(stack, LARGEST_BATCH).into_iter().flat_map(move |mut batch| {
        // An unknown kind is reported where it is written.
        batch.retain(|&position| client.kind(&stack.resources[position].kind).is_ok());
        let diff = |position: usize| {
            let resource = &stack.resources[position];
            let lookup = |(id, attribute): (&str, &str)| known.get(id)?.get(attribute).cloned();
            let mut props = stack.props(resource, &lookup, client)?;
            edit(resource, &mut props);
            let subject = stack.subject(&resource.kind, id(resource), &"0".repeat(32));
            client.diff(&subject, &Input { props, options: options.clone(), ..Input::default() })
        };
        let numbered = |&position: &usize| (position, diff(position));
        let diffs = if client.keeps_a_journal() {
            batch.iter().map(numbered).collect()
        } else {
            map_on_threads(&batch, numbered)
        };
        for (position, diff) in &diffs {
            let id = &stack.resources[*position].id;
            if let Ok(diff) = diff
                && needed.contains(id)
            {
                let members = diff.foreseen.clone().into_iter().chain(diff.attributes.clone());
                known.insert(id, members.collect());
            }
        }
        diffs
    })
}

/// Where a stack's resources live, as far as its file tells.
pub(super) struct Survey {
    /// The resources that live in another of the stack.
    pub containments: Vec<Containment>,
    /// The resources that need an object of another, such as its namespace or its definition.
    pub homes: Vec<Containment>,
    /// The names of the clusters that it declares or has anything in.
    pub clusters: BTreeSet<String>,
}

/// Has the component check each resource.
pub(super) fn check(stack: &Stack, client: &Client, findings: &mut Findings) -> Survey {
    let mut clusters = BTreeSet::new();
    let mut addresses = BTreeMap::new();
    let mut parents = Vec::new();
    let (mut homes, mut has_unnamed_cluster) = (Homes::default(), false);
    for (position, diff) in diff_each(stack, client, stack.options(), |it| &it.id) {
        let resource = &stack.resources[position];
        match diff {
            Ok(diff) => {
                let is_cluster = client.kind(&resource.kind).is_ok_and(|kind| kind.container);
                clusters.extend(diff.address.clone().filter(|_| is_cluster));
                clusters.extend(diff.parent.as_ref().map(|parent| parent.address.clone()));
                clusters
                    .extend(resource.eks_connection().and_then(Value::as_str).map(String::from));
                has_unnamed_cluster |= diff.address.is_none() && resource.cluster_slot().is_some();
                homes.add(stack, position, &diff);
                addresses.extend(diff.address.map(|address| (position, address)));
                parents.extend(diff.parent.map(|parent| (position, parent.object())));
            }
            Err(error) => {
                let mut problems = stack.locate(&resource.id, &error);
                if problems.is_empty() {
                    problems.push(resource.problem(&stack.file, "/props", error.message));
                }
                findings.problems.extend(problems);
            }
        }
    }
    let mut declared_by = HashMap::new();
    for (position, address) in addresses {
        let resource = &stack.resources[position];
        let object = ObjectId::new(&resource.kind, &address);
        if let Some(earlier) = declared_by.insert(object, &resource.id) {
            let message = format!("`{earlier}` also declares {address}");
            findings.problems.push(resource.problem(&stack.file, "", message));
        }
    }
    let containment = |(inner, parent): (usize, ObjectId)| {
        Some(Containment { inner, container: declared_by.get(&parent)?.to_string() })
    };
    if has_unnamed_cluster {
        homes = Homes::default();
        let diffs = diff_each_edited(stack, client, stack.options(), |it| &it.id, name_the_cluster);
        for (position, diff) in diffs {
            diff.inspect(|diff| homes.add(stack, position, diff)).ok();
        }
    }
    Survey {
        containments: parents.into_iter().filter_map(containment).collect(),
        homes: homes.containments(),
        clusters,
    }
}

/// Which resource makes each object, and which objects each resource lives in.
#[derive(Default)]
struct Homes {
    makers: HashMap<ObjectId, String>,
    needs: Vec<(usize, ObjectId)>,
}

impl Homes {
    fn add(&mut self, stack: &Stack, position: usize, diff: &Diff) {
        let id = &stack.resources[position].id;
        self.makers.extend(diff.objects.iter().map(|object| (object.clone(), id.clone())));
        self.needs.extend(diff.containers.iter().map(|object| (position, object.clone())));
    }

    fn containments(self) -> Vec<Containment> {
        let containment = |(inner, object): (usize, ObjectId)| {
            Some(Containment { inner, container: self.makers.get(&object)?.clone() })
        };
        self.needs.into_iter().filter_map(containment).collect()
    }
}

/// An object's id holds its cluster's name. While that is not known, the reference that will give it
/// still says which objects are in the same cluster.
fn name_the_cluster(resource: &Resource, props: &mut Value) {
    if let Some(slot) = resource.cluster_slot()
        && let Some(name) = props.pointer_mut(&slot.pointer).filter(|name| is_unknown(name))
    {
        let reference = json!(slot.parts).to_string();
        *name = BuildHasherDefault::<DefaultHasher>::new().hash_one(reference).to_string().into();
    }
}

impl Stack {
    /// By id, where the file puts each resource.
    pub(crate) fn places(&self, client: &Client) -> HashMap<String, Place> {
        let place = |(position, diff): (usize, Result<Diff, Error>)| {
            let Resource { id, kind, .. } = &self.resources[position];
            Some((id.clone(), Place::of(kind, &diff.ok()?)))
        };
        diff_each(self, client, self.options(), |it| &it.id).filter_map(place).collect()
    }

    /// The least IAM policy that applies and destroys this stack, or that only plans it. `state` is
    /// where its state is.
    pub fn iam_policy(
        &self,
        client: &Client,
        state: &Location,
        read_only: bool,
    ) -> Result<Value, Error> {
        let region = self.header.region.as_deref().unwrap_or("*");
        let mut by_action = BTreeMap::<_, BTreeSet<_>>::new();
        let options = Options { permissions: true, ..self.options() };
        let as_declared = diff_each(self, client, options.clone(), |it| &it.id);
        // A resource that has moved keeps the name that was generated from its old id.
        let has_moves = self.resources.iter().any(|it| it.moved_from.is_some());
        let as_made = has_moves.then(|| {
            diff_each(self, client, options, |it| it.moved_from.as_ref().unwrap_or(&it.id))
        });
        for (position, diff) in as_declared.chain(as_made.into_iter().flatten()) {
            let Some(permissions) = diff?.permissions else {
                let kind = &self.resources[position].kind;
                let message = format!("the component gives no permissions for {kind}");
                return Err(Error::of(Code::BadComponent, message));
            };
            for permission in permissions.into_iter().filter(|it| it.read || !read_only) {
                let arn = permission.resource.replace("${Region}", region);
                by_action.entry(permission.action).or_default().insert(arn);
            }
        }
        for Permission { action, resource, read } in permissions(state, self) {
            if read || !read_only {
                by_action.entry(action).or_default().insert(resource);
            }
        }
        let mut by_arns = BTreeMap::<_, Vec<_>>::new();
        for (action, mut arns) in by_action {
            if arns.contains("*") {
                arns.retain(|arn| arn == "*");
            }
            by_arns.entry(arns).or_default().push(action);
        }
        let statements: Value = by_arns
            .into_iter()
            .map(
                |(arns, actions)| json!({ "Effect": "Allow", "Action": actions, "Resource": arns }),
            )
            .collect();
        Ok(json!({ "Version": "2012-10-17", "Statement": statements }))
    }
}
