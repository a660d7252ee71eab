//! The stack file, from bytes to checked resources. `docs/stack-file.md` describes it.

mod advice;
mod components;
mod document;
pub mod draft;
mod excerpt;
mod expand;
mod fields;
mod file;
mod graph;
mod header;
mod inputs;
mod load;
mod manifests;
mod node;
mod offline;
mod problem;
mod reader;
mod references;
mod schema;
pub(crate) mod secrets;
mod size;
mod template;
mod text;
mod upgrades;
mod withhold;
mod yaml;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::OnceLock;

pub use advice::suggest;
pub use components::{Allowance, ComponentRequest};
pub use document::Document;
use ekstep_host::typed::{Client, add_default_tags, details};
use ekstep_host::{Code, Error, Subject};
use ekstep_protocol::{Members, Options, pointer};
use ekstep_state::Settings;
pub use excerpt::Excerpt;
pub use file::StackFile;
pub use header::Header;
pub use inputs::{Inputs, Machine, Remote, Wants};
pub use problem::Problem;
pub use schema::stack_schema;
pub use secrets::{is_secret, seal};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use size::Limits;
pub(crate) use template::{Lookup, Template};
pub use text::Unreadable;
pub use upgrades::Pause;
pub(crate) use upgrades::{RollNodes, Upgrades};

use self::inputs::Source;
use crate::kinds::is_kubernetes;

/// One stage of a stack file that has passed every offline check.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stack {
    /// Which stack and stage it is, and where.
    pub header: Header,
    /// What it has asked of the cloud and of other stacks.
    pub wants: Wants,
    /// What the file may not mean as it is written, although it is valid.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// The file's name, as the user gave it.
    file: String,
    /// A stack from a saved plan has none.
    #[serde(skip)]
    parsed: Option<StackFile>,
    sources: BTreeSet<Source>,
    remote: Remote,
    tag_prefix: Option<String>,
    ignore_tags: Vec<String>,
    /// The tags of every resource that takes tags.
    tags: Members,
    pub(crate) upgrades: Upgrades,
    /// The names of the clusters that it declares or has anything in, as far as the file tells.
    pub(crate) clusters: BTreeSet<String>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) outputs: BTreeMap<String, Template>,
    /// The ids of the resources that the outputs refer to, worked out on first use.
    #[serde(skip)]
    behind_outputs: OnceLock<BTreeSet<String>>,
    /// The position of each resource, by its id.
    pub(crate) index: BTreeMap<String, usize>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Resource {
    pub id: String,
    pub kind: String,
    pub props: Template,
    pub settings: Settings,
    pub delete_before_replace: bool,
    /// The id that it had before.
    pub moved_from: Option<String>,
    /// The ids of the resources that depend on it directly.
    pub dependents: Vec<String>,
    /// Its entry in the file, for saying where a problem is. One from a saved plan has none.
    #[serde(skip)]
    source: Option<node::Entry>,
}

// Front ends hand a stack from one thread to another.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Stack>();
};

impl Stack {
    fn new(file: &StackFile, header: Header) -> Self {
        Stack {
            header,
            wants: Wants::default(),
            warnings: Vec::new(),
            file: file.name().into(),
            parsed: Some(file.clone()),
            sources: BTreeSet::new(),
            remote: Remote::default(),
            tag_prefix: None,
            ignore_tags: Vec::new(),
            tags: Members::new(),
            upgrades: Upgrades::default(),
            clusters: BTreeSet::new(),
            resources: Vec::new(),
            outputs: BTreeMap::new(),
            behind_outputs: OnceLock::new(),
            index: BTreeMap::new(),
        }
    }

    /// Checks the default stage of a file called `file`, offline.
    pub fn parse(
        file: &str,
        text: &str,
        client: &Client,
        machine: &dyn Machine,
    ) -> Result<Self, Vec<Problem>> {
        let inputs = Inputs { stage: None, vars: &[], machine };
        StackFile::parse(file, text.into()).load(client, inputs, &Remote::default())
    }

