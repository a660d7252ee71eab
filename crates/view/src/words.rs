//! Numbers in words, and text from a file or a cloud made safe to show.

/// Like [`safe`], but line breaks stay as they are.
pub fn safe_document(text: &str) -> String {
    escape(text, |c| c != '\n' && is_unsafe(c))
}

/// Control characters, and those that reverse the direction of text.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells each character that needs it as JSON would.
pub fn escape(text: &str, needs_it: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_it(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped
}

/// One line that cannot steer a terminal.
pub fn safe(text: &str) -> String {
    escape(text, is_unsafe)
}

/// Like [`safe`], but line breaks stay. Later lines are indented, so none passes for one of ours.
pub fn safe_lines(text: &str) -> String {
    text.lines().map(safe).collect::<Vec<_>>().join("\n    ")
}

/// `1 resource` or `2 resources`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A duration to the second, or from an hour on to the minute.
pub fn duration(ms: u64) -> String {
    match ms / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// A duration to the minute, for what is only an estimate.
pub fn minutes(ms: u64) -> String {
    match ms.saturating_add(30_000) / 60_000 {
        0 if ms > 0 => "1m".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes => format!("{}h{:02}m", minutes / 60, minutes % 60),
    }
}
