//! Records of one line, or of several.

use super::{Item, as_message};
use crate::error::Result;
use crate::input::json::Framing;
use crate::morphline::java::regex::Regex;
use crate::morphline::parameters::CommandParameters;

/// Each line with its offset, without its end.
pub(super) fn with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').map(move |line| {
        let start = end;
        end += line.len();
        (start, line.trim_end_matches(['\r', '\n']))
    })
}

/// Leaves out blank lines, a header and comments.
pub(super) struct LineFilter {
    has_header: bool,
    comment_prefix: String,
}

impl LineFilter {
    pub(super) fn new(given: &mut CommandParameters) -> Result<Self> {
        let has_header = given.flag("ignoreFirstLine", false)?;
        let comment_prefix = given.text_or("commentPrefix", "")?;
        Ok(Self { has_header, comment_prefix })
    }

    /// Tells of each line of a piece in turn whether it is wanted.
    pub(super) fn start(&self, is_first_piece: bool) -> impl FnMut(&str) -> bool {
        let mut is_header = self.has_header && is_first_piece;
        move |line| {
            if line.trim().is_empty() || std::mem::take(&mut is_header) {
                return false;
            }
            self.comment_prefix.is_empty() || !line.starts_with(&self.comment_prefix)
        }
    }
}

pub(super) struct MultiLineReader {
    pattern: Regex,
    /// Whether a line that matches starts a record. If not, one that does not match does.
    match_starts_record: bool,
}

impl MultiLineReader {
    pub(super) fn new(given: &mut CommandParameters) -> Result<Self> {
        let pattern = given.required("regex", Regex::whole)?;
        let is_negated = given.flag("negate", false)?;
        let is_next = given.choice("what", &[("previous", false), ("next", true)])?;
        Ok(Self { pattern, match_starts_record: is_negated != is_next })
    }

    fn starts_record(&self, line: &str) -> Result<bool, String> {
        Ok(self.pattern.is_match(line)? == self.match_starts_record)
    }

    /// Where the last record starts, of those whose first line is whole.
    pub(super) fn cut(&self, bytes: &[u8]) -> usize {
        let mut start = Framing::Lines.cut(bytes);
        for line in bytes[..start].split_inclusive(|&byte| byte == b'\n').rev() {
            start -= line.len();
            if self.starts_record(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n'])) == Ok(true) {
                break;
            }
        }
        start
    }

    pub(super) fn read<E>(&self, text: &str, mut visit: impl FnMut(usize, Item) -> Result<(), E>) -> Result<(), E> {
        let mut lines = with_offsets(text).map(|(at, line)| (at, line, self.starts_record(line))).peekable();
        while let Some((at, first, tested)) = lines.next() {
            let mut message = first.to_owned();
            while let Some((_, line, _)) = lines.next_if(|(_, _, starts_record)| *starts_record == Ok(false)) {
                message.extend(["\n", line]);
            }
            if !message.is_empty() {
                visit(at, tested.map(|_| as_message(&message)))?;
            }
        }
        Ok(())
    }
}
