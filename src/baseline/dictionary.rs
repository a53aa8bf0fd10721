//! Tags every phrase that was an entity in training: from left to right, the longest first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::corpus::{Sentence, Tag};
use crate::encode::TagSet;

/// The log-score of a tag that is ruled out. It is below that of the smallest share, 1 in 2³².
const NEVER: f32 = -30.0;

/// The entities of a training set, with their case kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dictionary {
    /// Sorted by words, so that those with the same beginning lie together, the shortest first.
    phrases: Vec<Phrase>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Phrase {
    words: Vec<String>,
    /// How often it was an entity of each type.
    counts: BTreeMap<String, u32>,
}

impl Dictionary {
    pub fn learn<'a>(sentences: impl Iterator<Item = &'a Sentence>) -> Self {
        let mut seen: BTreeMap<Vec<String>, BTreeMap<String, u32>> = BTreeMap::new();
        for sentence in sentences {
            for entity in sentence.outer_entities() {
                let words = &sentence.words()[entity.start..entity.end];
                let words = words.iter().map(|word| word.text.clone()).collect();
                let counts = seen.entry(words).or_default();
                *counts.entry(entity.label.clone()).or_default() += 1;
            }
        }
        let phrases = seen
            .into_iter()
            .map(|(words, counts)| Phrase { words, counts });
        Self {
            phrases: phrases.collect(),
        }
    }

    /// Log-probabilities, `[words, tags]`. A match's first word has the shares of its phrase's
    /// types. Its later words continue the commonest type, or of equals the first in `tags`.
    pub fn scores(&self, words: &[&str], tags: &TagSet) -> Vec<f32> {
        let mut scores = vec![NEVER; words.len() * tags.len()];
        let mut start = 0;
        while start < words.len() {
            let phrase = self.longest_match(&words[start..]);
            let end = start + phrase.map_or(1, |phrase| phrase.words.len());
            let rows = &mut scores[start * tags.len()..end * tags.len()];
            match phrase {
                Some(phrase) => phrase.score(rows, tags),
                None => rows[0] = 0.0, // `O`
            }
            start = end;
        }
        scores
    }

    /// Whether one that was read from a file is well formed, and has only types of `tags`.
    pub fn fits(&self, tags: &TagSet) -> bool {
        let is_sound = |phrase: &Phrase| {
            !phrase.words.is_empty()
                && !phrase.counts.is_empty()
                && phrase.beginnings(tags).count() == phrase.counts.len()
        };
        self.phrases.is_sorted_by(|a, b| a.words < b.words) && self.phrases.iter().all(is_sound)
    }

    /// Each word narrows the candidates by bisection, as a step down a trie would.
    fn longest_match(&self, words: &[&str]) -> Option<&Phrase> {
        let mut candidates = &self.phrases[..];
        let mut longest = None;
        for (depth, &word) in words.iter().enumerate() {
            let order =
                |phrase: &Phrase| phrase.words.get(depth).map(String::as_str).cmp(&Some(word));
            candidates = &candidates[candidates.partition_point(|it| order(it).is_lt())..];
            candidates = &candidates[..candidates.partition_point(|it| order(it).is_eq())];
            match candidates.first() {
                Some(shortest) if shortest.words.len() == depth + 1 => longest = Some(shortest),
                Some(_) => {}
                None => break,
            }
        }
        longest
    }
}

impl Phrase {
    /// The `B-` tag of each type that it was seen as, with the count, in the order of `tags`.
    fn beginnings(&self, tags: &TagSet) -> impl Iterator<Item = (usize, u32)> {
        (0..tags.len()).filter_map(|number| match tags.tag(number) {
            Tag::Begin(label) => Some((number, *self.counts.get(label).filter(|&&it| it > 0)?)),
            _ => None,
        })
    }

