//! The words and characters that a BiLSTM-CRF learns embeddings for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A longer word is spelt by this many characters from each of its ends.
const CHARS_AT_AN_END: usize = 24;

/// Row 0 of each table stands for all that training did not see. The lists are sorted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lexicon {
    /// Each with whether it was seen only once.
    words: Vec<(String, bool)>,
    chars: Vec<char>,
}

/// One number is much like another, so all digits count as 0.
fn fold(char: char) -> char {
    if char.is_ascii_digit() { '0' } else { char }
}

impl Lexicon {
    pub const UNSEEN: usize = 0;

    pub fn learn<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut seen_once: BTreeMap<String, bool> = BTreeMap::new();
        for word in words {
            let entry = seen_once.entry(word.chars().map(fold).collect());
            entry.and_modify(|once| *once = false).or_insert(true);
        }
        let chars: BTreeSet<char> = seen_once.keys().flat_map(|word| word.chars()).collect();
        Self {
            words: seen_once.into_iter().collect(),
            chars: chars.into_iter().collect(),
        }
    }

    /// The rows of the table of words, and of the table of characters.
    pub fn sizes(&self) -> [usize; 2] {
        [self.words.len() + 1, self.chars.len() + 1]
    }

    /// A word's row, and whether it was seen only once.
    pub fn word(&self, word: &str) -> (usize, bool) {
        let folded: String = word.chars().map(fold).collect();
        let found = self.words.binary_search_by(|(known, _)| known.cmp(&folded));
        found.map_or((Self::UNSEEN, false), |at| (at + 1, self.words[at].1))
    }

    /// The rows of a word's characters: at least one.
    pub fn spell(&self, word: &str) -> Vec<usize> {
        let row = |char| {
            self.chars
                .binary_search(&fold(char))
                .map_or(Self::UNSEEN, |at| at + 1)
        };
        let mut rows: Vec<usize> = word.chars().map(row).collect();
        if rows.len() > 2 * CHARS_AT_AN_END {
            rows.drain(CHARS_AT_AN_END..rows.len() - CHARS_AT_AN_END);
        }
        rows.resize(rows.len().max(1), Self::UNSEEN);
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_alike_case_is_kept_and_the_unseen_share_a_row() {
        let lexicon = Lexicon::learn(["Oslo", "1996", "2024", "oslo"].into_iter());
        assert_eq!(lexicon.sizes(), [4, 6]);
        assert_eq!(lexicon.word("1066"), (1, false));
        assert_eq!(
            [lexicon.word("Oslo"), lexicon.word("oslo")],
            [(2, true), (3, true)]
        );
        assert_eq!(lexicon.word("Lima"), (Lexicon::UNSEEN, false));
        assert_eq!(lexicon.spell("7lé"), [1, 3, Lexicon::UNSEEN]);
        assert_eq!(lexicon.spell(""), [Lexicon::UNSEEN]);
        assert_eq!(lexicon.spell(&"o".repeat(5000)).len(), 2 * CHARS_AT_AN_END);
    }
}
