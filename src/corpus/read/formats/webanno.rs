//! WebAnno TSV 3, as WebAnno and INCEpTION export it: one document, a token a line, and a column
//! for each feature of each layer.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::corpus::keys;
use crate::corpus::read::names::simplified;
use crate::corpus::read::problems::Problems;
use crate::corpus::read::spans::{self, Counting, Passage, Status, WrittenSpan};
use crate::corpus::read::{Contents, Reading, Refusal};
use crate::corpus::{Column, quoted};
use crate::message::message;

/// The token's id, its offsets and its text come first.
const FIRST_FEATURE: usize = 3;

const LINE_HINT: &str = "a token's line has its id, its offsets, its text and a cell for each \
    feature, between tabs; export the document again";

pub fn signature(sample: &str) -> bool {
    sample.trim_start().starts_with("#FORMAT=WebAnno TSV 3")
}

/// A feature of a span layer.
struct Feature<'a> {
    /// With its package.
    layer: &'a str,
    name: &'a str,
    column: usize,
}

impl Feature<'_> {
    fn layer_name(&self) -> &str {
        self.layer.rsplit('.').next().unwrap_or_default()
    }
}

fn features(text: &str) -> Vec<Feature<'_>> {
    let mut features = Vec::new();
    for line in text.lines().filter_map(|line| line.strip_prefix("#T_SP=")) {
        let (layer, names) = line
            .trim_end()
            .split_once('|')
            .unwrap_or((line.trim_end(), ""));
        // A layer with no features has one column all the same.
        for name in names.split('|') {
            let column = FIRST_FEATURE + features.len();
            features.push(Feature {
                layer,
                name,
                column,
            });
        }
    }
    features
}

fn token_lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let lines = (1..).zip(text.lines());
    let lines = lines.filter(|(_, line)| !line.starts_with('#') && !line.trim().is_empty());
    lines.map(|(number, line)| (number, line.trim_end_matches('\r').split('\t').collect()))
}

/// The feature that holds the types.
fn choose<'a>(text: &'a str, chosen: &Option<Column>) -> Result<Feature<'a>, Refusal> {
    let mut features = features(text);
    let shown = |it: &Feature| format!("{} ({} {})", it.column + 1, it.layer_name(), it.name);
    let listing = Vec::from_iter(features.iter().map(shown)).join(", ");
    let is_used = |it: &Feature| {
        let mut cells = token_lines(text).filter_map(|(_, cells)| cells.get(it.column).copied());
        cells.any(|cell| annotations(cell).any(|(label, _)| it.name.is_empty() || label != "*"))
    };
    let is_built_in = |it: &Feature| it.layer_name() == "NamedEntity" && it.name == "value";
    features.retain(|it| match chosen {
        Some(Column::Number(number)) => it.column + 1 == *number,
        Some(Column::Name(name)) => [it.name, it.layer_name()]
            .iter()
            .any(|it| simplified(it) == simplified(name)),
        None => {
            is_built_in(it)
                || !(it.layer.contains("dkpro")
                    || it.name.starts_with("ROLE_")
                    || it.name.contains('.'))
        }
    });
    if features.len() > 1 && features.iter().any(is_used) {
        features.retain(is_used);
    }
    if features.iter().any(is_built_in) {
        features.retain(is_built_in);
    }
    if features.len() != 1 {
        let what = format!(
            "has no one column of entities; its span columns are {}",
            if listing.is_empty() { "none" } else { &listing }
        );
        let hint = message!["choose one with ", keys::TAG_COLUMN];
        return Err(Refusal::new("ambiguous", what, hint));
    }
    Ok(features.remove(0))
}

/// Each value in a cell such as `PER[1]|LOC[2]`, with the id that joins it across tokens.
fn annotations(cell: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut is_escaped = false;
    let values = cell.split(move |c: char| {
        let is_bar = c == '|' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_bar
    });
    values.filter(|it| !matches!(*it, "" | "_")).map(|value| {
        let with_id = value.strip_suffix(']').and_then(|it| it.rsplit_once('['));
        match with_id.filter(|(_, id)| id.parse::<usize>().is_ok()) {
            Some((label, id)) => (label, Some(id)),
            None => (value, None),
        }
    })
}

fn unescaped(text: &str) -> String {
    let mut letters = text.chars();
    let mut plain = String::new();
    while let Some(c) = letters.next() {
        plain.push(match c {
            '\\' => match letters.next() {
                Some('t' | 'n' | 'r') => ' ',
                escaped => escaped.unwrap_or('\\'),
            },
            c => c,
        });
    }
    plain
}

