//! Files: checksummed containers, atomic writes, and users' files as text.

mod atomic;
pub mod compression;
mod container;
mod digest;
pub mod input;
mod lzw;
mod memory;
mod output;
pub(crate) mod table;

pub use atomic::{AtomicFile, write_atomically};
pub(crate) use atomic::{remove_if_present, sync_folder};
pub(crate) use container::{Container, ContainerWriter, Section};
pub(crate) use memory::{BigArray, map_file};

pub(crate) use digest::{digest, digest_file};
pub use output::Output;
