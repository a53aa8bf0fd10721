use serde_json::json;

use super::*;
use crate::baseline::likelihood::forward_backward;
use crate::corpus::{Corpus, ReadOptions};
use crate::testing::corpus;

const FITTING: Fitting = Fitting {
    l1: 0.1,
    l2: 0.1,
    iterations: 20,
};
const TEXT: &str = "Mira/B-PER Okafor/I-PER flew to Oslo/B-LOC | Lima/B-LOC is far";

/// What `tests/fixtures/baselines/make.py` writes.
#[derive(Deserialize)]
struct Reference {
    awkward: Vec<String>,
    features: Vec<String>,
    training_sentences: usize,
    l1: f64,
    l2: f64,
    objective: f64,
    words: Vec<String>,
    marginals: HashMap<String, Vec<f64>>,
}

fn reference() -> Reference {
    serde_json::from_str(include_str!(
        "../../../tests/fixtures/baselines/reference.json"
    ))
    .unwrap()
}

fn sample() -> (Corpus, TagSet) {
    let text = include_str!("../../../sample/train.conll");
    let corpus = Corpus::parse("sample", text, &ReadOptions::default()).unwrap();
    let tags = TagSet::of_types(corpus.entity_counts().into_keys());
    (corpus, tags)
}

fn tags() -> TagSet {
    TagSet::of_types(["LOC", "PER"].map(str::to_owned))
}

fn learn(text: &str, fitting: Fitting) -> Result<FeatureCrf> {
    let corpus = corpus(text);
    FeatureCrf::learn(
        &Vec::from_iter(corpus.sentences()),
        &tags(),
        fitting,
        |_, _| Ok(()),
    )
}

fn borrowed(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

/// `[words, tags]`
fn marginals(crf: &FeatureCrf, words: &[&str], tags: &TagSet) -> Vec<f64> {
    let exp = |scores: &[f32]| Vec::from_iter(scores.iter().map(|&it| f64::from(it).exp()));
    let (potentials, steps) = (exp(&crf.scores(words)), exp(crf.transitions()));
    forward_backward(&potentials, &steps, tags.len(), &mut vec![0.0; steps.len()]).1
}

#[test]
fn the_features_are_those_of_the_python_peer() {
    let reference = reference();
    let mut features = vec![Vec::new(); reference.awkward.len()];
    for_each_feature(&borrowed(&reference.awkward), |word, name| {
        features[word].push(name.to_owned())
    });
    assert_eq!(
        Vec::from_iter(features.iter().map(|it| it.join(" "))),
        reference.features
    );
}

#[test]
fn it_reaches_the_loss_and_the_marginals_of_crfsuite() {
    let (reference, (corpus, tags)) = (reference(), sample());
    let sentences = Vec::from_iter(corpus.sentences().take(reference.training_sentences));
    let words: usize = sentences.iter().map(|it| it.words().len()).sum();
    let fitting = Fitting {
        l1: reference.l1,
        l2: reference.l2,
        iterations: 150,
    };
    let mut objective = f64::NAN;
    let crf = FeatureCrf::learn(&sentences, &tags, fitting, |_, loss| {
        objective = loss * words as f64;
        Ok(())
    })
    .unwrap();
    assert!(
        (objective / reference.objective - 1.0).abs() < 1e-4,
        "{objective}"
    );

    let marginals = marginals(&crf, &borrowed(&reference.words), &tags);
    for (word, row) in marginals.chunks(tags.len()).enumerate() {
        for (ours, name) in row.iter().zip(tags.names()) {
            let theirs = reference.marginals[&name][word];
            assert!(
                (ours - theirs).abs() < 5e-3,
                "{word} {name}: {ours}, {theirs}"
            );
        }
    }
}

#[test]
fn the_saved_model_is_the_same_on_any_number_of_threads_and_reads_back() {
    let (corpus, tags) = sample();
    let sentences = Vec::from_iter(corpus.sentences().take(40));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| FeatureCrf::learn(&sentences, &tags, FITTING, |_, _| Ok(())).unwrap())
    });
    let saved = serde_json::to_string(&one).unwrap();
    assert_eq!(saved, serde_json::to_string(&three).unwrap());
    let read: FeatureCrf = serde_json::from_str(&saved).unwrap();
    assert!(read == one && read.fits(&tags));
    assert!(
        read.weights
            .values()
            .all(|it| !it.is_empty() && it.iter().all(|it| it.1 != 0.0))
    );
}

#[test]
fn it_learns_its_sentences_with_either_penalty_or_none() {
    for (l1, l2) in [(0.0, 0.0), (0.1, 0.0), (0.0, 0.1)] {
        let crf = learn(
            TEXT,
            Fitting {
                l1,
                l2,
                iterations: 1000,
            },
        )
        .unwrap();
        assert!(crf.fits(&tags()));
        let marginals = marginals(&crf, &["Mira", "Okafor", "flew", "to", "Oslo"], &tags());
        for (row, gold) in marginals.chunks(tags().len()).zip([3, 4, 0, 0, 1]) {
            assert!(row[gold] > 0.5, "{l1} {l2}: {row:?}");
        }
    }
}

#[test]
fn an_overwhelming_penalty_leaves_no_weights() {
    for (l1, l2) in [(1e6, 0.0), (0.0, 1e300)] {
        let crf = learn(TEXT, Fitting { l1, l2, ..FITTING }).unwrap();
        assert_eq!(crf.scores(&["Oslo", ""]), [0.0; 10]);
    }
}

#[test]
fn an_error_from_the_listener_stops_it() {
    let corpus = corpus(TEXT);
    let mut heard = Vec::new();
    let stopped = FeatureCrf::learn(
        &Vec::from_iter(corpus.sentences()),
        &tags(),
        FITTING,
        |done, _| {
            heard.push(done);
            match done {
                3 => Err(Error::new(ErrorKind::Interrupted, "interrupted")),
                _ => Ok(()),
            }
        },
    );
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(heard, [1, 2, 3]);
}

#[test]
fn bad_penalties_and_bad_data_are_refused() {
    for (l1, l2) in [(-1.0, 0.0), (0.0, f64::NAN), (f64::INFINITY, 0.0)] {
        let error = learn(TEXT, Fitting { l1, l2, ..FITTING }).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Settings);
    }
    let unknown = learn("Acme/B-ORG", FITTING).unwrap_err();
    assert_eq!(
        unknown.to_string(),
        "`B-ORG` is not one of the model's tags"
    );
    let empty = FeatureCrf::learn(&[], &tags(), FITTING, |_, _| Ok(())).unwrap_err();
    assert_eq!(empty.kind(), ErrorKind::Data);
}

#[test]
fn a_damaged_one_does_not_fit_and_does_not_panic() {
    for (transitions, tag, weight) in [(0, 0, 1.0), (24, 0, 1.0), (25, 5, 1.0), (25, 0, 1e30)] {
        let saved =
            json!({"transitions": vec![0.0; transitions], "weights": {"bias": [[tag, weight]]}});
        let damaged: FeatureCrf = serde_json::from_value(saved).unwrap();
        assert!(!damaged.fits(&tags()));
        assert!(damaged.scores(&["a"]).len() <= tags().len());
    }
}
