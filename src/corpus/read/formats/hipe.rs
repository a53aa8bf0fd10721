//! The TSV of the HIPE shared tasks: a comment starts each document, and a flag in MISC
//! ends each sentence.

use std::borrow::Cow;

use crate::corpus::read::columns::Dialect;
use crate::corpus::read::columns::rows::{Kind, Row, Rows, Separator};
use crate::corpus::read::names::simplified;
use crate::corpus::{Column, ReadOptions};

const NESTED: &str = "nenested";

pub const DIALECT: Dialect = Dialect {
    signature: |sample| header(sample).is_some(),
    // A spreadsheet may have saved it another way.
    separator: |text| {
        header(text)
            .filter(|it| it.contains('\t') && !it.contains('"'))
            .map(|_| Separator::TABS)
    },
    tag_columns: |text, role| {
        let has_nested = header(text).is_some_and(|it| simplified(it).contains(NESTED));
        let names = if has_nested {
            "NE-COARSE-LIT,NE-NESTED"
        } else {
            "NE-COARSE-LIT"
        };
        Ok((!role.is_of_pair()).then(|| Column::Name(names.to_owned())))
    },
    plain_rows,
};

fn header(text: &str) -> Option<&str> {
    let mut top = text.lines().take(20).filter(|line| !line.starts_with('#'));
    top.find(|line| line.len() < 1000 && simplified(line).contains("necoarselit"))
}

fn plain_rows<'a>(_: &'a str, rows: Rows<'a>, options: &ReadOptions) -> Rows<'a> {
    let (mut has_header, mut nested) = (false, None);
    let reads_coarse_types = options.tag_column.is_none();
    Box::new(rows.flat_map(move |mut row| {
        let key = row
            .cells
            .iter()
            .find(|it| it.starts_with("# "))
            .map_or("", |it| it)
            .split(" =")
            .next()
            .unwrap_or_default();
        if key == "# document_id" || key.ends_with(":document_id") {
            row.kind = Kind::DocumentMarker;
        }
        // Files joined with `cat` repeat the header.
        if row.cell(1) == "NE-COARSE-LIT" && std::mem::replace(&mut has_header, true) {
            row.kind = Kind::Metadata;
        }
        if reads_coarse_types && row.kind == Kind::Word {
            match nested {
                None => nested = row.cells.iter().position(|it| simplified(it) == NESTED),
                Some(column) => row.cells.get_mut(column).into_iter().for_each(coarsen),
            }
        }
        let mut flags = row.cells.iter().flat_map(|cell| cell.split('|'));
        let ends_sentence = flags.any(|flag| matches!(flag, "EndOfSentence" | "PySBDSegment"));
        let blank = ends_sentence.then(|| Row::bare(row.line, Kind::Blank));
        [row].into_iter().chain(blank)
    }))
}

/// NE-NESTED has fine types such as `loc.adm.town`, and `_` where nobody annotated it.
fn coarsen(tag: &mut Cow<str>) {
    let coarse = tag.split('.').next().filter(|it| *it != "_");
    *tag = coarse.unwrap_or("O").to_owned().into();
}
