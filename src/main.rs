//! The `patterdale` command.

fn main() -> std::process::ExitCode {
    patterdale::cli::main(std::env::args_os()).into()
}
