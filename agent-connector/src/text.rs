//! Text as people save it, and as programs print it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::process::Capture;
use crate::{Error, Result};

/// The largest contract, plan or other such file.
pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;

/// Reads a file that a person may have saved, in any editor.
pub(crate) fn read(path: &Path) -> Result<String> {
    read_as(path, |_| UTF_8)
}

pub(crate) fn decode_lossy(bytes: &[u8]) -> String {
    decode(bytes, UTF_8).0
}

/// Readers that also take UTF-16 without a byte order mark. They are only for the files of format
/// version 1, which must stay readable in that form: contracts, ignore files, reports and PEV's
/// files.
pub(crate) mod format_1 {
    use super::{Encoding, Path, Result, UTF_8, UTF_16BE, UTF_16LE};

    pub(crate) fn read(path: &Path) -> Result<String> {
        super::read_as(path, unmarked)
    }

    pub(crate) fn decode_lossy(bytes: &[u8]) -> String {
        super::decode(bytes, unmarked(bytes)).0
    }

    /// These files start with an ASCII character, whose zero byte gives the order.
    fn unmarked(bytes: &[u8]) -> &'static Encoding {
        match bytes {
            [1..=0x7f, 0, ..] => UTF_16LE,
            [0, 1..=0x7f, ..] => UTF_16BE,
            _ => UTF_8,
        }
    }
}

/// `unmarked` names the encoding of a file that has no byte order mark.
fn read_as(path: &Path, unmarked: fn(&[u8]) -> &'static Encoding) -> Result<String> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::invalid_input(format_args!("cannot read {}: {cause}", path.display()))
    };
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| invalid(&cause).caused_by(cause))? as u64 > MAX_FILE_BYTES {
        return Err(invalid(&format_args!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    match decode(&bytes, unmarked(&bytes)) {
        (text, false) => Ok(text),
        (_, true) => Err(invalid(&"it is neither UTF-8 nor UTF-16; save it as UTF-8")),
    }
}

/// Decodes by the byte order mark or else as `unmarked`, and makes every line end in LF. The flag
/// says whether some bytes could not be decoded, and were replaced.
fn decode(bytes: &[u8], unmarked: &'static Encoding) -> (String, bool) {
    let (text, _, is_malformed) = unmarked.decode(bytes);
    (normalize(&text), is_malformed)
}

pub(crate) fn normalize(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Removes colour codes and control characters other than tabs and line feeds.
pub(crate) fn plain(text: &str) -> String {
    // Each line is stripped alone, so that a code that is never closed cannot hide the next lines.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    let plain = lines.collect::<Vec<_>>().join("\n");
    plain.replace(|char: char| char.is_control() && !matches!(char, '\t' | '\n'), "")
}

/// Writes control characters as escapes, so that a name or a program's output can neither drive a
/// terminal nor pass for a line of its own. So are the marks that reorder text or break a line.
pub(crate) fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for char in text.chars() {
        if char.is_control() || matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped.extend(char.escape_default());
        } else {
            escaped.push(char);
        }
    }
    escaped
}

/// Cuts the middle out of text that is longer than about `limit` bytes.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    let mut capture = Capture::new(limit);
    capture.push(text.as_bytes());
    capture.finish().text
}

/// The first few items on one line, and how many more there are.
pub(crate) fn list_briefly<T: std::fmt::Display>(items: &[T]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<String> = items
        .iter()
        .take(SHOWN)
        .map(|item| escape_controls(&shorten(&item.to_string(), 200)))
        .collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Wraps text in a fence that it cannot close.
pub(crate) fn fenced(text: &str) -> String {
    let longest = |mark: char| text.split(|char| char != mark).map(str::len).max().unwrap_or(0);
    let mark = if longest('`') <= longest('~') { '`' } else { '~' };
    let fence = mark.to_string().repeat(longest(mark).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_decodes_alike() {
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
        };
        let saved = [
            "a確\nb".into(),
            "\u{feff}a確\r\nb".into(),
            "a確\rb".into(),
            utf16("\u{feff}a確\r\nb", u16::to_le_bytes),
            utf16("\u{feff}a確\nb", u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes, UTF_8), ("a確\nb".into(), false));
            assert_eq!(format_1::decode_lossy(&bytes), "a確\nb");
        }
        assert_eq!(decode(b"caf\xe9", UTF_8), ("caf\u{fffd}".into(), true));
        for unmarked in [utf16("a確\nb", u16::to_le_bytes), utf16("a確\nb", u16::to_be_bytes)] {
            assert_eq!(format_1::decode_lossy(&unmarked), "a確\nb");
            assert_ne!(decode_lossy(&unmarked), "a確\nb");
        }
    }

    #[test]
    fn a_list_is_one_line_without_terminal_codes() {
        let names = ["\x1b[2J\naccepted", "tab\t\u{9b}\u{202e}", "確認 'a'.txt"];
        assert_eq!(list_briefly(&names), r"\u{1b}[2J\naccepted, tab\t\u{9b}\u{202e}, 確認 'a'.txt");
    }

    #[test]
    fn plain_text_has_no_terminal_codes() {
        assert_eq!(plain("\x1b[32mok\x1b(B\x1b[m\0\r\n\tx"), "ok\n\tx");
        assert_eq!(
            plain("\x1b]8;;file:///a\x1b\\確認\x1b]8;;\x07 \x1b]open\nFAILED"),
            "確認 \nFAILED"
        );
    }
}
