//! Makes an index of a CIFF file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super as ciff;
use crate::analysis::{Analysis, MAX_TOKEN_BYTES, Vocabulary};
use crate::document::{ParsedDocument, docno_fault};
use crate::error::{Error, Problem, Result, excerpt, problem};
use crate::index::Location;
use crate::indexer::{Counters, Resources};
use crate::input;
use crate::input::Reader;
use crate::schema::Schema;
use crate::segment::Postings;
use crate::segment::stated::Stated;
use crate::writer::{ImportTarget, ImportedRuns};

/// The most that a protocol buffer may hold.
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;
const MAX_HEADER_BYTES: usize = 1 << 20;

const MAX_VARINT_BYTES: usize = 10;
const VARINT_CONTINUES: u8 = 0x80;

struct Messages<'a> {
    input: BufReader<Reader>,
    path: &'a Path,
    bytes: Vec<u8>,
}

impl Messages<'_> {
    fn fault(&self, what: &str, problem: impl Into<Problem>) -> Error {
        Error::in_file(self.path, problem![what, ": ", problem, "; if this is a CIFF file, fetch or export it again"])
    }

    fn next<M: prost::Message + Default>(&mut self, limit: usize) -> io::Result<M> {
        self.bytes.clear();
        for _ in 0..MAX_VARINT_BYTES {
            let mut byte = [0];
            self.input.read_exact(&mut byte)?;
            self.bytes.extend(byte);
            if byte[0] & VARINT_CONTINUES == 0 {
                break;
            }
        }
        let length = prost::decode_length_delimiter(&self.bytes[..])?;
        if length > limit {
            return Err(io::Error::other("it is impossibly long"));
        }
        self.bytes.clear();
        if self.input.by_ref().take(length as u64).read_to_end(&mut self.bytes)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(M::decode(&self.bytes[..])?)
    }
}

/// Checks a list, and raises each document's `least_length` to its frequency there.
fn postings_of(list: &ciff::PostingsList, least_lengths: &mut [u32]) -> Result<Postings, &'static str> {
    let mut postings = Postings::default();
    let mut doc = 0usize;
    for (place, posting) in list.postings.iter().enumerate() {
        if posting.gap < i32::from(place > 0) || posting.tf < 1 {
            return Err("its docids must rise, and its frequencies must be above 0");
        }
        doc += posting.gap as usize;
        let least = least_lengths.get_mut(doc).ok_or("it has a docid past the last document")?;
        *least = (posting.tf as u32).max(*least);
        postings.docs.push(doc as u32);
        postings.tfs.push(posting.tf as u32);
    }
    if list.df == list.postings.len() as i64 { Ok(postings) } else { Err("its df is not its number of postings") }
}

fn read_header(messages: &mut Messages) -> Result<ciff::CiffHeader> {
    let header: ciff::CiffHeader =
        messages.next(MAX_HEADER_BYTES).map_err(|cause| messages.fault("the header", cause))?;
    if header.version != 1 || header.documents < 1 || header.documents < header.total_documents {
        return Err(messages.fault("the header", "it must be of version 1, and have all of its index's documents"));
    }
    // No length is over 2^31, so neither is the mean.
    let most_tokens = i64::from(header.documents) * i64::from(i32::MAX);
    if !(0..=most_tokens).contains(&header.tokens) || !(0.0..=f64::from(i32::MAX)).contains(&header.mean_length) {
        let problem = format!("{} tokens with a mean length of {} cannot be right", header.tokens, header.mean_length);
        return Err(messages.fault("the header", problem));
    }
    if header.lists < header.total_lists {
        log::warn!("the file has only {} of its index's {} terms", header.lists, header.total_lists);
    }
    Ok(header)
}

fn write_runs(messages: &mut Messages, header: &ciff::CiffHeader, runs: &mut ImportedRuns) -> Result<Counters> {
    let mut least_lengths = vec![0; header.documents as usize];
    let mut counters = Counters::default();
    let mut terms = Vocabulary::default();
    for number in 1..=header.lists {
        let list: ciff::PostingsList =
            messages.next(MAX_MESSAGE_BYTES).map_err(|cause| messages.fault(&format!("list {number}"), cause))?;
        let fault = |problem| messages.fault(&format!("the list of '{}'", excerpt(&list.term)), problem);
        let postings = postings_of(&list, &mut least_lengths).map_err(fault)?;
        if postings.docs.is_empty() || !(1..=MAX_TOKEN_BYTES).contains(&list.term.len()) {
            counters.dropped_tokens += postings.docs.len() as u64;
            continue;
        }
        let known = terms.len();
        if (terms.intern(list.term.as_bytes()) as usize) < known {
            return Err(fault("it comes twice"));
        }
        counters.postings += postings.docs.len() as u64;
        runs.add_list(list.term, &postings)?;
    }
    let mut document = ParsedDocument::default();
    let mut raised = 0;
    for (number, least) in (0..).zip(least_lengths) {
        let fault = |messages: &Messages, problem: Problem| messages.fault(&format!("document {number}"), problem);
        let record: ciff::DocRecord = messages.next(MAX_HEADER_BYTES).map_err(|cause| fault(messages, cause.into()))?;
        if record.docid != number {
            return Err(fault(messages, format!("its docid is {}", record.docid).into()));
        }
        if let Some(problem) = docno_fault(&record.docno) {
            return Err(fault(messages, problem));
        }
        let length = least.max(record.length.max(0) as u32);
        raised += u64::from(i64::from(length) != i64::from(record.length));
        document.docno = record.docno;
        runs.add_document(&document, &[length])?;
        counters.documents += 1;
        counters.tokens += u64::from(length);
    }
    if !messages.input.fill_buf().map(<[u8]>::is_empty).map_err(|cause| messages.fault("the end", cause))? {
        return Err(messages.fault("the end", "more follows the last document"));
    }
    if raised > 0 {
        log::warn!(
            "{raised} document(s) were shorter than one of their frequencies, and were given that as their length"
        );
    }
    Ok(counters)
}

/// Builds the index at `location` from a CIFF file. Its queries will get `analysis`.
pub(crate) fn import_ciff(
    file: &Path,
    analysis: Analysis,
    resources: &Resources,
    location: &Location,
    overwrite: bool,
) -> Result<Counters> {
    let mut messages = Messages { input: BufReader::new(input::open(file)?), path: file, bytes: Vec::new() };
    let schema = Schema { analysis, content: Some(Default::default()), is_imported: true, ..Schema::default() };
    let target = ImportTarget { schema: &schema, direct: false, source: file, location, overwrite };
    target.build(resources, |runs| {
        let header = read_header(&mut messages)?;
        let mut counters = write_runs(&mut messages, &header, runs)?;
        runs.stated =
            Stated::of_file(header.documents as u32, counters.tokens, header.tokens as u64, header.mean_length);
        if let Some(stated) = &runs.stated {
            counters.tokens = stated.tokens(stated.lengths);
        }
        Ok(counters)
    })
}
