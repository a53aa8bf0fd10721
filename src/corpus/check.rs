//! What to know about a corpus before hours of training go into it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::canonical::compare_with_canonical;
use super::repeats::{labelled_two_ways, shared_sentences};
use super::{Corpus, Warning, counted};

/// Every warning about one corpus, the reader's first. [`summarize`](super::summarize) shortens
/// the list.
pub fn check_corpus(corpus: &Corpus) -> Vec<Warning> {
    let mut warnings = corpus.warnings.clone();
    if corpus.entity_counts().is_empty() && !corpus.documents.is_empty() {
        let message = "has no entities";
        warnings.push(Warning::about_file("no-entities", &corpus.name, message));
    }
    warnings.extend(compare_with_canonical(corpus));
    warnings.extend(types_differing_in_case(corpus));
    warnings.extend(labelled_two_ways(corpus));
    warnings
}

/// The warnings that depend on a file's role. [`check_corpus`] gives the rest.
pub fn check_splits(train: &Corpus, dev: Option<&Corpus>, test: Option<&Corpus>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut earlier = vec![train];
    for held_out in [dev, test].into_iter().flatten() {
        warnings.extend(unseen_types(train, held_out));
        warnings.extend(shared_sentences(&earlier, held_out));
        earlier.push(held_out);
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

/// How often a type occurs, and where it first does.
struct Usage<'a> {
    count: usize,
    file: &'a str,
    line: usize,
}

fn types(corpus: &Corpus) -> BTreeMap<&str, Usage<'_>> {
    let mut types = BTreeMap::new();
    for document in &corpus.documents {
        let file = corpus.file_of(document);
        for (label, line) in document.mentions() {
            let count = 0;
            let first = Usage { count, file, line };
            types.entry(label).or_insert(first).count += 1;
        }
    }
    types
}

/// Each type in lower case, with its commonest spelling.
fn usual_spellings<'a>(types: &BTreeMap<&'a str, Usage>) -> HashMap<String, &'a str> {
    let mut commonest_first: Vec<_> = types.iter().collect();
    commonest_first.sort_by_key(|(_, usage)| Reverse(usage.count));
    let mut spellings = HashMap::new();
    for (&label, _) in commonest_first {
        spellings.entry(label.to_lowercase()).or_insert(label);
    }
    spellings
}

fn types_differing_in_case(corpus: &Corpus) -> Vec<Warning> {
    let types = types(corpus);
    let spellings = usual_spellings(&types);
    let warn = |(&label, usage): (&&str, &Usage)| {
        let usual = spellings[&label.to_lowercase()];
        (usual != label).then(|| {
            let message = format!(
                "the type `{label}` ({}) differs from `{usual}` only in case; they count as two",
                counted(usage.count, "mention"),
            );
            Warning::about_file("type-case", usage.file, message).at_line(usage.line)
        })
    };
    types.iter().filter_map(warn).collect()
}

fn unseen_types(train: &Corpus, held_out: &Corpus) -> Vec<Warning> {
    let seen = types(train);
    let spellings = usual_spellings(&seen);
    let warn = |(label, usage): (&str, Usage)| {
        let mut message = format!(
            "the type `{label}` is not in {}, so its {} here will count as missed",
            train.name,
            counted(usage.count, "mention"),
        );
        if let Some(usual) = spellings.get(&label.to_lowercase()) {
            message += &format!("; `{usual}` there differs from it only in case");
        }
        Warning::about_file("unseen-type", usage.file, message).at_line(usage.line)
    };
    let types = types(held_out).into_iter();
    types
        .filter(|(label, _)| !seen.contains_key(label))
        .map(warn)
        .collect()
}
