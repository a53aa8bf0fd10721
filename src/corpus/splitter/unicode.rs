//! What UAX 29 says about a character or a place in the text.
//!
//! `unicode-segmentation` keeps its tables private, and its search for sentences is quadratic in
//! a run of spaces or brackets after a full stop. So each question is put to it as a short sample.

use unicode_segmentation::UnicodeSegmentation;

/// How many characters on either side decide whether a sentence ends.
const SENTENCE_CONTEXT: usize = 24;

/// A letter or digit of a script that puts spaces between its words.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() && (character.is_ascii() || is_one_word(&['a', character]))
}

/// Whether there is no word bound among these few characters.
pub fn is_one_word(characters: &[char]) -> bool {
    let sample: String = characters.iter().collect();
    sample.split_word_bounds().nth(1).is_none()
}

/// A full stop, question mark or exclamation mark of any script.
pub fn is_terminator(character: char) -> bool {
    if character.is_ascii() || character.is_alphanumeric() {
        return matches!(character, '.' | '!' | '?');
    }
    let sample = format!("a{character} A");
    sample.split_sentence_bounds().nth(1).is_some()
}

/// Whether `word` is punctuation that can end a sentence, which an abbreviation is not.
pub fn is_closing_mark(word: &str) -> bool {
    word.ends_with(is_terminator) && !word.contains(char::is_alphanumeric)
}

/// Whether a sentence ends between `before`, which runs on from a terminator, and `after`.
pub fn is_sentence_bound(before: &str, spaced: bool, after: &str) -> bool {
    let mut sample: String = before.chars().take(SENTENCE_CONTEXT).collect();
    if spaced {
        sample.push(' ');
    }
    let place = sample.len();
    sample.extend(after.chars().take(SENTENCE_CONTEXT));
    sample
        .split_sentence_bound_indices()
        .any(|(start, _)| start == place)
}

/// The length in bytes of the graphemes at the start of `text` whose first characters pass `test`.
pub fn leading_len(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.grapheme_indices(true)
        .find(|(_, grapheme)| !grapheme.starts_with(&test))
        .map_or(text.len(), |(start, _)| start)
}

/// The letters and digits at the start of `text`, with their accents.
pub fn leading_letters(text: &str) -> &str {
    &text[..leading_len(text, is_word_character)]
}

/// The first grapheme of `text`, or nothing if it is empty.
pub fn first_grapheme(text: &str) -> &str {
    text.graphemes(true).next().unwrap_or_default()
}

/// The last grapheme of `text`, or nothing if it is empty.
pub fn last_grapheme(text: &str) -> &str {
    text.graphemes(true).next_back().unwrap_or_default()
}

/// The first character of `text` and what follows it, if that character is a whole grapheme.
pub fn split_mark(text: &str) -> Option<(char, &str)> {
    let grapheme = first_grapheme(text);
    Some((grapheme.parse().ok()?, &text[grapheme.len()..]))
}
