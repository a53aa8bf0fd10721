//! The pretrained encoders. To add one, write a file with an [`Architecture`], and name it in the
//! list at the end of this one.
//!
//! Hidden states are `[rows, width]` throughout, where the rows are a packed batch's subwords.

mod bert;
mod config;
mod distilbert;
mod modernbert;

pub use config::{EncoderConfig, EncoderInfo};

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;
use serde_json::Value;

use super::embedding::Embedding;
use super::{EncoderInputs, Loader};
use crate::backend::{Fused, Matrix};
use crate::config::{Layers, Precision};
use crate::error::Result;
use crate::seed::Seed;

/// An encoder's own reading of `config.json`.
pub trait Settings: serde::de::DeserializeOwned {
    /// Fails with what is unsupported.
    fn info(&self, file: &Value) -> Result<EncoderInfo, &'static str>;
}

pub trait Architecture<B: Fused> {
    fn subwords(&mut self) -> &mut Embedding<B>;

    /// The first layer's input.
    fn embed(&self, inputs: &EncoderInputs<B::Plain>) -> Matrix<B>;

    fn layer(
        &self,
        number: usize,
        hidden: Matrix<B>,
        inputs: &EncoderInputs<B::Plain>,
    ) -> Matrix<B>;

    /// What follows the last layer. It works row by row, so it is given only the rows that are used.
    fn finish(&self, hidden: Matrix<B>) -> Matrix<B> {
        hidden
    }

    /// What transformers' token classifier has between the encoder and its dropout.
    fn head(&self, words: Matrix<B>, _precision: Precision) -> Matrix<B> {
        words
    }
}

/// Whether [`Architecture::head`] is wanted, and the seed to make it from if no file has it.
#[derive(Clone, Copy)]
pub enum HeadSource {
    Unused,
    Files,
    FilesOr(Seed),
}

impl<B: Fused> Encoder<B> {
    /// The last layer's output.
    pub fn forward(&self, inputs: &EncoderInputs<B::Plain>) -> Matrix<B> {
        let parts = self.parts();
        (0..inputs.layers).fold(parts.embed(inputs), |hidden, number| {
            parts.layer(number, hidden, inputs)
        })
    }

    /// A vector for each scored word, from the hidden states that transformers reports: the
    /// embeddings, then each layer's output.
    pub fn features(&self, inputs: &EncoderInputs<B::Plain>, layers: Layers) -> Matrix<B> {
        let (parts, count) = (self.parts(), inputs.layers + 1);
        let first_used = count - layers.how_many(count);
        let (mut hidden, mut states) = (parts.embed(inputs), Vec::new());
        for number in 0..inputs.layers {
            if number >= first_used {
                states.push(inputs.pool(hidden.clone(), |rows| rows));
            }
            hidden = parts.layer(number, hidden, inputs);
        }
        states.push(inputs.pool(hidden, |rows| parts.finish(rows)));
        match layers {
            Layers::Mean => {
                states
                    .into_iter()
                    .reduce(|sum, state| sum + state)
                    .expect("one was just added")
                    / count as f32
            }
            Layers::Last | Layers::LastFour => Tensor::cat(states, 1),
        }
    }
}

impl Layers {
    /// How many of the last `states` are used.
    fn how_many(self, states: usize) -> usize {
        match self {
            Self::Last => 1,
            Self::LastFour => states.min(4),
            Self::Mean => states,
        }
    }

    /// Of [`Encoder::features`].
    pub fn width(self, info: &EncoderInfo) -> usize {
        match self {
            Self::Mean => info.width,
            _ => info.width * self.how_many(info.layers + 1),
        }
    }
}

/// Each file has a `Config` that is [`Settings`], and a module with a `load` that takes one.
macro_rules! encoders {
    ($($($model_type:literal)|+ => $file:ident::$name:ident,)+) => {
        const MODEL_TYPES: &[&str] = &[$($($model_type),+),+];

        #[derive(Module, Debug)]

        pub enum Encoder<B: Backend> {
            $($name($file::$name<B>)),+
        }

        impl<B: Fused> Encoder<B> {
            pub fn load(loader: &mut Loader<B>, config: &EncoderConfig, head: HeadSource) -> Result<Self> {
                loader.encoder_prefix = config.info.prefix;
                match config.file["model_type"].as_str() {
                    $(Some($($model_type)|+) => {
                        let settings = config::parse(&config.path, &config.file)?;
                        $file::$name::load(loader, &settings, head).map(Self::$name)
                    })+
                    _ => Err(config::unknown_type(&config.path, &config.file)),
                }
            }

            pub fn parts_mut(&mut self) -> &mut dyn Architecture<B> {
                match self {
                    $(Self::$name(encoder) => encoder),+
                }
            }

            pub fn parts(&self) -> &dyn Architecture<B> {
                match self {
                    $(Self::$name(encoder) => encoder),+
                }
            }
        }

        fn info(path: &std::path::Path, file: &Value) -> Result<EncoderInfo> {
            match file["model_type"].as_str() {
                $(Some($($model_type)|+) => config::info::<$file::Config>(path, file),)+
                _ => Err(config::unknown_type(path, file)),
            }
        }
    };
}

encoders! {
    "modernbert" => modernbert::ModernBert,
    "bert" | "roberta" | "xlm-roberta" => bert::Bert,
    "distilbert" => distilbert::DistilBert,
}
