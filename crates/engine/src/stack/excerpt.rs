//! Quoting the line that a problem is on, but never one that may hold a secret.

use std::collections::BTreeSet;
use std::ops::Range;

use ekstep_host::typed::Client;
use ekstep_protocol::Kind;

use super::Problem;
use super::node::Node;

/// How many characters are quoted on each side of the column. A JSON file may be one line.
const REACH: usize = 70;

/// A line of a stack file, cut at a problem's column.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Excerpt {
    /// What comes before the column.
    pub before: String,
    /// What comes from the column on.
    pub after: String,
}

/// The text of a file, with its tree if it could be parsed.
pub(super) struct Quoter<'a> {
    pub text: &'a str,
    pub root: Option<&'a Node>,
    pub client: &'a Client,
}

impl Quoter<'_> {
    pub fn quote(&self, problems: &mut [Problem]) {
        if problems.is_empty() {
            return;
        }
        let text = self.text.replace("\r\n", "\n");
        let lines: Vec<_> = text.split(['\n', '\r']).collect();
        // The component says so where a manifest may be a misspelt Secret.
        let suspects: BTreeSet<_> =
            problems.iter().filter(|it| it.message.contains("Secret")).map(|it| it.line).collect();
        let safe = if suspects.is_empty() && !self.hints_at_secrets(&text) {
            vec![Range { start: 1, end: lines.len() + 1 }]
        } else {
            self.harmless_resources(&lines, &suspects)
        };
        // Problems come sorted, and only the first few are shown.
        for problem in problems.iter_mut().take(1000) {
            let range = safe.get(safe.partition_point(|range| range.end <= problem.line));
            if range.is_some_and(|range| range.contains(&problem.line)) {
                problem.excerpt = Some(cut(lines[problem.line - 1], problem.column));
            }
        }
    }

    fn hints_at_secrets(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let kinds = self.client.manifest().kinds.iter().filter(|(_, kind)| has_secret_props(kind));
        let nouns = kinds.filter_map(|(name, _)| name.rsplit('.').next()).map(str::to_lowercase);
        nouns.chain(["stringdata".into(), "password".into()]).any(|word| text.contains(&word))
    }

    /// The lines of each resource that has no secret, and no anchor that one could use.
    fn harmless_resources(&self, lines: &[&str], suspects: &BTreeSet<usize>) -> Vec<Range<usize>> {
        let Some((root, resources)) = self.root.and_then(|it| Some((it, it.get("resources")?)))
        else {
            return Vec::new();
        };
        let keys = root.entries().iter().chain(resources.value.entries());
        let starts: BTreeSet<_> = keys.map(|entry| entry.place.line as usize).collect();
        let mut ranges = Vec::new();
        for entry in
            resources.value.entries().iter().filter(|it| it.place.line > resources.place.line)
        {
            let start = entry.place.line as usize;
            let end = starts.range(start + 1..).next().copied().unwrap_or(lines.len() + 1);
            let Some(own @ [first, ..]) = lines.get(start - 1..end - 1) else { continue };
            // In flow style, the line may begin with the end of another resource.
            if first.len() - first.trim_start().len() + 1 != entry.place.column as usize {
                continue;
            }
            let kind =
                entry.value.get("type").and_then(|it| self.client.kind(it.value.text()?).ok());
            let own = own.join("\n");
            if kind.is_some_and(|kind| !has_secret_props(kind))
                && suspects.range(start..end).next().is_none()
                && !own.contains('&')
                && !self.hints_at_secrets(&own)
            {
                ranges.push(start..end);
            }
        }
        ranges.sort_by_key(|range| range.start);
        ranges
    }
}

fn has_secret_props(kind: &Kind) -> bool {
    super::secrets::secret_members(&kind.props).next().is_some()
}

fn cut(line: &str, column: usize) -> Excerpt {
    let position = column.saturating_sub(1);
    let skipped = position.saturating_sub(REACH);
    let mut rest = line.chars().map(|c| if c == '\t' { ' ' } else { c }).skip(skipped);
    let mut before = String::from(if skipped > 0 { "…" } else { "" });
    before.extend(rest.by_ref().take(position - skipped));
    let mut after: String = rest.by_ref().take(REACH).collect();
    after.extend(rest.next().map(|_| '…'));
    Excerpt { before, after }
}
