//! Text whose entities are character spans, which need not agree with any split into words.

use std::ops::Range;

use super::outer_layer;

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
}

/// The spans that one layer of tags can hold, in order: of two that overlap, the longer.
pub(super) fn outermost(spans: &[Span]) -> Vec<&Span> {
    outer_layer(spans, |span| span.bytes.clone())
}

/// Cuts words and joins sentences until each outermost span is whole words of one sentence.
pub(super) fn fit_to_spans(
    sentences: &[Vec<Range<usize>>],
    spans: &[Span],
) -> Vec<Vec<Range<usize>>> {
    let outer = outermost(spans);
    let mut edges: Vec<usize> = outer
        .iter()
        .flat_map(|span| [span.bytes.start, span.bytes.end])
        .collect();
    edges.dedup();
    let is_inside_span = |place: usize| {
        let started = &outer[..outer.partition_point(|span| span.bytes.start < place)];
        started.last().is_some_and(|span| place < span.bytes.end)
    };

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
