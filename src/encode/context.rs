//! What the encoder sees for each sentence.

use std::ops::Range;

use super::Encoded;
use crate::config::{ContextConfig, ContextMode};
use crate::error::{Error, ErrorKind, Result};

/// The subwords that frame every example.
const FRAME: usize = 2;

/// One input to the encoder. Every word of a corpus is supervised by exactly one example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Example {
    /// The words that are seen.
    pub seen: Range<usize>,
    /// Those of them that are tagged from this example.
    pub supervised: Range<usize>,
}

impl Example {
    /// Its subwords, with the frame.
    pub fn length(&self, encoded: &Encoded) -> usize {
        encoded.subwords(&self.seen).len() + FRAME
    }

    /// An example for each of its supervised sentences, which sees no other.
    pub fn without_context(&self, encoded: &Encoded) -> Vec<Self> {
        let alone = |sentence: &Range<usize>| Self {
            seen: shared(sentence, &self.seen),
            supervised: shared(sentence, &self.supervised),
        };
        let sentences = encoded.sentences_in(&self.supervised);
        sentences.iter().map(alone).collect()
    }
}

/// The words that two overlapping ranges have in common.
pub(super) fn shared(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
}

/// Context settings that fit an encoder.
#[derive(Clone, Debug)]
pub struct Context {
    config: ContextConfig,
    /// The subwords that an example has for text.
    pub room: usize,
}

impl Context {
    pub fn new(config: &ContextConfig, encoder_limit: usize) -> Result<Self> {
        let most = config.max_subwords.unwrap_or(encoder_limit);
        if most > encoder_limit {
            let message =
                format!("`context.max_subwords` is {most}, but the encoder takes {encoder_limit}");
            return Err(Error::new(ErrorKind::Settings, message)
                .with_hint("lower it; longer text is cut into overlapping windows"));
        }
        Ok(Self {
            config: config.clone(),
            room: most.saturating_sub(FRAME).max(1),
        })
    }

    /// For documents that have nothing to do with each other.
    pub fn within_documents(mut self) -> Self {
        self.config.cross_documents = false;
        self
    }

    /// In the order of their supervised words. No word of `encoded` may exceed [`Self::room`].
    pub fn examples(&self, encoded: &Encoded) -> Vec<Example> {
        let cutter = Cutter {
            encoded,
            room: self.room,
            overlap: self.config.overlap.min(self.room / 2),
        };
        let mut examples = Vec::new();
        let everything = 0..encoded.word_count();
        for document in &encoded.documents {
            if self.config.mode == ContextMode::Document {
                examples.extend(cutter.cut(document));
                continue;
            }
            let bounds = if self.config.cross_documents {
                &everything
            } else {
                document
            };
            for sentence in encoded.sentences_in(document) {
                if self.config.mode == ContextMode::Window && cutter.fits(sentence) {
                    examples.push(cutter.surround(sentence, bounds, self.config.window));
                } else {
                    examples.extend(cutter.cut(sentence));
                }
            }
        }
        examples
    }
}

struct Cutter<'a> {
    encoded: &'a Encoded,
    room: usize,
    overlap: usize,
}

impl Cutter<'_> {
    fn length(&self, words: Range<usize>) -> usize {
        self.encoded.subwords(&words).len()
    }

    fn fits(&self, words: &Range<usize>) -> bool {
        self.length(words.clone()) <= self.room
    }

    /// The earliest word edge that is at most `subwords` before `edge`.
    fn back(&self, edge: usize, subwords: usize) -> usize {
        let offsets = &self.encoded.offsets;
        offsets.partition_point(|&offset| offset < offsets[edge].saturating_sub(subwords))
    }

    /// The latest word edge that is at most `subwords` after `edge`.
    fn ahead(&self, edge: usize, subwords: usize) -> usize {
        let offsets = &self.encoded.offsets;
        offsets.partition_point(|&offset| offset <= offsets[edge] + subwords) - 1
    }

    /// A sentence with up to `window` subwords on each side. Where that is too much, the sides
    /// share the room evenly, and one takes what the other has no text for.
    fn surround(&self, sentence: &Range<usize>, bounds: &Range<usize>, window: usize) -> Example {
        let spare = self.room - self.length(sentence.clone());
        let before = self.length(bounds.start..sentence.start).min(window);
        let after = self.length(sentence.end..bounds.end).min(window);
        let before = before.min(spare - after.min(spare / 2));
        let after = after.min(spare - before);
        Example {
            seen: self.back(sentence.start, before)..self.ahead(sentence.end, after),
            supervised: sentence.clone(),
        }
    }

    /// Cuts whole sentences into overlapping windows, and gives each piece to one of them.
    fn cut(&self, span: &Range<usize>) -> Vec<Example> {
        let pieces = self.pieces(span);
        let windows = self.windows(span, &pieces);
        let mut examples: Vec<Example> = Vec::new();
        for piece in pieces {
            let first = windows.partition_point(|window| window.end < piece.end);
            let holding = windows[first..]
                .iter()
                .take_while(|window| window.start <= piece.start);
            let best = holding.max_by_key(|window| self.context_of(&piece, window, span));
            let best = best.expect("a window is laid over every piece");
            match examples.last_mut() {
                Some(last) if last.seen == *best => last.supervised.end = piece.end,
                _ => examples.push(Example {
                    seen: best.clone(),
                    supervised: piece,
                }),
            }
        }
        examples
    }

    /// What is never divided: a sentence that fits a window, or a word of one that does not.
    fn pieces(&self, span: &Range<usize>) -> Vec<Range<usize>> {
        let mut pieces = Vec::new();
        for sentence in self.encoded.sentences_in(span) {
            if self.fits(sentence) {
                pieces.push(sentence.clone());
            } else {
                pieces.extend(sentence.clone().map(|word| word..word + 1));
            }
        }
        pieces
    }

    fn windows(&self, span: &Range<usize>, pieces: &[Range<usize>]) -> Vec<Range<usize>> {
        let window_from = |start| start..self.ahead(start, self.room).min(span.end);
        let mut windows = vec![window_from(span.start)];
        for piece in pieces {
            let end = windows[windows.len() - 1].end;
            if piece.end > end {
                // The overlap grows or shrinks where it must for the piece to be whole.
                let start = self.back(end, self.overlap).max(span.start);
                windows.push(window_from(
                    start.clamp(self.back(piece.end, self.room), piece.start),
                ));
            }
        }
        windows
    }

    /// Subwords on the poorer side, then on both. A side that reaches the span's edge lacks nothing.
    fn context_of(
        &self,
        piece: &Range<usize>,
        window: &Range<usize>,
        span: &Range<usize>,
    ) -> (usize, usize) {
        let side = |at_edge: bool, words| {
            if at_edge {
                usize::MAX
            } else {
                self.length(words)
            }
        };
        let before = side(window.start == span.start, window.start..piece.start);
        let after = side(window.end == span.end, piece.end..window.end);
        (before.min(after), self.length(window.clone()))
    }
}
