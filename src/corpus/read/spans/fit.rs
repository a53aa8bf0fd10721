//! Finds spans that miss their words systematically, by trying the other ways to count them.

use std::ops::Range;

use super::counting::{Counting, Ruler};
use super::{Passage, WrittenSpan};
use crate::corpus::read::problems::Problems;
use crate::corpus::{LineEnds, OffsetUnit, SpanEnds, counted, quoted};

/// Of the spans that another reading moves, the share that must then fit. Where labels leave out
/// a word's ending, as in Korean, inclusive ends fit about half.
const FITTING_PERCENT: usize = 80;

/// With so many spans, most of them starting inside a word is no accident.
const FEWEST_TO_JUDGE_STARTS: usize = 10;

const TRUST_HINT: &str = "if the spans are right as they are, use `--trust-offsets`";

/// One respect in which a reading differs from the current one.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Unit(OffsetUnit),
    Lines(LineEnds),
    Ends(SpanEnds),
}

impl Change {
    /// What would be so, and the flag that says it.
    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Unit(OffsetUnit::Characters) => {
                ("the offsets count characters", "--offsets characters")
            }
            Self::Unit(OffsetUnit::Utf16) => (
                "the offsets count UTF-16 units, two for an emoji",
                "--offsets utf16",
            ),
            Self::Unit(OffsetUnit::Bytes) => ("the offsets count bytes", "--offsets bytes"),
            Self::Unit(OffsetUnit::Words) => ("the offsets are word indexes", "--offsets words"),
            Self::Lines(LineEnds::Lf) => (
                "each CRLF line end counts as one character",
                "--line-ends lf",
            ),
            Self::Lines(LineEnds::Crlf) => (
                "each line end counts as the two characters of CRLF",
                "--line-ends crlf",
            ),
            Self::Ends(SpanEnds::Exclusive) => ("the ends are exclusive", "--span-ends exclusive"),
            Self::Ends(SpanEnds::Inclusive) => ("the ends are inclusive", "--span-ends inclusive"),
            Self::Ends(SpanEnds::OneBased) => (
                "the offsets count from 1, with inclusive ends",
                "--span-ends one-based",
            ),
        }
    }
}

fn changed(mut counting: Counting, changes: &[Change]) -> Counting {
    for change in changes {
        match *change {
            Change::Unit(unit) => counting.unit = unit,
            Change::Lines(kind) => counting.line_ends = Some(kind),
            Change::Ends(ends) => counting.ends = ends,
        }
    }
    counting
}

/// Where a span lands in one reading.
#[derive(PartialEq)]
struct Landing {
    bytes: Option<Range<usize>>,
    fits: bool,
    starts_in_a_word: bool,
}

fn land(passage: &Passage, ruler: &Ruler, span: &WrittenSpan, ends: SpanEnds) -> Landing {
    let bytes = ruler.bytes(&span.offsets, ends).ok();
    let covered = bytes.clone().map_or("", |bytes| &ruler.text()[bytes]);
    let cuts = |edge: usize| !ruler.counts_words() && passage.word_around(edge).is_some();
    let starts_in_a_word = bytes.as_ref().is_some_and(|it| cuts(it.start));
    let is_on_edges = !starts_in_a_word
        && bytes.as_ref().is_some_and(|it| !cuts(it.end))
        && covered.trim().len() == covered.len();
    let agrees = span.agrees_with(covered);
    Landing {
        fits: !covered.is_empty() && agrees.unwrap_or(is_on_edges),
        starts_in_a_word: starts_in_a_word && agrees.is_none(),
        bytes,
    }
}

/// Another reading, against the current one, over the spans that it moves.
#[derive(Default)]
struct Rival {
    changes: Vec<Change>,
    moved: usize,
    fitting: usize,
    gained: usize,
    lost: usize,
    /// The passage and span of the first that it gains.
    example: Option<(usize, usize)>,
}

impl Rival {
    fn is_far_better(&self) -> bool {
        // One span may end a letter short by chance, but both its edges seldom move together.
        let shifts =
            |change: &Change| !matches!(change, Change::Ends(_) | Change::Unit(OffsetUnit::Words));
        let fewest = if self.changes.iter().all(shifts) {
            1
        } else {
            2
        };
        self.gained >= fewest
            && self.gained >= 3 * self.lost
            && self.gained * 3 >= self.moved
            && self.fitting * 100 >= self.moved * FITTING_PERCENT
    }
}

