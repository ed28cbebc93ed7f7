//! Avro's container files, and data that have no container.

#[cfg(feature = "avro")]
mod bare;
#[cfg(feature = "avro")]
mod container;
#[cfg(feature = "avro")]
mod values;

#[cfg(feature = "avro")]
pub(crate) use bare::bare_decoder;
#[cfg(feature = "avro")]
pub(crate) use container::as_lines;

/// Turns bytes into the data that follow each other in them.
pub(crate) type BareDecoder = Box<dyn Fn(&[u8]) -> std::io::Result<Vec<serde_json::Value>> + Send + Sync>;

const MAGIC: &[u8; 4] = b"Obj\x01";

pub(crate) fn starts(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

#[cfg(not(feature = "avro"))]
pub(crate) fn as_lines(_: super::Reader) -> std::io::Result<super::Reader> {
    Err(std::io::Error::other("this is Avro, which needs a build with the feature avro"))
}

#[cfg(not(feature = "avro"))]
pub(crate) fn bare_decoder(_: serde_json::Value) -> std::io::Result<BareDecoder> {
    // An index that has saved such a morphline can still be opened.
    Ok(Box::new(|_| Err(std::io::Error::other("Avro needs a build with the feature avro"))))
}
