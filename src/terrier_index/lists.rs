//! The lexicon and the inverted file. Lists follow each other in the order of their terms, so both are read straight through.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::PathBuf;

use byteorder::{BE, ByteOrder};

use super::TerrierLayout;
use super::bits::BitReader;
use super::files::{TerrierFile, damaged};
use crate::analysis::MAX_TOKEN_BYTES;
use crate::error::{Result, excerpt};
use crate::segment::Postings;
use crate::writer::ImportedRuns;

/// The bytes of a row that follow its term, apart from its fields'.
const ENTRY_BYTES: usize = 25;

struct LexiconRow {
    term: String,
    /// Terrier keeps only its low 32 bits.
    cf: u32,
    df: u32,
    file: u8,
    first_bit: u64,
}

impl LexiconRow {
    fn parse(row: &[u8], term_bytes: usize) -> Option<Self> {
        let (key, entry) = row.split_at(term_bytes);
        // The length is Hadoop's variable integer.
        let (length, text) = match key {
            [length @ 0..=127, text @ ..] | [0x8f, length, text @ ..] => (usize::from(*length), text),
            [0x8e, high, low, text @ ..] => (usize::from(u16::from_be_bytes([*high, *low])), text),
            _ => return None,
        };
        Some(Self {
            term: String::from_utf8(text.get(..length)?.into()).ok().filter(|term| term.len() <= MAX_TOKEN_BYTES)?,
            cf: BE::read_u32(&entry[4..]),
            df: BE::read_u32(&entry[8..]),
            file: entry[24] >> 3,
            first_bit: BE::read_u64(&entry[16..]).checked_mul(8)? + u64::from(entry[24] & 7),
        })
    }
}

struct InvertedFile {
    number: u8,
    path: PathBuf,
    bits: BitReader<BufReader<File>>,
}

impl InvertedFile {
    fn open(layout: &TerrierLayout, number: u8) -> Result<Self> {
        let ending = if layout.inverted_files > 1 { format!("inverted.bf{number}") } else { "inverted.bf".into() };
        let TerrierFile { path, input, .. } = TerrierFile::open(layout, &ending)?;
        Ok(Self { number, path, bits: BitReader::new(input) })
    }

    fn read_positions(&mut self, tf: u32, gaps: &mut Vec<u32>) -> io::Result<()> {
        let count = self.bits.unary()? - 1;
        if !(1..=tf).contains(&count) {
            return Err(io::Error::other(format!("a frequency of {tf} has {count} positions")));
        }
        gaps.push(self.bits.gamma()? - 1);
        for _ in 1..count {
            gaps.push(self.bits.gamma()?);
        }
        // Terrier records a position once, however many occurrences share it.
        gaps.resize(gaps.len() + (tf - count) as usize, 0);
        Ok(())
    }

    fn read_list(&mut self, layout: &TerrierLayout, row: &LexiconRow, out: &mut Postings) -> io::Result<()> {
        if self.bits.position() != row.first_bit {
            return Err(io::Error::other("it does not start where the list before it ends"));
        }
        let mut next_doc = 0u32;
        for _ in 0..row.df {
            next_doc += self.bits.gamma()?;
            if next_doc > layout.documents {
                return Err(io::Error::other("it has a docid past the last document"));
            }
            out.docs.push(next_doc - 1);
            let tf = *out.tfs.push_mut(self.bits.unary()?);
            for column in &mut out.field_tfs {
                if *column.push_mut(self.bits.unary()? - 1) > tf {
                    return Err(io::Error::other("a field has more occurrences than its document"));
                }
            }
            if layout.positions.is_some() {
                self.read_positions(tf, &mut out.position_gaps)?;
            }
        }
        if out.tfs.iter().fold(0u32, |sum, &tf| sum.wrapping_add(tf)) != row.cf {
            return Err(io::Error::other("its frequencies do not add up to the lexicon's"));
        }
        Ok(())
    }
}

/// Gives the runs every list. Returns the sum of each document's frequencies.
pub(super) fn read_lists(layout: &TerrierLayout, postings: &mut Postings, runs: &mut ImportedRuns) -> Result<Vec<u32>> {
    let mut bytes = vec![0; layout.term_bytes + ENTRY_BYTES + 4 * layout.fields.len()];
    let mut lexicon = TerrierFile::of_rows(layout, "lexicon.fsomapfile", layout.terms, bytes.len())?;
    let mut inverted = InvertedFile::open(layout, 0)?;
    let mut lengths = vec![0u32; layout.documents as usize];
    let mut count = 0;
    let mut last_term = String::new();
    for number in 0..layout.terms {
        lexicon.read(&mut bytes)?;
        let row = LexiconRow::parse(&bytes, layout.term_bytes).filter(|row| row.df > 0 && row.term > last_term);
        let row =
            row.ok_or_else(|| lexicon.damaged(format!("row {number} is not a term that follows the one before")))?;
        if row.file != inverted.number {
            inverted = InvertedFile::open(layout, row.file)?;
        }
        postings.clear();
        let read = inverted.read_list(layout, &row, postings);
        read.map_err(|cause| {
            damaged(&inverted.path, format!("the list of '{}' cannot be read ({cause})", excerpt(&row.term)))
        })?;
        for (&doc, &tf) in postings.docs.iter().zip(&postings.tfs) {
            lengths[doc as usize] = lengths[doc as usize].saturating_add(tf);
        }
        count += u64::from(row.df);
        last_term.clone_from(&row.term);
        runs.add_list(row.term, postings)?;
    }
    if count != layout.postings {
        return Err(lexicon.damaged(format!("it has {count} postings, and should have {}", layout.postings)));
    }
    Ok(lengths)
}
