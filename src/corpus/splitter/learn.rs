//! Infers conventions from words that are already split, by counting each form whole and cut.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Splitter;
use super::abbreviations::{MAX_ABBREVIATION_BYTES, is_dotted, is_small_number};
use super::apostrophes::{APOSTROPHES, Apostrophe};
use super::unicode::{is_word_character, leading_letters};
use super::words::{plain_hyphen, starts_web_address};
use crate::corpus::Sentence;

const MAX_LEARNED_ABBREVIATIONS: usize = 200;

/// A longer word that has a full stop only once is more likely a slip than an abbreviation.
const MAX_RARE_ABBREVIATION_LETTERS: usize = 4;

/// Something that a corpus either keeps in one word or cuts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    MarkInWord(char),
    MarkInNumber(char),
    MarkBeforeWord(char),
    MarkInRun(char),
    Apostrophe(Apostrophe),
    Address,
    OrdinalStop,
    AbbreviationStop,
    FinalStop,
}

#[derive(Default)]
struct Evidence<'a> {
    whole: HashMap<Form, usize>,
    cut: HashMap<Form, usize>,
    /// How often each word has a full stop in mid-sentence, and how often it has none.
    with_stop: HashMap<&'a str, usize>,
    without_stop: HashMap<&'a str, usize>,
}

impl Splitter {
    /// Infers the conventions of training data. Where it shows none, the default holds.
    pub fn learn<'a>(sentences: impl Iterator<Item = &'a Sentence>) -> Self {
        let default = Self::default();
        let mut evidence = Evidence::default();
        for sentence in sentences {
            let words: Vec<&str> = sentence.words().iter().map(|word| &*word.text).collect();
            let mut previous = "";
            for (index, word) in words.iter().enumerate() {
                let following = &words[index + 1..];
                let next = following.first().copied().unwrap_or_default();
                evidence.count_marks(previous, word, next);
                evidence.count_apostrophes(previous, word, next);
                evidence.count_stops(&default, previous, word, following);
                previous = word;
            }
        }

        let marks = |candidates: &str, form: fn(char) -> Form, default: &str| {
            let is_kept = |&mark: &char| evidence.is_whole(form(mark), default.contains(mark));
            candidates.chars().filter(is_kept).collect()
        };
        let is_cut = |form, default: bool| !evidence.is_whole(form, !default);
        let cuts_at = |kind, default| is_cut(Form::Apostrophe(kind), default);
        let split_clitics = cuts_at(Apostrophe::Clitic, default.split_clitics);
        let mut abbreviations = default.abbreviations;
        abbreviations.extend(evidence.abbreviations());
        Self {
            marks_in_words: marks("-/&", Form::MarkInWord, &default.marks_in_words),
            marks_in_numbers: marks("-/:", Form::MarkInNumber, &default.marks_in_numbers),
            marks_before_words: marks("@#", Form::MarkBeforeWord, &default.marks_before_words),
            marks_in_runs: marks(".-!?*=`'", Form::MarkInRun, &default.marks_in_runs),
            whole_addresses: evidence.is_whole(Form::Address, default.whole_addresses),
            split_clitics,
            // A corpus that leaves `Ana's` whole is unlikely to cut `didn't`.
            split_negations: cuts_at(Apostrophe::Negation, split_clitics),
            split_suffixes: cuts_at(Apostrophe::Suffix, split_clitics),
            split_elisions: cuts_at(Apostrophe::Elision, default.split_elisions),
            ordinal_stops: evidence.is_whole(Form::OrdinalStop, default.ordinal_stops),
            split_abbreviation_stops: is_cut(
                Form::AbbreviationStop,
                default.split_abbreviation_stops,
            ),
            split_final_stops: is_cut(Form::FinalStop, default.split_final_stops),
            abbreviations,
            joins: default.joins,
        }
    }
}

impl<'a> Evidence<'a> {
    fn saw_whole(&mut self, form: Form) {
        *self.whole.entry(form).or_default() += 1;
    }

    fn saw_cut(&mut self, form: Form) {
        *self.cut.entry(form).or_default() += 1;
    }

    fn is_whole(&self, form: Form, default: bool) -> bool {
        // A mark that stands alone is weak evidence, since the text may have had spaces there.
        let weight = match form {
            Form::MarkInWord(_) | Form::MarkInNumber(_) | Form::MarkBeforeWord(_) => 2,
            _ => 1,
        };
        match (self.whole.get(&form), self.cut.get(&form)) {
            (None, None) => default,
            (whole, cut) => weight * whole.unwrap_or(&0) > *cut.unwrap_or(&0),
        }
    }

