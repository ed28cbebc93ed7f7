//! Results go to standard output, and everything else to standard error.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::sync::{Mutex, OnceLock};

use log::{Level, LevelFilter};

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

static MORPHLINE_LEVEL: OnceLock<LevelFilter> = OnceLock::new();

/// Gives each distinct warning once, and so too what is said of topics, which one command may read many times.
struct Logger(Mutex<BTreeSet<String>>);

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        match metadata.target() {
            "morphline" => metadata.level() <= *MORPHLINE_LEVEL.get().unwrap_or(&LevelFilter::Info),
            target => metadata.level() <= Level::Info && target.starts_with(env!("CARGO_CRATE_NAME")),
        }
    }

    fn log(&self, record: &log::Record) {
        let line = match record.level() {
            Level::Error => format!("error: {}\n", record.args()),
            Level::Warn => format!("warning: {}\n", record.args()),
            _ => format!("{}\n", record.args()),
        };
        let is_once = record.level() == Level::Warn || record.target().contains("::topics");
        let is_repeatable = !is_once || record.target() == "morphline";
        if self.enabled(record.metadata()) && (is_repeatable || lock(&self.0).insert(line.clone())) {
            // There is nowhere left to report a failure here.
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}

pub(super) fn log_to_stderr() {
    static LOGGER: Logger = Logger(Mutex::new(BTreeSet::new()));
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Has a morphline's log commands of this level and above print.
pub(super) fn show_morphline_from(level: LevelFilter) {
    log::set_max_level(*MORPHLINE_LEVEL.get_or_init(|| level).max(&LevelFilter::Info));
}