    /// The kind of each resource.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().map(|resource| &*resource.kind)
    }

    /// Whether it names anything in AWS, be that only the EKS cluster that an object is in.
    pub fn needs_aws(&self, client: &Client) -> bool {
        let is_in_aws = |resource: &Resource| {
            !client.kind(&resource.kind).is_ok_and(is_kubernetes)
                || resource.eks_connection().is_some()
        };
        self.wants.aws || self.header.account.is_some() || self.resources.iter().any(is_in_aws)
    }

    /// The name of each output.
    pub fn output_names(&self) -> impl Iterator<Item = &String> {
        self.outputs.keys()
    }

    /// How many resources it declares.
    pub fn resource_count(&self) -> usize {
        self.resources.len()
    }

    /// The longest `timeout` of its resources, unless one of them sets none.
    pub fn longest_timeout_ms(&self) -> Option<u64> {
        let mut timeouts = self.resources.iter().map(|resource| resource.settings.timeout_ms);
        timeouts.try_fold(0, |longest, timeout| Some(timeout?.max(longest)))
    }

    pub(crate) fn resource(&self, id: &str) -> Option<&Resource> {
        self.index.get(id).map(|&index| &self.resources[index])
    }

    /// Whether another resource depends on this one, or an output refers to it.
    pub(crate) fn is_used(&self, id: &str) -> bool {
        let behind_outputs = self.behind_outputs.get_or_init(|| {
            self.outputs.values().flat_map(Template::referred_ids).cloned().collect()
        });
        behind_outputs.contains(id)
            || self.resource(id).is_some_and(|resource| !resource.dependents.is_empty())
    }

    /// Whether a cluster's name is worked out from an attribute, other than by referring to that
    /// cluster. If not, the file tells which cluster each resource lives in, and the resource depends
    /// on that cluster directly.
    pub(crate) fn computes_a_cluster_name(&self, client: &Client) -> bool {
        let is_cluster = |it: &Resource| client.kind(&it.kind).is_ok_and(|kind| kind.container);
        let refers_to_a_cluster = |slot: &template::Slot| match &slot.parts[..] {
            [template::Part::Reference(it)] => self.resource(&it.id).is_some_and(is_cluster),
            _ => false,
        };
        self.resources.iter().any(|resource| {
            let name = resource.cluster_name_slot(client);
            name.is_some_and(|slot| is_cluster(resource) || !refers_to_a_cluster(slot))
        })
    }

    /// Its resources, each after those that it depends on.
    pub(crate) fn in_order(&self) -> impl Iterator<Item = &Resource> {
        graph::in_order(self).map(|position| &self.resources[position])
    }

    /// The ids that some flags name, among the declared ones and `others`. The name of a loop stands
    /// for all its items.
    pub(crate) fn ids_named(
        &self,
        names: &[String],
        others: &[String],
    ) -> Result<BTreeSet<String>, Error> {
        let undeclared = || others.iter().filter(|id| !self.index.contains_key(*id));
        let all = || self.index.keys().chain(undeclared());
        let mut ids = BTreeSet::new();
        for name in names {
            let is_item =
                |id: &&String| id.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'));
            let named: Vec<_> = match all().find(|&id| id == name) {
                Some(id) => vec![id],
                None => all().filter(is_item).collect(),
            };
            if named.is_empty() {
                let advice = suggest(name, all().map(String::as_str));
                return Err(Error::of(
                    Code::Usage,
                    format!("there is no resource `{name}`; {advice}"),
                ));
            }
            ids.extend(named.into_iter().cloned());
        }
        Ok(ids)
    }

    /// The ids of these resources, and of all that they depend on at any depth.
    pub(crate) fn with_dependencies<'s>(
        &'s self,
        resources: impl IntoIterator<Item = &'s Resource>,
    ) -> HashSet<&'s str> {
        let mut unvisited: Vec<_> = resources.into_iter().collect();
        let mut ids: HashSet<_> = unvisited.iter().map(|resource| &*resource.id).collect();
        while let Some(resource) = unvisited.pop() {
            let further = resource.settings.depends_on.iter().filter(|&id| ids.insert(id));
            unvisited.extend(further.filter_map(|id| self.resource(id)));
        }
        ids
    }

    /// A resource's props with the stack's tags, with their references filled in as far as `lookup`
    /// knows them, and with their secrets sealed.
    pub(crate) fn props(
        &self,
        resource: &Resource,
        lookup: Lookup,
        client: &Client,
    ) -> Result<Value, Error> {
        let kind = client.kind(&resource.kind)?;
        let resolved = resource.props.resolve(lookup);
        let mut props = resolved.map_err(|message| Error::of(Code::InvalidProps, message))?;
        if kind.takes_tags() {
            add_default_tags(&mut props, &self.tags);
        }
        seal(&mut props, &kind.props, client.host())?;
        Ok(props)
    }

    pub(crate) fn subject(&self, kind: &str, id: &str, instance_id: &str) -> Subject {
        let (stack, stage) = (self.header.name.clone(), self.header.stage.clone());
        Subject { kind: kind.into(), stack, stage, id: id.into(), instance_id: instance_id.into() }
    }

    /// The options that the file sets for every call.
    pub(crate) fn options(&self) -> Options {
        Options {
            tag_prefix: self.tag_prefix.clone(),
            ignore_tags: self.ignore_tags.clone(),
            ..Options::default()
        }
    }

    /// The problems in an error of the component, each at its place in the file. If there are
    /// none, show the error itself.
    pub fn locate(&self, id: &str, error: &Error) -> Vec<Problem> {
        let (Some(resource), Ok(details)) = (self.resource(id), details(error)) else {
            return Vec::new();
        };
        let locate = |problem: ekstep_protocol::Problem| {
            resource.problem(&self.file, &format!("/props{}", problem.path), problem.message)
        };
        details.problems.into_iter().map(locate).collect()
    }

    /// Gives problems from [`Stack::locate`] their lines.
    pub fn quote(&self, problems: &mut [Problem], client: &Client) {
        self.parsed.as_ref().inspect(|file| file.quote(problems, client));
    }
}

impl Resource {
    /// The name of the EKS cluster that a Kubernetes resource connects to. It is null while it is
    /// a reference.
    fn eks_connection(&self) -> Option<&Value> {
        self.props.value.pointer("/cluster/eks")
    }

    /// That name, if it is a reference.
    fn cluster_slot(&self) -> Option<&template::Slot> {
        self.props.slots.iter().find(|slot| slot.pointer == "/cluster/eks")
    }

    /// The name of the cluster that it is or lives in, if that is a reference.
    fn cluster_name_slot(&self, client: &Client) -> Option<&template::Slot> {
        let kind = client.kind(&self.kind).ok().filter(|kind| kind.container || kind.contained);
        let key = kind.and_then(|kind| kind.keys.first()).map(|key| pointer::child("", key));
        let in_the_address = |slot: &&template::Slot| Some(&slot.pointer) == key.as_ref();
        self.props.slots.iter().find(in_the_address).or(self.cluster_slot())
    }

    /// `at` is a JSON Pointer from the resource's entry.
    fn problem(&self, file: &str, at: &str, message: String) -> Problem {
        let place = self.source.as_ref().map(|entry| entry.value.find(at).unwrap_or(entry.place));
        let pointer = pointer::child("/resources", &self.id) + at;
        Problem::new(file, &pointer, place.unwrap_or_default(), message)
    }
}
