//! A folder with a document in each file.

use std::path::{Path, PathBuf};

use super::Source;
use super::formats::{Input, brat};
use super::problems::Problems;
use super::text::MOST_BYTES;
use crate::corpus::splits::{entries, is_data_file, refuse_splits};
use crate::corpus::{Document, ReadOptions, Warning};
use crate::error::Result;

pub fn read(dir: &Path, options: &ReadOptions) -> Result<(Vec<Document>, Problems)> {
    refuse_splits(dir)?;
    let mut all = Problems::new(dir.display().to_string(), options.skip_bad_lines);
    let mut paths = entries(dir)?;
    let is_brat = |path: &PathBuf| brat::annotations_of(path).is_some();
    let has_brat = paths.iter().any(is_brat);
    // A text is read with its `.ann` file.
    paths.retain(|path| !brat::is_text(path) || !is_brat(path));

    let (mut documents, mut pairs) = (Vec::new(), Vec::new());
    let mut bytes_left = MOST_BYTES;
    for path in paths {
        if all.is_full() {
            break;
        }
        let skipped = |why| Warning::about_file("skipped-file", &path.display().to_string(), why);
        if !is_data_file(&path) && !is_brat(&path) {
            all.warnings
                .push(skipped("is not a data file; passed over"));
            continue;
        }
        if has_brat && brat::is_text(&path) {
            all.warnings.push(skipped(
                "has no `.ann` file, so was never annotated; passed over",
            ));
            continue;
        }
        let source = Source::read_up_to(bytes_left, &path, options)?;
        bytes_left = bytes_left.saturating_sub(source.input.len());
        match source.input {
            Input::Text(text) if text.trim().is_empty() && source.problems.faults.is_empty() => {
                all.warnings.push(skipped("is empty; passed over"));
            }
            Input::Brat(pair) => {
                pairs.extend(pair);
                all.faults.extend(source.problems.faults);
            }
            _ => {
                let name = Some(source.name().to_owned());
                let part = read_part(source, &mut all).into_iter();
                documents.extend(part.map(|document| Document {
                    file: name.clone(),
                    ..document
                }));
            }
        }
    }
    if !pairs.is_empty() {
        // Together, since only the whole collection shows how far its annotators got.
        let source = Source {
            input: Input::Brat(pairs),
            options,
            problems: Problems::new(&all.file, options.skip_bad_lines),
        };
        documents.extend(read_part(source, &mut all));
    }
    if documents.is_empty() && all.faults.is_empty() {
        let hint = "name a file, or a folder of files that end in `.conll`, `.txt`, `.jsonl` or \
            the like; folders inside it are not read";
        all.fault("no-words", None, "holds no data files", hint);
    }
    Ok((documents, all))
}

fn read_part(mut source: Source, all: &mut Problems) -> Vec<Document> {
    source.problems.size = all.size;
    let (documents, _, problems) = source.into_documents(true);
    all.size = problems.size;
    all.warnings.extend(problems.warnings);
    all.faults.extend(problems.faults);
    documents
}
