//! Records that were written in segments: a first one, and then `continuation` records.
//!
//! A writer does that when a file is full, so the rest is usually in the next file. Whoever reads the first segment fetches
//! the others. Whoever reads a later one only makes sure that it follows another, so none is lost in silence.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{FrameParts, frames, text_of};
use crate::error::{IoContext, Result, excerpt};
use crate::formats::web;
use crate::input;
use crate::input::{MAX_RECORD_BYTES, is_stream};
use crate::store::remote::is_url;

/// The most files after its own that one record may run on through.
const MAX_LATER_FILES: usize = 64;
const READ_BYTES: usize = 1 << 20;
const CURE: &str = "list all the files of the crawl, in the order in which they were written";

/// A file, and those around it in the collection.
pub(crate) struct Neighbours {
    own: PathBuf,
    before: Option<PathBuf>,
    after: Vec<PathBuf>,
}

impl Neighbours {
    pub(crate) fn new(paths: &[PathBuf], file: usize) -> Self {
        Self {
            own: paths[file].clone(),
            before: paths[..file].last().cloned(),
            after: paths[file + 1..].iter().take(MAX_LATER_FILES).cloned().collect(),
        }
    }
}

/// What a segment's headers say of its place in a record.
pub(super) struct Label {
    /// The id of the first segment.
    origin: String,
    /// From 1, or 0 if it cannot be read.
    number: u64,
    /// The length of all segments together, which only the last one has.
    total: Option<usize>,
}

impl Label {
    /// `None` for a record that is whole.
    pub(super) fn of(headers: &[u8]) -> Option<Self> {
        let number = text_of(headers, "WARC-Segment-Number").map(|number| number.parse().unwrap_or(0));
        let kind = web::header(headers, "WARC-Type");
        let (origin, number) = if kind.is_some_and(|kind| kind.eq_ignore_ascii_case(b"continuation")) {
            ("WARC-Segment-Origin-ID", number.filter(|&number| number > 1).unwrap_or(0))
        } else {
            ("WARC-Record-ID", u64::from(number? == 1))
        };
        let total = text_of(headers, "WARC-Segment-Total-Length").and_then(|total| total.parse().ok());
        Some(Self { origin: text_of(headers, origin).unwrap_or_default(), number, total })
    }
}

/// The records whose first segment has gone by, but not their last.
#[derive(Default)]
pub(super) struct OpenRecords(HashSet<String>);

impl OpenRecords {
    pub(super) fn pass(&mut self, headers: &[u8]) {
        match Label::of(headers) {
            Some(Label { origin, total: Some(_), .. }) => {
                self.0.remove(&origin);
            }
            Some(Label { origin, number: 1, .. }) => {
                self.0.insert(origin);
            }
            _ => {}
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The segments of one record that have been found.
#[derive(Default)]
struct SegmentedRecord<'a> {
    /// The lowest number of those in the batch.
    first_here: u64,
    bodies: BTreeMap<u64, Cow<'a, [u8]>>,
    /// Their total length. Past the limit they are not kept.
    length: usize,
    last: Option<Label>,
}

impl<'a> SegmentedRecord<'a> {
    fn add(&mut self, label: Label, body: Cow<'a, [u8]>) {
        if self.bodies.contains_key(&label.number) {
            return;
        }
        self.length += body.len();
        let kept = if self.length > MAX_RECORD_BYTES { Cow::default() } else { body };
        self.bodies.insert(label.number, kept);
        if label.total.is_some() {
            self.last = Some(label);
        }
    }

    /// A segment that the reader of the batch needs, and lacks.
    fn missing(&self) -> Option<u64> {
        if self.first_here > 1 {
            return Some(self.first_here - 1).filter(|before| !self.bodies.contains_key(before));
        }
        let last = self.last.as_ref().map_or(u64::MAX, |last| last.number);
        (1..=last).find(|number| !self.bodies.contains_key(number))
    }
}

/// The records that have a segment in one batch, by the id of their first.
pub(super) struct Segments<'a>(HashMap<String, SegmentedRecord<'a>>);

/// The segments among whole records, and how many bytes those records take.
fn segments_in(bytes: &[u8], is_open: bool) -> (Vec<(Label, &[u8])>, usize) {
    let mut segments = Vec::new();
    let mut end = 0;
    for (start, frame) in frames(bytes, is_open, !is_open) {
        end = start + frame.end;
        let Ok(FrameParts { headers, body }) = frame.parts else { continue };
        if let Some(label) = Label::of(&web::unfolded(&bytes[start..][headers])).filter(|label| label.number > 0) {
            segments.push((label, &bytes[start..][body]));
        }
    }
    (segments, end)
}

impl<'a> Segments<'a> {
    /// Finds the segments in a batch, and then looks for those that they need in the files around it.
    pub(super) fn gather(batch: &'a [u8], is_whole_file: bool, neighbours: &Neighbours) -> Result<Self> {
        let mut records = HashMap::<String, SegmentedRecord>::new();
        let (in_batch, _) = segments_in(batch, false);
        for (label, body) in in_batch {
            let record = records
                .entry(label.origin.clone())
                .or_insert(SegmentedRecord { first_here: label.number, ..SegmentedRecord::default() });
            record.first_here = record.first_here.min(label.number);
            record.add(label, body.into());
        }
        let mut segments = Self(records);
        if !is_whole_file {
            segments.search(&neighbours.own)?;
        }
        for path in &neighbours.after {
            if !segments.search(path)? {
                break;
            }
        }
        if let Some(path) = &neighbours.before {
            segments.search(path)?;
        }
        Ok(segments)
    }

