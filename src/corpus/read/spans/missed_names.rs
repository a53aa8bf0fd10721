//! Finds texts that nobody annotated among those that were, by the names in them.
//!
//! doccano exports an empty list both for a text with no entities and for one that nobody opened.
//! The second kind holds names that are entities elsewhere, far more often than annotators miss them.

use std::collections::HashMap;
use std::ops::Range;

use super::Passage;
use super::counting::Ruler;
use crate::corpus::OffsetUnit;

const LONGEST_NAME_WORDS: usize = 4;

/// How many times more often, for each word, names must be missed in the texts with no spans.
const RATE_RATIO: usize = 3;

/// At least two of the texts with no spans, and one in this many, must hold a name.
const RAREST_TELLING: usize = 10;

/// Texts with no spans that hold the names of entities.
pub struct Missed<'a> {
    pub first: &'a Passage,
    /// The one in the first.
    pub name: &'a str,
    pub texts: usize,
}

/// How often a name is an entity in the texts that have spans, and how often it is outside any.
#[derive(Default)]
struct Uses {
    marked: usize,
    unmarked: usize,
}

impl<'a> Missed<'a> {
    /// `None` unless the `idle` ones among `all` have too many for a finished annotation.
    pub fn among(idle: &[&'a Passage], all: &'a [Passage]) -> Option<Self> {
        if idle.len() < 2 {
            return None;
        }
        let is_annotated =
            |it: &&Passage| !it.spans.is_empty() && it.counting.unit != OffsetUnit::Words;
        let annotated = Vec::from_iter(
            all.iter()
                .filter(is_annotated)
                .map(|it| (it, span_bytes(it))),
        );
        let mut names: HashMap<&str, Uses> = HashMap::new();
        for (passage, spans) in &annotated {
            for bytes in spans {
                names
                    .entry(text(passage)[bytes.clone()].trim())
                    .or_default()
                    .marked += 1;
            }
        }
        for (passage, spans) in &annotated {
            let mut is_marked = vec![false; text(passage).len()];
            spans
                .iter()
                .for_each(|bytes| is_marked[bytes.clone()].fill(true));
            for (start, phrase) in phrases(passage) {
                if let Some(uses) = names.get_mut(phrase).filter(|_| !is_marked[start]) {
                    uses.unmarked += 1;
                }
            }
        }
        // Each miss is judged by the other uses of its name, in the annotated texts as in the idle.
        let usual_misses = names.values().filter(|it| it.marked >= it.unmarked);
        let usual_misses: usize = usual_misses.map(|it| it.unmarked).sum();
        let is_name = |phrase: &&str| names.get(phrase).is_some_and(|it| it.marked > it.unmarked);
        let (mut first, mut texts, mut misses) = (None, 0, 0);
        for &passage in idle {
            let found = Vec::from_iter(phrases(passage).map(|it| it.1).filter(is_name));
            first = first.or(found.first().map(|&name| (passage, name)));
            texts += usize::from(!found.is_empty());
            misses += found.len();
        }
        let idle_words: usize = idle.iter().map(|it| word_count(it)).sum();
        let annotated_words: usize = annotated.iter().map(|it| word_count(it.0)).sum();
        let is_telling = texts >= 2
            && texts * RAREST_TELLING >= idle.len()
            && misses * annotated_words >= RATE_RATIO * usual_misses * idle_words;
        first
            .filter(|_| is_telling)
            .map(|(first, name)| Self { first, name, texts })
    }
}

fn text(passage: &Passage) -> &str {
    passage.text.as_deref().unwrap_or_default()
}

fn word_count(passage: &Passage) -> usize {
    passage.sentences.iter().map(Vec::len).sum()
}

fn span_bytes(passage: &Passage) -> Vec<Range<usize>> {
    let ruler = Ruler::new(passage, passage.counting);
    let spans = passage.spans.iter();
    spans
        .filter_map(|it| ruler.bytes(&it.offsets, passage.counting.ends).ok())
        .collect()
}

/// Each short run of words within a sentence, with the byte that it starts at.
fn phrases(passage: &Passage) -> impl Iterator<Item = (usize, &str)> {
    let runs = passage
        .sentences
        .iter()
        .flat_map(|words| (1..=LONGEST_NAME_WORDS).flat_map(|length| words.windows(length)));
    runs.map(|run| {
        (
            run[0].start,
            &text(passage)[run[0].start..run[run.len() - 1].end],
        )
    })
}
