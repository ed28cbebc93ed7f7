//! SHA-256 digests in hexadecimal, as `sha256sum` prints them.

use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::{IoContext, Result};

const PIECE_BYTES: u64 = 256 << 10;

fn finish(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    finish(Sha256::new_with_prefix(bytes))
}

pub(crate) fn digest_file(path: &Path) -> Result<String> {
    let mut file = super::files::open(path).failed_to("open", path)?;
    let mut hasher = Sha256::new();
    let mut piece = Vec::new();
    while file.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).failed_to("read", path)? > 0 {
        hasher.update(&piece);
        piece.clear();
    }
    Ok(finish(hasher))
}
