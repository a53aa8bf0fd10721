//! A report as Markdown and as LaTeX.

use super::table::one_line;
use super::{Report, Table};

impl Report {
    pub fn markdown(&self) -> String {
        let row = |cells: &Vec<String>| {
            let cells = Vec::from_iter(cells.iter().map(|cell| markdown(cell)));
            format!("| {} |\n", cells.join(" | "))
        };
        let table = |table: &Table| {
            let rule = format!("|---|{}\n", "--:|".repeat(table.heading.len() - 1));
            let rows = String::from_iter(table.rows.iter().map(row));
            format!(
                "## {}\n\n{}{rule}{rows}\n{}",
                table.title,
                row(&table.heading),
                table.caption
            )
        };
        let mut parts = vec![
            format!("# {}", markdown(&self.title)),
            markdown(&self.scope),
        ];
        parts.extend(
            self.verdicts
                .iter()
                .map(|verdict| format!("**{}**", markdown(verdict.trim()))),
        );
        parts.extend(self.tables.iter().map(table));
        parts.extend(
            self.notes
                .iter()
                .map(|note| format!("Note: {}", markdown(note))),
        );
        parts.join("\n\n") + "\n"
    }

    /// To be `\input` by a document that uses booktabs.
    pub fn latex(&self) -> String {
        let row = |cells: &Vec<String>| {
            let cells = Vec::from_iter(cells.iter().map(|cell| latex(cell)));
            format!("    {} \\\\\n", cells.join(" & "))
        };
        let table = |table: &Table| {
            let caption = latex(&format!(
                "{}: {}. {}",
                self.title, table.title, table.caption
            ));
            let (columns, heading) = ("r".repeat(table.heading.len() - 1), row(&table.heading));
            let rows = String::from_iter(table.rows.iter().map(row));
            format!(
                "\\begin{{table}}\n  \\centering\\small\n  \\caption{{{caption}}}\n  \\begin{{tabular}}{{l{columns}}}\n    \
                 \\toprule\n{heading}    \\midrule\n{rows}    \\bottomrule\n  \\end{{tabular}}\n\\end{{table}}"
            )
        };
        let mut parts = vec!["% Needs \\usepackage{booktabs}.".to_owned()];
        parts.extend(self.tables.iter().map(table));
        parts.extend(
            [&self.scope]
                .into_iter()
                .chain(&self.verdicts)
                .chain(&self.notes)
                .map(|text| latex(text)),
        );
        parts.join("\n\n") + "\n"
    }
}

fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    let text = one_line(text);
    for (at, letter) in text.char_indices() {
        // Brackets make a link only with an address after them, and intervals read better bare.
        let opens_address = letter == '(' && text[..at].ends_with(']');
        if "\\`*_<>|#&~$!".contains(letter) || opens_address {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

fn latex(text: &str) -> String {
    let text = one_line(text);
    let escape = |(at, letter): (usize, char)| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        // The command that ends the row before would take these as its own.
        '[' | '*' if text[..at].trim().is_empty() => format!("{{{letter}}}"),
        '-' if (at == 0 || text[..at].ends_with([' ', '[', '(']))
            && text[at + 1..].starts_with(|next: char| next.is_ascii_digit()) =>
        {
            "$-$".to_owned()
        }
        '±' => "$\\pm$".to_owned(),
        '×' => "$\\times$".to_owned(),
        '→' => "$\\rightarrow$".to_owned(),
        '–' => "--".to_owned(),
        _ => letter.to_string(),
    };
    text.char_indices().map(escape).collect()
}