/// One sentence, with offsets in UTF-16 units of the document.
#[derive(Default)]
struct Sentence<'a> {
    id: &'a str,
    line: usize,
    tokens: Vec<(Range<usize>, String)>,
    entities: Vec<WrittenSpan>,
    /// The place in `entities` of each id.
    ids: HashMap<&'a str, usize>,
    is_spoilt: bool,
}

impl<'a> Sentence<'a> {
    fn add(
        &mut self,
        cells: &[&'a str],
        line: usize,
        feature: &Feature,
        problems: &mut Problems,
    ) -> Option<()> {
        let (start, end) = cells.get(1)?.split_once('-')?;
        let offsets: Range<usize> = start.parse().ok()?..end.parse().ok()?;
        let cell = cells.get(feature.column)?.trim();
        // `1-3.1` is a part of the token `1-3`, on which an entity starts or ends.
        if !cells[0].contains('.') {
            self.tokens
                .push((offsets.clone(), unescaped(cells[2].trim_matches(' '))));
        }
        for (label, id) in annotations(cell) {
            let label = match label {
                "*" if feature.name.is_empty() => feature.layer_name().to_owned(),
                "*" => {
                    problems.warn("skipped-span", line, "a span has no label; left out");
                    continue;
                }
                label => unescaped(label),
            };
            let new = self.entities.len();
            match id.map_or(new, |id| *self.ids.entry(id).or_insert(new)) {
                known if known < new => {
                    let own = &mut self.entities[known].offsets;
                    *own = own.start.min(offsets.start)..own.end.max(offsets.end);
                }
                _ => self.entities.push(WrittenSpan {
                    line: Some(line),
                    ..WrittenSpan::new(offsets.clone(), &label, None)
                }),
            }
        }
        Some(())
    }

    /// Cuts its tokens at the edges of entities, which then count words.
    fn into_passage(mut self) -> Passage {
        self.entities.retain(|span| !span.offsets.is_empty());
        let edges = self
            .entities
            .iter()
            .flat_map(|span| [span.offsets.start, span.offsets.end]);
        let edges: BTreeSet<usize> = edges.collect();
        let (mut words, mut starts) = (Vec::<String>::new(), Vec::new());
        for (offsets, token) in &self.tokens {
            let mut offset = offsets.start;
            // The offsets inside a token that was edited by hand mean nothing.
            let can_cut = token.encode_utf16().count() == offsets.len();
            for (byte, c) in token.char_indices() {
                match words.last_mut() {
                    Some(word) if byte > 0 && !(can_cut && edges.contains(&offset)) => word.push(c),
                    _ => {
                        words.push(c.into());
                        starts.push(offset);
                    }
                }
                offset = offset.saturating_add(c.len_utf16());
            }
        }
        let word = |offset: usize| starts.partition_point(|&start| start < offset);
        for span in &mut self.entities {
            span.offsets = word(span.offsets.start)..word(span.offsets.end);
        }
        let mut passage = Passage::of_words(words, self.entities, self.line);
        (passage.counting, passage.status) = (Counting::WORDS.exact(), Status::Annotated);
        passage
    }
}

pub fn read(text: &str, reading: &mut Reading) -> Contents {
    let problems = &mut reading.problems;
    let feature = choose(text, &reading.options.tag_column);
    let Ok(feature) = feature.map_err(|refusal| problems.refuse(Some(1), refusal)) else {
        return Contents::Texts(Vec::new());
    };
    let mut sentences: Vec<Sentence> = Vec::new();
    for (line, cells) in token_lines(text) {
        problems.tried += 1;
        let id = cells[0].split('-').next().unwrap_or_default();
        if sentences.last().is_none_or(|last| last.id != id) {
            sentences.push(Sentence {
                id,
                line,
                ..Sentence::default()
            });
        }
        let sentence = sentences.last_mut().expect("one was just added");
        if sentence.add(&cells, line, &feature, problems).is_none() {
            let what = format!("{} is not a token", quoted(&cells.join(" ")));
            problems.bad_line(line, Refusal::new("bad-line", what, LINE_HINT));
            sentence.is_spoilt = true;
        }
        if problems.is_full() {
            break;
        }
    }
    sentences.retain(|sentence| !(sentence.is_spoilt && problems.skips_bad_lines));
    let passages = sentences
        .into_iter()
        .map(|it| it.into_passage().admit(problems));
    let mut passages: Vec<Passage> = passages.collect();
    if let Some(first) = passages.first_mut() {
        first.starts_document = true;
    }
    spans::finish(passages, reading)
}
