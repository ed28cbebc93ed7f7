//! Avro's container files.

#[cfg(feature = "avro")]
mod container;
#[cfg(feature = "avro")]
mod values;

#[cfg(feature = "avro")]
pub(crate) use container::as_lines;

const MAGIC: &[u8; 4] = b"Obj\x01";

pub(crate) fn starts(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

#[cfg(not(feature = "avro"))]
pub(crate) fn as_lines(_: super::Reader) -> std::io::Result<super::Reader> {
    Err(std::io::Error::other("this is Avro, which needs a build with the feature avro"))
}
