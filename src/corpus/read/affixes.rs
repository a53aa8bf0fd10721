//! Marks that some corpora join to every word, and that no text to be tagged will have.

use super::problems::Problems;
use super::table::TaggedSentence;
use crate::corpus::keys;
use crate::corpus::{Tag, WordAffix, quoted};
use crate::message::message;

/// Fewer words could all have an affix by chance.
const FEWEST_WORDS: usize = 4;

/// What an affix is, and the word without it, if the word has it.
type Affix = (&'static str, fn(&str) -> Option<&str>);

const AFFIXES: [Affix; 3] = [
    ("a language code", without_language),
    ("a character's position", without_position),
    ("a part of speech", without_part_of_speech),
];

/// WikiANN has `en:Lima` and `zh-yue:香`.
fn without_language(word: &str) -> Option<&str> {
    let (code, rest) = word.split_once(':')?;
    let is_code = code.len() > 1 && code.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    (is_code && !rest.is_empty()).then_some(rest)
}

/// Weibo NER has each character's place in its word: `北0`, `京1`.
fn without_position(word: &str) -> Option<&str> {
    let rest = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let length = rest.len().max(word.chars().next()?.len_utf8());
    (length < word.len()).then(|| &word[..length])
}

/// Taggers write `Lima/NNP`, `Lima_NNP` or `Lima|NNP`.
fn without_part_of_speech(word: &str) -> Option<&str> {
    let (rest, part) = word.rsplit_once(['/', '_', '|'])?;
    let is_part = part
        .chars()
        .all(|c| c.is_ascii_uppercase() || c.is_ascii_punctuation());
    (is_part && !part.is_empty() && !rest.is_empty()).then_some(rest)
}

/// Strips, keeps or refuses an affix that every word has.
pub fn settle(
    sentences: &mut [TaggedSentence<Tag>],
    choice: Option<WordAffix>,
    problems: &mut Problems,
) {
    let words = || sentences.iter().flat_map(|sentence| &sentence.words);
    // Made-up words such as `w1` and `w2` end in digits too, but are all alike without them.
    let is_on_every_word = |(_, stem): &&Affix| {
        let first = words().next().and_then(|word| stem(&word.text));
        words().all(|word| stem(&word.text).is_some())
            && words().any(|word| stem(&word.text) != first)
            && words().any(|word| stem(&word.text).is_some_and(|it| it.len() > 1))
    };
    let Some(&(kind, stem)) = AFFIXES.iter().find(is_on_every_word) else {
        return;
    };
    match choice {
        None if words().nth(FEWEST_WORDS - 1).is_some() => {
            let first = &sentences[0].words[0];
            let affix = first
                .text
                .replacen(stem(&first.text).unwrap_or_default(), "", 1);
            let (affix, word) = (quoted(&affix), quoted(&first.text));
            let what = format!("every word has {kind} joined to it, such as {affix} in {word}");
            let hint = message![
                keys::WORD_AFFIX.to(WordAffix::Strip),
                " removes it; ",
                keys::WORD_AFFIX.to(WordAffix::Keep),
                " reads the words as they are"
            ];
            problems.fault("ambiguous", first.line, what, hint);
        }
        Some(WordAffix::Strip) => {
            for word in sentences.iter_mut().flat_map(|it| &mut it.words) {
                word.text = stem(&word.text).unwrap_or(&word.text).to_owned();
            }
        }
        None | Some(WordAffix::Keep) => {}
    }
}
