//! What a model has made of some texts, kept on disk by their digests.
//!
//! Each process appends to a file of its own, so none takes a lock. A record is a key, a count, that many floats, and a
//! CRC-32. A file is read up to its first bad record, which is where its writer was killed.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use byteorder::{ByteOrder, LE};
use foldhash::HashMap;
use memmap2::Mmap;
use sha2::{Digest, Sha256};

use crate::error::{IoContext, Result};
use crate::parallel::lock;
use crate::store::{digest, files, map_open_file};

const KEY_BYTES: usize = 16;
const HEAD_BYTES: usize = KEY_BYTES + size_of::<u32>();

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MemoKey(u128);

impl MemoKey {
    pub(super) fn of(texts: &[&str]) -> Self {
        let mut hasher = Sha256::new();
        for text in texts {
            hasher.update((text.len() as u64).to_le_bytes());
            hasher.update(text);
        }
        Self(LE::read_u128(&hasher.finalize()))
    }
}

pub(super) struct Memo {
    files: Vec<Mmap>,
    /// The file and the bytes of the values that were there when it was opened.
    places: HashMap<MemoKey, (usize, Range<usize>)>,
    own_path: PathBuf,
    own: Mutex<Option<File>>,
}

/// The key of the sound record at an offset, and where its values are.
fn record_at(bytes: &[u8], start: usize) -> Option<(MemoKey, Range<usize>)> {
    let head = bytes.get(start..start + HEAD_BYTES)?;
    let end = start + HEAD_BYTES + size_of::<f32>() * LE::read_u32(&head[KEY_BYTES..]) as usize;
    let checksum = LE::read_u32(bytes.get(end..end + size_of::<u32>())?);
    (crc32fast::hash(&bytes[start..end]) == checksum).then(|| (MemoKey(LE::read_u128(head)), start + HEAD_BYTES..end))
}

impl Memo {
    /// `model` has all that decides the values, apart from the texts.
    pub(super) fn open(folder: &Path, model: &str) -> Result<Self> {
        let folder = folder.join(&digest(model.as_bytes())[..2 * KEY_BYTES]);
        let mut maps = Vec::new();
        let mut places = HashMap::default();
        for path in files::children(&folder) {
            let map = File::open(&path).and_then(|file| map_open_file(&file)).failed_to("read", &path)?;
            let mut start = 0;
            while let Some((key, values)) = record_at(&map, start) {
                start = values.end + size_of::<u32>();
                places.insert(key, (maps.len(), values));
            }
            maps.push(map);
        }
        Ok(Self { files: maps, places, own_path: folder.join(uuid::Uuid::new_v4().to_string()), own: Mutex::default() })
    }

    /// What had been written when it was opened.
    pub(super) fn read(&self, key: MemoKey) -> Option<Vec<f32>> {
        let (file, bytes) = self.places.get(&key)?;
        Some(self.files[*file][bytes.clone()].chunks(size_of::<f32>()).map(LE::read_f32).collect())
    }

    pub(super) fn write(&self, key: MemoKey, values: &[f32]) -> Result<()> {
        let count = values.len() as u32;
        let mut record = [&key.0.to_le_bytes()[..], &count.to_le_bytes(), bytemuck::cast_slice(values)].concat();
        record.extend(crc32fast::hash(&record).to_le_bytes());
        let path = &self.own_path;
        let mut own = lock(&self.own);
        let file = match &mut *own {
            Some(file) => file,
            None => {
                fs::create_dir_all(path.parent().unwrap_or(path)).failed_to("create", path)?;
                own.insert(File::create(path).failed_to("create", path)?)
            }
        };
        file.write_all(&record).failed_to("write", path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_records_outlast_a_kill_and_belong_to_one_model() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = [["a", "bc"], ["ab", "c"]].map(|texts| MemoKey::of(&texts));
        let memo = Memo::open(folder.path(), "one").unwrap();
        memo.write(first, &[1.0, 2.0]).unwrap();
        memo.write(second, &[3.0]).unwrap();
        let bytes = fs::read(&memo.own_path).unwrap();
        fs::write(&memo.own_path, &bytes[..bytes.len() - 1]).unwrap();
        let later = Memo::open(folder.path(), "one").unwrap();
        assert_eq!([later.read(first), later.read(second)], [Some(vec![1.0, 2.0]), None]);
        assert_eq!(Memo::open(folder.path(), "other").unwrap().read(first), None);
    }
}
