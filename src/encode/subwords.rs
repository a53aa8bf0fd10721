//! Splitting words into subwords.

use tokenizers::{PreTokenizerWrapper, Tokenizer};

use super::tokenizer::read_tokenizer;
use super::{Encoded, Words, words_of};
use crate::corpus::{Corpus, Document, Warning};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::ModelFiles;

/// A longer word keeps only this many subwords, so that it cannot crowd out its context.
const MOST_SUBWORDS_IN_A_WORD: usize = 128;
/// Enough for those subwords, and few enough for any tokenizer's regular expression.
const MOST_BYTES_IN_A_WORD: usize = 8192;

#[derive(Clone)]
pub struct Subworder {
    tokenizer: Tokenizer,
    leading_space: bool,
    /// The ids before and after every example.
    frame: [u32; 2],
    unknown: u32,
    /// Ids with a meaning of their own, which no text may produce.
    control: Vec<u32>,
}

impl Subworder {
    pub fn load(files: &ModelFiles, leading_space: bool) -> Result<Self> {
        let mut subworder = Self::as_saved(files)?;
        subworder.set_leading_space(leading_space);
        Ok(subworder)
    }

    /// With leading spaces, unless the tokenizer was saved to add none to pre-split words.
    pub fn as_saved(files: &ModelFiles) -> Result<Self> {
        let (mut tokenizer, path) = read_tokenizer(files)?;
        let damaged = |cause| files::damaged(&path, cause);
        tokenizer
            .with_truncation(None)
            .map_err(damaged)?
            .with_padding(None);
        tokenizer.set_encode_special_tokens(true);
        let nothing = tokenizer.encode_fast("", true).map_err(damaged)?;
        let unknown = ["[UNK]", "<unk>"]
            .iter()
            .find_map(|name| tokenizer.token_to_id(name));
        let (&[first, last], Some(unknown)) = (nothing.get_ids(), unknown) else {
            let message = format!("{} is not an encoder's tokenizer", path.display());
            return Err(Error::new(ErrorKind::Model, message).with_hint(
                "it must put one token before and one after a text, and have [UNK] or <unk>",
            ));
        };
        let added = tokenizer.get_added_tokens_decoder().into_iter();
        let control = added.filter(|(id, token)| token.special && *id != unknown);
        let control = control.map(|(id, _)| id).collect();
        let leading_space = match tokenizer.get_pre_tokenizer() {
            Some(PreTokenizerWrapper::ByteLevel(bytes)) => bytes.add_prefix_space,
            _ => true,
        };
        Ok(Self {
            tokenizer,
            leading_space,
            frame: [first, last],
            unknown,
            control,
        })
    }

    pub fn leading_space(&self) -> bool {
        self.leading_space
    }

    pub fn set_leading_space(&mut self, leading_space: bool) {
        self.leading_space = leading_space;
        // Saved with the model, this makes transformers treat pre-split words as we do.
        if let Some(&PreTokenizerWrapper::ByteLevel(bytes)) = self.tokenizer.get_pre_tokenizer() {
            self.tokenizer
                .with_pre_tokenizer(Some(bytes.add_prefix_space(leading_space)));
        }
    }

    /// One more than the highest id that it can give.
    pub fn id_count(&self) -> usize {
        let highest = self.tokenizer.get_vocab(true).into_values().max();
        highest.map_or(0, |id| id as usize + 1)
    }

    /// The contents of `tokenizer.json` and `tokenizer_config.json`.
    pub fn to_files(&self, max_subwords: usize) -> Result<(String, serde_json::Value)> {
        let token = |id| self.tokenizer.id_to_token(id);
        let padding = ["[PAD]", "<pad>"].into_iter();
        let settings = serde_json::json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "add_prefix_space": self.leading_space,
            "split_special_tokens": true,
            "model_max_length": max_subwords,
            "model_input_names": ["input_ids", "attention_mask"],
            "cls_token": token(self.frame[0]),
            "sep_token": token(self.frame[1]),
            "unk_token": token(self.unknown),
            "pad_token": padding.rev().find(|name| self.tokenizer.token_to_id(name).is_some()),
        });
        Ok((self.tokenizer.to_string(false).map_err(failed)?, settings))
    }

    /// At least one subword, and never a control id.
    fn split(&self, word: &str) -> Result<Vec<u32>> {
        let word = &word[..word.floor_char_boundary(MOST_BYTES_IN_A_WORD)];
        let text = if self.leading_space {
            format!(" {word}")
        } else {
            word.to_owned()
        };
        let encoding = self.tokenizer.encode_fast(text, false).map_err(failed)?;
        let harmless = |id: &u32| {
            if self.control.contains(id) {
                self.unknown
            } else {
                *id
            }
        };
        let ids: Vec<u32> = encoding.get_ids().iter().map(harmless).collect();
        Ok(if ids.is_empty() {
            vec![self.unknown]
        } else {
            ids
        })
    }

    /// No word gets more than `room` subwords.
    pub fn encode(&self, documents: &[Words], room: usize) -> Result<Encoded> {
        Encoded::new(documents, self.frame, |word| {
            let mut ids = self.split(word)?;
            ids.truncate(room.min(MOST_SUBWORDS_IN_A_WORD));
            Ok(ids)
        })
    }

    /// How many subwords a corpus has, and how many of its words are split.
    pub fn count(&self, corpus: &Corpus) -> Result<(usize, usize)> {
        let encoded = self.encode(&words_of(&corpus.documents), usize::MAX)?;
        let split = encoded
            .offsets
            .windows(2)
            .filter(|word| word[1] - word[0] > 1);
        Ok((encoded.ids.len(), split.count()))
    }

    /// A warning for each document that an encoder of `limit` subwords cannot see at once.
    pub fn long_documents(&self, corpus: &Corpus, limit: usize) -> Result<Vec<Warning>> {
        let encoded = self.encode(&words_of(&corpus.documents), usize::MAX)?;
        let lengths = encoded
            .documents
            .iter()
            .map(|words| encoded.subwords(words).len() + self.frame.len());
        let too_long = corpus
            .documents
            .iter()
            .zip(lengths)
            .filter(|(_, length)| *length > limit);
        let warn = |(document, length): (&Document, usize)| {
            let message = format!(
                "the document has {length} subwords and the encoder takes {limit}, so it is seen in overlapping windows; no word is dropped"
            );
            Warning::about_file("long-document", corpus.file_of(document), message)
                .at_line(document.line())
        };
        Ok(too_long.map(warn).collect())
    }
}

fn failed(cause: tokenizers::Error) -> Error {
    Error::new(ErrorKind::Model, format!("the tokenizer failed: {cause}"))
}
