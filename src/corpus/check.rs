//! What to know about a corpus before hours of training go into it.

use std::collections::BTreeMap;

use super::canonical::compare_with_canonical;
use super::{Corpus, Warning, counted};

/// Every warning about one file, the reader's first.
pub fn check_corpus(corpus: &Corpus) -> Vec<Warning> {
    let mut warnings = corpus.warnings.clone();
    if corpus.entity_counts().is_empty() {
        let message = "has no entities: every tag in its last column is `O`";
        warnings.push(Warning::about_file("no-entities", &corpus.name, message));
    }
    warnings.extend(compare_with_canonical(corpus));
    warnings
}

/// The warnings that depend on a file's role. [`check_corpus`] gives the rest.
pub fn check_splits(train: &Corpus, dev: Option<&Corpus>, test: Option<&Corpus>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for held_out in [dev, test].into_iter().flatten() {
        warnings.extend(unseen_types(train, held_out));
    }
    if let Some(dev) = dev
        && dev.entity_counts().is_empty()
    {
        let message = "with no entities, dev F1 is always 0 and cannot pick a checkpoint";
        warnings.push(Warning::about_file(
            "dev-without-entities",
            &dev.name,
            message,
        ));
    }
    warnings
}

fn unseen_types(train: &Corpus, held_out: &Corpus) -> Vec<Warning> {
    let seen = train.entity_counts();
    let mut lines_by_type: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for sentence in held_out.sentences() {
        for entity in sentence.entities() {
            if !seen.contains_key(&entity.label) {
                let line = sentence.words()[entity.start].line;
                lines_by_type.entry(&entity.label).or_default().push(line);
            }
        }
    }
    let warn = |(label, lines): (&str, Vec<usize>)| {
        let message = format!(
            "the type `{label}` is not in {}, so its {} here will count as missed",
            train.name,
            counted(lines.len(), "mention"),
        );
        Warning::about_file("unseen-type", &held_out.name, message).at_line(lines[0])
    };
    lines_by_type.into_iter().map(warn).collect()
}
