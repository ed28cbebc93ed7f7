//! The index's own files: checksummed containers, atomic writes, locks and remote stores.

mod address;
mod atomic;
mod container;
mod digest;
pub(crate) mod files;
mod lock;
mod memory;
pub(crate) mod owned;
pub(crate) mod remote;
mod sparse;

pub(crate) use address::{path_from, with_slashes};
pub(crate) use atomic::{AtomicFile, write_atomically};
pub(crate) use container::{Container, ContainerWriter, Section};
pub(crate) use digest::{digest, digest_file};
pub(crate) use files::discard;
pub(crate) use lock::{LockGuard, Version, lock_file};
pub(crate) use memory::{BigArray, map_open_file};
