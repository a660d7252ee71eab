//! Lays out a stack file as a person would: short lists on one line, a gap between resources, and
//! an anchor for a long value that repeats.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{FlowSeq, RcAnchor, SerializeError, SpaceAfter};

/// A longer list has a line for each item.
const LONGEST_INLINE_LIST: usize = 70;
/// A shorter value reads better repeated than as an alias.
const SHORTEST_ANCHORED: usize = 20;

thread_local! {
    /// The serialiser asks a plain function for the name of its nth anchor, so the names wait here.
    static ANCHOR_NAMES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// A stack file to be written. Everything keeps its order.
pub struct Draft {
    /// The lines of the comment at its top.
    pub comment: Vec<String>,
    /// The keys before `resources`.
    pub settings: Vec<(String, Value)>,
    /// The resources.
    pub resources: Vec<DraftResource>,
}

/// One entry of `resources`.
pub struct DraftResource {
    /// Its key.
    pub id: String,
    /// Its `type`.
    pub kind: String,
    /// The ids in its `dependsOn`.
    pub depends_on: Vec<String>,
    /// Its `props`.
    pub props: Vec<(String, Value)>,
}

/// Gives each resource an id of its own.
#[derive(Default)]
pub struct Ids {
    taken: HashSet<String>,
    last_number: HashMap<String, usize>,
}

impl Ids {
    /// Takes `id` as it is, unless it is taken.
    pub fn claim(&mut self, id: &str) -> bool {
        self.taken.insert(id.into())
    }

    /// `vpc-cni` becomes `VpcCni`, with a number if that is taken.
    pub fn fresh(&mut self, title: &str) -> String {
        let words =
            title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let base: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
        let number = self.last_number.entry(base.clone()).or_default();
        // Each turn passes one id that is taken, so this ends.
        loop {
            *number += 1;
            let is_first = *number == 1 && !base.is_empty();
            let id = if is_first { base.clone() } else { format!("{base}{number}") };
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}

/// Text from elsewhere must not turn into a reference.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// The same for every text in a value.
pub fn make_literal(value: &mut Value) {
    match value {
        Value::String(text) => *text = literal(text),
        Value::Array(items) => items.iter_mut().for_each(make_literal),
        Value::Object(members) => members.values_mut().for_each(make_literal),
        _ => {}
    }
}

/// A value, and how it is to look.
enum Layout<'a> {
    Text(&'a str),
    Value(&'a Value),
    List(Vec<Layout<'a>>),
    InlineList(&'a [Value]),
    Ids(&'a [String]),
    Map(Vec<(&'a str, Layout<'a>)>),
    /// Written out the first time, and as an alias after that.
    Anchored(Rc<Layout<'a>>),
    BeforeGap(Box<Layout<'a>>),
}

impl Serialize for Layout<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Layout::Text(text) => text.serialize(serializer),
            Layout::Value(value) => value.serialize(serializer),
            Layout::List(items) => items.serialize(serializer),
            Layout::InlineList(items) => FlowSeq(items).serialize(serializer),
            Layout::Ids(ids) => FlowSeq(ids).serialize(serializer),
            Layout::Map(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
            Layout::Anchored(shared) => RcAnchor(shared.clone()).serialize(serializer),
            Layout::BeforeGap(inner) => SpaceAfter(inner).serialize(serializer),
        }
    }
}

impl Draft {
    /// The file's text.
    pub fn to_yaml(&self) -> Result<String, SerializeError> {
        let mut anchors = Anchors::new(self);
        let mut top: Vec<_> =
            self.settings.iter().map(|(key, value)| (&**key, lay_out(value))).collect();
        if let Some((key, last)) = top.pop() {
            top.push((key, Layout::BeforeGap(Box::new(last))));
        }
        let resources = self.resources.iter().map(|resource| {
            let props = resource.props.iter().map(|(key, it)| (&**key, anchors.lay_out(key, it)));
            let mut entries = vec![("type", Layout::Text(&resource.kind))];
            if !resource.depends_on.is_empty() {
                entries.push(("dependsOn", Layout::Ids(&resource.depends_on)));
            }
            entries.push(("props", Layout::Map(props.collect())));
            (&*resource.id, Layout::BeforeGap(Box::new(Layout::Map(entries))))
        });
        top.push(("resources", Layout::Map(resources.collect())));

        ANCHOR_NAMES.set(anchors.names);
        let options = serde_saphyr::ser_options! {
            anchor_generator: Some(|number| ANCHOR_NAMES.with_borrow(|all| all[number - 1].clone())),
            compact_list_indent: false,
            // A block scalar would take the gap after it for a part of its text.
            prefer_block_scalars: false,
        };
        let body = serde_saphyr::to_string_with_options(&Layout::Map(top), options)?;
        Ok(self.comment.iter().map(|line| comment(line)).chain([body]).collect())
    }
}

/// A line break in the text would end the comment, and start a key.
fn comment(line: &str) -> String {
    let is_unsafe = |letter: char| letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}');
    format!("# {}", line.replace(is_unsafe, " ")).trim_end().to_owned() + "\n"
}

/// The props whose values repeat. Each anchor is named after the first prop that has its value.
struct Anchors<'a> {
    uses: HashMap<&'a Value, usize>,
    shared: HashMap<&'a Value, Rc<Layout<'a>>>,
    /// In the order in which they first appear.
    names: Vec<String>,
    count_by_key: HashMap<&'a str, usize>,
}

impl<'a> Anchors<'a> {
    fn new(draft: &'a Draft) -> Self {
        let mut uses = HashMap::new();
        for (_, value) in draft.resources.iter().flat_map(|resource| &resource.props) {
            *uses.entry(value).or_default() += 1;
        }
        Anchors { uses, shared: HashMap::new(), names: Vec::new(), count_by_key: HashMap::new() }
    }

    fn lay_out(&mut self, key: &'a str, value: &'a Value) -> Layout<'a> {
        if let Some(shared) = self.shared.get(value) {
            return Layout::Anchored(shared.clone());
        }
        let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic());
        if !is_word || self.uses[value] < 2 || !is_worth_an_anchor(value) {
            return lay_out(value);
        }
        let count = self.count_by_key.entry(key).or_default();
        *count += 1;
        self.names.push(if *count == 1 { key.to_owned() } else { format!("{key}{count}") });
        let shared = Rc::new(lay_out(value));
        self.shared.insert(value, shared.clone());
        Layout::Anchored(shared)
    }
}

/// Only names such as ARNs and subnet ids. A reference already says where its value comes from.
fn is_worth_an_anchor(value: &Value) -> bool {
    let is_name = |value: &Value| {
        value.as_str().is_some_and(|text| {
            // A word such as an AMI type, and one of AWS's own policies, read better in full.
            !text.contains("${") && text.contains(['-', ':']) && !text.contains("::aws:")
        })
    };
    let holds_names = is_name(value) || value.as_array().is_some_and(|it| it.iter().all(is_name));
    holds_names && value.to_string().len() >= SHORTEST_ANCHORED
}

fn lay_out(value: &Value) -> Layout<'_> {
    let is_scalar = |item: &Value| !item.is_array() && !item.is_object();
    match value {
        Value::Array(items)
            if items.iter().all(is_scalar) && value.to_string().len() <= LONGEST_INLINE_LIST =>
        {
            Layout::InlineList(items)
        }
        Value::Array(items) => Layout::List(items.iter().map(lay_out).collect()),
        Value::Object(members) => {
            Layout::Map(members.iter().map(|(key, member)| (&**key, lay_out(member))).collect())
        }
        scalar => Layout::Value(scalar),
    }
}