    /// `rows`: `[its words, tags]`, all [`NEVER`].
    fn score(&self, rows: &mut [f32], tags: &TagSet) {
        let (first, later) = rows.split_at_mut(tags.len());
        let total: f64 = self.counts.values().copied().map(f64::from).sum();
        let mut best = 0;
        for (begin, count) in self.beginnings(tags) {
            first[begin] = (f64::from(count) / total).ln() as f32;
            if first[begin] > first[best] {
                best = begin;
            }
        }
        // A type's `I-` comes right after its `B-`.
        let inside = best + usize::from(best > 0);
        for row in later.chunks_exact_mut(tags.len()) {
            row[inside] = 0.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::PathScores;
    use crate::testing::corpus;

    fn tags() -> TagSet {
        TagSet::of_types(["ORG", "LOC"].map(str::to_owned))
    }

    fn learn(text: &str) -> Dictionary {
        Dictionary::learn(corpus(text).sentences())
    }

    fn tagged(dictionary: &Dictionary, text: &str) -> String {
        let tags = tags();
        let scores = dictionary.scores(&text.split_whitespace().collect::<Vec<_>>(), &tags);
        let best = |row: &[f32]| {
            tags.tag(PathScores::best_tag(row.iter().copied()))
                .to_string()
        };
        scores
            .chunks(tags.len())
            .map(best)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn the_leftmost_longest_phrase_wins() {
        let dictionary = learn(
            "New/B-LOC York/I-LOC | New/B-ORG York/I-ORG Stock/I-ORG Exchange/I-ORG | \
             York/B-ORG Stock/I-ORG | York/B-LOC",
        );
        for (text, expected) in [
            ("New York Stock Exchange", "B-ORG I-ORG I-ORG I-ORG"),
            ("New York Stock", "B-LOC I-LOC O"),
            ("New New York York", "O B-LOC I-LOC B-LOC"),
            ("new york New", "O O O"),
            ("", ""),
        ] {
            assert_eq!(tagged(&dictionary, text), expected, "{text}");
        }
    }

    #[test]
    fn a_first_word_has_its_types_shares_and_the_rest_is_certain() {
        let dictionary = learn("a/B-LOC b/I-LOC a/B-ORG b/I-ORG a/B-LOC b/I-LOC a/B-LOC b/I-LOC");
        let expected = [
            [0.0, 0.25, 0.0, 0.75, 0.0],
            [0.0, 0.0, 0.0, 0.0, 1.0],
            [1.0, 0.0, 0.0, 0.0, 0.0],
        ];
        let scores = dictionary.scores(&["a", "b", "c"], &tags());
        assert_eq!(scores.len(), 15);
        for (score, share) in scores.iter().zip(expected.as_flattened()) {
            assert!(score.is_finite() && (score.exp() - share).abs() < 1e-6);
        }
    }

    #[test]
    fn a_tie_goes_to_the_first_type_of_the_tag_set_in_every_word() {
        let dictionary = learn("a/B-LOC b/I-LOC a/B-ORG b/I-ORG");
        assert_eq!(tagged(&dictionary, "a b"), "B-ORG I-ORG");
    }

    #[test]
    fn what_is_saved_ignores_the_order_of_training_and_reads_back() {
        let dictionary = learn("b/B-LOC | a/B-ORG | a/B-LOC");
        let saved = serde_json::to_string(&dictionary).unwrap();
        let reordered = learn("a/B-LOC | a/B-ORG | b/B-LOC");
        assert_eq!(saved, serde_json::to_string(&reordered).unwrap());
        let read: Dictionary = serde_json::from_str(&saved).unwrap();
        assert!(read == dictionary && read.fits(&tags()));
    }

    #[test]
    fn a_damaged_one_does_not_fit_and_does_not_panic() {
        let sound = json!({"words": ["b"], "counts": {"LOC": 1}});
        for phrases in [
            json!([{"words": [], "counts": {"LOC": 1}}]),
            json!([{"words": ["a", "b"], "counts": {}}]),
            json!([{"words": ["a"], "counts": {"LOC": 0}}]),
            json!([{"words": ["a"], "counts": {"PER": 1}}]),
            json!([sound, {"words": ["a"], "counts": {"LOC": 1}}]),
            json!([sound, sound]),
        ] {
            let damaged: Dictionary = serde_json::from_value(json!({"phrases": phrases})).unwrap();
            assert!(!damaged.fits(&tags()), "{phrases}");
            assert_eq!(damaged.scores(&["a", "b"], &tags()).len(), 10);
        }
    }
}
