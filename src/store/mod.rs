//! Files: checksummed containers, atomic writes, and users' files as text.

mod atomic;
mod container;
pub mod input;
mod memory;

pub(crate) use atomic::sync_folder;
pub use atomic::{AtomicFile, write_atomically};
pub(crate) use container::{Container, ContainerWriter, Section};
pub(crate) use memory::{BigArray, map_file};