/// Whether the spans can be read as they are counted. If not, one fault says why.
pub fn check(passages: &mut [Passage], problems: &mut Problems) -> bool {
    let landings = |passage: &Passage| -> Vec<Landing> {
        if passage.counting.is_exact || passage.spans.is_empty() {
            return Vec::new();
        }
        let (ruler, ends) = (Ruler::new(passage, passage.counting), passage.counting.ends);
        passage
            .spans
            .iter()
            .map(|span| land(passage, &ruler, span, ends))
            .collect()
    };
    let current: Vec<Vec<Landing>> = passages.iter().map(landings).collect();
    let all = || current.iter().flatten();
    if all().all(|landing| landing.fits) {
        return true;
    }
    let mut rivals = rivals(passages, &current);
    rivals.retain(Rival::is_far_better);
    // Of equals, the simplest.
    let best = rivals
        .iter()
        .min_by_key(|it| (std::cmp::Reverse(it.gained - it.lost), it.changes.len()));

    let (example, what, hint) = if let Some(best) = best {
        if best.fitting == best.moved && passages.iter().all(|it| it.quotes_settle_counting) {
            for passage in passages {
                passage.counting = changed(passage.counting, &best.changes);
            }
            return true;
        }
        let (facts, flags): (Vec<_>, Vec<_>) = best.changes.iter().map(|it| it.wording()).unzip();
        let what = format!(
            "{} like it would fit if {}",
            counted(best.gained, "span"),
            facts.join(" and ")
        );
        (
            best.example,
            what,
            format!("read the file with `{}`; {TRUST_HINT}", flags.join(" ")),
        )
    } else {
        let (adrift, count) = (
            all().filter(|it| it.starts_in_a_word).count(),
            all().count(),
        );
        if count < FEWEST_TO_JUDGE_STARTS || adrift * 2 <= count {
            return true;
        }
        let first = |(index, own): (usize, &Vec<Landing>)| {
            Some((index, own.iter().position(|it| it.starts_in_a_word)?))
        };
        let what =
            format!("{adrift} of {count} spans start inside a word, however they are counted");
        let hint = format!(
            "if the texts were cleaned or changed after annotation, use the originals; {TRUST_HINT}"
        );
        (current.iter().enumerate().find_map(first), what, hint)
    };
    let (index, place) = example.expect("some span misses");
    let (passage, landing) = (&passages[index], &current[index][place]);
    let span = &passage.spans[place];
    let covers = match landing.bytes.clone() {
        Some(bytes) => format!(
            "covers {}",
            quoted(&Ruler::new(passage, passage.counting).text()[bytes])
        ),
        None => "does not fit its text".to_owned(),
    };
    let what = format!("{} {covers}; {what}", span.shown());
    passage.in_place(problems, |problems| {
        problems.fault("bad-span", span.line.unwrap_or(passage.line), what, &hint);
    });
    false
}

fn rivals(passages: &[Passage], current: &[Vec<Landing>]) -> Vec<Rival> {
    use {LineEnds::*, OffsetUnit::*, SpanEnds::*};

    let units = [Characters, Utf16, Bytes, Words].map(|it| Some(Change::Unit(it)));
    let lines = [None, Some(Change::Lines(Lf)), Some(Change::Lines(Crlf))];
    let rulings = [None]
        .into_iter()
        .chain(units)
        .flat_map(|unit| lines.map(|line| [unit, line]));
    let mut all = Vec::new();
    for ruling in rulings {
        let ruling: Vec<Change> = ruling.into_iter().flatten().collect();
        let kinds = [None, Some(Exclusive), Some(Inclusive), Some(OneBased)];
        let mut rivals = kinds.map(|ends| Rival {
            changes: ruling
                .iter()
                .copied()
                .chain(ends.map(Change::Ends))
                .collect(),
            ..Rival::default()
        });
        for (index, (passage, landings)) in passages.iter().zip(current).enumerate() {
            if landings.is_empty() || (passage.text.is_none() && !ruling.is_empty()) {
                continue;
            }
            let ruler = Ruler::new(passage, changed(passage.counting, &ruling));
            for (rival, ends) in rivals.iter_mut().zip(kinds) {
                let ends = ends.unwrap_or(passage.counting.ends);
                for (place, (span, now)) in passage.spans.iter().zip(landings).enumerate() {
                    let then = land(passage, &ruler, span, ends);
                    if then == *now && ruler.counts_words() == (passage.counting.unit == Words) {
                        continue;
                    }
                    rival.moved += 1;
                    rival.fitting += usize::from(then.fits);
                    rival.lost += usize::from(now.fits && !then.fits);
                    if then.fits && !now.fits {
                        rival.gained += 1;
                        rival.example.get_or_insert((index, place));
                    }
                }
            }
        }
        all.extend(rivals);
    }
    all
}
