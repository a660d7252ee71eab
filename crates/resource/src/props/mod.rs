//! From a user's JSON to a kind's typed props: schemas, leniency, and every problem at once.

mod conform;
mod problems;
mod schema;

pub(crate) use conform::{Conformed, conform};
pub use problems::{Problems, UnknownPaths};
pub use schema::{Schema, attributes_schema, props_schema};
/// `NoSchedule`, `no-schedule` and `NO_SCHEDULE` all fold to the same.
pub fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

/// The choice that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, choices: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = fold(word);
    if word.len() > 100 {
        return None;
    }
    let distance = |choice| {
        let choice = fold(choice);
        let distance = strsim::osa_distance(&word, &choice);
        let related = word.len() > 3 && (choice.contains(&word) || word.contains(&choice));
        (related || distance <= (choice.len() / 4).max(1)).then_some(distance)
    };
    choices.filter_map(|choice| Some((distance(choice)?, choice))).min().map(|(_, choice)| choice)
}

/// Names the near miss, or failing that every choice.
pub fn suggest<'a>(word: &str, choices: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(word, choices.clone()) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("expected one of {}", choices.collect::<Vec<_>>().join(", ")),
    }
}
