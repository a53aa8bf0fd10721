//! Which words own the full stop that follows them.

use std::collections::BTreeSet;

use super::Splitter;
use super::unicode::first_grapheme;

/// Longer words are never abbreviations, which bounds the work done at each full stop.
pub const MAX_ABBREVIATION_BYTES: usize = 24;

/// Those that are found in or beside names, and are seldom a sentence's last word otherwise.
const COMMON: &str = "Mr Mrs Ms Dr Prof Rev Hon Sr Sra Jr Mme Gen Col Capt Lt Sgt Gov Sen Rep \
    St Mt Ft Ave Blvd Inc Corp Co Ltd Bros Dept Univ Jan Feb Apr Aug Sep Sept Oct Nov Dec \
    Nr Fig vs cf approx";

pub fn common() -> BTreeSet<String> {
    COMMON.split_whitespace().map(String::from).collect()
}

/// `U.S`, `p.m` or `Ph.D`, but not `3.5` or `oslo.no`.
pub fn is_dotted(stem: &str) -> bool {
    let is_short = |part: &str| {
        (1..=2).contains(&part.chars().count()) && part.chars().all(char::is_alphabetic)
    };
    stem.contains('.') && stem.split('.').all(is_short)
}

/// A number that can be a day, a rank or an item of a list.
pub fn is_small_number(stem: &str) -> bool {
    (1..=2).contains(&stem.len()) && stem.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_initial(stem: &str) -> bool {
    stem.starts_with(char::is_uppercase) && first_grapheme(stem) == stem
}

impl Splitter {
    /// `stem` is a word without the full stop that follows it.
    pub(super) fn is_abbreviation(&self, stem: &str) -> bool {
        stem.len() <= MAX_ABBREVIATION_BYTES
            && (is_initial(stem) || is_dotted(stem) || self.is_listed(stem))
    }

    fn is_listed(&self, stem: &str) -> bool {
        // Headlines write `CORP.` for `Corp.`.
        let (first, rest) = stem.split_at(first_grapheme(stem).len());
        self.abbreviations.contains(stem)
            || self
                .abbreviations
                .contains(&format!("{first}{}", rest.to_lowercase()))
    }
}
