//! Everything that reaches the terminal. Text from a file, a cloud or a component goes through
//! [`safe`] first.

pub mod junit;
pub mod markdown;
pub mod page;
pub mod progress;
pub mod rehearsal;
mod requests;
pub mod status;
mod streams;
pub mod timeline;

use ekstep_host::{Level, Note};
pub use ekstep_view::{count, duration, plan, safe, safe_lines};
use ekstep_view::{escape, minutes, safe_document, waves};
pub use requests::show_requests;
use serde_json::Value;
pub use streams::{confirm, ensure_shown, err, out, out_document, out_raw};

pub fn warn(text: &str) {
    err(format!(
        "{} {}",
        console::style("warning:").for_stderr().yellow().bold(),
        safe_lines(text)
    ));
}

/// Shows what an operation says about itself, where no resource is there to name.
pub fn note(note: Note) {
    match note.level {
        Level::Progress => err(safe(&note.text)),
        Level::Warning => warn(&note.text),
    }
}

pub fn json(value: &Value) {
    out(json_text(value));
}

pub fn json_text(value: &Value) -> String {
    // JSON may leave some unsafe characters raw in strings, and `\u` escapes mean the same there.
    safe_document(&format!("{value:#}"))
}

/// Text that stays text in an element or an attribute, of HTML or of XML.
fn markup(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(safe).collect();
    // XML has no way at all to write these two.
    let text = escape(&lines.join("\n"), |c| matches!(c, '\u{FFFE}' | '\u{FFFF}'));
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn table(columns: &[&str], rows: &[Value]) {
    let cell =
        |value: &Value| safe(&value.as_str().map_or_else(|| value.to_string(), String::from));
    let columns: Vec<_> =
        columns.iter().filter(|name| rows.iter().any(|row| row.get(name).is_some())).collect();
    let mut lines = vec![columns.iter().map(|name| safe(name)).collect::<Vec<_>>()];
    lines.extend(rows.iter().map(|row| columns.iter().map(|name| cell(&row[name])).collect()));
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns.len()).map(width).collect();
    for line in &lines {
        let cells =
            line.iter().zip(&widths).map(|(cell, width)| format!("{cell:0$}  ", (*width).min(200)));
        out(cells.collect::<String>().trim_end());
    }
}
