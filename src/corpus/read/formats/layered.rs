//! Column files whose first line names the columns, as in `# columns = word gold gold predicted`.
//! Several columns with one name are layers of entities.

use crate::corpus::Column;
use crate::corpus::read::columns::Dialect;
use crate::corpus::read::columns::rows::Separator;
use crate::corpus::read::{Refusal, Role};

const START: &str = "# columns = word";

pub const DIALECT: Dialect = Dialect {
    signature: |sample| names(sample).is_some(),
    separator: |_| Some(Separator::Spaces),
    tag_columns,
    plain_rows: |_, rows, _| rows,
};

/// The first line of a file with so many columns of each kind.
pub fn layout_comment(gold: usize, predicted: usize) -> String {
    let (gold, predicted) = (" gold".repeat(gold), " predicted".repeat(predicted));
    format!("{START}{gold}{predicted}\n")
}

/// The names of the columns after the word's.
fn names(text: &str) -> Option<Vec<&str>> {
    let names = text.lines().next()?.strip_prefix(START)?.split_whitespace();
    let names = Vec::from_iter(names);
    let are_known = names.iter().all(|it| matches!(*it, "gold" | "predicted"));
    (are_known && !names.is_empty()).then_some(names)
}

fn tag_columns(text: &str, role: Role) -> Result<Option<Column>, Refusal> {
    let names = names(text).unwrap_or_default();
    let numbers = |wanted: &str| {
        let named = (2..).zip(&names).filter(|(_, name)| **name == wanted);
        Vec::from_iter(named.map(|(number, _): (usize, _)| number.to_string())).join(",")
    };
    let (gold, predicted) = (numbers("gold"), numbers("predicted"));
    // A file with one kind can stand on either side of a comparison of two files.
    let (wanted, other) = match role {
        Role::Gold | Role::GoldOfPair => (gold, predicted),
        Role::Predicted | Role::PredictedOfPair => (predicted, gold),
    };
    match (wanted.is_empty(), role.is_of_pair()) {
        (false, _) => Ok(Some(Column::Name(wanted))),
        (true, false) => Ok(Some(Column::Name(other))),
        (true, true) => Err(Refusal::new(
            "bad-line",
            format!(
                "has only {} tags, so there is nothing to compare them with",
                names.first().unwrap_or(&"no")
            ),
            "give the gold and the predicted tags as two files",
        )),
    }
}
