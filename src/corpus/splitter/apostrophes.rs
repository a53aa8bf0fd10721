//! What an apostrophe between letters stands for.

const CLITICS: [&str; 6] = ["s", "d", "m", "ll", "re", "ve"];

/// The words of French, Italian and Catalan that lose a vowel before another.
const ELIDED: [&str; 20] = [
    "c", "d", "j", "l", "m", "n", "s", "t", "qu", "jusqu", "lorsqu", "puisqu", "un", "all", "dall",
    "dell", "nell", "sull", "quell", "quest",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Apostrophe {
    /// `Ana's`
    Clitic,
    /// `didn't`
    Negation,
    /// `l'Italie`
    Elision,
    /// `Ankara'da`
    Suffix,
    /// `O'Neill`
    Name,
}

impl Apostrophe {
    /// `before` and `after` are the letters on either side.
    pub fn between(before: &str, after: &str) -> Self {
        if is_clitic(after) {
            Self::Clitic
        } else if before.ends_with(['n', 'N']) && after.eq_ignore_ascii_case("t") {
            Self::Negation
        } else if ELIDED.iter().any(|word| word.eq_ignore_ascii_case(before)) {
            Self::Elision
        } else if after.starts_with(char::is_lowercase) {
            Self::Suffix
        } else {
            Self::Name
        }
    }
}

pub const APOSTROPHES: [char; 2] = ['\'', '’'];

pub fn is_clitic(letters: &str) -> bool {
    CLITICS
        .iter()
        .any(|clitic| clitic.eq_ignore_ascii_case(letters))
}
