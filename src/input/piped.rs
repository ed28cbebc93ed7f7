//! Makes a reader of a library that can only be written from, on a thread of its own.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::Reader;

const PIECE_BYTES: usize = 256 << 10;
const PIECES_AHEAD: usize = 8;
const THREAD_NAME: &str = "piped input";

struct PieceSender(SyncSender<io::Result<Vec<u8>>>);

impl Write for PieceSender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Ok(bytes.into())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct PieceReader {
    pieces: Receiver<io::Result<Vec<u8>>>,
    in_hand: Cursor<Vec<u8>>,
}

impl Read for PieceReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.in_hand.position() == self.in_hand.get_ref().len() as u64 {
            let Ok(piece) = self.pieces.recv() else { return Ok(0) };
            self.in_hand = Cursor::new(piece?);
        }
        self.in_hand.read(out)
    }
}

/// A panic on one of these threads is reported as the file's fault, so it must not be printed too.
fn hush_panics() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().name() != Some(THREAD_NAME) {
                usual(panic);
            }
        }));
    });
}

/// What `work` writes, and then its failure if it has one. It is stopped once nobody reads.
pub(super) fn piped(work: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static) -> io::Result<Reader> {
    hush_panics();
    let (sender, pieces) = sync_channel(PIECES_AHEAD);
    std::thread::Builder::new().name(THREAD_NAME.into()).spawn(move || {
        let mut out = BufWriter::with_capacity(PIECE_BYTES, PieceSender(sender.clone()));
        // Libraries panic on some malformed files, which must not pass for their ends.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut out)));
        drop(out);
        if let Err(cause) = outcome.unwrap_or_else(|_| Err(io::Error::other("it is malformed"))) {
            let _ = sender.send(Err(cause));
        }
    })?;
    Ok(Box::new(PieceReader { pieces, in_hand: Cursor::default() }))
}
