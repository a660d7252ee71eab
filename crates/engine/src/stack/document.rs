//! A YAML file that is no stack file, read with the same parser, encodings and limits.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::node::{Content, Node, Place, Style};
use super::problem::Findings;
use super::reader::number_or_boolean;
use super::size::Limits;
use super::{Problem, text, yaml};

const LARGEST_FILE_MIB: u64 = 4;

/// One YAML or JSON document.
pub struct Document {
    name: String,
    root: Arc<Node>,
}

impl Document {
    /// Reads a file of up to 4 MiB.
    pub fn read(path: &Path) -> Result<Self, Vec<Problem>> {
        let name = path.display().to_string();
        let problem = |place, message| vec![Problem::new(&name, "", place, message)];
        let text = text::read_file(path, LARGEST_FILE_MIB)
            .map_err(|why| problem(Place::default(), why.to_string()))?;
        let mut findings = Findings::new(&name, Limits::default());
        let root = yaml::parse(&text, "the file is empty", &mut findings)
            .map_err(|fatal| problem(fatal.place, fatal.message))?;
        if findings.problems.is_empty() {
            Ok(Document { name, root })
        } else {
            Err(findings.problems)
        }
    }

    /// A scalar that would not be written the same way again, such as `1.30`, stays text.
    pub fn to_json(&self) -> Value {
        to_json(&self.root)
    }

    /// A remark about the field at a JSON Pointer, with its line.
    pub fn problem(&self, pointer: &str, message: String) -> Problem {
        Problem::new(&self.name, pointer, self.root.find(pointer).unwrap_or_default(), message)
    }
}

fn to_json(node: &Node) -> Value {
    match &node.content {
        Content::Scalar(text, style) => {
            let typed = number_or_boolean(text).filter(|_| *style == Style::Plain);
            typed
                .filter(|it| it.to_string().eq_ignore_ascii_case(text))
                .unwrap_or_else(|| (**text).into())
        }
        Content::List(items) => items.iter().map(|item| to_json(item)).collect(),
        Content::Map(_) => node.entries().iter().map(|it| (&*it.key, to_json(&it.value))).collect(),
        _ => Value::Null,
    }
}
