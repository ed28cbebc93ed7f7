//! A write-once file of named sections, with a checksum for every page.
//!
//! Segments and the files that build tasks exchange are all containers. Opening one checks only its
//! footer. A page is checked the first time any byte of it is asked for, so no damaged byte reaches a
//! caller, and nobody pays for pages they do not read. A remote page is fetched at that moment too.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use byteorder::{ByteOrder, LE};
use memmap2::Mmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::atomic::AtomicFile;
use super::memory::map_open_file;
use super::remote::is_url;
use super::sparse::SparseCopy;
use crate::error::{Error, IoContext, Result};

const PAGE: usize = 4096;
const BUFFER: usize = 64 * PAGE;
const MAGIC: &[u8; 8] = b"PATTERDL";
/// Data size (8 bytes), directory size (8), directory checksum (4), magic (8).
const FOOTER: usize = 28;
const CHECKSUM_BYTES: usize = 4;
/// The most pages of a remote file that are fetched at once.
const PAGES_PER_FETCH: usize = 2048;
/// Sections start at multiples of this, so that they can be read as arrays in place.
const ALIGNMENT: usize = 8;

/// Where a section lies. The directory holds it as an array of these three.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "(String, usize, usize)", into = "(String, usize, usize)")]
struct SectionEntry {
    name: String,
    start: usize,
    end: usize,
}

impl From<(String, usize, usize)> for SectionEntry {
    fn from((name, start, end): (String, usize, usize)) -> Self {
        Self { name, start, end }
    }
}

impl From<SectionEntry> for (String, usize, usize) {
    fn from(entry: SectionEntry) -> Self {
        (entry.name, entry.start, entry.end)
    }
}

#[derive(Serialize, Deserialize)]
struct Directory<Meta> {
    sections: Vec<SectionEntry>,
    /// The checksum of the page checksums, which makes the directory's own stand for the whole file.
    pages: u32,
    meta: Meta,
}

/// Writes a container, section by section.
pub(crate) struct ContainerWriter {
    file: AtomicFile,
    buffer: Vec<u8>,
    flushed: usize,
    checksums: Vec<u8>,
    sections: Vec<SectionEntry>,
}

impl ContainerWriter {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let file = AtomicFile::create(path)?;
        Ok(Self { file, buffer: Vec::new(), flushed: 0, checksums: Vec::new(), sections: Vec::new() })
    }

    fn position(&self) -> usize {
        self.flushed + self.buffer.len()
    }

    /// Starts a section. Several may share a name; readers get them in order.
    pub(crate) fn begin(&mut self, name: &str) {
        self.buffer.resize(self.buffer.len().next_multiple_of(ALIGNMENT), 0);
        let start = self.position();
        self.sections.push(SectionEntry { name: name.into(), start, end: start });
    }

    /// Extends the latest section.
    pub(crate) fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            if self.buffer.is_empty() && bytes.len() >= BUFFER {
                self.write_pages(&bytes[..BUFFER])?;
                bytes = &bytes[BUFFER..];
                continue;
            }
            let (now, later) = bytes.split_at(bytes.len().min(BUFFER - self.buffer.len()));
            self.buffer.extend_from_slice(now);
            bytes = later;
            if self.buffer.len() == BUFFER {
                self.flush()?;
            }
        }
        let end = self.position();
        self.sections.last_mut().expect("a section has begun").end = end;
        Ok(())
    }

    /// Writes a whole section.
    pub(crate) fn section(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.begin(name);
        self.append(bytes)
    }

    /// Extends the latest section with one of another container, whose memory is then given back.
    pub(crate) fn append_section(&mut self, section: &Section) -> Result<()> {
        self.append(section.all()?)?;
        section.release();
        Ok(())
    }

    fn write_pages(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksums.extend(bytes.chunks(PAGE).flat_map(|page| crc32fast::hash(page).to_le_bytes()));
        self.flushed += bytes.len();
        self.file.write(bytes)
    }

    fn flush(&mut self) -> Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        self.write_pages(&buffer)?;
        buffer.clear();
        self.buffer = buffer;
        Ok(())
    }

    /// Writes the footer. Returns the file, still to be committed, and a checksum that stands for all of it.
    pub(crate) fn finish(mut self, meta: &impl Serialize) -> Result<(AtomicFile, u32)> {
        self.flush()?;
        let directory = Directory { sections: self.sections, pages: crc32fast::hash(&self.checksums), meta };
        let directory = serde_json::to_vec(&directory).map_err(Error::invalid)?;
        let checksum = crc32fast::hash(&directory);
        let mut tail = self.checksums;
        tail.extend_from_slice(&directory);
        tail.extend_from_slice(&(self.flushed as u64).to_le_bytes());
        tail.extend_from_slice(&(directory.len() as u64).to_le_bytes());
        tail.extend_from_slice(&checksum.to_le_bytes());
        tail.extend_from_slice(MAGIC);
        self.file.write(&tail)?;
        Ok((self.file, checksum))
    }

    /// Finishes the file and gives it its name, without waiting for the disk.
    pub(crate) fn commit(self, meta: &impl Serialize) -> Result<()> {
        let (file, _) = self.finish(meta)?;
        file.commit()
    }
}

