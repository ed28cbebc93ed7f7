//! Paths as people give them, which around Hadoop are often URLs.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// The schemes that Hadoop's users write with one slash, for want of a host. Any other word may be a folder's name.
const ONE_SLASH: [&str; 8] = ["hdfs", "s3", "s3a", "s3n", "viewfs", "dbfs", "gs", "abfs"];

/// The path or URL that `given` stands for. `file:/x`, `file:///x` and `file://localhost/x` are `/x`, and `hdfs:/x` is
/// `hdfs:///x`. As in Hadoop, `%` is an ordinary character. Every front end passes its paths through here.
///
/// A URL that cannot be used stays as it is, and is refused when it is opened.
pub(crate) fn path_from(given: &Path) -> PathBuf {
    let Some((scheme, rest)) = given.to_str().and_then(|text| text.split_once(":/")) else { return given.into() };
    let scheme = scheme.to_ascii_lowercase();
    let (host, path) = match rest.strip_prefix('/') {
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => ("", rest),
    };
    if scheme == "file" && (host.is_empty() || host.eq_ignore_ascii_case("localhost")) {
        let has_drive = cfg!(windows) && path.get(1..2) == Some(":");
        if has_drive { path.into() } else { format!("/{path}").into() }
    } else if ONE_SLASH.contains(&&*scheme) {
        format!("{scheme}://{host}/{path}").into()
    } else {
        given.into()
    }
}

/// A path's bytes with `/` between its names, so that the order of files and their docnos are the same on any system.
pub(crate) fn with_slashes(path: &Path) -> Cow<'_, [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if !cfg!(windows) {
        return bytes.into();
    }
    bytes.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_of_local_files_become_paths() {
        for (given, meant) in [
            ("file:/data/x", "/data/x"),
            ("file:///data/a%20b", "/data/a%20b"),
            ("FILE://LocalHost/data/x", "/data/x"),
            ("hdfs:/data/x", "hdfs:///data/x"),
            ("S3A://bucket/a//b", "s3a://bucket/a//b"),
            ("./file:/x", "./file:/x"),
            ("file://data/x", "file://data/x"),
            ("12:/x", "12:/x"),
        ] {
            assert_eq!(path_from(Path::new(given)).as_os_str(), meant);
        }
    }
}
