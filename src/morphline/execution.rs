//! Runs a chain of commands. As in Kite, a command succeeds only if all that follow it do.

use super::commands::{Command, EditKind, TryRules};
use super::readers::{ReadCommand, ReadFields};
use super::record::{BODY, Record, Value};

/// Why a record did not reach the end.
pub(super) enum Halt {
    /// A test does not hold.
    Unmet,
    /// A command could not do its work. To `if`, `not` and `tryRules` that is the same as a test that does not hold.
    Failed(String),
    /// What would be an exception in Kite. Only `catchExceptions` goes on after it.
    Broken(String),
}

impl From<String> for Halt {
    fn from(problem: String) -> Self {
        Self::Broken(problem)
    }
}

pub(super) type ChainOutcome = Result<(), Halt>;

/// What a record has still to go through.
#[derive(Clone)]
struct Remainder<'a> {
    /// The next command is the first of the last chain.
    chains: Vec<&'a [Command]>,
    /// Whether a record that reaches the end becomes a document.
    ends_in_document: bool,
    /// Whether the record is used again afterwards, so that it matters which commands work on a copy.
    is_reused: bool,
}

impl<'a> Remainder<'a> {
    fn next_command(&mut self) -> Option<&'a Command> {
        while let Some(chain) = self.chains.pop() {
            if let Some((first, others)) = chain.split_first() {
                self.chains.push(others);
                return Some(first);
            }
        }
        None
    }
}

/// One input on its way through a morphline.
pub(super) struct Execution<'a> {
    /// Whether the index's schema has a field.
    knows: &'a dyn Fn(&str) -> bool,
    /// What the first reader has already found in a piece of a file.
    read_ahead: Option<ReadFields>,
    documents: Vec<Record>,
}

impl<'a> Execution<'a> {
    pub(super) fn new(knows: &'a dyn Fn(&str) -> bool, read_ahead: Option<ReadFields>) -> Self {
        Self { knows, read_ahead, documents: Vec::new() }
    }

    pub(super) fn documents(
        mut self,
        commands: &[Command],
        has_sink: bool,
        mut record: Record,
    ) -> Result<Vec<Record>, String> {
        let whole = Remainder { chains: vec![commands], ends_in_document: !has_sink, is_reused: false };
        match self.run(whole, &mut record) {
            Ok(()) | Err(Halt::Unmet) => Ok(self.documents),
            Err(Halt::Failed(problem) | Halt::Broken(problem)) => Err(problem),
        }
    }

    fn run(&mut self, mut rest: Remainder, given: &mut Record) -> ChainOutcome {
        let mut copy = None;
        while let Some(command) = rest.next_command() {
            if rest.is_reused && matches!(command, Command::Edit(EditKind::OnCopy, _) | Command::ExtractCells(_)) {
                copy = Some(given.clone());
                rest.is_reused = false;
            }
            let record = copy.as_mut().unwrap_or(&mut *given);
            match command {
                Command::Edit(_, edit) => edit(record)?,
                Command::Read(reader) => return self.read(reader, rest, record),
                Command::ExtractCells(mappings) => {
                    let body = record.0.remove(BODY).unwrap_or_default();
                    let [Value::Cells(cells)] = &body[..] else {
                        let problem = "extractHBaseCells must come first, in the morphline of a database indexer";
                        return Err(Halt::Broken(problem.into()));
                    };
                    for mapping in mappings {
                        mapping.extract(cells, record);
                    }
                }
                Command::If { conditions, then, otherwise } => {
                    rest.chains.push(if self.holds(conditions, record)? { then } else { otherwise });
                }
                Command::Not(commands) => {
                    if self.holds(commands, record)? {
                        return Err(Halt::Unmet);
                    }
                }
                Command::TryRules(rules) => return self.try_rules(rules, &rest, record),
                Command::DropRecord => return Ok(()),
                Command::Sanitize(sanitizer) => sanitizer.apply(record, self.knows),
                Command::Load(_) => self.documents.push(record.clone()),
            }
        }
        if rest.ends_in_document {
            self.documents.push(match copy {
                Some(copy) => copy,
                None if rest.is_reused => given.clone(),
                None => std::mem::take(given),
            });
        }
        Ok(())
    }

    fn holds(&mut self, conditions: &[Command], record: &mut Record) -> Result<bool, Halt> {
        match self.run(Remainder { chains: vec![conditions], ends_in_document: false, is_reused: true }, record) {
            Ok(()) => Ok(true),
            Err(Halt::Unmet | Halt::Failed(_)) => Ok(false),
            Err(broken) => Err(broken),
        }
    }

    /// A test that fails ends its own record's path only. The reader fails if that leaves none.
    fn read(&mut self, reader: &ReadCommand, mut rest: Remainder, record: &mut Record) -> ChainOutcome {
        reader.check_media_type(record)?;
        let is_reused = std::mem::take(&mut rest.is_reused);
        if let Some(fields) = self.read_ahead.take() {
            let input = if is_reused { record.clone() } else { std::mem::take(record) };
            return self.run(rest, &mut reader.record_of(input, fields));
        }
        let mut has_passed = false;
        let mut has_failed = false;
        let template = record.without_attachment();
        reader.read_body(record, |fields| {
            match self.run(rest.clone(), &mut reader.record_of(template.clone(), fields)) {
                Ok(()) => has_passed = true,
                Err(Halt::Unmet) => has_failed = true,
                Err(other) => return Err(other),
            }
            Ok(())
        })?;
        if has_failed && !has_passed { Err(Halt::Unmet) } else { Ok(()) }
    }

    fn try_rules(&mut self, command: &TryRules, rest: &Remainder, record: &mut Record) -> ChainOutcome {
        let mut last_problem = String::new();
        for rule in &command.rules {
            let mut attempt = rest.clone();
            attempt.chains.push(rule);
            attempt.is_reused = !command.copies_records;
            let outcome =
                if command.copies_records { self.run(attempt, &mut record.clone()) } else { self.run(attempt, record) };
            match outcome {
                Ok(()) => return Ok(()),
                Err(Halt::Unmet) => {}
                Err(Halt::Broken(problem)) if !command.catches_exceptions => return Err(Halt::Broken(problem)),
                Err(Halt::Failed(problem) | Halt::Broken(problem)) => last_problem = format!(" ({problem})"),
            }
        }
        if command.must_succeed {
            return Err(Halt::Broken(format!("tryRules: no rule succeeded{last_problem}; add one for such records")));
        }
        Err(Halt::Unmet)
    }
}
