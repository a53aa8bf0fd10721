//! Text whose entities are character spans, which need not agree with any split into words.

use std::ops::Range;

use super::Entity;

/// An entity in raw text. It is not empty, and has no space at either edge.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// Its place in the text's UTF-8.
    pub bytes: Range<usize>,
    /// Its type.
    pub label: String,
}

/// A document as it was annotated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawText {
    pub(super) text: String,
    pub(super) spans: Vec<Span>,
    pub(super) words: Vec<Vec<Range<usize>>>,
}

impl RawText {
    /// Exactly as the file gave it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every gold entity, by its start. They are distinct, but may overlap.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// For each of the document's sentences, its words as bytes of the text.
    pub fn words(&self) -> &[Vec<Range<usize>>] {
        &self.words
    }

    /// The bytes of an entity of the sentence at index `sentence`.
    pub fn bytes_of(&self, sentence: usize, entity: &Entity) -> Range<usize> {
        let words = &self.words[sentence];
        words[entity.start].start..words[entity.end - 1].end
    }
}

/// Tells whether a byte lies strictly inside any of `spans`, which are in order of their starts.
pub(super) fn inside_a_span(spans: &[Span]) -> impl Fn(usize) -> bool {
    let furthest_ends = spans.iter().scan(0, |furthest, span| {
        *furthest = span.bytes.end.max(*furthest);
        Some(*furthest)
    });
    let furthest_ends = Vec::from_iter(furthest_ends);
    move |place| {
        let started = spans.partition_point(|span| span.bytes.start < place);
        furthest_ends[..started]
            .last()
            .is_some_and(|&end| place < end)
    }
}

/// The indexes of the `words` that make up `bytes`, if it starts and ends on their edges.
pub(super) fn words_at(words: &[Range<usize>], bytes: &Range<usize>) -> Option<Range<usize>> {
    let first = words.binary_search_by_key(&bytes.start, |word| word.start);
    let last = words.binary_search_by_key(&bytes.end, |word| word.end);
    Some(first.ok()?..last.ok()? + 1)
}

/// Cuts words and joins sentences until each span is whole words of one sentence.
pub(super) fn fit_to_spans(
    sentences: &[Vec<Range<usize>>],
    spans: &[Span],
) -> Vec<Vec<Range<usize>>> {
    let mut edges: Vec<usize> = spans
        .iter()
        .flat_map(|span| [span.bytes.start, span.bytes.end])
        .collect();
    edges.sort_unstable();
    edges.dedup();
    let is_inside_span = inside_a_span(spans);

    let mut fitted: Vec<Vec<Range<usize>>> = Vec::new();
    for words in sentences {
        let mut pieces = Vec::new();
        for word in words {
            let mut start = word.start;
            let later = &edges[edges.partition_point(|&edge| edge <= word.start)..];
            for &edge in later.iter().take_while(|&&edge| edge < word.end) {
                pieces.push(start..edge);
                start = edge;
            }
            pieces.push(start..word.end);
        }
        match (fitted.last_mut(), pieces.first()) {
            (Some(last), Some(first)) if is_inside_span(first.start) => last.extend(pieces),
            _ => fitted.push(pieces),
        }
    }
    fitted
}
