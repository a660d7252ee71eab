//! Why a command could not do its work.

use std::collections::BTreeMap;

use ekstep_engine::{Excerpt, Problem, Refusal, Stack};
use ekstep_host::typed::{Client, details, lacks_a_grant};
use ekstep_host::{Code, Error};
use serde_json::json;

use crate::view::{self, count};

/// More than this many on a terminal hide the first, which is often the cause of the rest.
const MOST_SHOWN: usize = 200;

#[derive(Default)]
pub struct Failure {
    problems: Vec<Problem>,
    errors: Vec<Refusal>,
}

impl Failure {
    /// Gives a place in the file to each refusal that is about a field.
    pub fn of_plan(refusals: Vec<Refusal>, stack: &Stack, client: &Client) -> Self {
        let mut failure = Failure::default();
        for refusal in refusals {
            match stack.locate(refusal.id.as_deref().unwrap_or_default(), &refusal.error) {
                located if located.is_empty() => failure.errors.push(refusal),
                located => failure.problems.extend(located),
            }
        }
        stack.quote(&mut failure.problems, client);
        failure
    }

    pub fn show(&self, as_json: bool) {
        for problem in self.problems.iter().take(MOST_SHOWN) {
            view::err(view::safe(&problem.to_string()));
            if let Some(excerpt) = &problem.excerpt {
                show_excerpt(problem, excerpt);
            }
        }
        match self.problems.len() {
            0 => {}
            total if total > MOST_SHOWN => {
                view::err(format!("{total} problems; --json lists them all."))
            }
            total => view::err(format!("{}.", count(total, "problem"))),
        }
        show_errors(self.errors.iter().map(|refusal| (refusal.id.as_deref(), &refusal.error)));
        if as_json {
            view::json(&json!({ "ok": false, "problems": self.problems, "errors": self.errors }));
        }
    }
}

fn show_excerpt(problem: &Problem, Excerpt { before, after }: &Excerpt) {
    let (number, before) = (problem.line.to_string(), view::safe(before));
    view::err(format!("  {number} | {before}{}", view::safe(after)));
    if problem.column > 0 {
        let marker = console::style("^").for_stderr().red().bold();
        let [margin, indent] =
            [number.len(), console::measure_text_width(&before)].map(|it| " ".repeat(it));
        view::err(format!("  {margin} | {indent}{marker}"));
    }
}

pub fn show_warnings(warnings: &[Problem]) {
    for warning in warnings.iter().take(MOST_SHOWN) {
        view::warn(&view::safe(&warning.to_string()));
    }
    if warnings.len() > MOST_SHOWN {
        view::warn(&format!("and {} more", warnings.len() - MOST_SHOWN));
    }
}

/// Resources that met the same fate, such as expired credentials, share one message.
pub fn show_errors<'a>(errors: impl Iterator<Item = (Option<&'a str>, &'a Error)>) {
    let mut groups = Vec::<(&Error, Vec<&str>)>::new();
    let mut positions = BTreeMap::new();
    for (id, error) in errors {
        let key = if error.is(Code::Credentials) { &error.code } else { &error.message };
        let position = *positions.entry(key).or_insert_with(|| {
            groups.push((error, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.extend(id);
    }
    for (error, ids) in groups {
        let who = match ids.len() {
            0 => String::new(),
            1..=5 => format!("{}: ", ids.join(", ")),
            all => format!("{} and {} more: ", ids[..4].join(", "), all - 4),
        };
        let label = console::style("error:").for_stderr().red().bold();
        view::err(format!("{label} {}{}", view::safe(&who), view::safe_lines(&error.message)));
        let grant = lacks_a_grant(error).then_some(
            "see `ekstep inspect`, then pass the --allow flags that it needs; \
             a stack's own component gets its grants under `components`",
        );
        if let Some(id) = details(error).ok().and_then(|details| details.request_id) {
            view::err(format!("  request id: {}", view::safe(&id)));
        }
        if let Some(hint) = grant.or(error.hint()) {
            view::err(format!("  next: {}", view::safe(hint)));
        }
    }
}

impl From<Vec<Problem>> for Failure {
    fn from(problems: Vec<Problem>) -> Self {
        Failure { problems, errors: Vec::new() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure { problems: Vec::new(), errors: vec![error.into()] }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Error::of(Code::Io, error.to_string()).into()
    }
}

/// Names the file or address that an I/O error is about.
pub fn about(what: impl std::fmt::Display) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::of(Code::Io, format!("{what}: {error}"))
}
