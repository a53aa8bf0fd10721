//! Reading a model's tokenizer, or building it from the vocabulary files of an older model as
//! transformers does.

mod settings;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{AddedToken, NormalizerWrapper, Tokenizer, decoders};

use self::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::hub::{
    BPE_MERGES, BPE_VOCABULARY, ModelFiles, TOKENIZER, TOKENIZER_CONFIG, WORDPIECE_VOCABULARY,
};

/// An uncased vocabulary has next to no pieces with a capital, and a cased one about a third.
const LEAST_CAPITALISED_SHARE: f64 = 0.02;

/// The tokenizer, and the file to name in messages about it.
pub fn read_tokenizer(files: &ModelFiles) -> Result<(Tokenizer, PathBuf)> {
    let names = files.tokenizer_files()?;
    let (path, settings) = (files.path(&names[0]), Settings::read(files)?);
    let damaged = |cause| files::damaged(&path, cause);
    let mut tokenizer = match &*names[0] {
        WORDPIECE_VOCABULARY => {
            let lines = read_text(&path)?;
            check_wordpiece(files, &lines, &settings)?;
            wordpiece(&lines, &settings)
        }
        BPE_VOCABULARY => byte_pairs(
            files::read_json(&path)?,
            &read_text(&files.path(BPE_MERGES))?,
        ),
        _ => Tokenizer::from_file(&path),
    }
    .map_err(damaged)?;
    if let Some(&NormalizerWrapper::BertNormalizer(saved)) = tokenizer.get_normalizer()
        && names[0] == TOKENIZER
        && settings.overrule_normalizer(files)?
    {
        // With no setting transformers always lowers, even where that undoes a cased model.
        let lowers =
            || saved.lowercase || !is_cased(tokenizer.get_vocab(false).keys().map(String::as_str));
        let normalizer = bert_normalizer(&settings, settings.do_lower_case.unwrap_or_else(lowers));
        tokenizer
            .with_normalizer(Some(normalizer))
            .map_err(damaged)?;
    }
    add_tokens(&mut tokenizer, &settings)
        .map_err(|cause| files::damaged(&settings.added_path, cause))?;
    Ok((tokenizer, path))
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| Error::io("cannot read", path, cause))
}

fn check_wordpiece(files: &ModelFiles, lines: &str, settings: &Settings) -> Result<()> {
    let refuse = |message: String, hint| Err(Error::new(ErrorKind::Model, message).with_hint(hint));
    if !settings.allows_wordpiece() {
        let path = files.path(TOKENIZER_CONFIG);
        let class = settings.tokenizer_class.as_deref().unwrap_or_default();
        return refuse(
            format!("{} asks for {class}, not BERT's WordPiece", path.display()),
            "such a model needs a tokenizer.json",
        );
    }
    // transformers would lower the text, so a model that it fine-tuned may have seen either case.
    if settings.do_lower_case.is_none() && is_cased(lines.lines()) {
        let path = files.path(WORDPIECE_VOCABULARY);
        return refuse(
            format!(
                "{} is a cased vocabulary, and no `do_lower_case` says whether to lower the text",
                path.display()
            ),
            "in tokenizer_config.json beside it, write {\"do_lower_case\": false}, or true if the model was \
            trained on lowered text; for a model on the hub, do that in a local copy",
        );
    }
    Ok(())
}

/// Special tokens such as `[CLS]` have capitals in any vocabulary, so they do not count.
fn is_cased<'a>(pieces: impl Iterator<Item = &'a str>) -> bool {
    let (mut capitalised, mut lettered) = (0, 0);
    for piece in pieces.filter(|piece| !piece.starts_with(['[', '<'])) {
        let has_capital = piece.to_lowercase() != piece;
        capitalised += usize::from(has_capital);
        lettered += usize::from(has_capital || piece.contains(char::is_lowercase));
    }
    capitalised as f64 > LEAST_CAPITALISED_SHARE * lettered as f64
}

fn bert_normalizer(settings: &Settings, lowers: bool) -> BertNormalizer {
    let removes_control_characters = true;
    let splits_chinese = settings.tokenize_chinese_chars.unwrap_or(true);
    BertNormalizer::new(
        removes_control_characters,
        splits_chinese,
        settings.strip_accents,
        lowers,
    )
}

/// Those that `settings` add to the vocabulary. A tokenizer.json's own list of them comes first.
fn add_tokens(tokenizer: &mut Tokenizer, settings: &Settings) -> tokenizers::Result<()> {
    let known = tokenizer.get_added_tokens_decoder();
    let names = HashSet::<&str>::from_iter(known.values().map(|token| &*token.content));
    let mut new = Vec::from_iter(&settings.added);
    new.retain(|(id, token)| !known.contains_key(id) && !names.contains(&*token.content));
    if !new.is_empty() {
        tokenizer.add_tokens(new.iter().map(|&(_, token)| token.clone()))?;
    }
    for (&id, AddedToken { content, .. }) in new {
        if tokenizer.token_to_id(content) != Some(id) {
            return Err(
                format!("`{content}` does not get the id {id} that it is given here").into(),
            );
        }
    }
    Ok(())
}

fn wordpiece(lines: &str, settings: &Settings) -> tokenizers::Result<Tokenizer> {
    let unknown = settings.token_or("unk_token", "[UNK]");
    let first = settings.token_or("cls_token", "[CLS]");
    let last = settings.token_or("sep_token", "[SEP]");
    let padding = settings.token_or("pad_token", "[PAD]");
    let mask = settings.token_or("mask_token", "[MASK]");

    let vocabulary: Vocab = lines.lines().map(str::to_owned).zip(0..).collect();
    let model = WordPiece::builder()
        .vocab(vocabulary)
        .unk_token(unknown.into());
    let mut tokenizer = Tokenizer::new(model.build()?);
    with_id(&tokenizer, unknown)?;
    let frame = BertProcessing::new(with_id(&tokenizer, last)?, with_id(&tokenizer, first)?);
    let normalizer = bert_normalizer(settings, settings.do_lower_case.unwrap_or(true));
    tokenizer
        .with_normalizer(Some(normalizer))?
        .with_pre_tokenizer(Some(BertPreTokenizer))
        .with_post_processor(Some(frame))
        .with_decoder(Some(decoders::wordpiece::WordPiece::default()));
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
