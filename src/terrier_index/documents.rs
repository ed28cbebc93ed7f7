//! The document index, which has the lengths, and the meta index, which has the docnos and other stored values.

use std::io::{self, Read};

use byteorder::{BE, ByteOrder};

use super::TerrierLayout;
use super::files::TerrierFile;
use super::layout::MetaCodec;
use crate::document::{ParsedDocument, docno_fault};
use crate::error::{Error, Result, problem};
use crate::writer::ImportedRuns;

const OFFSET_BYTES: usize = 8;
/// The bytes of a document's row, apart from its fields'.
const ROW_BYTES: usize = 17;
const SHORT_ROW_BYTES: usize = 8;

struct MetaIndex {
    codec: MetaCodec,
    offsets: TerrierFile,
    records: TerrierFile,
    /// Where the next record starts.
    start: u64,
    packed: Vec<u8>,
    record: Vec<u8>,
    zstd: zstd::bulk::Decompressor<'static>,
}

impl MetaIndex {
    fn open(layout: &TerrierLayout) -> Result<Self> {
        let mut meta = Self {
            codec: layout.meta_codec,
            offsets: TerrierFile::of_rows(layout, "meta.idx", layout.documents.into(), OFFSET_BYTES)?,
            records: TerrierFile::open(layout, "meta.zdata")?,
            start: 0,
            packed: Vec::new(),
            record: vec![0; layout.meta_keys.iter().map(|(_, bytes)| bytes).sum()],
            zstd: zstd::bulk::Decompressor::default(),
        };
        if meta.next_offset()? != 0 {
            return Err(meta.offsets.damaged("its first record does not start at 0"));
        }
        Ok(meta)
    }

    fn next_offset(&mut self) -> Result<u64> {
        let mut bytes = [0; OFFSET_BYTES];
        self.offsets.read(&mut bytes).map(|()| u64::from_be_bytes(bytes))
    }

    /// Returns how many bytes the record has.
    fn unpack(&mut self) -> io::Result<usize> {
        let Self { packed, record, .. } = self;
        match self.codec {
            MetaCodec::Zstd => self.zstd.decompress_to_buffer(packed, &mut record[..]),
            MetaCodec::Lz4 => lz4_flex::block::decompress_into(packed, record).map_err(io::Error::other),
            MetaCodec::Zlib => {
                let mut stream = flate2::bufread::ZlibDecoder::new(&packed[..]);
                stream.read_exact(record)?;
                // Its checksum is at its end.
                Ok(record.len() + stream.read(&mut [0])?)
            }
            MetaCodec::Plain => (&packed[..]).read_exact(record).map(|()| packed.len()),
        }
    }

    fn next_record(&mut self, doc: u32, is_last: bool) -> Result<&[u8]> {
        let end = if is_last { self.records.size } else { self.next_offset()? };
        let most = 2 * self.record.len() as u64 + 1024;
        let size = end.checked_sub(self.start).filter(|&size| size <= most && end <= self.records.size);
        let size = size
            .ok_or_else(|| self.records.damaged(format!("the record of docid {doc} is not where its offsets say")))?;
        self.packed.resize(size as usize, 0);
        self.records.read(&mut self.packed)?;
        self.start = end;
        match self.unpack() {
            Ok(size) if size == self.record.len() => Ok(&self.record),
            _ => Err(self.records.damaged(format!("the record of docid {doc} cannot be read"))),
        }
    }
}

/// The file of documents' rows, and the bytes of one. Its size shows that there are as many documents as is said.
pub(super) fn open_rows(layout: &TerrierLayout) -> Result<(TerrierFile, usize)> {
    let bytes = if layout.has_short_rows { SHORT_ROW_BYTES } else { ROW_BYTES + 4 * layout.fields.len() };
    Ok((TerrierFile::of_rows(layout, "document.fsarrayfile", layout.documents.into(), bytes)?, bytes))
}

/// Gives the runs every document. `sums` has the sum of each one's frequencies.
pub(super) fn read_documents(layout: &TerrierLayout, sums: &[u32], runs: &mut ImportedRuns) -> Result<()> {
    let (mut rows, row_bytes) = open_rows(layout)?;
    let mut row = vec![0; row_bytes];
    let mut meta = MetaIndex::open(layout)?;
    let mut document = ParsedDocument::default();
    let mut lengths = Vec::new();
    for (doc, &sum) in (0..).zip(sums) {
        rows.read(&mut row)?;
        lengths.clear();
        lengths.push(BE::read_u32(&row[if layout.has_short_rows { 4 } else { 0 }..]));
        lengths.extend(row.get(ROW_BYTES..).unwrap_or_default().chunks(4).map(BE::read_u32));
        if lengths[0] != sum || lengths.iter().any(|&length| length > sum) {
            return Err(rows.damaged(format!("the length of docid {doc} is not the sum of its frequencies, {sum}")));
        }
        let mut record = meta.next_record(doc, doc + 1 == layout.documents)?;
        document.stored.clear();
        for (key, bytes) in &layout.meta_keys {
            let slot = String::from_utf8_lossy(record.split_off(..*bytes).unwrap_or_default());
            let value = slot.trim_matches(|c| c <= ' ').into();
            if key == "docno" {
                document.docno = value;
            } else {
                document.stored.push(value);
            }
        }
        if let Some(problem) = docno_fault(&document.docno) {
            return Err(Error::in_file(&meta.records.path, problem![format!("docid {doc}: "), problem]));
        }
        runs.add_document(&document, &lengths)?;
    }
    let tokens: u64 = sums.iter().map(|&sum| u64::from(sum)).sum();
    if tokens != layout.tokens {
        return Err(rows.damaged(format!("it has {tokens} tokens, and should have {}", layout.tokens)));
    }
    Ok(())
}
