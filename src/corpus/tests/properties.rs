//! Seeded random corpora: no panic, and no word or entity lost.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{outline, parse, parse_with};
use crate::corpus::{
    Corpus, Document, Entity, Prediction, Sentence, Splitter, Tag, Word, check_corpus,
    is_predictions, to_conll, to_jsonl, write_predictions,
};
use crate::score::{Rule, score_corpus, score_files};

const CASES: u64 = 300;

/// Words that look like some format's own marks.
const WORDS: &[&str] = &[
    "Mira", "Zoë", "東京", "🙂", "\u{a0}", "\u{200b}", "#", "#Oslo", "=", "\"", "\"\"", "\"a\"",
    ",", "a,O", ";", "|", "{", "[", "O", "o", "B-PER", "1", "2", "word", "tag", "newdoc", "U.S.",
    ".", "!",
];

fn word(rng: &mut ChaCha8Rng) -> &'static str {
    WORDS.choose(rng).unwrap()
}

fn label(rng: &mut ChaCha8Rng) -> String {
    ["PER", "home-city"].choose(rng).unwrap().to_string()
}

fn random_corpus(rng: &mut ChaCha8Rng) -> Corpus {
    let sentence = |rng: &mut ChaCha8Rng| {
        let (mut words, mut entities) = (Vec::new(), Vec::new());
        for _ in 0..rng.random_range(1..5) {
            let (start, label) = (words.len(), label(rng));
            for _ in 0..rng.random_range(1..3) {
                let text = word(rng).to_owned();
                words.push(Word { text, line: 1 });
            }
            let end = words.len();
            entities.extend(rng.random_bool(0.4).then_some(Entity { start, end, label }));
        }
        Sentence::new(words, entities).unwrap()
    };
    let documents_known = rng.random_bool(0.5);
    let mut documents = Vec::new();
    for _ in 0..rng.random_range(1..4) {
        let length = if documents_known {
            rng.random_range(1..3)
        } else {
            1
        };
        documents.push(Document::new((0..length).map(|_| sentence(rng)).collect()));
    }
    Corpus {
        name: "random".to_owned(),
        documents,
        documents_known,
        warnings: Vec::new(),
    }
}

