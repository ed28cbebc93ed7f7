//! Files: checksummed containers, atomic writes, remote stores, and users' files as text.

mod address;
mod atomic;
pub mod compression;
mod container;
mod digest;
pub(crate) mod files;
pub mod input;
mod lock;
mod lzw;
mod memory;
mod output;
pub(crate) mod owned;
pub mod remote;
mod sparse;
pub(crate) mod table;

pub use address::path_from;
pub use atomic::{AtomicFile, write_atomically};
pub(crate) use container::{Container, ContainerWriter, Section};
pub(crate) use lock::{Guard, Version, lock_file};
pub(crate) use memory::BigArray;

pub(crate) use digest::{digest, digest_file};
pub use files::discard;
pub use output::Output;
