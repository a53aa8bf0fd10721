//! From words with tags to a [`Corpus`], noting what had to be repaired or assumed.

use std::path::Path;

use super::{
    Corpus, Document, Scheme, Sentence, Table, TaggedSentence, Warning, counted,
    entities_from_tags, quoted,
};
use crate::error::{Error, ErrorKind, Result};

/// Above the longest sentence in the CoNLL-2002 and CoNLL-2003 corpora, which has 1,238 words.
const LONG_SENTENCE_WORDS: usize = 2000;

/// How many warnings of one kind name their line before the rest are only counted.
const MOST_LISTED: usize = 5;

/// What a file cannot say about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// A tag outside a named scheme is an error.
    pub scheme: Scheme,
    /// Whether a file with no document markers is one running text.
    pub run_on: bool,
}

impl Corpus {
    /// Reads a CoNLL column file.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        Self::from_table(Table::read(path, options.scheme)?, options)
    }

    /// Reads the text of a CoNLL column file, which messages call `name`.
    pub fn parse(name: &str, text: &str, options: &ReadOptions) -> Result<Self> {
        Self::from_table(Table::parse(name, text, options.scheme)?, options)
    }

    fn from_table(table: Table<1>, options: &ReadOptions) -> Result<Self> {
        let documents_known = table.has_document_markers || options.run_on;
        let mut warnings = Vec::new();
        if !documents_known {
            let message = "has no -DOCSTART- lines, so its documents are unknown and each \
                sentence stands alone; if the sentences run on, set `data.run_on = true`";
            warnings.push(Warning::about_file("no-documents", &table.name, message));
        }
        warnings.extend(first_few(repaired_tags(&table, options.scheme)));
        warnings.extend(first_few(long_sentences(&table)));

        let mut documents: Vec<Document> = Vec::new();
        for tagged in table.sentences {
            let continues = documents_known && !tagged.follows_document_marker;
            let sentence = Sentence::new(tagged.words, entities_from_tags(&tagged.tags[0]))
                .map_err(|bad| Error::new(ErrorKind::Data, format!("{}: {bad}", table.name)))?;
            match documents.last_mut() {
                Some(document) if continues => document.sentences.push(sentence),
                _ => documents.push(Document {
                    sentences: vec![sentence],
                }),
            }
        }
        Ok(Self {
            name: table.name,
            documents,
            documents_known,
            warnings,
        })
    }
}

fn repaired_tags(table: &Table<1>, named: Scheme) -> Vec<Warning> {
    let scheme = match named {
        Scheme::Auto => Scheme::detect(table.column(0)),
        named => named,
    };
    let mut warnings = Vec::new();
    for TaggedSentence {
        words,
        tags: [tags],
        ..
    } in &table.sentences
    {
        for entity in entities_from_tags(tags) {
            // A needless `B-` has only one reading, and CoNLL-2003's own train file has two.
            let harmless = scheme == Scheme::Iob1 && Scheme::Iob2.is_well_formed(&entity, tags);
            if harmless || scheme.is_well_formed(&entity, tags) {
                continue;
            }
            let span = &words[entity.start..entity.end];
            let text: Vec<&str> = span.iter().map(|word| word.text.as_str()).collect();
            let message = format!(
                "the tags of {} break the {scheme} scheme; read as one {} entity",
                quoted(&text.join(" ")),
                entity.label,
            );
            let warning = Warning::about_file("repaired-tags", &table.name, message);
            warnings.push(warning.at_line(span[0].line));
        }
    }
    warnings
}

fn long_sentences(table: &Table<1>) -> Vec<Warning> {
    let sentences = table.sentences.iter().map(|sentence| &sentence.words);
    sentences
        .filter(|words| words.len() > LONG_SENTENCE_WORDS)
        .map(|words| {
            let message = format!(
                "a sentence of {} words starts here; a blank line should end each sentence",
                words.len()
            );
            Warning::about_file("long-sentence", &table.name, message).at_line(words[0].line)
        })
        .collect()
}

/// Keeps a badly damaged file from burying its other warnings.
fn first_few(mut warnings: Vec<Warning>) -> Vec<Warning> {
    if warnings.len() > MOST_LISTED + 1 {
        let rest = counted(warnings.len() - MOST_LISTED, "more place");
        warnings.truncate(MOST_LISTED + 1);
        warnings[MOST_LISTED].message = format!("the same in {rest}, from this line on");
    }
    warnings
}
