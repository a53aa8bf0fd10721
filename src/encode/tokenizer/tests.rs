use serde::Deserialize;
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
    for model in ["bert", "roberta", "xlm-roberta", "distilbert"] {
        let files = ModelFiles::local(&fixture(model), &[]).unwrap();
        assert_gives_the_ids_of(model, &read_tokenizer(&files).unwrap().0);
    }
}

#[test]
fn wordpiece_follows_its_settings_as_transformers_does_even_after_saving() {
    let expected: Value = files::read_json(&fixture("wordpiece.json")).unwrap();
    let words = Vec::<String>::deserialize(&expected["vocabulary"]).unwrap();
    for case in expected["cases"].as_array().unwrap() {
        let others = case["files"].as_object().unwrap().iter();
        let mut contents = Vec::from_iter(others.map(|(name, json)| (&**name, json.to_string())));
        contents.push((WORDPIECE_VOCABULARY, words.join("\r\n")));
        let built = read_from(&contents).unwrap();
        let saved = built.to_string(false).unwrap().parse().unwrap();
        for tokenizer in [built, saved] {
            let encoding = tokenizer.encode(expected["text"].as_str().unwrap(), true);
            assert_eq!(json!(encoding.unwrap().get_ids()), case["ids"], "{case}");
        }
    }
}

#[test]
fn only_an_uncased_vocabulary_is_lowered_unasked() {
    let ids = |tokenizer: Tokenizer| tokenizer.encode("Ana", false).unwrap().get_ids().to_vec();
    let (uncased, cased) = ("[UNK] [CLS] [SEP] <S> ana", "[UNK] [CLS] [SEP] Ana ana");
    assert_eq!(ids(read_wordpiece(uncased, &Value::Null).unwrap()), [4]);
    for settings in [Value::Null, json!({"model_max_length": 512})] {
        let message = read_wordpiece(cased, &settings).unwrap_err().to_string();
        assert!(
            message.contains("a cased vocabulary, and no `do_lower_case`"),
            "{message}"
        );
    }
    let whole = read_wordpiece(cased, &json!({"do_lower_case": false})).unwrap();
    let whole = (TOKENIZER, whole.to_string(false).unwrap());
    assert_eq!(
        ids(read_from(&[whole, (TOKENIZER_CONFIG, "{}".into())]).unwrap()),
        [3]
    );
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
    let read = |merges| read_from(&[(BPE_VOCABULARY, vocabulary.clone()), (BPE_MERGES, merges)]);
    assert_gives_the_ids_of("roberta", &read(format!("#version: 0.2\n{lines}")).unwrap());
    let message = read("q q\n".into()).unwrap_err().to_string();
    assert!(
        message.ends_with("the line `q q` of merges.txt"),
        "{message}"
    );
}
