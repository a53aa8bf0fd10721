//! What the feature CRF knows of a word: its spelling, and that of its neighbours.
//!
//! A saved model holds these names, so to change one changes the format.
//! `experiments/baselines/crfsuite.py` gives the same ones.

/// In characters.
const LONGEST_AFFIX: usize = 4;
const NEIGHBOURS: [(isize, &str); 4] = [(-2, "-2"), (-1, "-1"), (1, "+1"), (2, "+2")];

/// Calls `visit` with a word's position and the name of a feature, word by word.
/// No word has the same feature twice.
pub fn for_each_feature(words: &[&str], mut visit: impl FnMut(usize, &str)) {
    let forms: Vec<Form> = words.iter().map(|word| Form::of(word)).collect();
    let mut name = String::new();
    for (position, (word, form)) in words.iter().zip(&forms).enumerate() {
        let mut emit = |parts: &[&str]| {
            name.clear();
            name.extend(parts.iter().copied());
            visit(position, &name);
        };
        emit(&["bias"]);
        emit(&["word=", word]);
        for (kind, value) in form.features() {
            emit(&[kind, value]);
        }
        let lower = &form.lower;
        let from_both_ends = lower.char_indices().zip(lower.char_indices().rev());
        for ((front, character), (back, _)) in from_both_ends.take(LONGEST_AFFIX) {
            emit(&["prefix=", &lower[..front + character.len_utf8()]]);
            emit(&["suffix=", &lower[back..]]);
        }
        for (offset, side) in NEIGHBOURS {
            match position
                .checked_add_signed(offset)
                .and_then(|it| forms.get(it))
            {
                Some(neighbour) => {
                    for (kind, value) in neighbour.features() {
                        emit(&[side, kind, value]);
                    }
                }
                None => emit(&[side, "edge"]),
            }
        }
    }
}

/// What a word also tells its neighbours.
struct Form {
    lower: String,
    /// One symbol for each run of like characters: `McDonald's` is `XxXx'x`.
    shape: String,
    case: &'static str,
}

impl Form {
    fn of(word: &str) -> Self {
        let mut shape = String::new();
        for symbol in word.chars().map(symbol) {
            if !shape.ends_with(symbol) {
                shape.push(symbol);
            }
        }
        let case = match (shape.find('X'), shape.find('x')) {
            (None, None) => "none",
            (None, Some(_)) => "lower",
            (Some(_), None) => "upper",
            (Some(upper), Some(lower)) if upper < lower => "title",
            (Some(_), Some(_)) => "mixed",
        };
        Self {
            lower: word.to_lowercase(),
            shape,
            case,
        }
    }

    fn features(&self) -> [(&str, &str); 3] {
        [
            ("lower=", &self.lower),
            ("shape=", &self.shape),
            ("case=", self.case),
        ]
    }
}

fn symbol(character: char) -> char {
    match character {
        _ if character.is_uppercase() => 'X',
        _ if character.is_lowercase() => 'x',
        _ if character.is_numeric() => 'd',
        _ if character.is_alphabetic() => 'a',
        _ => character,
    }
}
