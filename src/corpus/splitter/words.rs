//! Cuts text into words. Every abbreviation keeps its full stop here, since only `sentences`
//! knows which ones come last.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::Splitter;
use super::abbreviations::is_small_number;
use super::apostrophes::{APOSTROPHES, Apostrophe, is_clitic};
use super::spaces::starts_line;
use super::unicode::{
    first_grapheme, is_one_word, is_word_character, leading_len, leading_letters, split_mark,
};

/// The byte ranges of a text's words.
pub struct Words<'a> {
    splitter: &'a Splitter,
    text: &'a str,
    /// What is left of the current stretch of text without white space.
    run: Range<usize>,
}

impl<'a> Words<'a> {
    pub fn new(splitter: &'a Splitter, text: &'a str) -> Self {
        Self {
            splitter,
            text,
            run: 0..0,
        }
    }
}

impl Iterator for Words<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        if self.run.is_empty() {
            let rest = self.text[self.run.end..].trim_start();
            let start = self.text.len() - rest.len();
            self.run = start..start + rest.find(char::is_whitespace).unwrap_or(rest.len());
        }
        let start = self.run.start;
        let (before, run) = (&self.text[..start], &self.text[self.run.clone()]);
        if run.is_empty() {
            return None;
        }
        self.run.start += if run.starts_with(is_word_character) {
            self.splitter
                .address_len(run)
                .unwrap_or_else(|| self.splitter.word_len(before, run))
        } else {
            self.splitter.marked_len(before, run)
        };
        Some(start..self.run.start)
    }
}

/// Each length is in bytes, of the first word of `run`, which follows the text `before`.
impl Splitter {
    fn address_len(&self, run: &str) -> Option<usize> {
        if !self.whole_addresses || !starts_web_address(run) {
            return None;
        }
        let len = leading_len(run, |next| {
            is_word_character(next) || "-._~:/?#@!$&*+,;=%".contains(next)
        });
        // Punctuation at the end belongs to the sentence.
        run[..len]
            .grapheme_indices(true)
            .rfind(|(_, last)| !last.starts_with(['.', ',', ':', ';', '!', '?', '*']))
            .map(|(start, last)| start + last.len())
    }

    /// For a word that starts with a letter or digit.
    fn word_len(&self, before: &str, run: &str) -> usize {
        let mut letters = leading_letters(run);
        let mut end = letters.len();
        // Where the last part of a compound starts, as `U.S` does in `anti-U.S.`.
        let mut part_start = 0;
        while let Some((mark, rest)) = split_mark(&run[end..]) {
            let next = leading_letters(rest);
            let after_mark = end + mark.len_utf8();
            if next.is_empty() || !self.joins(letters, mark, next) {
                if mark == '.' && self.owns_stop(before, &run[..end], part_start, rest) {
                    end = after_mark;
                    // `U.S.-based` goes on.
                    if rest.starts_with('-') {
                        continue;
                    }
                } else if APOSTROPHES.contains(&mark) && !next.is_empty() {
                    return match Apostrophe::between(letters, next) {
                        Apostrophe::Elision => after_mark,
                        Apostrophe::Negation => negation_cut(run, end, after_mark + next.len()),
                        _ => end,
                    };
                }
                break;
            }
            if mark == '-' {
                part_start = after_mark;
            }
            letters = next;
            end = after_mark + next.len();
        }
        end
    }

    /// Whether `mark` makes one word of the letters or digits on either side of it.
    fn joins(&self, before: &str, mark: char, after: &str) -> bool {
        let (Some(last), Some(first)) = (before.chars().next_back(), after.chars().next()) else {
            return false;
        };
        match plain_hyphen(mark) {
            mark if APOSTROPHES.contains(&mark) => match Apostrophe::between(before, after) {
                Apostrophe::Clitic => !self.split_clitics,
                Apostrophe::Negation => !self.split_negations,
                Apostrophe::Elision => !self.split_elisions,
                Apostrophe::Suffix => !self.split_suffixes,
                Apostrophe::Name => true,
            },
            mark @ ('-' | '/' | ':' | '&' | ';') if last.is_numeric() && first.is_numeric() => {
                self.marks_in_numbers.contains(mark)
            }
            mark @ ('-' | '/' | ':' | '&') => self.marks_in_words.contains(mark),
            '@' => self.whole_addresses,
            // A space is missing from `in Lima.The`, unlike `oslo.no` or `Ph.D`.
            '.' if last.is_lowercase() && is_capitalised(after) => false,
            mark => is_one_word(&[last, mark, first]),
        }
    }

    /// Whether the full stop between `word` and `rest` belongs to the word.
    fn owns_stop(&self, before: &str, word: &str, part_start: usize, rest: &str) -> bool {
        if rest.starts_with("..") {
            return false;
        }
        if is_small_number(word) {
            return self.ordinal_stops || starts_line(before);
        }
        self.is_abbreviation(&word[part_start..])
    }

    /// For a word that starts with anything but a letter or digit.
    fn marked_len(&self, before: &str, run: &str) -> usize {
        let Some((mark, rest)) = split_mark(run) else {
            return first_grapheme(run).len();
        };
        let next = leading_letters(rest);
        let follows_word = before.ends_with(is_word_character);
        if next.is_empty() {
            return if self.marks_in_runs.contains(mark) {
                leading_len(run, |next| next == mark)
            } else {
                mark.len_utf8()
            };
        }
        let leads = match mark {
            _ if APOSTROPHES.contains(&mark) => {
                let is_ending = follows_word || is_clitic(next);
                return mark.len_utf8() + if is_ending { next.len() } else { 0 };
            }
            // `-3` and `.5`.
            '+' | '-' | '.' => {
                next.starts_with(char::is_numeric)
                    && !before.ends_with(|last: char| !last.is_whitespace() && last != '(')
            }
            _ => !follows_word && self.marks_before_words.contains(mark),
        };
        let mark = &run[..mark.len_utf8()];
        mark.len() + if leads { self.word_len(mark, rest) } else { 0 }
    }
}

/// Where the first word of `run` ends, given the place of the apostrophe in its `n't`.
fn negation_cut(run: &str, apostrophe: usize, negation_end: usize) -> usize {
    let verb = run[..apostrophe].strip_suffix(['n', 'N']);
    match verb {
        Some(verb) if verb.ends_with(|last: char| last.is_ascii_alphabetic()) => verb.len(),
        _ => negation_end,
    }
}

pub fn starts_web_address(text: &str) -> bool {
    ["http://", "https://", "ftp://", "www."]
        .iter()
        .any(|prefix| text.starts_with(prefix))
}

/// Typeset hyphens follow the convention for `-`. Dashes do not.
pub fn plain_hyphen(mark: char) -> char {
    match mark {
        '\u{2010}' | '\u{2011}' => '-',
        _ => mark,
    }
}

fn is_capitalised(letters: &str) -> bool {
    let mut letters = letters.chars();
    letters.next().is_some_and(char::is_uppercase) && letters.next().is_some_and(char::is_lowercase)
}
