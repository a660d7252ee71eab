//! A presigned URL opens an object to whoever holds it, so it is kept out of what a team shares.

use std::borrow::Cow;

/// The query parameters that hold the signature and the signer's keys.
const SECRET_PARAMETERS: [&str; 3] =
    ["X-Amz-Credential=", "X-Amz-Security-Token=", "X-Amz-Signature="];
const WITHHELD: &str = "withheld";

/// `text` with a fixed word in place of the signature and the keys of each presigned URL. The date
/// stays, so two URLs of one object can still be told apart. `text` may be JSON.
pub fn withhold(text: &str) -> Cow<'_, str> {
    let is_of_a_value = |c: char| c.is_ascii_alphanumeric() || "%-_.~/+=".contains(c);
    let mut text = Cow::from(text);
    for parameter in SECRET_PARAMETERS {
        let Some((before, rest)) = text.split_once(parameter) else { continue };
        let mut withheld = before.to_owned();
        for piece in rest.split(parameter) {
            withheld.extend([parameter, WITHHELD, piece.trim_start_matches(is_of_a_value)]);
        }
        text = withheld.into();
    }
    text
}

/// Whether `text` holds a URL that no longer works, because its signature was withheld.
pub fn is_withheld(text: &str) -> bool {
    text.contains(&format!("X-Amz-Signature={WITHHELD}"))
}