struct Pages {
    map: Mmap,
    remote: Option<SparseCopy>,
    path: PathBuf,
    data_size: usize,
    /// One bit for each page that has passed its check.
    checked: Vec<AtomicU64>,
}

impl Pages {
    #[inline]
    fn check(&self, bytes: Range<usize>) -> Result<()> {
        let mut page = bytes.start / PAGE;
        let end = bytes.end.div_ceil(PAGE);
        while page < end {
            let passed = (self.checked[page / 64].load(Relaxed) >> (page % 64)).trailing_ones() as usize;
            if passed == 0 {
                self.check_page(page, end)?;
            }
            page += passed.max(1);
        }
        Ok(())
    }

    #[cold]
    fn check_page(&self, page: usize, end: usize) -> Result<()> {
        let checksum_at = self.data_size + CHECKSUM_BYTES * page;
        if let Some(copy) = &self.remote {
            let pages = page * PAGE..end.min(page + PAGES_PER_FETCH) * PAGE;
            copy.fetch(pages).failed_to("read", &self.path)?;
            copy.fetch(checksum_at..checksum_at + CHECKSUM_BYTES).failed_to("read", &self.path)?;
        }
        let bytes = &self.map[page * PAGE..self.data_size.min((page + 1) * PAGE)];
        if crc32fast::hash(bytes) != LE::read_u32(&self.map[checksum_at..]) {
            return Err(Error::corrupt(&self.path, format!("bad checksum in the page at byte {}", page * PAGE)));
        }
        self.checked[page / 64].fetch_or(1 << (page % 64), Relaxed);
        Ok(())
    }
}

/// An open container.
pub(crate) struct Container {
    pages: Arc<Pages>,
    sections: Vec<SectionEntry>,
    checksum: u32,
}

impl Container {
    /// Opens a container, with the description that its writer finished it with.
    pub(crate) fn open<Meta: DeserializeOwned>(path: &Path) -> Result<(Self, Meta)> {
        if is_url(path) {
            let (copy, map) = SparseCopy::open(path).failed_to("open", path)?;
            return Self::read(map, Some(copy), path);
        }
        let file = File::open(path).failed_to("open", path)?;
        let map = map_open_file(&file).failed_to("open", path)?;
        Self::read(map, None, path)
    }

    /// Checks every page of a copy of the container at `original`, which errors name.
    pub(crate) fn verify_copy(copy: &AtomicFile, original: &Path) -> Result<()> {
        let map = map_open_file(copy.file()).failed_to("read", original)?;
        let (container, _) = Self::read::<serde::de::IgnoredAny>(map, None, original)?;
        container.verify()
    }

    fn read<Meta: DeserializeOwned>(map: Mmap, remote: Option<SparseCopy>, path: &Path) -> Result<(Self, Meta)> {
        let fetch_from = |start| match &remote {
            Some(copy) => copy.fetch(start..map.len()).failed_to("read", path),
            None => Ok(()),
        };
        fetch_from(map.len().saturating_sub(FOOTER))?;
        let damaged = |problem| Error::corrupt(path, problem);
        let footer = map.last_chunk::<FOOTER>().filter(|footer| footer.ends_with(MAGIC));
        let footer = footer.ok_or_else(|| damaged("its end is missing"))?;
        let size_at = |at: usize| LE::read_u64(&footer[at..]).min(map.len() as u64) as usize;
        let data_size = size_at(0);
        let directory_size = size_at(8);
        let page_count = data_size.div_ceil(PAGE);
        let directory_at = data_size + CHECKSUM_BYTES * page_count;
        if directory_at + directory_size + FOOTER != map.len() {
            return Err(damaged("it is not the size that it was written"));
        }
        fetch_from(directory_at)?;
        let directory = &map[directory_at..][..directory_size];
        let checksum = LE::read_u32(&footer[16..]);
        if crc32fast::hash(directory) != checksum {
            return Err(damaged("bad checksum in the directory"));
        }
        let Directory { sections, meta, .. } =
            serde_json::from_slice(directory).map_err(|_| damaged("unreadable directory"))?;
        if !sections
            .iter()
            .all(|&SectionEntry { start, end, .. }| start <= end && end <= data_size && start % ALIGNMENT == 0)
        {
            return Err(damaged("a section is out of place"));
        }
        let checked = std::iter::repeat_with(AtomicU64::default).take(page_count.div_ceil(64)).collect();
        let pages = Arc::new(Pages { map, remote, path: path.into(), data_size, checked });
        Ok((Self { pages, sections, checksum }, meta))
    }

