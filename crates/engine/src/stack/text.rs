//! From a file to text, however an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const LARGEST_FILE: u64 = 64 << 20;

/// An error has a line, or 0 if it concerns the whole file.
pub(super) fn read(path: &Path) -> Result<String, (usize, String)> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        std::io::stdin().take(LARGEST_FILE + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
    };
    match read {
        Err(error) => Err((0, format!("cannot read the file: {error}"))),
        Ok(size) if size as u64 > LARGEST_FILE => {
            Err((0, "the file is larger than the limit of 64 MiB".into()))
        }
        Ok(_) => decode(bytes),
    }
}

/// As in YAML's own rule, the first character is a byte order mark or ASCII, which shows the encoding.
fn decode(bytes: Vec<u8>) -> Result<String, (usize, String)> {
    let text = match bytes[..] {
        [0, 0, ..] => utf32(&bytes, u32::from_be_bytes),
        [_, _, 0, 0, ..] => utf32(&bytes, u32::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, _, ..] => utf16(&bytes, u16::from_be_bytes),
        [0xFF, 0xFE, ..] | [_, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        _ => Some(String::from_utf8(bytes).map_err(|error| {
            let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
            (line, "this line is not UTF-8; save the file as UTF-8 or UTF-16".to_owned())
        })?),
    };
    let mut text = text.ok_or((0, "the file is not text in UTF-8, UTF-16 or UTF-32".to_owned()))?;
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    text.truncate(text.trim_end_matches('\u{1A}').len());
    // The parser would take a NUL for the end, and the resources after it for deleted.
    match text.find('\0') {
        Some(offset) => {
            Err((line_at(text.as_bytes(), offset), "this line holds a NUL character".into()))
        }
        None => Ok(text),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (units, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok).collect()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    let (units, []) = bytes.as_chunks() else { return None };
    units.iter().copied().map(unit).map(char::from_u32).collect()
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes[..offset].iter().filter(|&&byte| byte == b'\n').count()
}
