//! Gives every argument that is a path the same reading.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser};
use clap::{Arg, Command, Parser};

use crate::store::path_from;

fn taking_urls(command: Command) -> Command {
    let adapt = |argument: Arg| {
        if argument.get_value_parser().type_id() != ValueParser::path_buf().type_id() {
            return argument;
        }
        argument.value_parser(PathBufValueParser::new().map(|path: PathBuf| path_from(&path)))
    };
    command.mut_args(adapt).mut_subcommands(taking_urls)
}

/// Like [`Parser::parse_from`], with [`path_from`] applied to the paths.
pub(super) fn parse<Cli: Parser>(arguments: impl IntoIterator<Item = OsString>) -> Cli {
    let matches = taking_urls(Cli::command()).get_matches_from(arguments);
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut Cli::command()).exit())
}
