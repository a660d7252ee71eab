//! Small conversions that every planner needs.

use std::collections::BTreeSet;

use ekstep_resource::error::to_json;
use ekstep_resource::json::plain;
use serde::Serialize;

/// Ids or names whose order means nothing.
pub(crate) type Set = BTreeSet<String>;

/// Leaves out empty texts, which stand in for values that are not yet known.
pub(crate) fn set(texts: impl IntoIterator<Item = impl Into<String>>) -> Set {
    texts.into_iter().map(Into::into).filter(|text| !text.is_empty()).collect()
}

/// Those of `all` that `others` lacks.
pub(crate) fn except<'a>(all: &'a Set, others: &'a Set) -> Vec<&'a String> {
    all.difference(others).collect()
}

/// How props and AWS spell a variant of an enum.
pub(crate) fn spelling(choice: &impl Serialize) -> String {
    plain(&to_json(choice))
}
