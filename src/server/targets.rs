//! Lets a URL have `"`, `<` and `>` as they are typed, as Solr does. The HTTP parser refuses those, so they are
//! percent-encoded on their way to it.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};

/// The most of a request's head that is followed. The parser refuses a longer one.
const MAX_HEAD_BYTES: usize = 1 << 20;
const MAX_HEADERS: usize = 100;

/// Where a connection is within a request.
enum RequestPart {
    /// Blank lines may come before a request.
    Start,
    Line,
    Headers,
    /// So many bytes of the body are left.
    Body(u64),
    /// The end of the request is not known, so nothing more is changed.
    Unknown,
}

/// Follows the requests of one connection.
struct Escaper {
    part: RequestPart,
    headers: Vec<u8>,
}

fn part_after(headers: &[u8]) -> RequestPart {
    let mut parsed = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let Ok(httparse::Status::Complete((_, parsed))) = httparse::parse_headers(headers, &mut parsed) else {
        return RequestPart::Unknown;
    };
    let value =
        |name: &str| parsed.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value);
    match (value("transfer-encoding"), value("content-length")) {
        (None, None) => RequestPart::Start,
        (None, Some(length)) => String::from_utf8_lossy(length).parse().map_or(RequestPart::Unknown, RequestPart::Body),
        (Some(_), _) => RequestPart::Unknown,
    }
}

impl Escaper {
    fn new() -> Self {
        Self { part: RequestPart::Start, headers: Vec::new() }
    }

    /// Appends what the parser is to get for some more bytes.
    fn feed(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        while !bytes.is_empty() {
            let line_end = || memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1);
            let count = match self.part {
                RequestPart::Start | RequestPart::Line | RequestPart::Headers => line_end(),
                RequestPart::Body(left) => bytes.len().min(usize::try_from(left).unwrap_or(usize::MAX)),
                RequestPart::Unknown => bytes.len(),
            };
            let (piece, rest) = bytes.split_at(count);
            bytes = rest;
            if matches!(self.part, RequestPart::Start | RequestPart::Line) {
                escape(piece, out);
            } else {
                out.extend_from_slice(piece);
            }
            self.advance(piece);
        }
    }

    fn advance(&mut self, piece: &[u8]) {
        match self.part {
            RequestPart::Start if piece.trim_ascii().is_empty() => {}
            // HTTP/2 is binary, and starts so.
            RequestPart::Start if piece.starts_with(b"PRI ") => self.part = RequestPart::Unknown,
            RequestPart::Start | RequestPart::Line => {
                self.part = if piece.ends_with(b"\n") { RequestPart::Headers } else { RequestPart::Line }
            }
            RequestPart::Headers => {
                self.headers.extend_from_slice(piece);
                let last_line = self.headers.strip_suffix(b"\n").map(|line| line.strip_suffix(b"\r").unwrap_or(line));
                if last_line.is_some_and(|before| before.is_empty() || before.ends_with(b"\n")) {
                    self.part = part_after(&self.headers);
                    self.headers.clear();
                } else if self.headers.len() > MAX_HEAD_BYTES {
                    self.part = RequestPart::Unknown;
                }
            }
            RequestPart::Body(left) if left == piece.len() as u64 => self.part = RequestPart::Start,
            RequestPart::Body(left) => self.part = RequestPart::Body(left - piece.len() as u64),
            RequestPart::Unknown => {}
        }
    }
}

fn escape(line: &[u8], out: &mut Vec<u8>) {
    for &byte in line {
        match byte {
            b'"' => out.extend_from_slice(b"%22"),
            b'<' => out.extend_from_slice(b"%3C"),
            b'>' => out.extend_from_slice(b"%3E"),
            _ => out.push(byte),
        }
    }
}

pub(super) struct Listener(pub(super) TcpListener);

pub(super) struct Connection {
    stream: TcpStream,
    escaper: Escaper,
    /// What has been read and escaped, and how much of it the parser has had.
    escaped: Vec<u8>,
    given: usize,
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (stream, address) = axum::serve::Listener::accept(&mut self.0).await;
        let _ = stream.set_nodelay(true);
        (Connection { stream, escaper: Escaper::new(), escaped: Vec::new(), given: 0 }, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, out: &mut ReadBuf) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.given == this.escaped.len() {
            let before = out.filled().len();
            ready!(Pin::new(&mut this.stream).poll_read(context, out))?;
            this.escaped.clear();
            this.given = 0;
            this.escaper.feed(&out.filled()[before..], &mut this.escaped);
            out.set_filled(before);
        }
        let count = out.remaining().min(this.escaped.len() - this.given);
        out.put_slice(&this.escaped[this.given..][..count]);
        this.given += count;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_request_lines_are_escaped_however_the_bytes_arrive() {
        let body = "GET /\"x\" HTTP/1.1\r\n\r\n<a>";
        let requests = |query: &str| {
            let post = format!("POST /?q={query} HTTP/1.1\r\nX: \"y\"\r\ncontent-LENGTH: {}\r\n\r\n{body}", body.len());
            let empty = format!("POST /?q={query} HTTP/1.1\r\nContent-Length: 0\r\n\r\n");
            let chunked = format!("POST /?q={query} HTTP/1.1\nTransfer-Encoding: chunked\n\n1\r\n\"\r\n0\r\n\r\n");
            format!("GET /?q={query} HTTP/1.1\r\n\r\n{post}\r\n{empty}{post}{chunked}")
        };
        let typed = requests("\"a+<b>\"");
        for size in 1..typed.len() {
            let mut escaper = Escaper::new();
            let mut out = Vec::new();
            for piece in typed.as_bytes().chunks(size) {
                escaper.feed(piece, &mut out);
            }
            assert_eq!(String::from_utf8(out).unwrap(), requests("%22a+%3Cb%3E%22"), "{size}");
        }
    }
}
