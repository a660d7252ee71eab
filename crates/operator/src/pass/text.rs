//! Making texts fit into a status, and safe to show there.

use ekstep_view::safe_document;

use super::values::Censor;

/// An event's note takes 1,024 bytes, and a message must also suit a column.
const LONGEST_MESSAGE: usize = 900;
/// An object holds about 1.5 MiB, of which the plan and each list get this much.
pub const LONGEST_TEXT: usize = 192 << 10;

impl Censor {
    pub fn message(&self, text: &str) -> String {
        self.cut(&text.replace('\n', " "), LONGEST_MESSAGE)
    }

    pub fn plan(&self, text: &str) -> String {
        self.cut(text, LONGEST_TEXT)
    }

    /// As many texts as there is room for, and a count of the others.
    pub fn list(&self, texts: &[String]) -> Vec<String> {
        let (mut kept, mut room) = (Vec::new(), LONGEST_TEXT);
        for (position, text) in texts.iter().enumerate() {
            if room == 0 && position + 1 < texts.len() {
                kept.push(format!("and {} more", texts.len() - position));
                break;
            }
            let text = self.cut(text, LONGEST_TEXT / 8);
            room = room.saturating_sub(text.len());
            kept.push(text);
        }
        kept
    }

    /// A value that has been cut in two would no longer be found, so the censoring comes first.
    fn cut(&self, text: &str, most_bytes: usize) -> String {
        const NOTICE: &str = "… (the rest is cut off)";
        let mut text = safe_document(&self.apply(text));
        if text.len() > most_bytes {
            text.truncate(text.floor_char_boundary(most_bytes - NOTICE.len()));
            text += NOTICE;
        }
        text
    }
}
