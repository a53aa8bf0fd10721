//! Tells a line that was wrapped in mid-sentence from a headline, a row or an item of a list.
//!
//! Wrapping leaves two traces: each line is about as long as the next, and the sentence goes on
//! to its end. Rows can show the first, and a headline above a paragraph the second.

use super::Splitter;
use super::abbreviations::is_small_number;
use super::spaces::{Gap, is_line_break};
use super::unicode::is_closing_mark;
use super::words::Words;

/// In characters. Nobody wraps text wider than this.
const MAX_WRAPPED_WIDTH: usize = 132;

/// How many lines ahead the end of a wrapped sentence is sought.
const MAX_WRAPPED_LINES: usize = 6;

/// Whether an unfinished sentence goes on from the last line of `before` to the first of `after`.
/// `capitalised` says that it began with a capital, so that a line in lower case is no new one.
pub fn is_wrapped(splitter: &Splitter, before: &str, mut after: &str, capitalised: bool) -> bool {
    let continues = |line: &str| capitalised && line.starts_with(char::is_lowercase);
    if continues(after) {
        return true;
    }
    let Some(mut width) = line_width(before.chars().rev()) else {
        return false;
    };
    for _ in 0..MAX_WRAPPED_LINES {
        let Some(next_width) = line_width(after.chars()) else {
            return false;
        };
        let (line, rest) = after.split_at(after.find(is_line_break).unwrap_or(after.len()));
        let first_word = line.split_whitespace().next().unwrap_or_default();
        // The margin is unknown, and people who wrap by hand leave it ragged.
        let had_room = (width + 1 + first_word.chars().count()) * 4 < next_width * 3;
        if had_room || is_list_marker(first_word) {
            return false;
        }
        if continues(line) || has_terminator(splitter, line) {
            return true;
        }
        after = rest.trim_start();
        if Gap::of(&rest[..rest.len() - after.len()]) != Gap::NewLine {
            return false;
        }
        width = next_width;
    }
    false
}

/// How many characters come before a line break, unless too many for wrapped text.
fn line_width(characters: impl Iterator<Item = char>) -> Option<usize> {
    let width = characters
        .take(MAX_WRAPPED_WIDTH + 1)
        .take_while(|&character| !is_line_break(character))
        .count();
    (width <= MAX_WRAPPED_WIDTH).then_some(width)
}

fn is_list_marker(word: &str) -> bool {
    matches!(word, "-" | "*" | "•") || word.strip_suffix(['.', ')']).is_some_and(is_small_number)
}

fn has_terminator(splitter: &Splitter, line: &str) -> bool {
    // At the end of a line, an abbreviation's stop may well be the sentence's too.
    line.trim_end().ends_with('.')
        || Words::new(splitter, line).any(|word| is_closing_mark(&line[word]))
}
