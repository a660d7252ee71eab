//! Something wrong with a stack file, and the words for it.

use std::fmt;

use serde::Serialize;

use super::yaml::Place;

/// One thing to correct in a stack file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// The file, as the user named it.
    pub file: String,
    /// From 1, or 0 for the file as a whole.
    pub line: usize,
    /// From 1, or 0 for the line as a whole.
    pub column: usize,
    /// Such as `resources.Workers.props.subnets[0]`. Empty if no field is at fault.
    pub field: String,
    /// What is wrong.
    pub message: String,
}

impl Problem {
    pub(super) fn new(file: &str, place: Place, field: String, message: String) -> Self {
        Problem {
            file: file.into(),
            line: place.line as usize,
            column: place.column as usize,
            field,
            message,
        }
    }

    pub(super) fn of_file(file: &str, line: usize, message: String) -> Self {
        Problem { file: file.into(), line, column: 0, field: String::new(), message }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file)?;
        for number in [self.line, self.column].into_iter().filter(|&number| number > 0) {
            write!(out, ":{number}")?;
        }
        if !self.field.is_empty() {
            write!(out, ": {}", self.field)?;
        }
        write!(out, ": {}", self.message)
    }
}

/// Names the choice that `word` is most likely a slip for, or failing that the first few choices.
pub fn suggest<'a>(word: &str, choices: impl Iterator<Item = &'a str> + Clone) -> String {
    let word = word.to_lowercase();
    let distance = |choice: &'a str| {
        let folded = choice.to_lowercase();
        let is_tail = folded.ends_with(&format!(".{word}"));
        let allowed = (folded.len() / 4).max(1);
        let near = word.len().abs_diff(folded.len()) <= allowed;
        let distance =
            if is_tail { 0 } else { near.then(|| strsim::osa_distance(&word, &folded))? };
        (distance <= allowed).then_some((distance, choice))
    };
    // The bound keeps a huge file full of slips from taking quadratic time.
    match choices.clone().take(2000).filter_map(distance).min() {
        Some((_, choice)) => format!("did you mean `{choice}`?"),
        None => {
            let mut listed: Vec<_> = choices.take(31).collect();
            listed.iter_mut().skip(30).for_each(|last| *last = "…");
            format!("expected one of {}", listed.join(", "))
        }
    }
}
