//! Going on from a trained tagger.

use std::path::Path;

use tempfile::tempdir;

use super::runs::{cpu, load};
use crate::backend::to_host;
use crate::config::{Config, Layer};
use crate::corpus::{Corpus, Entity, Sentence};
use crate::hub::ModelFiles;
use crate::model::{Loader, Network, Start};
use crate::monitor::Monitor;
use crate::score::{Rule, Scores, score_corpus};
use crate::seed::Seed;
use crate::tagger::open_weights;
use crate::testing::{fixture, fixture_corpus};
use crate::train::{Data, Record, Run, RunFolder, extension_settings, train};

const LEARN: &str = "data.train=unread train.epochs=30 train.lr=5e-3 train.head_lr_factor=3 \
    train.batch_words=40 train.case_augmentation=0 train.mention_replacement=0";

/// The fixtures' corpus, annotated for `types` only.
fn annotated_for(types: &[&str]) -> Corpus {
    let mut corpus = fixture_corpus();
    for sentence in corpus.documents.iter_mut().flat_map(|it| &mut it.sentences) {
        let mut entities = sentence.entities().to_vec();
        entities.retain(|entity: &Entity| types.contains(&&*entity.label));
        *sentence = Sentence::new(sentence.words().to_vec(), entities).unwrap();
    }
    corpus
}

fn config(start: Layer, changes: &str) -> Config {
    let changes = Vec::from_iter(LEARN.split(' ').chain(changes.split_whitespace()));
    let changes = Layer::assignments(&changes).unwrap();
    Config::default().layered(&[start, changes]).unwrap()
}

fn encoder(folder: &Path) -> Layer {
    Layer::path("model.encoder", folder)
}

fn extension(folder: &Path) -> Layer {
    extension_settings(folder.to_str().unwrap(), &Monitor::silent()).unwrap()
}

/// It is trained on `parts`, and dev is the first of them.
fn data(config: &Config, parts: &[&[&str]]) -> Data {
    let join = |parts: &[&[&str]]| Corpus::join(parts.iter().map(|it| annotated_for(it)).collect());
    Data::new(config, join(parts), Some(join(&parts[..1])), None).unwrap()
}

fn fit(config: &Config, types: &[&str], folder: &Path) -> Record {
    let folder = RunFolder::claim(folder, false).unwrap();
    train(
        config,
        data(config, &[types]),
        folder,
        &cpu(1),
        &Monitor::silent(),
    )
    .unwrap()
}

fn prepare(config: &Config, parts: &[&[&str]], folder: &Path) -> Run {
    let folder = RunFolder::claim(folder, false).unwrap();
    Run::prepare(
        config,
        data(config, parts),
        folder,
        &cpu(1),
        &Monitor::silent(),
    )
    .unwrap()
}

fn score(folder: &Path, types: &[&str]) -> Scores {
    let gold = annotated_for(types);
    let mut found = load(folder)
        .tag(&gold.documents, &Monitor::silent())
        .unwrap();
    for sentence in &mut found {
        sentence.retain(|it| types.contains(&&*it.entity.label));
    }
    score_corpus(&gold, &found, Rule::Conlleval)
}

#[test]
fn every_head_learns_a_new_type_and_keeps_those_that_the_new_data_does_not_annotate() {
    for head in ["softmax", "crf", "span"] {
        let [old, new] = [(); 2].map(|()| tempdir().unwrap());
        let settings = format!("model.head={head} context.mode=sentence model.pooling=last");
        let first = config(encoder(&fixture("softmax")), &settings);
        fit(&first, &["ORG", "PER"], old.path());
        let before = score(old.path(), &["ORG", "PER"]).overall.f1;
        assert!(before > 0.8, "{head}: {before}");

        // The new type sorts first, so every old row has to move.
        let record = fit(&config(extension(old.path()), ""), &["LOC"], new.path());
        let kept = &record.identity().config;
        assert_eq!(
            (kept.model.head, kept.model.pooling),
            (first.model.head, first.model.pooling)
        );
        assert_eq!(kept.context, first.context);
        let [added, after] = [&["LOC"][..], &["ORG", "PER"]].map(|types| score(new.path(), types));
        assert!(
            added.overall.f1 > 0.8 && after.overall.f1 > before - 0.1,
            "{head}: {added:?} {after:?}"
        );
        // Dev annotates only the new type, so the old ones are not counted against the model.
        assert_eq!(record.dev.unwrap().overall, added.overall);
    }
}

