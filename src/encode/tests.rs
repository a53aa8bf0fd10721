use rand::RngExt;
use tokenizers::Tokenizer;

use super::*;
use crate::config::{ContextConfig, ContextMode, Unit};
use crate::hub::ModelFiles;
use crate::seed::Seed;
use crate::testing::{corpus, fixture};

fn encode(text: &str, leading_space: bool) -> Encoded {
    let subworder = Subworder::load(
        &ModelFiles::local(&fixture("softmax"), &[]).unwrap(),
        leading_space,
    )
    .unwrap();
    subworder
        .encode(&words_of(&corpus(text).documents), 510)
        .unwrap()
}

fn plain_ids(text: &str) -> Vec<u32> {
    let tokenizer = Tokenizer::from_file(fixture("softmax/tokenizer.json")).unwrap();
    tokenizer.encode(text, false).unwrap().get_ids().to_vec()
}

#[test]
fn words_keep_their_leading_spaces() {
    assert_eq!(
        encode("Mira flew to Oslo", true).ids,
        plain_ids(" Mira flew to Oslo")
    );
    assert_eq!(
        encode("Mira flew", false).ids,
        [plain_ids("Mira"), plain_ids("flew")].concat()
    );
}

#[test]
fn text_that_spells_a_special_token_is_ordinary_text() {
    assert!(plain_ids("[SEP]").contains(&2));
    for leading_space in [true, false] {
        let ids = encode("[SEP] [MASK] </s> [UNK] a[CLS]", leading_space).ids;
        assert!(ids.iter().all(|&id| id > 4), "{ids:?}");
    }
}

#[test]
fn a_word_with_no_subword_keeps_its_place() {
    // BERT's normalizer removes U+200B.
    let mut tokenizer = Tokenizer::from_file(fixture("softmax/tokenizer.json")).unwrap();
    tokenizer
        .with_normalizer(Some(tokenizers::normalizers::BertNormalizer::default()))
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    tokenizer
        .save(folder.path().join("tokenizer.json"), false)
        .unwrap();
    let corpus = corpus("Ana/B-PER \u{200B} left Lima/B-LOC");
    let encoded = Subworder::load(&ModelFiles::local(folder.path(), &[]).unwrap(), false)
        .unwrap()
        .encode(&words_of(&corpus.documents), 99)
        .unwrap();
    assert_eq!(encoded.word_count(), 4);
    assert_eq!(encoded.ids[encoded.subwords(&(1..2))], [0]);
}

#[test]
fn later_subwords_continue_their_words_entity() {
    let text = "Zbigniewicz/B-PER zzz";
    let (encoded, tags) = (encode(text, true), TagSet::of_types(["PER".to_owned()]));
    let encoded = encoded.with_gold(&[&corpus(text).documents[0]]);
    let example = Example {
        seen: 0..2,
        supervised: 0..2,
    };
    let gold = |unit| tags.targets(&Batch::new(&encoded, [&example], unit));
    let [first, second] = [0..1, 1..2].map(|word| encoded.subwords(&word).len());
    assert!(first > 2 && second > 1);
    assert_eq!(gold(Unit::Words), [1, 0]);
    assert_eq!(
        gold(Unit::Subwords),
        [vec![1], vec![2; first - 1], vec![0; second]].concat()
    );
}

/// From each word's number of subwords, by sentence, by document.
fn shaped(documents: &[Vec<Vec<usize>>]) -> Encoded {
    let mut encoded = Encoded {
        words: Vec::new(),
        entities: Vec::new(),
        features: None,
        ids: vec![],
        offsets: vec![0],
        sentences: vec![],
        documents: vec![],
        frame: [1, 2],
    };
    for document in documents {
        let first = encoded.word_count();
        for sentence in document {
            for &subwords in sentence {
                encoded
                    .ids
                    .extend(vec![10 + encoded.word_count() as u32; subwords]);
                encoded.offsets.push(encoded.ids.len());
                encoded.words.push("word".into());
            }
            encoded
                .sentences
                .push(encoded.word_count() - sentence.len()..encoded.word_count());
        }
        encoded.documents.push(first..encoded.word_count());
    }
    encoded
}

/// Each example as `[seen from, supervised from, supervised to, seen to]`.
fn edges(lengths: &[&[usize]], config: ContextConfig) -> Vec<[usize; 4]> {
    let document = |lengths: &&[usize]| lengths.iter().map(|&words| vec![1; words]).collect();
    let encoded = shaped(&lengths.iter().map(document).collect::<Vec<_>>());
    let examples = Context::new(&config, 512)
        .unwrap()
        .examples(&encoded)
        .into_iter();
    examples
        .map(|Example { seen, supervised }| {
            [seen.start, supervised.start, supervised.end, seen.end]
        })
        .collect()
}

#[test]
fn a_window_stays_in_its_document_unless_told_otherwise() {
    let config = ContextConfig {
        mode: ContextMode::Window,
        window: 3,
        ..Default::default()
    };
    let documents: [&[usize]; 2] = [&[4, 2], &[5]];
    assert_eq!(
        edges(&documents, config.clone()),
        [[0, 0, 4, 6], [1, 4, 6, 6], [6, 6, 11, 11]]
    );
    let crossing = ContextConfig {
        cross_documents: true,
        ..config
    };
    assert_eq!(
        edges(&documents, crossing),
        [[0, 0, 4, 7], [1, 4, 6, 9], [3, 6, 11, 11]]
    );
}