    fn count_marks(&mut self, previous: &str, word: &str, next: &str) {
        if starts_web_address(word) {
            return self.saw_whole(Form::Address);
        }
        if matches!(word, "http" | "https") && next.starts_with(':') {
            return self.saw_cut(Form::Address);
        }
        let characters: Vec<char> = word.chars().collect();
        for window in characters.windows(3) {
            if let Some(form) = inner_mark(window[0], window[1], window[2]) {
                self.saw_whole(form);
            }
        }
        match characters[..] {
            [first, ..] if is_word_character(first) => {}
            [mark] => {
                if let (Some(last), Some(first)) = (previous.chars().last(), next.chars().next())
                    && let Some(form) = inner_mark(last, mark, first)
                {
                    self.saw_cut(form);
                }
                if next.starts_with(char::is_alphabetic) {
                    self.saw_cut(Form::MarkBeforeWord(mark));
                }
                if next == word {
                    self.saw_cut(Form::MarkInRun(mark));
                }
            }
            [mark, second, ..] if second == mark => self.saw_whole(Form::MarkInRun(mark)),
            [mark, second, ..] if second.is_alphabetic() => {
                self.saw_whole(Form::MarkBeforeWord(mark));
            }
            _ => {}
        }
    }

    fn count_apostrophes(&mut self, previous: &str, word: &str, next: &str) {
        let Some((before, after)) = word.split_once(APOSTROPHES) else {
            return;
        };
        let form = |before, after| Form::Apostrophe(Apostrophe::between(before, after));
        match (before, leading_letters(after)) {
            // Alone, it is as likely a quotation mark.
            ("", "") => {}
            ("", after) => self.saw_cut(form(previous, after)),
            (before, "") if form(before, next) == Form::Apostrophe(Apostrophe::Elision) => {
                self.saw_cut(form(before, next));
            }
            (_, "") => {}
            ("n" | "N", after @ ("t" | "T")) => self.saw_cut(form(before, after)),
            (before, after) => self.saw_whole(form(before, after)),
        }
    }

    fn count_stops(&mut self, known: &Splitter, previous: &str, word: &'a str, following: &[&str]) {
        let own_stop = word.strip_suffix('.');
        let stem = own_stop.unwrap_or(word);
        let is_last = || !following.iter().any(|word| has_letters(word));
        match own_stop {
            Some(_) if is_last() => {}
            Some(_) => *self.with_stop.entry(stem).or_default() += 1,
            None => *self.without_stop.entry(stem).or_default() += 1,
        }
        if own_stop.is_none() && following.first() != Some(&".") {
            return;
        }
        // A number that opens a sentence is an item of a list, which always keeps its stop.
        let form = if is_small_number(stem) && !previous.is_empty() {
            Form::OrdinalStop
        } else if !known.is_abbreviation(stem) {
            return;
        } else if !is_last() {
            Form::AbbreviationStop
        } else if !is_dotted(stem) {
            Form::FinalStop
        } else {
            return;
        };
        match own_stop {
            Some(_) => self.saw_whole(form),
            None => self.saw_cut(form),
        }
    }

    /// The commonest words that have a full stop more often than not.
    fn abbreviations(&self) -> impl Iterator<Item = String> {
        let known = Splitter::default();
        let mut found: Vec<_> = self
            .with_stop
            .iter()
            .filter(|&(stem, count)| {
                stem.len() <= MAX_ABBREVIATION_BYTES
                    && stem.starts_with(char::is_alphabetic)
                    && leading_letters(stem) == *stem
                    && !known.is_abbreviation(stem)
                    && count > self.without_stop.get(stem).unwrap_or(&0)
                    && (*count > 1 || stem.chars().count() <= MAX_RARE_ABBREVIATION_LETTERS)
            })
            .map(|(&stem, &count)| (Reverse(count), stem))
            .collect();
        found.sort_unstable();
        found.truncate(MAX_LEARNED_ABBREVIATIONS);
        found.into_iter().map(|(_, stem)| stem.to_owned())
    }
}

fn inner_mark(last: char, mark: char, first: char) -> Option<Form> {
    if is_word_character(mark) || !is_word_character(last) || !is_word_character(first) {
        None
    } else if last.is_numeric() && first.is_numeric() {
        Some(Form::MarkInNumber(plain_hyphen(mark)))
    } else {
        Some(Form::MarkInWord(plain_hyphen(mark)))
    }
}

fn has_letters(word: &str) -> bool {
    word.contains(char::is_alphanumeric)
}
