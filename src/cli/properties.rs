//! `properties`: the table of properties, for the terminal or as the manual's reference page.

use clap::Args;

use super::console::Console;
use super::{Common, Context};
use crate::config::{all_declarations, keys};
use crate::error::{Error, Result};

#[derive(Args)]
pub(super) struct ListProperties {
    /// List only the properties whose names contain this
    filter: Option<String>,
    /// Print the manual's reference page
    #[arg(long, conflicts_with = "filter")]
    markdown: bool,
    #[command(flatten)]
    common: Common,
}

impl ListProperties {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        if self.markdown {
            return print_reference(&mut context.out);
        }
        let (home, _) = context.home(&self.common)?;
        let filter = self.filter.unwrap_or_default().to_lowercase();
        let rows: Vec<_> = all_declarations().filter(|row| row.name.to_lowercase().contains(&filter)).collect();
        if rows.is_empty() {
            return Err(Error::invalid(format!("no property has '{filter}' in its name")));
        }
        for row in rows {
            let value = home.properties.text(row.name).unwrap_or(row.default);
            let default = if value == row.default { String::new() } else { format!("; default '{}'", row.default) };
            context.out.line(format_args!("{}={value}\n    {} ({}{default})", row.name, row.help, row.kind))?;
        }
        Ok(())
    }
}

fn print_reference(out: &mut Console) -> Result<()> {
    out.line("# Properties\n\n`patterdale properties --markdown` prints this page. [Configuration](configuration.md) says how to set them.")?;
    for group in keys::ALL.chunk_by(|a, b| a.group == b.group) {
        out.line(format_args!("\n## {}\n\n| Name | Type | Default | Meaning |\n|---|---|---|---|", group[0].group))?;
        for row in group {
            let default = if row.default.is_empty() { String::new() } else { format!("`{}`", row.default) };
            out.line(format_args!("| `{}` | {} | {default} | {} |", row.name, row.kind, row.help.replace('|', "\\|")))?;
        }
    }
    let aliases: Vec<_> = keys::ALIASES.iter().map(|(alias, name)| format!("| `{alias}` | `{name}` |")).collect();
    out.line(format_args!("\n## Other names\n\n| Name | Stands for |\n|---|---|\n{}", aliases.join("\n")))
}
