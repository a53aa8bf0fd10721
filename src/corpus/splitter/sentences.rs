//! Groups words into sentences.

use std::iter::Peekable;
use std::ops::Range;

use super::Splitter;
use super::abbreviations::{is_dotted, is_small_number};
use super::lines::is_wrapped;
use super::spaces::Gap;
use super::unicode::{is_closing_mark, is_sentence_bound, is_word_character, last_grapheme};
use super::words::Words;

/// Text with no sentence break is cut here, so that memory stays bounded.
pub const MAX_SENTENCE_WORDS: usize = 1_000;

/// The byte ranges of each sentence's words.
pub struct Sentences<'a> {
    splitter: &'a Splitter,
    text: &'a str,
    words: Peekable<Words<'a>>,
}

impl<'a> Sentences<'a> {
    pub fn new(splitter: &'a Splitter, text: &'a str) -> Self {
        Self {
            splitter,
            text,
            words: Words::new(splitter, text).peekable(),
        }
    }

    /// Whether the sentence that has so far taken `taken` ends before the word at `next`.
    /// `terminator` is the place of one that only punctuation has followed.
    fn ends(&self, taken: Range<usize>, terminator: Option<usize>, next: usize) -> bool {
        let (before, after) = (&self.text[..taken.end], &self.text[next..]);
        match (Gap::of(&self.text[taken.end..next]), terminator) {
            (Gap::NewParagraph, _) | (Gap::NewLine, Some(_)) => true,
            (Gap::NewLine, None) => {
                // An opening quotation mark or bracket may come before the capital.
                let capitalised = self.text[taken].chars().take(2).any(char::is_uppercase);
                !is_wrapped(self.splitter, before, after, capitalised)
            }
            // UAX 29 alone would cut `"Why?" she asked` and `Yahoo! shares`.
            (Gap::SameLine, Some(terminator)) => {
                let is_numbered = before.ends_with("No.") && after.starts_with(char::is_numeric);
                !is_numbered
                    && !after.starts_with(char::is_lowercase)
                    && is_sentence_bound(&before[terminator..], next > taken.end, after)
            }
            (Gap::SameLine, None) => false,
        }
    }

    /// Whether `word` is an abbreviation or ordinal whose full stop is to be a word of its own.
    fn gives_up_stop(&self, word: &str, is_last: bool) -> bool {
        match word.strip_suffix('.') {
            Some(stem) if is_small_number(stem) => is_last,
            Some(stem) if stem.contains(is_word_character) && last_grapheme(word) == "." => {
                self.splitter.split_abbreviation_stops
                    || (is_last && self.splitter.split_final_stops && !is_dotted(stem))
            }
            _ => false,
        }
    }
}

impl Iterator for Sentences<'_> {
    type Item = Vec<Range<usize>>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.words.peek()?.start;
        let mut sentence = Vec::new();
        let mut terminator = None;
        while let Some(word) = self.words.next() {
            let spelling = &self.text[word.clone()];
            if is_closing_mark(spelling) {
                terminator = Some(word.start);
            } else if spelling.contains(|next: char| next.is_alphanumeric() || next == ',') {
                terminator = None;
            }
            let next = self.words.peek().map(|next| next.start);
            let ends = next.is_none_or(|next| self.ends(start..word.end, terminator, next));
            let has_room = sentence.len() + 2 <= MAX_SENTENCE_WORDS;
            if has_room && self.gives_up_stop(spelling, ends) {
                sentence.extend([word.start..word.end - 1, word.end - 1..word.end]);
            } else {
                sentence.push(word);
            }
            if ends || sentence.len() == MAX_SENTENCE_WORDS {
                break;
            }
        }
        Some(sentence)
    }
}
