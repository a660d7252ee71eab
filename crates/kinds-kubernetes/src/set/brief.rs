//! Saying briefly what holds for many objects.

use ekstep_resource::error::{Error, Result};

/// One failure tells of at most this many objects.
const MOST_REFUSALS: usize = 10;

/// One error for all that went wrong side by side.
pub fn one_error(errors: Vec<Error>) -> Result<()> {
    let mut errors = errors.into_iter();
    let Some(mut first) = errors.next() else { return Ok(()) };
    for error in errors.by_ref().take(MOST_REFUSALS - 1) {
        first.message += &format!("\n{}", error.message);
    }
    if errors.len() > 0 {
        first.message += &format!("\nand {} more", errors.len());
    }
    Err(first)
}

/// One warning for all the objects that the server has not checked.
pub fn one_warning(doubts: Vec<String>) -> Option<String> {
    let mut doubts = doubts.into_iter();
    let first = doubts.next()?;
    Some(if doubts.len() == 0 {
        first
    } else {
        format!("{first} (and so for {} more)", doubts.len())
    })
}

/// The first few names, and how many others there are.
pub fn some_of(mut names: Vec<String>, most: usize) -> Vec<String> {
    if names.len() > most + 1 {
        let others = names.split_off(most).len();
        names.push(format!("and {others} more"));
    }
    names
}
