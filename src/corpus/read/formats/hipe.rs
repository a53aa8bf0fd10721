//! The TSV of the HIPE shared tasks: a comment starts each document, and a flag in the last
//! column ends each sentence.

use crate::corpus::ReadOptions;
use crate::corpus::read::columns::Dialect;
use crate::corpus::read::columns::rows::{Kind, Row, Rows, Separator};

pub const DIALECT: Dialect = Dialect {
    signature: |sample| sample.lines().take(20).any(is_header),
    separator: |_| Some(Separator::TABS),
    plain_rows,
};

fn is_header(line: &str) -> bool {
    line.starts_with("TOKEN\tNE-COARSE-LIT")
}

fn plain_rows<'a>(_: &'a str, rows: Rows<'a>, _: &ReadOptions) -> Rows<'a> {
    let mut has_header = false;
    Box::new(rows.flat_map(move |mut row| {
        let key = row.cell(0).split(" =").next().unwrap_or_default();
        if row.kind == Kind::Metadata && (key == "# document_id" || key.ends_with(":document_id")) {
            row.kind = Kind::DocumentMarker;
        }
        // Files joined with `cat` repeat the header.
        if row.cell(1) == "NE-COARSE-LIT" && std::mem::replace(&mut has_header, true) {
            row.kind = Kind::Metadata;
        }
        let mut flags = row
            .cells
            .last()
            .into_iter()
            .flat_map(|misc| misc.split('|'));
        let ends_sentence = flags.any(|flag| matches!(flag, "EndOfSentence" | "PySBDSegment"));
        let blank = ends_sentence.then(|| Row::bare(row.line, Kind::Blank));
        [row].into_iter().chain(blank)
    }))
}
