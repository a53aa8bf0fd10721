//! Reading a model's tokenizer, or building it from the vocabulary files of an older model as
//! transformers does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{AddedToken, Tokenizer, decoders};

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{BPE_MERGES, BPE_VOCABULARY, ModelFiles, TOKENIZER_CONFIG, WORDPIECE_VOCABULARY};

/// Other classes have a vocab.txt too, but split text in ways of their own.
const WORDPIECE_CLASSES: [&str; 3] = ["BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer"];

/// The tokenizer, and the file to name in messages about it.
pub fn read_tokenizer(files: &ModelFiles) -> Result<(Tokenizer, PathBuf)> {
    let names = files.tokenizer_files()?;
    let path = files.path(&names[0]);
    let tokenizer = match &*names[0] {
        WORDPIECE_VOCABULARY => {
            let settings = BertSettings::read(&files.path(TOKENIZER_CONFIG))?;
            wordpiece(&read_text(&path)?, &settings)
        }
        BPE_VOCABULARY => byte_pairs(
            files::read_json(&path)?,
            &read_text(&files.path(BPE_MERGES))?,
        ),
        _ => Tokenizer::from_file(&path),
    };
    Ok((
        tokenizer.map_err(|cause| files::damaged(&path, cause))?,
        path,
    ))
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| Error::io("cannot read", path, cause))
}

/// What tokenizer_config.json says about WordPiece.
#[derive(Default, Deserialize)]
#[serde(default)]
struct BertSettings {
    tokenizer_class: Option<String>,
    do_lower_case: Option<bool>,
    /// If absent, accents are stripped when text is lowered.
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    unk_token: Option<TokenName>,
    cls_token: Option<TokenName>,
    sep_token: Option<TokenName>,
    pad_token: Option<TokenName>,
    mask_token: Option<TokenName>,
    added_tokens_decoder: BTreeMap<u32, AddedToken>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum TokenName {
    Bare(String),
    Described { content: String },
}

impl BertSettings {
    fn read(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Ok(Self::default());
        }
        let settings: Self = files::read_json(path)?;
        if let Some(class) = &settings.tokenizer_class
            && !WORDPIECE_CLASSES.contains(&class.trim_end_matches("Fast"))
        {
            let message = format!("{} asks for {class}, not BERT's WordPiece", path.display());
            return Err(Error::new(ErrorKind::Model, message)
                .with_hint("such a model needs a tokenizer.json"));
        }
        Ok(settings)
    }
}

fn name_or<'a>(name: Option<&'a TokenName>, default: &'a str) -> &'a str {
    name.map_or(
        default,
        |(TokenName::Bare(content) | TokenName::Described { content })| content,
    )
}

fn wordpiece(lines: &str, settings: &BertSettings) -> tokenizers::Result<Tokenizer> {
    let unknown = name_or(settings.unk_token.as_ref(), "[UNK]");
    let first = name_or(settings.cls_token.as_ref(), "[CLS]");
    let last = name_or(settings.sep_token.as_ref(), "[SEP]");
    let padding = name_or(settings.pad_token.as_ref(), "[PAD]");
    let mask = name_or(settings.mask_token.as_ref(), "[MASK]");

    let vocabulary: Vocab = lines.lines().map(str::to_owned).zip(0..).collect();
    let model = WordPiece::builder()
        .vocab(vocabulary)
        .unk_token(unknown.into());
    let mut tokenizer = Tokenizer::new(model.build()?);
    with_id(&tokenizer, unknown)?;
    let frame = BertProcessing::new(with_id(&tokenizer, last)?, with_id(&tokenizer, first)?);
    let removes_control_characters = true;
    let normalizer = BertNormalizer::new(
        removes_control_characters,
        settings.tokenize_chinese_chars.unwrap_or(true),
        settings.strip_accents,
        settings.do_lower_case.unwrap_or(true),
    );
    tokenizer
        .with_normalizer(Some(normalizer))?
        .with_pre_tokenizer(Some(BertPreTokenizer))
        .with_post_processor(Some(frame))
        .with_decoder(Some(decoders::wordpiece::WordPiece::default()));
    tokenizer.add_tokens(settings.added_tokens_decoder.values().cloned())?;
    for (&id, AddedToken { content, .. }) in &settings.added_tokens_decoder {
        if tokenizer.token_to_id(content) != Some(id) {
            return Err(format!(
                "`{content}` does not get the id {id} that {TOKENIZER_CONFIG} gives it"
            )
            .into());
        }
    }
    mark_special(&mut tokenizer, [unknown, first, last, padding, mask])?;
    Ok(tokenizer)
}

/// RoBERTa's byte-level BPE.
fn byte_pairs(vocabulary: Vocab, merges: &str) -> tokenizers::Result<Tokenizer> {
    let merge = |line: &str| {
        let pair = line
            .split_once(' ')
            .map(|(left, right)| (left.to_owned(), right.to_owned()));
        pair.filter(|(left, right)| vocabulary.contains_key(&format!("{left}{right}")))
            .ok_or_else(|| format!("it has no token for the line `{line}` of {BPE_MERGES}"))
    };
    let lines = merges
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("#version"));
    let merges = lines.map(merge).collect::<Result<_, _>>()?;
    let mut tokenizer = Tokenizer::new(
        BPE::builder()
            .vocab_and_merges(vocabulary, merges)
            .build()?,
    );
    let frame = RobertaProcessing::new(with_id(&tokenizer, "</s>")?, with_id(&tokenizer, "<s>")?);
    tokenizer
        .with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(false)))
        .with_post_processor(Some(frame.add_prefix_space(false)))
        .with_decoder(Some(ByteLevel::default()));
    mark_special(&mut tokenizer, ["<unk>", "<s>", "</s>", "<pad>", "<mask>"])?;
    Ok(tokenizer)
}