fn to_csv(corpus: &Corpus, delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    writer
        .write_record(["doc", "sentence", "word", "tag"])
        .unwrap();
    for (number, document) in corpus.documents.iter().enumerate() {
        let doc = if corpus.documents_known {
            number.to_string()
        } else {
            String::new()
        };
        for (index, sentence) in document.sentences.iter().enumerate() {
            let id = format!("{number}.{index}");
            for (word, tag) in sentence.words().iter().zip(sentence.tags()) {
                writer
                    .write_record([&doc, &id, &word.text, &tag.to_string()])
                    .unwrap();
            }
        }
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

/// Random spans may happen to fit better when counted another way.
fn parse_as_it_is(text: &str) -> Corpus {
    super::parse_with(r#""trust_offsets": true"#, text).unwrap()
}

/// One text with spans anywhere in it, as a line of JSON.
fn random_text(rng: &mut ChaCha8Rng, spans_overlap: bool) -> String {
    let mut text = "Mira ".to_owned();
    for _ in 0..rng.random_range(1..12) {
        text += word(rng);
        text += ["", " ", " ", ". ", "\r\n", "\n\n"].choose(rng).unwrap();
    }
    let length = text.chars().count();
    let mut edges: Vec<usize> = (0..6).map(|_| rng.random_range(0..=length)).collect();
    if !spans_overlap {
        edges.sort();
    }
    let span = |pair: &[usize]| json!([pair.iter().min(), pair.iter().max(), label(rng)]);
    let spans: Vec<_> = edges.chunks(2).map(span).collect();
    format!("{}\n", json!({"text": text, "spans": spans}))
}

#[test]
fn words_and_entities_survive_every_format() {
    for seed in 0..CASES {
        let corpus = random_corpus(&mut ChaCha8Rng::seed_from_u64(seed));
        let conll = to_conll(&corpus).unwrap();
        let csv = [b',', b';'].map(|delimiter| to_csv(&corpus, delimiter));
        for text in csv.into_iter().chain([conll, to_jsonl(&corpus).unwrap()]) {
            let read = parse_with("", &text).map(|read| outline(&read));
            let read = read.map_err(|error| error.to_string());
            assert_eq!(read, Ok(outline(&corpus)), "seed {seed}:\n{text}");
        }
    }
}

#[test]
fn raw_text_loses_no_letter_and_no_span() {
    for seed in 0..CASES {
        let corpus = parse_as_it_is(&random_text(&mut ChaCha8Rng::seed_from_u64(seed), true));
        let left_out = ["empty-span", "repeated-span"];
        let warned = |codes: &[&str]| {
            let warnings = corpus.warnings.iter();
            warnings.filter(|it| codes.contains(&it.code)).count()
        };
        let gold: usize = corpus.entity_counts().values().sum();
        assert_eq!(gold + warned(&left_out), 3, "seed {seed}");
        let trained: usize = corpus.sentences().map(|it| it.entities().len()).sum();
        assert_eq!(trained, gold, "seed {seed}");

        let letters = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '\u{200b}', "");
        let words = corpus.sentences().flat_map(Sentence::words);
        let joined: String = words.map(|word| word.text.as_str()).collect();
        let text = corpus.documents[0].raw_text().unwrap().text();
        assert_eq!(letters(&joined), letters(text), "seed {seed}");
        assert_eq!(
            parse(&to_jsonl(&corpus).unwrap()).documents,
            corpus.documents
        );
    }
}

#[test]
fn written_predictions_score_as_the_spans_did() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for seed in 0..CASES {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let read = parse_as_it_is(&random_text(rng, false));
        let corpus = read.for_evaluation(&Splitter::default());
        let mut or_noise = |tag: Tag| match rng.random_range(0..6) {
            0 => Tag::Inside(label(rng)),
            1 => Tag::Begin(label(rng)),
            _ => tag,
        };
        let predicted: Vec<_> = corpus
            .sentences()
            .map(|sentence| Vec::from_iter(sentence.tags().into_iter().map(&mut or_noise)))
            .map(|tags| Prediction::from_tags(&tags))
            .collect();
        let scores = score_corpus(&corpus, &predicted, Rule::Conlleval);
        assert_eq!(
            scores.overall.gold,
            read.entity_counts().values().sum::<usize>()
        );
        std::fs::write(file.path(), write_predictions(&corpus, &predicted)).unwrap();
        let from_file = score_files(
            file.path(),
            None,
            &Default::default(),
            None,
            Rule::Conlleval,
        );
        assert_eq!(from_file.unwrap(), scores, "seed {seed}");
    }
}

#[test]
fn nested_and_crossing_entities_survive_converting_and_scoring() {
    let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    let entities =
        |corpus: &Corpus| Vec::from_iter(corpus.sentences().map(|it| it.entities().to_vec()));
    let (mut nested, mut crossing) = (0, 0);
    for seed in 0..CASES {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let gold = if seed % 2 == 0 {
            parse_as_it_is(&random_text(rng, true))
        } else {
            let flat = random_corpus(rng);
            with_more_entities(&flat, rng)
        };
        nested += gold.overlaps().nested;
        crossing += gold.overlaps().crossing;
        for text in [to_conll(&gold).unwrap(), to_jsonl(&gold).unwrap()] {
            assert_eq!(
                entities(&parse_as_it_is(&text)),
                entities(&gold),
                "seed {seed}:\n{text}"
            );
        }

        let corpus = gold.for_evaluation(&Splitter::default());
        let found = with_more_entities(&corpus, rng);
        let predict = |entity| Prediction {
            entity,
            score: 1.0,
            is_well_formed: true,
        };
        let predicted = entities(&found)
            .into_iter()
            .map(|it| it.into_iter().map(predict).collect());
        let predicted: Vec<Vec<Prediction>> = predicted.collect();
        let written = write_predictions(&corpus, &predicted);
        assert!(is_predictions(&written), "seed {seed}:\n{written}");
        for rule in [Rule::Conlleval, Rule::Strict] {
            let expected = score_corpus(&corpus, &predicted, rule);
            let score =
                |second| score_files(files[0].path(), second, &Default::default(), None, rule);
            std::fs::write(&files[0], &written).unwrap();
            assert_eq!(score(None).unwrap(), expected, "seed {seed}:\n{written}");
            if !gold.has_raw_text() {
                std::fs::write(&files[0], to_conll(&gold).unwrap()).unwrap();
                std::fs::write(&files[1], to_jsonl(&found).unwrap()).unwrap();
                assert_eq!(
                    score(Some(files[1].path())).unwrap(),
                    expected,
                    "seed {seed}"
                );
            }
        }
    }
    assert!(nested > 100 && crossing > 100, "{nested} and {crossing}");
}

/// With most of its entities, and a few more anywhere in each sentence.
fn with_more_entities(corpus: &Corpus, rng: &mut ChaCha8Rng) -> Corpus {
    let mut corpus = corpus.clone();
    for sentence in corpus.documents.iter_mut().flat_map(|it| &mut it.sentences) {
        let (words, mut entities) = (sentence.words().to_vec(), sentence.entities().to_vec());
        entities.retain(|_| rng.random_bool(0.8));
        for _ in 0..rng.random_range(0..4) {
            let start = rng.random_range(0..words.len());
            let (end, label) = (rng.random_range(start + 1..=words.len()), label(rng));
            entities.push(Entity { start, end, label });
        }
        *sentence = Sentence::new(words, entities).unwrap();
    }
    corpus
}

#[test]
fn damage_never_panics() {
    for seed in 0..CASES {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let corpus = random_corpus(rng);
        for text in [
            to_conll(&corpus).unwrap(),
            to_jsonl(&corpus).unwrap(),
            to_csv(&corpus, b','),
            to_csv(&corpus, b'\t'),
            random_text(rng, true),
        ] {
            let mut chars: Vec<char> = text.chars().collect();
            let marks: Vec<char> = "\n\r\t ,\"[]{}#-9é\u{feff}".chars().collect();
            for _ in 0..rng.random_range(1..4) {
                let start = rng.random_range(0..=chars.len());
                let end = chars.len().min(start + [0, 1, 5, 999].choose(rng).unwrap());
                chars.splice(start..end, marks.choose(rng).copied());
            }
            for format in ["auto", "conll", "csv", "tsv", "json"] {
                let fields = format!(r#""input_format": "{format}""#);
                match parse_with(&fields, &String::from_iter(&chars)) {
                    Ok(corpus) => drop(check_corpus(&corpus)),
                    Err(error) => assert!(error.hint().is_some(), "seed {seed}"),
                }
            }
        }
    }
}
