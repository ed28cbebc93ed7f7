//! Compression: told by content when reading, and by the file's name when writing.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use super::Reader;
use super::bzip2_blocks::ParallelBzip2;
use super::lzw::Lzw;
use crate::parallel::pool_threads;

/// Some servers compress a compressed file again. No real file has more layers than this.
const MAX_LAYERS: usize = 4;
/// Enough to tell any of the formats.
const MAGIC_BYTES: u64 = 10;
const BUFFER_BYTES: usize = 128 << 10;
const ENDINGS: [&str; 6] = ["gz", "bgz", "bz2", "xz", "zst", "z"];

/// Undoes whatever compression the first bytes announce.
pub(crate) fn decompress(mut bytes: Reader) -> io::Result<Reader> {
    for _ in 0..=MAX_LAYERS {
        let mut magic = Vec::new();
        bytes.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
        let whole = Cursor::new(magic.clone()).chain(bytes);
        let buffered = |whole| BufReader::with_capacity(BUFFER_BYTES, whole);
        bytes = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(whole))),
            [0x1f, 0x9d, ..] => Box::new(Lzw::new(buffered(whole))?),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                match pool_threads() {
                    1 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(whole))),
                    threads => Box::new(ParallelBzip2::new(Box::new(whole), threads)),
                }
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(lzma_rust2::XzReader::new(buffered(whole), true)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::with_buffer(buffered(whole))?;
                // Large dumps are published with `zstd --long=31`.
                decoder.window_log_max(31)?;
                Box::new(decoder)
            }
            _ => return Ok(Box::new(whole)),
        };
    }
    Err(io::Error::other(format!("it is compressed more than {MAX_LAYERS} times over")))
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// A path without the ending that compressing it added.
pub(crate) fn without_compression(path: &Path) -> PathBuf {
    if ENDINGS.contains(&&*ending(path)) { path.with_extension("") } else { path.into() }
}

/// A file's ending in lower case, looking past compression.
pub(crate) fn inner_ending(path: &Path) -> String {
    ending(&without_compression(path))
}

/// Compresses one piece of a file as its name asks. Compressed pieces can simply be joined.
pub(crate) fn compress_for(path: &Path, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    match &*ending(path) {
        "gz" | "bgz" => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&bytes).and_then(|()| encoder.finish())
        }
        "bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::default());
            encoder.write_all(&bytes).and_then(|()| encoder.finish())
        }
        "xz" => {
            let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(1))?;
            encoder.write_all(&bytes).and_then(|()| encoder.finish())
        }
        "zst" => {
            let mut encoder = zstd::Encoder::new(Vec::new(), 0)?;
            encoder.include_checksum(true)?;
            encoder.write_all(&bytes).and_then(|()| encoder.finish())
        }
        "z" => Err(io::Error::other(".Z is only read; end the name in .gz, .bz2, .xz or .zst")),
        _ => Ok(bytes),
    }
}
