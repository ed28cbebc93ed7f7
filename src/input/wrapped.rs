//! JSON in which an object wraps the list of records, as exports and web services write it.

use std::io::{self, Read};

use super::Reader;
use crate::error::{Setting, excerpt, problem};

/// Of a longer key, only the start counts.
const KEY_BYTES: usize = 256;
const MAX_DEPTH: usize = 64;
/// The keys under which pages of results, one after another, have their records.
const USUAL_LISTS: [&str; 8] = ["documents", "docs", "records", "hits", "rows", "data", "results", "items"];
/// So many of those hold records even in an object that has an id of its own.
const CLEAR_LISTS: usize = 6;

/// Follows the structure of JSON, a byte at a time.
#[derive(Default)]
struct JsonScan {
    depth: usize,
    /// The depth inside the outermost list that is open, and the key that it is under.
    list: Option<(usize, Vec<u8>)>,
    is_in_string: bool,
    is_escaped: bool,
    /// The last string, unless it is deep in a record.
    string: Vec<u8>,
}

/// Where a key has just ended.
#[derive(PartialEq)]
enum KeyPlace {
    Outermost,
    /// In an item of the open list.
    Item,
    Other,
}

impl JsonScan {
    #[inline]
    fn step(&mut self, byte: u8) -> Option<KeyPlace> {
        if self.is_in_string {
            self.is_in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            if self.is_in_string && self.string.len() < KEY_BYTES {
                self.string.push(byte);
            }
            return None;
        }
        match byte {
            b'"' => {
                self.is_in_string = true;
                self.string.clear();
            }
            b'{' | b'[' => {
                self.depth += 1;
                if byte == b'[' && self.list.is_none() {
                    self.list = Some((self.depth, self.string.clone()));
                }
            }
            b'}' | b']' => {
                self.list.take_if(|(depth, _)| *depth == self.depth);
                self.depth = self.depth.saturating_sub(1);
            }
            b':' => {
                return Some(match self.list {
                    None if self.depth == 1 => KeyPlace::Outermost,
                    Some((depth, _)) if depth + 1 == self.depth => KeyPlace::Item,
                    _ => KeyPlace::Other,
                });
            }
            _ => {}
        }
        None
    }

    fn key(&self) -> &str {
        str::from_utf8(&self.string).unwrap_or_default()
    }

    fn list_key(&self) -> Option<&str> {
        str::from_utf8(&self.list.as_ref()?.1).ok()
    }
}

/// The key of the list of records, if `head` starts with an object that wraps a list of objects with ids.
pub(crate) fn find_list(head: &[u8], is_id: impl Fn(&str) -> bool) -> Option<String> {
    let head = head.trim_ascii_start();
    head.first().filter(|&&first| first == b'{')?;
    let mut scan = JsonScan::default();
    let mut found = None;
    let mut has_id = false;
    let mut is_alone = true;
    for (at, &byte) in head.iter().enumerate() {
        match scan.step(byte) {
            Some(KeyPlace::Outermost) => has_id |= is_id(scan.key()),
            Some(KeyPlace::Item) if found.is_none() && is_id(scan.key()) => found = scan.list_key().map(String::from),
            _ if scan.depth > MAX_DEPTH => return None,
            _ if scan.depth == 0 => {
                is_alone = head[at + 1..].trim_ascii().is_empty();
                break;
            }
            _ => {}
        }
    }
    found.filter(|key| match has_id {
        true => is_alone && USUAL_LISTS[..CLEAR_LISTS].contains(&&**key),
        // Each of several such objects is more likely a record that lacks its id.
        false => is_alone || USUAL_LISTS.contains(&&**key),
    })
}

struct Unwrapped<F> {
    json: Reader,
    scan: JsonScan,
    lists: Vec<String>,
    is_in_records: bool,
    is_id: F,
}

impl<F: Fn(&str) -> bool> Read for Unwrapped<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.json.read(out)?;
        if count == 0 && !out.is_empty() && self.scan.depth > 0 {
            return Err(io::Error::other("the JSON ends before its outer object does"));
        }
        for byte in &mut out[..count] {
            let place = self.scan.step(*byte);
            if self.is_in_records {
                self.is_in_records = self.scan.list.is_some();
                continue;
            }
            if place == Some(KeyPlace::Item) && (self.is_id)(self.scan.key()) {
                let [first, second] = [&self.lists[0], self.scan.list_key().unwrap_or_default()].map(excerpt);
                let fact = format!("both {first} and {second} are lists of records; choose with ");
                return Err(io::Error::new(io::ErrorKind::Unsupported, problem![fact, Setting::RecordList].reported()));
            }
            self.is_in_records = self.scan.list_key().is_some_and(|key| self.lists.iter().any(|own| own == key));
            if !self.is_in_records && *byte != b'\n' {
                *byte = b' ';
            }
        }
        Ok(count)
    }
}

/// `json`, with spaces for all but some lists. It is an error if `is_id` accepts a key of another's items.
pub(crate) fn unwrapped(json: Reader, lists: Vec<String>, is_id: impl Fn(&str) -> bool + Send + 'static) -> Reader {
    Box::new(Unwrapped { json, scan: JsonScan::default(), lists, is_in_records: false, is_id })
}
