//! brat's standoff format: a `.txt` file, and beside it an `.ann` file with a line an annotation.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::corpus::read::problems::Problems;
use crate::corpus::read::spans::{self, Passage, WrittenSpan};
use crate::corpus::read::text::{decode, read_bytes, with_line_feeds};
use crate::corpus::read::{Contents, Reading, Refusal};
use crate::corpus::{Encoding, quoted};
use crate::error::Result;

/// How the ids of relations, events, attributes, normalisations and notes start.
const OTHER_IDS: [char; 7] = ['R', 'E', 'A', 'M', 'N', '#', '*'];

const LINE_HINT: &str = "an entity's line is its id, a tab, `TYPE START END`, a tab, and its text";

pub fn is_text(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "txt")
}

/// The `.ann` file of the pair that `path` is one of.
pub fn annotations_of(path: &Path) -> Option<PathBuf> {
    let annotations = path.with_extension("ann");
    let is_pair = annotations == path || (is_text(path) && annotations.is_file());
    is_pair.then_some(annotations)
}

pub struct Pair {
    /// Of the `.ann` file.
    name: String,
    annotations: String,
    /// With its line ends as they are, since offsets count them.
    text: String,
    has_byte_order_mark: bool,
}

impl Pair {
    pub fn load(
        path: &Path,
        most_bytes: usize,
        encoding: Option<Encoding>,
        problems: &mut Problems,
    ) -> Result<Self> {
        let annotations = read_bytes(path, most_bytes)?;
        let text_path = path.with_extension("txt");
        let text = read_bytes(&text_path, most_bytes - annotations.len()).map_err(|error| {
            error.with_hint("brat's `.ann` file needs the `.txt` file of its name beside it")
        })?;
        let mut decode = |bytes: &[u8], path: &Path| {
            let name = path.display().to_string();
            problems.in_file(Some(&name), |problems| decode(bytes, encoding, problems))
        };
        Ok(Self {
            name: path.display().to_string(),
            annotations: with_line_feeds(&decode(&annotations, path)),
            has_byte_order_mark: encoding_rs::Encoding::for_bom(&text).is_some(),
            text: decode(&text, &text_path),
        })
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        self.annotations.len() + self.text.len()
    }

    /// `None` if it is skipped for a bad line.
    fn passage(&self, problems: &mut Problems) -> Option<Passage> {
        let letters: Vec<char> = self.text.chars().collect();
        let (mut spans, mut is_spoilt) = (Vec::new(), false);
        for (number, line) in (1..).zip(self.annotations.lines()) {
            if line.trim().is_empty() || line.starts_with(OTHER_IDS) {
                continue;
            }
            problems.tried += 1;
            let Some(mut own) = entity(line, &letters) else {
                let what = format!("{} is not an annotation", quoted(line));
                problems.bad_line(number, Refusal::new("bad-line", what, LINE_HINT));
                is_spoilt = true;
                continue;
            };
            if own.len() > 1 {
                let what =
                    "an entity has parts with words between them; each was read as an entity";
                problems.warn("split-span", number, what);
            }
            own.iter_mut().for_each(|span| span.line = Some(number));
            spans.append(&mut own);
        }
        if self.has_byte_order_mark {
            discount_byte_order_mark(&mut spans, &letters);
        }
        let mut passage = Passage::of_text(&self.text, spans, 1);
        passage.file = Some(self.name.clone());
        // Git and editors change the line ends of a `.txt` file.
        passage.quotes_settle_counting = true;
        (!(is_spoilt && problems.skips_bad_lines)).then(|| passage.admit(problems))
    }
}

/// `T1⇥PER 0 4;5 11⇥Mira Okafor`. brat cuts an entity at each line end, and such parts are joined.
fn entity(line: &str, letters: &[char]) -> Option<Vec<WrittenSpan>> {
    let mut cells = line.strip_prefix('T')?.splitn(3, '\t').skip(1);
    let (label, places) = cells.next()?.split_once(' ')?;
    let mut parts: Vec<Range<usize>> = Vec::new();
    for place in places.split(';') {
        let (start, end) = place.trim().split_once(' ')?;
        let (start, end) = (start.parse().ok()?, end.parse().ok()?);
        let is_space = |gap: &[char]| gap.iter().all(|c| c.is_whitespace());
        match parts.last_mut() {
            Some(last) if letters.get(last.end..start).is_some_and(is_space) => last.end = end,
            _ => parts.push(start..end),
        }
    }
    let quote = cells
        .next()
        .filter(|quote| parts.len() == 1 && !quote.trim().is_empty());
    Some(
        parts
            .into_iter()
            .map(|part| WrittenSpan::new(part, label, quote))
            .collect(),
    )
}

/// brat counts the mark as a character, but an editor may have added it after the annotation.
fn discount_byte_order_mark(spans: &mut [WrittenSpan], letters: &[char]) {
    let earlier = |span: &WrittenSpan| {
        span.offsets.start.saturating_sub(1)..span.offsets.end.saturating_sub(1)
    };
    let fits = |span: &WrittenSpan, offsets: Range<usize>| {
        letters
            .get(offsets)
            .and_then(|covered| span.agrees_with(&String::from_iter(covered)))
            == Some(true)
    };
    if spans
        .iter()
        .any(|span| fits(span, earlier(span)) && !fits(span, span.offsets.clone()))
    {
        for span in spans {
            span.offsets = earlier(span);
        }
    }
}

pub fn read(pairs: &[Pair], reading: &mut Reading) -> Contents {
    let passage = |pair: &Pair| {
        reading
            .problems
            .in_file(Some(&pair.name), |it| pair.passage(it))
    };
    let passages = pairs.iter().filter_map(passage).collect();
    spans::finish(passages, reading)
}
