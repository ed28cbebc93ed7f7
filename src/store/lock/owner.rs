//! A name for a process, by which others on its machine can tell whether it still runs.

use std::fs;
use std::io::ErrorKind;
use std::sync::LazyLock;

use crate::store::digest;

/// What can be told about a process from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Liveness {
    Running,
    Ended,
    /// It is on another machine, in another container or of another user, or this system has no `/proc`.
    Unknown,
}

/// A digest that is shared by the processes which are sure to see each other in `/proc`.
static MACHINE: LazyLock<Option<String>> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let host = fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let user = status.lines().find(|line| line.starts_with("Uid:"))?;
    let facts = format!("{boot} {host} {} {user}", namespace.display());
    Some(digest(facts.as_bytes())[..16].to_owned())
});

/// Part of a line of `/proc/PID/stat`.
struct Process<'a> {
    id: &'a str,
    is_zombie: bool,
    /// It tells the process from a later one with the same id.
    start_time: &'a str,
}

impl<'a> Process<'a> {
    fn parse(stat: &'a str) -> Option<Self> {
        const FIELDS_BETWEEN_STATE_AND_START: usize = 18;
        let (id, _) = stat.split_once(' ')?;
        // The program's name is in brackets, and may hold any character.
        let (_, after_name) = stat.rsplit_once(") ")?;
        let mut fields = after_name.split(' ');
        let is_zombie = fields.next()? == "Z";
        let start_time = fields.nth(FIELDS_BETWEEN_STATE_AND_START)?;
        Some(Self { id, is_zombie, start_time })
    }
}

/// This process's name, which is of letters, digits and `-`.
pub(crate) fn this_process() -> String {
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    match (&*MACHINE, Process::parse(&stat)) {
        (Some(machine), Some(process)) => format!("{machine}-{}-{}", process.id, process.start_time),
        _ => "unknown".into(),
    }
}

/// Whether the process still runs whose name `text` starts with. Anything more must follow a `-`.
pub(crate) fn liveness(text: &str) -> Liveness {
    let parts: Vec<&str> = text.split('-').collect();
    let [machine, id, start_time, ..] = parts[..] else { return Liveness::Unknown };
    if MACHINE.as_deref() != Some(machine) {
        return Liveness::Unknown;
    }
    match fs::read_to_string(format!("/proc/{id}/stat")) {
        Ok(stat) => match Process::parse(&stat) {
            Some(process) if process.is_zombie || process.start_time != start_time => Liveness::Ended,
            Some(_) => Liveness::Running,
            None => Liveness::Unknown,
        },
        Err(cause) if cause.kind() == ErrorKind::NotFound => Liveness::Ended,
        Err(_) => Liveness::Unknown,
    }
}
