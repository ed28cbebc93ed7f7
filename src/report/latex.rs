//! Tables as LaTeX. They need no package, unless booktabs is asked for.

use super::tables::{Table, TableCell, TableStyle};
use crate::error::{Error, Result, excerpt};

/// A table with more columns is set in smaller type.
const ROOMY_COLUMNS: usize = 6;

/// Characters that pdfLaTeX has only in maths, each with its command.
#[rustfmt::skip]
const SYMBOLS: &[(char, &str)] = &[
    ('▲', "uparrow"), ('▼', "downarrow"), ('≈', "approx"), ('≤', "leq"), ('≥', "geq"), ('≠', "neq"), ('∞', "infty"),
    ('α', "alpha"), ('β', "beta"), ('γ', "gamma"), ('δ', "delta"), ('ε', "varepsilon"), ('ζ', "zeta"), ('η', "eta"),
    ('θ', "theta"), ('κ', "kappa"), ('λ', "lambda"), ('μ', "mu"), ('ν', "nu"), ('ξ', "xi"), ('π', "pi"), ('ρ', "rho"),
    ('σ', "sigma"), ('τ', "tau"), ('φ', "phi"), ('χ', "chi"), ('ψ', "psi"), ('ω', "omega"), ('Γ', "Gamma"), ('Δ', "Delta"),
    ('Θ', "Theta"), ('Λ', "Lambda"), ('Π', "Pi"), ('Σ', "Sigma"), ('Φ', "Phi"), ('Ω', "Omega"),
];

fn escaped(text: &str) -> String {
    let escape = |(place, c): (usize, char)| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' | '>' | '|' => format!("\\ensuremath{{{c}}}"),
        // After the end of a row, these would be read as its options.
        '[' | '*' if text[..place].trim().is_empty() => format!("{{{c}}}"),
        // Two would join into a dash.
        '-' if text[place + 1..].starts_with('-') => "-{}".into(),
        _ => match SYMBOLS.iter().find(|(symbol, _)| *symbol == c) {
            Some((_, command)) => format!("\\ensuremath{{\\{command}}}"),
            None => c.into(),
        },
    };
    text.char_indices().map(escape).collect()
}

/// Whether a formula stays within its own cell: its braces pair up, and it starts no comment, cell or row.
fn is_closed(formula: &str) -> bool {
    let mut depth = 0;
    let mut chars = formula.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' if chars.next().is_none_or(|escaped| escaped == '\\') => return false,
            '%' | '&' | '#' => return false,
            '}' if depth == 0 => return false,
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
    }
    depth == 0 && !formula.is_empty()
}

/// Users' text, in which only what is between dollar signs can be LaTeX, and only if the style says so.
fn words(text: &str, style: &TableStyle) -> Result<String> {
    if !style.has_maths {
        return Ok(escaped(text));
    }
    let pieces = Vec::from_iter(text.split('$'));
    if pieces.len() % 2 == 0 || !pieces.iter().skip(1).step_by(2).all(|formula| is_closed(formula)) {
        let cure = "close each $ and each brace, and put a backslash before %, & and #";
        return Err(Error::invalid(format!("the maths in '{}' would not compile; {cure}", excerpt(text))));
    }
    let piece = |(number, piece): (usize, &&str)| if number % 2 == 0 { escaped(piece) } else { format!("${piece}$") };
    Ok(pieces.iter().enumerate().map(piece).collect())
}

/// Fails now if a table with this text could not be written later.
pub(crate) fn check_maths(text: &str, style: &TableStyle) -> Result<()> {
    words(text, style).map(drop)
}

fn cell(table: &Table, column: usize, entry: &TableCell, style: &TableStyle) -> Result<String> {
    let mut text = words(&entry.text, style)?;
    let is_signed_number = entry.text.starts_with(['+', '-', '['])
        && entry.text.chars().all(|c| c.is_ascii_digit() || "+-[],. ".contains(c));
    if column >= table.labels && is_signed_number {
        text = format!("${}$", entry.text);
    } else if entry.is_best {
        text = format!("\\textbf{{{text}}}");
    }
    if let Some(mark) = entry.mark {
        // Marks take no width, so that digits line up.
        text += &format!("\\rlap{{{}}}", escaped(&mark.to_string()));
    }
    Ok(text)
}

/// The row of headings over groups of columns, and the rules under them.
fn group_row(table: &Table, style: &TableStyle) -> Result<String> {
    let mut cells = vec![String::new(); table.labels];
    let mut rules = String::new();
    let mut last = table.labels;
    for (name, size) in &table.groups {
        cells.push(format!("\\multicolumn{{{size}}}{{c}}{{{}}}", words(name, style)?));
        let rule = if style.has_booktabs { "\\cmidrule(lr)" } else { "\\cline" };
        rules += &format!("{rule}{{{}-{}}}", last + 1, last + size);
        last += size;
    }
    Ok(format!("{} \\\\\n{rules}", cells.join(" & ")))
}

pub(super) fn table(table: &Table, style: &TableStyle) -> Result<String> {
    let count = table.rows[0].len();
    let has_marks = |column: usize| table.rows.iter().any(|row| row[column].mark.is_some());
    let room = Vec::from_iter((0..count).map(|column| if has_marks(column) { "\\enspace" } else { "" }));
    let row = |row: &Vec<TableCell>| {
        let cells = row.iter().enumerate().map(|(column, entry)| Ok(cell(table, column, entry, style)? + room[column]));
        Ok(cells.collect::<Result<Vec<_>>>()?.join(" & ") + " \\\\")
    };
    let environment = if style.is_wide { "table*" } else { "table" };
    let [top, middle, bottom] =
        if style.has_booktabs { ["\\toprule", "\\midrule", "\\bottomrule"] } else { ["\\hline"; 3] };
    let mut lines = vec![format!("\\begin{{{environment}}}"), "\\centering".into()];
    lines.push(format!("\\caption{{{}}}", words(&table.caption, style)?));
    if !style.label.is_empty() {
        lines.push(format!("\\label{{{}}}", style.label));
    }
    lines.push("\\smallskip".into());
    if count > ROOMY_COLUMNS {
        lines.push("\\footnotesize\\setlength{\\tabcolsep}{4pt}".into());
    }
    lines.push(format!("\\begin{{tabular}}{{{}{}}}", "l".repeat(table.labels), "r".repeat(count - table.labels)));
    lines.push(top.into());
    if !table.groups.is_empty() {
        lines.push(group_row(table, style)?);
    }
    lines.push(row(&table.rows[0])?);
    lines.push(middle.into());
    lines.extend(table.rows[1..].iter().map(row).collect::<Result<Vec<_>>>()?);
    lines.extend([bottom.into(), "\\end{tabular}".into(), format!("\\end{{{environment}}}\n")]);
    Ok(lines.join("\n"))
}
