//! What every reader is given: the options, which tags are wanted, and a place for its problems.

use super::problems::Problems;
use crate::corpus::ReadOptions;

/// Which tags are wanted from a file that may have several sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Those of a corpus.
    Gold,
    /// The last ones, since tools write predictions after what they were given.
    Predicted,
    /// The gold ones of a file that must have both, such as conlleval's input.
    GoldOfPair,
    /// The predicted ones of such a file.
    PredictedOfPair,
}

impl Role {
    pub(super) fn is_of_pair(self) -> bool {
        matches!(self, Self::GoldOfPair | Self::PredictedOfPair)
    }
}

/// One pass over a file.
pub struct Reading<'a> {
    pub options: &'a ReadOptions,
    pub role: Role,
    /// That of the record being read, in a format that has records.
    pub line: usize,
    pub problems: Problems,
}

impl Reading<'_> {
    /// Warns about the record being read.
    pub fn warn(&mut self, code: &'static str, what: impl AsRef<str>) {
        self.problems.warn(code, self.line, what.as_ref());
    }
}
