//! Guessing what a misspelt name was meant to be.

/// How many choices are listed when none is close.
const MOST_LISTED: usize = 30;

/// How many pairs of characters may be compared for one file: about a tenth of a second's worth.
const MOST_COMPARISONS: usize = 20_000_000;

/// Names the choice that `word` is most likely a slip for, or failing that the first few choices.
pub fn suggest<'a>(word: &str, choices: impl Iterator<Item = &'a str> + Clone) -> String {
    let word = word.to_lowercase();
    let as_last_part = format!(".{word}");
    let distance = |choice: &'a str| {
        let folded = choice.to_lowercase();
        if folded.ends_with(&as_last_part) {
            return Some((0, choice));
        }
        let allowed = (folded.len() / 4).max(1);
        if word.len().abs_diff(folded.len()) > allowed {
            return None;
        }
        let distance = strsim::osa_distance(&word, &folded);
        (distance <= allowed).then_some((distance, choice))
    };
    if let Some((_, nearest)) = choices.clone().filter_map(distance).min() {
        return format!("did you mean `{nearest}`?");
    }
    let mut listed: Vec<_> = choices.take(MOST_LISTED + 1).collect();
    if let Some(one_too_many) = listed.get_mut(MOST_LISTED) {
        *one_too_many = "…";
    }
    format!("expected one of {}", listed.join(", "))
}

/// Makes suggestions among the names that a file itself declares. A file can have as many slips as
/// names, so only the first slips get one.
pub(super) struct Adviser {
    comparisons_left: usize,
}

impl Default for Adviser {
    fn default() -> Self {
        Adviser { comparisons_left: MOST_COMPARISONS }
    }
}

impl Adviser {
    /// Gives `message`, followed by a suggestion if one can still be afforded.
    pub fn advise<'a>(
        &mut self,
        message: String,
        word: &str,
        choices: impl Iterator<Item = &'a str> + Clone,
    ) -> String {
        for choice in choices.clone() {
            let comparisons = (word.len() + 1).saturating_mul(choice.len() + 1);
            self.comparisons_left = self.comparisons_left.saturating_sub(comparisons);
            if self.comparisons_left == 0 {
                return message;
            }
        }
        format!("{message}; {}", suggest(word, choices))
    }
}
