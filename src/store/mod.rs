//! The index's own files: checksummed containers, atomic writes, locks and remote stores.

mod address;
mod atomic;
mod container;
mod digest;
pub(crate) mod files;
mod lock;
mod memory;
pub(crate) mod owned;
pub mod remote;
mod sparse;

pub use address::path_from;
pub use atomic::{AtomicFile, write_atomically};
pub(crate) use container::{Container, ContainerWriter, Section};
pub(crate) use digest::{digest, digest_file};
pub use files::discard;
pub(crate) use lock::{LockGuard, Version, lock_file};
pub(crate) use memory::BigArray;
