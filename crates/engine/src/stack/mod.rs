//! The stack file, from bytes to checked resources. `docs/stack-file.md` describes it.

mod advice;
mod graph;
mod load;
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
pub(crate) mod write;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;

pub use advice::suggest;
use ekstep_host::typed::{Client, details};
use ekstep_host::{Error, Subject};
use ekstep_protocol::{Options, pointer};
use ekstep_state::Settings;
pub use problem::Problem;
pub use schema::stack_schema;
pub use secrets::{is_secret, seal};
pub(crate) use template::Template;

use crate::kinds::is_kubernetes;

const LARGEST_FILE_MIB: u64 = 64;

/// A stack file that has passed every offline check.
#[derive(Default)]
pub struct Stack {
    /// The stack's name.
    pub name: String,
    /// Its stage.
    pub stage: String,
    /// Its region, unless that is the environment's.
    pub region: Option<String>,
    /// What the file may not mean as it is written, although it is valid.
    pub warnings: Vec<Problem>,
    file: String,
    tag_prefix: Option<String>,
    ignore_tags: Vec<String>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) outputs: BTreeMap<String, Template>,
    /// The position of each resource, by its id.
    pub(crate) index: BTreeMap<String, usize>,
}

pub(crate) struct Resource {
    pub id: String,
    pub kind: String,
    pub props: Template,
    pub settings: Settings,
    pub delete_before_replace: bool,
    /// The ids of the resources that depend on it directly.
    pub dependents: Vec<String>,
    /// Its entry in the file, for saying where a problem is.
    source: node::Entry,
}

// Front ends hand a stack from one thread to another.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Stack>();
};

/// Looks up `${env:NAME}`.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Stack {
    /// Reads and checks a file, with the process's environment. `-` is standard input.
    pub fn load(path: &Path, client: &Client) -> Result<Self, Vec<Problem>> {
        let file = path.display().to_string();
        let text = if path == Path::new("-") {
            text::read(std::io::stdin(), LARGEST_FILE_MIB)
        } else {
            text::read_file(path, LARGEST_FILE_MIB)
        };
        let text = text.map_err(|why| {
            vec![Problem::new(&file, "", node::Place::default(), why.to_string())]
        })?;
        Self::parse(&file, &text, client, &|name| std::env::var(name).ok())
    }

    /// Checks the text of a file called `file`, reporting every problem at once.
    pub fn parse(
        file: &str,
        text: &str,
        client: &Client,
        env: Environment,
    ) -> Result<Self, Vec<Problem>> {
        load::load(file, text, client, env)
    }

    /// The kind of each resource.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().map(|resource| &*resource.kind)
    }

    /// Whether any resource is in AWS, or reaches its cluster through EKS.
    pub fn needs_aws(&self, client: &Client) -> bool {
        self.resources.iter().any(|resource| {
            !client.kind(&resource.kind).is_ok_and(is_kubernetes)
                || resource.props.mentions("/cluster/eks")
        })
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

    /// Its resources, each after those that it depends on.
    pub(crate) fn in_order(&self) -> impl Iterator<Item = &Resource> {
        graph::in_order(self).map(|position| &self.resources[position])
    }

    pub(crate) fn subject(&self, kind: &str, id: &str, instance_id: &str) -> Subject {
        let (stack, stage) = (self.name.clone(), self.stage.clone());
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
}

impl Resource {
    /// `at` is a JSON Pointer from the resource's entry.
    fn problem(&self, file: &str, at: &str, message: String) -> Problem {
        let place = self.source.value.find(at).unwrap_or(self.source.place);
        Problem::new(file, &(pointer::child("/resources", &self.id) + at), place, message)
    }
}