    /// The checksum that [`ContainerWriter::finish`] gave.
    pub(crate) fn checksum(&self) -> u32 {
        self.checksum
    }

    pub(crate) fn path(&self) -> &Path {
        &self.pages.path
    }

    fn open_section(&self, &SectionEntry { start, end, .. }: &SectionEntry) -> Section {
        Section { pages: Arc::clone(&self.pages), start, len: end - start }
    }

    /// Every section with its name, in the order written.
    pub(crate) fn all_sections(&self) -> impl Iterator<Item = (&str, Section)> {
        self.sections.iter().map(|entry| (entry.name.as_str(), self.open_section(entry)))
    }

    /// Every section of this name, in the order written.
    pub(crate) fn sections<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Section> + 'a {
        self.sections.iter().filter(move |entry| entry.name == name).map(|entry| self.open_section(entry))
    }

    /// The first section of this name.
    pub(crate) fn section(&self, name: &str) -> Result<Section> {
        self.sections(name).next().ok_or_else(|| Error::corrupt(&self.pages.path, format!("it has no {name}")))
    }

    /// Checks every page.
    pub(crate) fn verify(&self) -> Result<()> {
        self.pages.check(0..self.pages.data_size)
    }
}

/// One section of an open container, which it keeps open.
#[derive(Clone)]
pub(crate) struct Section {
    pages: Arc<Pages>,
    start: usize,
    len: usize,
}

impl Section {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The bytes in `range`, checked.
    #[inline]
    pub(crate) fn get(&self, range: Range<usize>) -> Result<&[u8]> {
        if range.start > range.end || range.end > self.len {
            return Err(self.malformed());
        }
        let range = self.start + range.start..self.start + range.end;
        self.pages.check(range.clone())?;
        Ok(&self.pages.map[range])
    }

    /// The items in `range` of a section that is an array.
    #[inline]
    pub(crate) fn items<T: bytemuck::Pod>(&self, range: Range<usize>) -> Result<&[T]> {
        let bytes = range.start.saturating_mul(size_of::<T>())..range.end.saturating_mul(size_of::<T>());
        Ok(bytemuck::cast_slice(self.get(bytes)?))
    }

    /// Fills `out` from the items at `indices`, which must rise, of a section that is an array.
    #[inline]
    pub(crate) fn gather<T: bytemuck::Pod + Into<u32>>(&self, indices: &[u32], out: &mut [u32]) -> Result<()> {
        let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { return Ok(()) };
        // Items that lie far apart must not cost the pages between them.
        let together = if (last.wrapping_sub(first) as usize) < PAGE * indices.len() { indices.len() } else { 1 };
        for (indices, out) in indices.chunks(together).zip(out.chunks_mut(together)) {
            let first = indices[0] as usize;
            let items: &[T] = self.items(first..indices[indices.len() - 1] as usize + 1)?;
            for (slot, &index) in out.iter_mut().zip(indices) {
                *slot = (*items.get((index as usize).wrapping_sub(first)).ok_or_else(|| self.malformed())?).into();
            }
        }
        Ok(())
    }

    /// The whole section, unchecked. It is only for hints, which cannot change a result.
    #[inline]
    pub(crate) fn unchecked(&self) -> &[u8] {
        &self.pages.map[self.start..][..self.len]
    }

    /// Asks for the memory at an offset, without waiting for it.
    #[inline]
    pub(crate) fn prefetch(&self, offset: usize) {
        if let Some(byte) = self.pages.map.get(self.start.wrapping_add(offset)) {
            crate::simd::prefetch(byte);
        }
    }

    /// The whole section, checked.
    pub(crate) fn all(&self) -> Result<&[u8]> {
        self.get(0..self.len)
    }

    /// The error for contents that pass their checksum but make no sense.
    #[cold]
    pub(crate) fn malformed(&self) -> Error {
        Error::corrupt(&self.pages.path, "its structures do not agree")
    }

    /// Lets the system take back the memory behind the section, once it will not soon be read again.
    #[allow(unsafe_code)]
    pub(crate) fn release(&self) {
        // SAFETY: the mapping is of a file and read-only, so dropped pages read back unchanged.
        #[cfg(unix)]
        let _ =
            unsafe { self.pages.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, self.start, self.len) };
    }
}
