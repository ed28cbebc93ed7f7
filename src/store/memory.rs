//! Mapped memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::{Mmap, MmapMut};

/// Maps a file that is not being changed.
pub(crate) fn map_open_file(file: &File) -> std::io::Result<Mmap> {
    // SAFETY: a mapping is sound while nobody changes bytes that have been read. Each byte of ours is written
    // once, before it is read, and files are later replaced or unlinked. We cannot stop other programs.
    unsafe { Mmap::map(file) }
}

/// A zeroed array for random access, on huge pages where the system has them. Pages count as
/// memory only once touched, and go back to the system when the array is dropped.
pub(crate) struct BigArray<T> {
    map: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> BigArray<T> {
    pub(crate) fn zeroed(len: usize) -> Self {
        let layout = std::alloc::Layout::array::<T>(len).expect("an array that fits the address space");
        let map = MmapMut::map_anon(layout.size()).unwrap_or_else(|_| std::alloc::handle_alloc_error(layout));
        // Only a hint: without it the array is merely slower.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Self { map, item: PhantomData }
    }

    /// The first `len` items, growing the array if need be. Growing loses the contents.
    pub(crate) fn scratch(&mut self, len: usize) -> &mut [T] {
        if self.len() < len {
            *self = Self::zeroed(len + len / 4);
        }
        &mut self[..len]
    }
}

impl<T: Pod> Default for BigArray<T> {
    fn default() -> Self {
        Self::zeroed(1)
    }
}

impl<T: Pod> Deref for BigArray<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map)
    }
}

impl<T: Pod> DerefMut for BigArray<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map)
    }
}
