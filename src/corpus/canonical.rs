//! Recognises CoNLL-2003 English by its counts. Altered copies are common, and their scores
//! cannot be compared with published ones.

use std::collections::{BTreeMap, BTreeSet};

use super::{Corpus, Warning};

const TYPES: [&str; 4] = ["LOC", "MISC", "ORG", "PER"];

// How far a copy may stray, in percent. The German, Dutch and Spanish CoNLL corpora have the
// same types and some have nearly as many words, but all have at least 18% fewer entities.
const WORDS_TOLERANCE: usize = 5;
const ENTITIES_TOLERANCE: usize = 10;
const TYPE_TOLERANCE: usize = 25;

struct Published {
    name: &'static str,
    documents: usize,
    sentences: usize,
    words: usize,
    /// In the order of [`TYPES`].
    entities: [usize; 4],
}

const CONLLPP: &str = "CoNLL++ test";

const PUBLISHED: [Published; 4] = [
    Published {
        name: "CoNLL-2003 English train",
        documents: 946,
        sentences: 14_041,
        words: 203_621,
        entities: [7140, 3438, 6321, 6600],
    },
    Published {
        name: "CoNLL-2003 English dev",
        documents: 216,
        sentences: 3250,
        words: 51_362,
        entities: [1837, 922, 1341, 1842],
    },
    Published {
        name: "CoNLL-2003 English test",
        documents: 231,
        sentences: 3453,
        words: 46_435,
        entities: [1668, 702, 1661, 1617],
    },
    Published {
        name: CONLLPP,
        documents: 231,
        sentences: 3453,
        words: 46_435,
        entities: [1646, 723, 1715, 1618],
    },
];

/// The name of the published split whose every count this corpus matches.
pub fn canonical_name(corpus: &Corpus) -> Option<&'static str> {
    let published = nearest(corpus)?;
    published
        .differences(corpus)
        .is_empty()
        .then_some(published.name)
}

/// Says how a corpus differs from the published split that it resembles, if it does.
pub(super) fn compare_with_canonical(corpus: &Corpus) -> Option<Warning> {
    let published = nearest(corpus)?;
    let differences = published.differences(corpus);
    if !differences.is_empty() {
        let message = format!(
            "looks like {}, but has {}; its scores may not be comparable with published ones",
            published.name,
            differences.join("; "),
        );
        return Some(Warning::about_file("not-canonical", &corpus.name, message));
    }
    (published.name == CONLLPP).then(|| {
        let message = "is CoNLL++, the CoNLL-2003 English test set with corrected labels; \
            its scores are not comparable with those on the original";
        Warning::about_file("conllpp", &corpus.name, message)
    })
}

fn nearest(corpus: &Corpus) -> Option<&'static Published> {
    let (words, entities) = (corpus.word_count(), corpus.entity_counts());
    let by_type = TYPES.map(|label| entities.get(label).copied().unwrap_or(0));
    let within = |percent: usize, found: usize, expected: usize| {
        found.abs_diff(expected) * 100 <= expected * percent
    };
    let type_pairs = |published: &Published| by_type.into_iter().zip(published.entities);
    PUBLISHED
        .iter()
        .filter(|published| {
            let total = published.entities.iter().sum();
            within(WORDS_TOLERANCE, words, published.words)
                && within(ENTITIES_TOLERANCE, entities.values().sum(), total)
                && type_pairs(published)
                    .all(|(found, expected)| within(TYPE_TOLERANCE, found, expected))
        })
        .min_by_key(|published| {
            let gaps = type_pairs(published).map(|(found, expected)| found.abs_diff(expected));
            gaps.sum::<usize>()
        })
}

impl Published {
    fn differences(&self, corpus: &Corpus) -> Vec<String> {
        let mut differences = Vec::new();
        let mut counts = Vec::new();
        if corpus.documents_known {
            counts.push((
                "documents".to_owned(),
                corpus.documents.len(),
                self.documents,
            ));
        } else {
            differences.push(format!("none of its {} -DOCSTART- lines", self.documents));
        }
        counts.push((
            "sentences".to_owned(),
            corpus.sentences().count(),
            self.sentences,
        ));
        counts.push(("words".to_owned(), corpus.word_count(), self.words));

        let found = corpus.entity_counts();
        let expected: BTreeMap<&str, usize> = TYPES.into_iter().zip(self.entities).collect();
        let labels: BTreeSet<&str> = found.keys().map(String::as_str).chain(TYPES).collect();
        for label in labels {
            let [found, expected] =
                [found.get(label), expected.get(label)].map(|count| count.copied().unwrap_or(0));
            counts.push((format!("{label} entities"), found, expected));
        }

        for (what, found, expected) in counts {
            if found != expected {
                differences.push(format!("{found} {what}, not {expected}"));
            }
        }
        differences
    }
}
