//! The functions of `wit/provider.wit`, over a list of kinds.

use ekstep_protocol::Manifest;

use crate::call::Subject;
use crate::error::{Code, Error, Failure, Result, to_json, to_text};
use crate::input::Untyped;
use crate::kind::{Declared, Entry, Loaded};
use crate::operation::{self, Operation, Verb};
use crate::props;

/// The kinds of each family.
pub type Families = &'static [&'static [Declared]];

/// How many kinds there are.
pub const fn count(families: Families) -> usize {
    match families {
        [] => 0,
        [first, rest @ ..] => first.len() + count(rest),
    }
}

/// Every kind without the code that generates its schemas, so that the component holds none of
/// that. `COUNT` is the result of [`count`].
pub const fn entries<const COUNT: usize>(families: Families) -> [Entry; COUNT] {
    const fn nth(families: Families, index: usize) -> Entry {
        match families {
            [first, ..] if index < first.len() => first[index].entry,
            [first, rest @ ..] => nth(rest, index - first.len()),
            [] => panic!("there are fewer kinds than COUNT"),
        }
    }
    let mut entries = [nth(families, 0); COUNT];
    let mut index = 0;
    while index < COUNT {
        entries[index] = nth(families, index);
        index += 1;
    }
    entries
}

/// The manifest's JSON, and where in it each kind's props schema is. A build runs this, and gives
/// both to [`Provider`].
pub fn generate(families: Families) -> (String, Vec<(usize, usize)>) {
    let declared = || families.iter().copied().flatten();
    let kinds =
        declared().map(|kind| (kind.entry.meta().name.to_owned(), kind.describe())).collect();
    let manifest = Manifest::new("ekstep", env!("CARGO_PKG_VERSION"), kinds);
    let manifest = to_text(&to_json(&manifest));
    let place = |kind: &Declared| {
        let schema = (kind.props)().to_string();
        let start = manifest.find(&schema).expect("the manifest holds each schema");
        (start, start + schema.len())
    };
    let places = declared().map(place).collect();
    (manifest, places)
}

/// The functions of the WIT, over the results of [`generate`].
#[derive(Clone, Copy)]
pub struct Provider {
    /// The result of [`entries`].
    pub kinds: &'static [Entry],
    /// Every kind with its schemas, stable attributes and cloud actions.
    pub manifest: &'static str,
    /// The start and the end of each props schema.
    pub schemas: &'static [(usize, usize)],
}

impl Provider {
    /// Validates props and returns them normalised.
    pub fn check(self, kind: &str, props: &str) -> Result<String, Failure> {
        let props = serde_json::from_str(props).map_err(Error::input)?;
        Ok(to_text(&self.find(kind)?.checked(Untyped { props, ..Untyped::default() })?.props))
    }

    /// Says what it would take to get from the observed attributes to the new props.
    pub fn diff(self, subject: Subject, input: &str) -> Result<String, Failure> {
        let kind = self.find(&subject.kind)?;
        let input = serde_json::from_str(input).map_err(Error::input)?;
        Ok(to_text(&kind.diff(Untyped::new(subject, input))?))
    }

    /// Prepares a call. Bad input shows as a failure of the first step.
    pub fn start(self, verb: Verb, subject: Subject, input: &str) -> Operation {
        operation::start(self.find(&subject.kind), verb, subject, input)
    }

    fn find(self, name: &str) -> Result<Loaded> {
        let found = self.kinds.iter().zip(self.schemas).find(|(kind, _)| kind.meta().name == name);
        let (&entry, &(start, end)) = found.ok_or_else(|| {
            let advice = props::suggest(name, self.kinds.iter().map(|kind| kind.meta().name));
            Error::new(Code::UnknownKind, format!("there is no kind `{name}`; {advice}"))
        })?;
        Ok(Loaded { entry, schema: props::Schema(&self.manifest[start..end]) })
    }
}
