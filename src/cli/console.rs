//! Results go to standard output, and everything else to standard error.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::sync::Mutex;

use log::Level;

use crate::error::{IoContext, Result};
use crate::parallel::lock;

/// Buffered standard output, whose failures are errors rather than panics.
pub(super) struct Console(BufWriter<Stdout>);

impl Console {
    pub(super) fn new() -> Self {
        Self(BufWriter::new(io::stdout()))
    }

    pub(super) fn text(&mut self, text: impl Display) -> Result<()> {
        write!(self.0, "{text}").failed_to("write to", "standard output")
    }

    pub(super) fn line(&mut self, text: impl Display) -> Result<()> {
        self.text(format_args!("{text}\n"))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.0.flush().failed_to("write to", "standard output")
    }
}

/// A document's text, without the characters by which it could break a line or command the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Gives each distinct warning once.
struct Logger(Mutex<BTreeSet<String>>);

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        let line = match record.level() {
            Level::Error => format!("error: {}\n", record.args()),
            Level::Warn => format!("warning: {}\n", record.args()),
            _ => format!("{}\n", record.args()),
        };
        if self.enabled(record.metadata()) && (record.level() != Level::Warn || lock(&self.0).insert(line.clone())) {
            // There is nowhere left to report a failure here.
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}

pub(super) fn log_to_stderr() {
    static LOGGER: Logger = Logger(Mutex::new(BTreeSet::new()));
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
}
