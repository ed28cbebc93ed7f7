//! Parquet's tables, read as one line of JSON for each row. A line's number is then the row's.

#[cfg(feature = "parquet")]
mod gzip;
#[cfg(feature = "parquet")]
mod lines;

#[cfg(feature = "parquet")]
pub(crate) use lines::as_lines;

/// The second byte is the start of a page's header, or of the footer.
pub(crate) fn starts(head: &[u8]) -> bool {
    head.starts_with(b"PAR1\x15")
}

#[cfg(not(feature = "parquet"))]
pub(crate) fn as_lines(_: bytes::Bytes, _: indicatif::ProgressBar) -> std::io::Result<super::Reader> {
    Err(std::io::Error::other("this is Parquet, which needs a build with the feature parquet"))
}
