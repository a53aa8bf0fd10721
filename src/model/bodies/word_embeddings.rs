//! Lample et al.'s vector for a word: an embedding of it, and an LSTM's reading of its characters.

use std::collections::HashMap;
use std::sync::Arc;

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::WORDS_PREFIX;
use crate::backend::{Fused, Matrix, indices, ops};
use crate::encode::Lexicon;
use crate::error::Result;
use crate::model::loader::Init;
use crate::model::lstm::{BiLstm, Input};
use crate::model::{DeviceBatch, Loader, NetworkSpec, Start};

#[derive(Module, Debug)]
pub struct WordEmbeddings<B: Backend> {
    /// `[words, width]`. With pretrained vectors it starts at 0 and is added to them, which tunes
    /// those of the training words without a gradient the size of the whole vocabulary.
    words: Param<Tensor<B, 2>>,
    chars: Param<Tensor<B, 2>>,
    char_lstm: BiLstm<B>,
    #[module(skip)]
    lexicon: Arc<Lexicon>,
}

impl<B: Fused> WordEmbeddings<B> {
    pub fn load(
        loader: &mut Loader<B>,
        lexicon: &Arc<Lexicon>,
        spec: &NetworkSpec,
        start: Start,
    ) -> Result<Self> {
        let name = |part: &str| format!("{WORDS_PREFIX}{part}");
        let unit_length = |width: usize| start.source(Init::for_inputs(width));
        let ([words, chars], char_width) = (lexicon.sizes(), spec.model.char_width);
        let (word_width, source) = match &spec.vectors {
            Some(vectors) => (vectors.width(), start.source(Init::Constant(0.0))),
            None => (spec.model.word_width, unit_length(spec.model.word_width)),
        };
        Ok(Self {
            words: loader.parameter(name("word_embeddings.weight"), [words, word_width], source)?,
            chars: loader.parameter(
                name("char_embeddings.weight"),
                [chars, char_width],
                unit_length(char_width),
            )?,
            char_lstm: BiLstm::load(loader, &name("char_lstm"), char_width, char_width, start)?,
            lexicon: lexicon.clone(),
        })
    }

    /// Returns `[words, word width + 2 × char width]`.
    pub fn forward(&self, batch: &DeviceBatch<B::Plain>) -> Matrix<B> {
        let device = self.words.val().device();
        // Hiding rare words now and then is what trains the row for unseen ones.
        let rows = batch
            .words
            .iter()
            .enumerate()
            .map(|(at, word)| match self.lexicon.word(word) {
                (_, true) if batch.dropped_words.get(at) == Some(&true) => Lexicon::UNSEEN,
                (row, _) => row,
            });
        let mut words = ops::pick_rows(self.words.val(), indices(rows, &device));
        if let Some(vectors) = &batch.vectors {
            words = words + B::constant(vectors.clone());
        }

        // A word that the batch has many times is read once.
        let (mut chars, mut spellings, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        for word in &batch.words {
            known.entry(word).or_insert_with(|| {
                let start = chars.len();
                chars.extend(self.lexicon.spell(word));
                spellings.push(start..chars.len());
                [chars.len() - 1, start]
            });
        }
        let chars = ops::pick_rows(self.chars.val(), indices(chars, &device));
        let states = self
            .char_lstm
            .forward(Input::Learned(chars), &spellings, batch.precision);
        let width = states.dims()[1] / 2;
        let final_states = [0, 1].map(|direction| {
            let ends = batch.words.iter().map(|word| known[word][direction]);
            ops::pick_rows(states.clone(), indices(ends, &device)).narrow(
                1,
                direction * width,
                width,
            )
        });
        Tensor::cat(std::iter::once(words).chain(final_states).collect(), 1)
    }
}