fn with_id(tokenizer: &Tokenizer, token: &str) -> tokenizers::Result<(String, u32)> {
    let id = tokenizer
        .token_to_id(token)
        .ok_or_else(|| format!("it has no `{token}`"))?;
    Ok((token.to_owned(), id))
}

/// Names that the vocabulary lacks are left out, because they would have no embedding.
fn mark_special(tokenizer: &mut Tokenizer, names: [&str; 5]) -> tokenizers::Result<()> {
    let known = names
        .into_iter()
        .filter(|name| tokenizer.token_to_id(name).is_some());
    let tokens: Vec<_> = known.map(|name| AddedToken::from(name, true)).collect();
    tokenizer.add_special_tokens(tokens).map(drop)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::encode::words_of;
    use crate::model::WeightFile;
    use crate::testing::{fixture, fixture_corpus};

    fn read_from(contents: &[(&str, String)]) -> Result<Tokenizer> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in contents {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Ok(read_tokenizer(&ModelFiles::local(folder.path(), &[])?)?.0)
    }

    fn read_wordpiece(words: &str, settings: &Value) -> Result<Tokenizer> {
        let mut contents = vec![(WORDPIECE_VOCABULARY, words.replace(' ', "\r\n"))];
        contents.extend((!settings.is_null()).then(|| (TOKENIZER_CONFIG, settings.to_string())));
        read_from(&contents)
    }

    fn assert_gives_the_ids_of(model: &str, tokenizer: &Tokenizer) {
        let mut ids = Vec::new();
        for document in words_of(&fixture_corpus().documents) {
            let text = format!(" {}", document.concat().join(" "));
            let encoding = tokenizer.encode_fast(text, true).unwrap();
            ids.extend(encoding.get_ids().iter().map(|&id| id as f32));
        }
        let expected = WeightFile::open(&fixture(model).join("expected.safetensors")).unwrap();
        assert_eq!(ids, expected.read("ids", &[ids.len()]).unwrap(), "{model}");
    }

    #[test]
    fn each_kind_of_tokenizer_gives_the_ids_of_transformers() {
        for model in ["bert", "roberta", "xlm-roberta"] {
            let files = ModelFiles::local(&fixture(model), &[]).unwrap();
            assert_gives_the_ids_of(model, &read_tokenizer(&files).unwrap().0);
        }
    }

    #[test]
    fn wordpiece_follows_its_settings_as_transformers_does_even_after_saving() {
        let expected: Value = files::read_json(&fixture("wordpiece.json")).unwrap();
        let words = Vec::<String>::deserialize(&expected["vocabulary"])
            .unwrap()
            .join(" ");
        for case in expected["cases"].as_array().unwrap() {
            let built = read_wordpiece(&words, &case["settings"]).unwrap();
            let saved = built.to_string(false).unwrap().parse().unwrap();
            for tokenizer in [built, saved] {
                let encoding = tokenizer.encode(expected["text"].as_str().unwrap(), true);
                assert_eq!(json!(encoding.unwrap().get_ids()), case["ids"], "{case}");
                let added = tokenizer.get_added_tokens_decoder();
                assert_eq!(added.values().filter(|token| token.special).count(), 5);
            }
        }
    }

    #[test]
    fn added_tokens_keep_their_ids() {
        let added = |id: &str| json!({"added_tokens_decoder": {id: AddedToken::from("ab", false)}});
        let tokenizer = read_wordpiece("[UNK] [CLS] [SEP] a", &added("4")).unwrap();
        assert_eq!(
            tokenizer.encode("a ab", true).unwrap().get_ids(),
            [1, 3, 4, 2]
        );
        let error = read_wordpiece("[UNK] [CLS] [SEP] a", &added("9")).unwrap_err();
        assert!(
            error.to_string().contains("`ab` does not get the id 9"),
            "{error}"
        );
    }

    #[test]
    fn a_vocabulary_that_is_not_berts_is_refused() {
        let japanese = json!({"tokenizer_class": "BertJapaneseTokenizer"});
        for (words, settings, cause) in [
            (
                "[UNK] [SEP]",
                Value::Null,
                "vocab.txt is damaged: it has no `[CLS]`",
            ),
            ("", Value::Null, "it has no `[UNK]`"),
            (
                "[UNK] [CLS] [SEP]",
                japanese,
                "asks for BertJapaneseTokenizer",
            ),
        ] {
            let message = read_wordpiece(words, &settings).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn byte_pairs_are_built_from_a_vocabulary_and_merges() {
        let whole: Value = files::read_json(&fixture("roberta/tokenizer.json")).unwrap();
        let pairs = Vec::<[String; 2]>::deserialize(&whole["model"]["merges"]).unwrap();
        let lines: String = pairs.iter().map(|pair| pair.join(" ") + "\n").collect();
        let vocabulary = whole["model"]["vocab"].to_string();
        let read =
            |merges| read_from(&[(BPE_VOCABULARY, vocabulary.clone()), (BPE_MERGES, merges)]);
        assert_gives_the_ids_of("roberta", &read(format!("#version: 0.2\n{lines}")).unwrap());
        let message = read("q q\n".into()).unwrap_err().to_string();
        assert!(
            message.ends_with("the line `q q` of merges.txt"),
            "{message}"
        );
    }
}
