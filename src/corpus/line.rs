//! One line of a column file: what kind it is, its tags, or what is wrong with it.

use std::collections::BTreeMap;

use super::text::{BYTE_ORDER_MARK, numbered_lines};
use super::{Scheme, Tag, counted, quoted};

pub(super) const DOCUMENT_MARKER: &str = "-DOCSTART-";

pub(super) const LAYOUT_HINT: &str = "a column file has one word a line, with the word first, its tag \
    last, and spaces or tabs between them; it has no header row, and is not JSON or CSV";

const TWO_TAGS_HINT: &str = "each line needs a word, then the gold and the predicted tag in the \
    last two columns; or give the gold and the predicted tags as two files";

pub(super) enum Line<'a> {
    Blank,
    DocumentMarker,
    /// `# key = value`
    Metadata,
    /// `#`, a space, and text that does not end in a tag.
    Remark(Vec<&'a str>),
    Row(Vec<&'a str>),
}

impl<'a> Line<'a> {
    pub fn classify(line: &'a str) -> Self {
        // Not `split_whitespace`: a no-break space is a word in real corpora.
        let cells: Vec<&str> = line
            .split([' ', '\t'])
            .filter(|cell| !cell.is_empty())
            .collect();
        let (Some(first), Some(last)) = (cells.first(), cells.last()) else {
            return Self::Blank;
        };
        // Files joined with `cat` keep their byte order marks.
        let first = first.trim_start_matches(BYTE_ORDER_MARK);
        if first.eq_ignore_ascii_case(DOCUMENT_MARKER) {
            Self::DocumentMarker
        } else if !line.starts_with("# ") {
            Self::Row(cells)
        } else if cells.iter().skip(2).any(|&cell| cell == "=") {
            Self::Metadata
        } else if is_tag(last) {
            Self::Row(cells)
        } else {
            Self::Remark(cells)
        }
    }
}

fn is_tag(cell: &str) -> bool {
    cell.parse::<Tag>().is_ok()
}

/// The commonest number of columns among the lines that hold a word and its tags, if any do.
/// The first line is no guide, since it may be the damaged one.
pub(super) fn usual_width(text: &str, tag_columns: usize) -> Option<usize> {
    let mut lines_by_width: BTreeMap<usize, usize> = BTreeMap::new();
    for (_, line) in numbered_lines(text) {
        if let Line::Row(cells) = Line::classify(line)
            && cells.len() > tag_columns
            && is_tag(cells[cells.len() - 1])
        {
            *lines_by_width.entry(cells.len()).or_default() += 1;
        }
    }
    let commonest = lines_by_width.into_iter().max_by_key(|&(_, lines)| lines);
    commonest.map(|(width, _)| width)
}

pub(super) struct Fault {
    pub what: String,
    pub hint: &'static str,
}

/// The tags that end a row, in a file whose rows have `width` cells.
pub(super) fn row_tags(
    cells: &[&str],
    tag_columns: usize,
    width: Option<usize>,
    scheme: Scheme,
) -> Result<Vec<Tag>, Fault> {
    let has_tags = width.is_some();
    if cells.len() <= tag_columns || width.is_some_and(|width| width != cells.len()) {
        return Err(width_fault(cells, tag_columns, width));
    }
    let tag_cells = &cells[cells.len() - tag_columns..];
    let parse = |cell: &&str| match cell.parse::<Tag>() {
        Ok(tag) if cell.starts_with(scheme.prefixes()) => Ok(tag),
        Ok(_) => Err(Fault {
            what: format!("{} is not a tag of the {scheme} scheme", quoted(cell)),
            hint: "mend the tag, or name another scheme with `--scheme` or `data.scheme`; \
                   `auto` reads them all",
        }),
        Err(_) => Err(Fault {
            what: format!("{} is not a tag", quoted(cell)),
            hint: match (has_tags, tag_columns) {
                (false, _) => LAYOUT_HINT,
                (true, 1) => {
                    "a tag is `O`, or one of `B-`, `I-`, `E-`, `S-`, `L-` and `U-` \
                              before a type, as in `B-PER`"
                }
                (true, _) => TWO_TAGS_HINT,
            },
        }),
    };
    tag_cells.iter().map(parse).collect()
}

fn width_fault(cells: &[&str], tag_columns: usize, width: Option<usize>) -> Fault {
    let word = quoted(cells[0]);
    let ends_in_tag = is_tag(cells[cells.len() - 1]);
    let found = counted(cells.len(), "column");
    let Some(width) = width else {
        let needed = tag_columns + 1;
        return Fault {
            what: format!("the line of {word} has {found}, and needs at least {needed}"),
            hint: if ends_in_tag && tag_columns > 1 {
                TWO_TAGS_HINT
            } else {
                LAYOUT_HINT
            },
        };
    };
    if cells.len() < width && !ends_in_tag {
        return Fault {
            what: format!("{word} has no tag; the lines around it have {width} columns"),
            hint: "add the tag, or `O` if the word is not part of an entity",
        };
    }
    Fault {
        what: format!("the line of {word} has {found}; the lines around it have {width}"),
        hint: "give every line the same columns; a word cannot be empty or hold a space, \
               and a comment starts with `#` and a space",
    }
}