#[test]
fn a_window_that_is_too_wide_shares_the_room_between_its_sides() {
    let config = ContextConfig {
        mode: ContextMode::Window,
        max_subwords: Some(12),
        ..Default::default()
    };
    assert_eq!(
        edges(&[&[8, 2, 8, 2]], config),
        [
            [0, 0, 8, 10],
            [4, 8, 10, 14],
            [9, 10, 18, 19],
            [10, 18, 20, 20]
        ]
    );
}

#[test]
fn a_sentence_goes_to_the_window_that_gives_it_most_context() {
    let config = ContextConfig {
        max_subwords: Some(12),
        overlap: 4,
        ..Default::default()
    };
    assert_eq!(edges(&[&[2; 8]], config), [[0, 0, 8, 10], [6, 8, 16, 16]]);
}

#[test]
fn every_word_is_supervised_once_whatever_the_settings() {
    for case in 0..2000 {
        let mut rng = Seed::new(case).rng();
        let mut up_to = |most: usize| rng.random_range(1..=most);
        let config = ContextConfig {
            mode: [
                ContextMode::Sentence,
                ContextMode::Window,
                ContextMode::Document,
            ][up_to(3) - 1],
            window: up_to(40) - 1,
            cross_documents: up_to(2) == 1,
            max_subwords: Some(7 + up_to(40)),
            overlap: up_to(50) - 1,
        };
        let context = Context::new(&config, 512).unwrap();
        let widest = up_to(context.room);
        let documents: Vec<Vec<Vec<usize>>> = (0..up_to(3))
            .map(|_| {
                (0..up_to(6))
                    .map(|_| (0..up_to(12)).map(|_| up_to(widest)).collect())
                    .collect()
            })
            .collect();
        let encoded = shaped(&documents);
        let examples = context.examples(&encoded);

        let batch = Batch::new(&encoded, &examples, Unit::Words);
        let first_subwords: Vec<u32> = batch.scored.iter().map(|&row| batch.ids[row]).collect();
        assert_eq!(
            first_subwords,
            Vec::from_iter(10..10 + encoded.word_count() as u32),
            "{case}"
        );
        assert!(
            batch
                .segments
                .iter()
                .all(|rows| Some(rows.len()) <= config.max_subwords),
            "{case}"
        );
        let fitting = encoded
            .sentences
            .iter()
            .filter(|words| encoded.subwords(words).len() <= context.room);
        let whole = batch
            .chains
            .iter()
            .filter(|chain| chain.opens && chain.closes);
        assert!(fitting.eq(whole.map(|chain| &chain.rows)), "{case}");
        for Example { seen, .. } in examples.iter().filter(|_| !config.cross_documents) {
            let holds = |document: &std::ops::Range<usize>| {
                document.start <= seen.start && seen.end <= document.end
            };
            assert!(encoded.documents.iter().any(holds), "{case}");
        }
    }
}

#[test]
fn a_group_stays_within_its_budget_unless_it_is_one_item() {
    let groups = group(&[2, 3, 1, 9, 4, 1], 5, |&weight| weight);
    assert_eq!(groups, [&[2, 3][..], &[1], &[9], &[4, 1]]);
}

#[test]
fn bioes_allows_just_the_paths_that_spell_whole_entities() {
    let tags = TagSet::spelt(
        ["LOC", "PER"].map(str::to_owned),
        crate::config::Spelling::Bioes,
    );
    for code in 0..tags.len().pow(4) {
        let path = [0, 1, 2, 3].map(|place| code / tags.len().pow(place) % tags.len());
        let steps_fit = path
            .windows(2)
            .all(|step| tags.may_follow(step[0], step[1]));
        let spelt = path.map(|tag| tags.tag(tag).clone());
        let mut entities = crate::corpus::entities_from_tags(&spelt).into_iter();
        assert_eq!(
            steps_fit && tags.may_start(path[0]) && tags.may_end(path[3]),
            entities.all(|entity| crate::corpus::Scheme::Bioes.is_well_formed(&entity, &spelt)),
            "{spelt:?}"
        );
    }
}

#[test]
fn tags_of_any_scheme_and_order_come_back_as_iob2() {
    let set =
        |names: &str| TagSet::from_names(&Vec::from_iter(names.split(' ').map(str::to_owned)));
    let respelt = |names: &str, path: &[usize]| {
        let tags = set(names).unwrap();
        let spelt = tags.to_iob2(path.iter().map(|&tag| tags.tag(tag).clone()).collect());
        Vec::from_iter(spelt.iter().map(ToString::to_string)).join(" ")
    };
    assert_eq!(
        respelt("U-PER L-PER B-PER O", &[0, 2, 1, 3]),
        "B-PER B-PER I-PER O"
    );
    assert_eq!(respelt("O PER LOC", &[1, 1, 2]), "B-PER I-PER B-LOC");
    assert_eq!(respelt("I-PER O B-PER", &[1, 0]), "O I-PER");
    assert_eq!(
        respelt("O B-PER M-PER E-PER", &[1, 2, 3]),
        "B-PER I-PER I-PER"
    );
    for names in [
        "LABEL_0 LABEL_1",
        "O B-PER B-PER",
        "O B-PER X",
        "O PER [PAD]",
        "O B_PER",
        "O PER-I",
        "O B I",
    ] {
        assert_eq!(set(names), None, "{names}");
    }
}