    /// Reads a file until nothing is missing. Returns whether it had anything new.
    fn search(&mut self, path: &Path) -> Result<bool> {
        let known = self.count();
        match self.read(path) {
            // A store that fails to answer says nothing about the record. Damage to a file is for its own reader to report.
            Err(error) if is_url(path) => Err(error),
            _ => Ok(self.count() > known),
        }
    }

    fn count(&self) -> usize {
        self.0.values().map(|record| record.bodies.len()).sum()
    }

    fn lacks_any(&self) -> bool {
        self.0.values().any(|record| record.missing().is_some())
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        if is_stream(path) || !self.lacks_any() {
            return Ok(());
        }
        let mut file = input::open(path)?;
        let mut bytes = Vec::new();
        while self.lacks_any() && bytes.len() <= MAX_RECORD_BYTES {
            let wanted = READ_BYTES.max(bytes.len());
            let read = file.by_ref().take(wanted as u64).read_to_end(&mut bytes);
            let is_open = read.as_ref().is_ok_and(|&count| count == wanted);
            let (segments, end) = segments_in(&bytes, is_open);
            for (label, body) in segments {
                if let Some(record) = self.0.get_mut(&label.origin) {
                    record.add(label, body.to_vec().into());
                }
            }
            if !is_open {
                return read.map(drop).failed_to("read", path);
            }
            bytes.drain(..end);
        }
        Ok(())
    }

    /// For a first segment, the body of the whole record. For a later one, `None`.
    pub(super) fn join(&self, label: &Label) -> Result<Option<Vec<u8>>, String> {
        let Some(record) = self.0.get(&label.origin).filter(|_| label.number > 0 && !label.origin.is_empty()) else {
            return Err("this WARC segment has no proper number, or no id of its record; fetch the file again".into());
        };
        if label.number > record.first_here {
            return Ok(None);
        }
        if let Some(number) = record.missing() {
            return Err(format!("segment {number} of the WARC record {} is missing; {CURE}", excerpt(&label.origin)));
        }
        if label.number > 1 {
            return Ok(None);
        }
        if record.length > MAX_RECORD_BYTES {
            return Err(format!("this WARC record's segments are longer than {} MiB", MAX_RECORD_BYTES >> 20));
        }
        if record.last.as_ref().and_then(|last| last.total) != Some(record.length) {
            return Err("this WARC record's segments do not add up to its total length; fetch the files again".into());
        }
        Ok(Some(record.bodies.values().map(|body| &**body).collect::<Vec<_>>().concat()))
    }
}
