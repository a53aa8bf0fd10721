//! The line breaks in the white space between words.

/// The strongest break in the white space between two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    SameLine,
    NewLine,
    NewParagraph,
}

impl Gap {
    pub fn of(space: &str) -> Self {
        let breaks = space.matches(is_line_break).count() - space.matches("\r\n").count();
        if breaks > 1 || space.contains(['\u{c}', '\u{2029}']) {
            Self::NewParagraph
        } else if breaks == 1 {
            Self::NewLine
        } else {
            Self::SameLine
        }
    }
}

pub fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether a word that follows the text `before` is the first of its line.
pub fn starts_line(before: &str) -> bool {
    let last_word_end = before.trim_end().len();
    last_word_end == 0 || before[last_word_end..].contains(is_line_break)
}
