//! A stack file on its way through the three passes: parse, expand and type.

use std::path::Path;
use std::sync::Arc;

use ekstep_host::typed::Client;

use super::excerpt::Quoter;
use super::expand::{Expanded, expand};
use super::node::{Content, Entry, Node, Place};
use super::problem::Findings;
use super::{ComponentRequest, Header, Inputs, Limits, Problem, Remote, Stack, load, text, yaml};

const LARGEST_FILE_MIB: u64 = 64;

/// A stack file that has been parsed. Clones share it.
#[derive(Clone)]
pub struct StackFile(Arc<Parsed>);

#[derive(Clone)]
struct Parsed {
    name: String,
    text: String,
    limits: Limits,
    /// There is none after a fault that leaves the rest of the file unreadable.
    root: Option<Arc<Node>>,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl StackFile {
    /// Reads a file. `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Vec<Problem>> {
        let name = path.display().to_string();
        let text = if path == Path::new("-") {
            text::read(std::io::stdin(), LARGEST_FILE_MIB)
        } else {
            text::read_file(path, LARGEST_FILE_MIB)
        };
        match text {
            Ok(text) => Ok(Self::parse(&name, text)),
            Err(why) => Err(vec![Problem::new(&name, "", Place::default(), why.to_string())]),
        }
    }

    /// Parses the text of a file called `name`. The later passes report its problems with theirs.
    pub fn parse(name: &str, text: String) -> Self {
        Self::parse_within(name, text, Limits::default())
    }

    /// The same under other limits.
    pub fn parse_within(name: &str, text: String, limits: Limits) -> Self {
        let mut findings = Findings::new(name, limits);
        let if_empty = "the file is empty; `ekstep destroy` deletes a stack";
        let root = yaml::parse(&text, if_empty, &mut findings)
            .map_err(|fatal| findings.refuse("", fatal.place, fatal.message))
            .ok();
        let Findings { problems, warnings, .. } = findings;
        StackFile(Arc::new(Parsed { name: name.into(), text, limits, root, problems, warnings }))
    }

    /// Lets the file leave its `stack` out, which is then `name`.
    #[must_use]
    pub fn or_named(mut self, name: &str) -> Self {
        let is_nameless = |root: &&mut Arc<Node>| {
            matches!(root.content, Content::Map(_)) && root.entry("stack").is_none()
        };
        if let Some(root) = Arc::make_mut(&mut self.0).root.as_mut().filter(is_nameless) {
            let place = root.place;
            let entry = Entry { key: "stack".into(), place, value: Node::of_text(place, name) };
            *root = Node::of_entries(place, [root.entries(), &[entry]].concat());
        }
        self
    }

    /// Only what says where the stack's state and cloud are. The resources may have problems.
    pub fn header(&self, inputs: Inputs) -> Result<Header, Vec<Problem>> {
        let (header, mut problems) = self.header_despite_problems(inputs);
        problems.retain(|problem| !problem.field.starts_with("resources."));
        problems.sort();
        header.filter(|_| problems.is_empty()).ok_or(problems)
    }

    /// As much of that as can be read, with all that was found wrong on the way.
    pub fn header_despite_problems(&self, inputs: Inputs) -> (Option<Header>, Vec<Problem>) {
        let (expanded, mut findings) = self.expand(inputs, &Remote::default());
        let header = expanded.map(|expanded| Header::read(&expanded, inputs, &mut findings));
        (header, findings.problems)
    }

    /// The components without which the file's resources cannot be checked.
    pub fn components(&self, inputs: Inputs) -> Result<Vec<ComponentRequest>, Vec<Problem>> {
        // Most files name none, and are spared being expanded once more.
        if self.0.root.as_ref().is_none_or(|root| root.get("components").is_none()) {
            return Ok(Vec::new());
        }
        Ok(self.header(inputs)?.components)
    }

    /// Checks the whole file, and reports every problem at once.
    pub fn load(
        &self,
        client: &Client,
        inputs: Inputs,
        remote: &Remote,
    ) -> Result<Stack, Vec<Problem>> {
        let (expanded, mut findings) = self.expand(inputs, remote);
        let stack = expanded.map(|expanded| {
            let mut stack = Stack::new(self, Header::read(&expanded, inputs, &mut findings));
            load::load(&mut stack, &expanded, client, &mut findings);
            Stack {
                wants: expanded.wants,
                sources: expanded.sources,
                remote: remote.clone(),
                ..stack
            }
        });
        let Findings { mut problems, mut warnings, .. } = findings;
        if let Some(stack) = stack.filter(|_| problems.is_empty()) {
            warnings.sort();
            return Ok(Stack { warnings, ..stack });
        }
        // A slip that earns only a warning is often the cause of a problem beside it.
        problems.extend(warnings);
        problems.sort();
        self.quote(&mut problems, client);
        Err(problems)
    }

    pub(super) fn name(&self) -> &str {
        &self.0.name
    }

    pub(super) fn expand(&self, inputs: Inputs, remote: &Remote) -> (Option<Expanded>, Findings) {
        let Parsed { name, text, limits, root, problems, warnings } = &*self.0;
        let mut findings = Findings {
            problems: problems.clone(),
            warnings: warnings.clone(),
            ..Findings::new(name, *limits)
        };
        let root = root.as_ref().filter(|root| findings.is_mapping(root, ""));
        (root.and_then(|root| expand(root, text, inputs, remote, &mut findings)), findings)
    }

    /// Gives each problem its line.
    pub(super) fn quote(&self, problems: &mut [Problem], client: &Client) {
        Quoter { text: &self.0.text, root: self.0.root.as_deref(), client }.quote(problems);
    }
}
