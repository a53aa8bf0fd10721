//! Finds spans that miss their words systematically, by trying the other ways to count them.

use std::ops::Range;

use super::counting::{Counting, Ruler};
use super::{Passage, WrittenSpan};
use crate::corpus::keys;
use crate::corpus::read::problems::Problems;
use crate::corpus::{LineEnds, OffsetUnit, SpanEnds, counted, quoted};
use crate::message::{Message, message};

/// Of the spans that another reading moves, the share that must then fit. Where labels leave out
/// a word's ending, as in Korean, inclusive ends fit about half.
const FITTING_PERCENT: usize = 80;

/// With so many spans, most of them starting inside a word is no accident.
const FEWEST_TO_JUDGE_STARTS: usize = 10;

/// The respects in which another reading differs from the current one.
#[derive(Clone, Copy, Default)]
struct Change {
    unit: Option<OffsetUnit>,
    line_ends: Option<LineEnds>,
    ends: Option<SpanEnds>,
}

impl Change {
    fn apply(self, counting: Counting) -> Counting {
        Counting {
            unit: self.unit.unwrap_or(counting.unit),
            line_ends: self.line_ends.or(counting.line_ends),
            ends: self.ends.unwrap_or(counting.ends),
            ..counting
        }
    }

    /// For each respect, what would be so, and the setting that says it.
    fn wording(self) -> (Vec<&'static str>, Vec<Message>) {
        let unit = self.unit.map(|unit| match unit {
            OffsetUnit::Characters => "the offsets count characters",
            OffsetUnit::Utf16 => "the offsets count UTF-16 units, two for an emoji",
            OffsetUnit::Bytes => "the offsets count bytes",
            OffsetUnit::Words => "the offsets are word indexes",
        });
        let line_ends = self.line_ends.map(|kind| match kind {
            LineEnds::Lf => "each CRLF line end counts as one character",
            LineEnds::Crlf => "each line end counts as the two characters of CRLF",
        });
        let ends = self.ends.map(|ends| match ends {
            SpanEnds::Exclusive => "the ends are exclusive",
            SpanEnds::Inclusive => "the ends are inclusive",
            SpanEnds::OneBased => "the offsets count from 1, with inclusive ends",
        });
        let all = [
            unit.zip(Some(keys::OFFSETS.to(self.unit))),
            line_ends.zip(Some(keys::LINE_ENDS.to(self.line_ends))),
            ends.zip(Some(keys::SPAN_ENDS.to(self.ends))),
        ];
        all.into_iter().flatten().unzip()
    }
}

/// Where a span lands in one reading.
#[derive(PartialEq)]
struct Landing {
    bytes: Option<Range<usize>>,
    fits: bool,
    /// Whether trimming the space at its edges is all that it needs.
    is_padded: bool,
    starts_in_a_word: bool,
}

fn land(passage: &Passage, ruler: &Ruler, span: &WrittenSpan, ends: SpanEnds) -> Landing {
    let bytes = ruler.bytes(&span.offsets, ends).ok();
    let covered = bytes.clone().map_or("", |bytes| &ruler.text()[bytes]);
    let cuts = |edge: usize| !ruler.counts_words() && passage.word_around(edge).is_some();
    let starts_in_a_word = bytes.as_ref().is_some_and(|it| cuts(it.start));
    let is_on_edges = !starts_in_a_word && bytes.as_ref().is_some_and(|it| !cuts(it.end));
    let is_padded = is_on_edges && covered.trim().len() < covered.len();
    let agrees = span.agrees_with(covered);
    Landing {
        fits: !covered.is_empty() && agrees.unwrap_or(is_on_edges && !is_padded),
        is_padded,
        starts_in_a_word: starts_in_a_word && agrees.is_none(),
        bytes,
    }
}

/// Another reading, against the current one, over the spans that it moves.
#[derive(Default)]
struct Rival {
    change: Change,
    moved: usize,
    fitting: usize,
    gained: usize,
    /// Those of the gained that now need only trimming.
    padded: usize,
    lost: usize,
    /// The passage and span of the first that it gains.
    example: Option<(usize, usize)>,
}

impl Rival {
    fn is_far_better(&self) -> bool {
        // One span says little if small numbers merely pass for word indexes, or if it took in a
        // space, as spans often do.
        let is_weak = self.change.unit == Some(OffsetUnit::Words)
            || (self.change.ends.is_some() && self.padded > 0);
        self.gained > usize::from(is_weak)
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
    // Of equals, the simplest, and then one that keeps the format's own ends.
    let best = rivals.iter().min_by_key(|it| {
        let changes = it.change.wording().0.len();
        (
            std::cmp::Reverse(it.gained - it.lost),
            changes,
            it.change.ends.is_some(),
        )
    });
    let trust = message![
        "; if the spans are right as they are, use ",
        keys::TRUST_OFFSETS.to(true)
    ];

    let (example, what, hint) = if let Some(best) = best {
        if best.fitting == best.moved && passages.iter().all(|it| it.quotes_settle_counting) {
            for passage in passages {
                passage.counting = best.change.apply(passage.counting);
            }
            return true;
        }
        let (facts, settings) = best.change.wording();
        let what = format!(
            "{} like it would fit if {}",
            counted(best.gained, "span"),
            facts.join(" and ")
        );
        let hint = message!["read the file with ", Message::join(settings, " and ")];
        (best.example, what, hint)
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
        let hint =
            "if the texts were cleaned or changed after annotation, use the originals".into();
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
    let line = span.line.unwrap_or(passage.line);
    passage.in_place(problems, |it| {
        it.fault("bad-span", line, what, message![hint, trust])
    });
    false
}

fn rivals(passages: &[Passage], current: &[Vec<Landing>]) -> Vec<Rival> {
    use {LineEnds::*, OffsetUnit::*, SpanEnds::*};

    let units = [
        None,
        Some(Characters),
        Some(Utf16),
        Some(Bytes),
        Some(Words),
    ];
    let rulings = units.map(|unit| [None, Some(Lf), Some(Crlf)].map(|it| (unit, it)));
    let mut all = Vec::new();
    for (unit, line_ends) in rulings.into_iter().flatten() {
        // These share a ruler, which is the costly part.
        let mut rivals =
            [None, Some(Exclusive), Some(Inclusive), Some(OneBased)].map(|ends| Rival {
                change: Change {
                    unit,
                    line_ends,
                    ends,
                },
                ..Rival::default()
            });
        for (index, (passage, landings)) in passages.iter().zip(current).enumerate() {
            if landings.is_empty() || (passage.text.is_none() && (unit, line_ends) != (None, None))
            {
                continue;
            }
            let ruler = Ruler::new(passage, rivals[0].change.apply(passage.counting));
            for rival in &mut rivals {
                let ends = rival.change.apply(passage.counting).ends;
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
                        rival.padded += usize::from(now.is_padded);
                        rival.example.get_or_insert((index, place));
                    }
                }
            }
        }
        all.extend(rivals);
    }
    all
}