#[test]
fn a_head_starts_with_the_rows_of_the_types_that_it_shares_with_its_encoder() {
    let (folder, old) = (tempdir().unwrap(), fixture("crf"));
    let run = prepare(
        &config(encoder(&old), "model.head=crf"),
        &[&["MISC", "PER"]],
        folder.path(),
    );
    let files = open_weights(&ModelFiles::local(&old, &[]).unwrap(), true).unwrap();
    let device = Default::default();
    let loader = Loader::<burn::backend::NdArray>::new(&files, &device).keeping(&run.kept);
    let start = Start::Pretrained(Seed::new(0));
    let tensors = Network::load(loader, run.spec.network().unwrap(), start)
        .unwrap()
        .tensors();
    let new = |name: &str| {
        to_host(
            tensors
                .iter()
                .find(|it| it.name == name)
                .unwrap()
                .values
                .clone(),
        )
    };
    let old = |name: &str, shape: &[usize]| {
        files
            .iter()
            .find_map(|it| it.read(name, shape).ok())
            .unwrap()
    };

    // The old tags are O and then those of LOC, MISC, ORG and PER.
    let rows = [0, 3, 4, 7, 8];
    let (weight, bias) = (
        old("classifier.weight", &[9, 24]),
        old("classifier.bias", &[9]),
    );
    assert_eq!(
        new("classifier.weight"),
        rows.map(|row| &weight[24 * row..][..24]).concat()
    );
    assert_eq!(new("classifier.bias"), rows.map(|row| bias[row]));
    let steps = old("crf.transitions", &[9, 9]);
    assert_eq!(
        new("crf.transitions"),
        rows.map(|from| rows.map(|to| steps[9 * from + to]))
            .concat()
    );
}

#[test]
fn stand_ins_fill_only_the_types_that_a_file_lacks_and_give_way_to_its_annotations() {
    let [old, new] = [(); 2].map(|()| tempdir().unwrap());
    fit(
        &config(encoder(&fixture("softmax")), ""),
        &["ORG", "PER"],
        old.path(),
    );
    let parts: [&[&str]; 2] = [&["LOC", "ORG", "PER"], &["LOC", "PER"]];
    let run = prepare(&config(extension(old.path()), ""), &parts, new.path());
    let completed = run.with_stand_ins(&cpu(1)).unwrap().unwrap();
    let (whole, partial) = completed.split_at(completed.len() / 2);
    assert_eq!(whole, &run.data.train.documents[..whole.len()]);

    let mut added = 0;
    let partial = partial.iter().flat_map(|document| &document.sentences);
    for (completed, given) in partial.zip(annotated_for(parts[1]).sentences()) {
        let (stand_ins, rest): (Vec<_>, Vec<_>) = completed
            .entities()
            .iter()
            .cloned()
            .partition(|it| it.label == "ORG");
        assert_eq!(rest, given.entities());
        assert_eq!(completed.outer_entities().len(), completed.entities().len());
        added += stand_ins.len();
    }
    assert!(added > 0);
}

#[test]
fn only_a_model_that_has_read_other_cases_goes_on_reading_them_even_without_its_record() {
    for (share, usual) in [(0.5, 0.3), (0.0, 0.0)] {
        let old = tempdir().unwrap();
        let settings = format!("train.epochs=1 train.case_augmentation={share}");
        let first = config(encoder(&fixture("softmax")), &settings);
        fit(&first, &["PER"], old.path());
        let extended = || {
            let layers = [extension(old.path()), Layer::path("data.train", old.path())];
            Config::default().layered(&layers).unwrap()
        };
        assert_eq!(extended().train.case_augmentation, share);

        std::fs::remove_file(old.path().join("run.json")).unwrap();
        assert_eq!(extended().train.case_augmentation, usual);
    }
}

#[test]
fn an_extended_model_keeps_its_threshold() {
    let [old, new] = [(); 2].map(|()| tempdir().unwrap());
    let settings = "train.epochs=1 train.threshold=0.25";
    fit(
        &config(encoder(&fixture("softmax")), settings),
        &["PER"],
        old.path(),
    );
    let run = prepare(&config(extension(old.path()), ""), &[&["LOC"]], new.path());
    assert_eq!(run.spec.manifest.threshold, Some(0.25));
}
