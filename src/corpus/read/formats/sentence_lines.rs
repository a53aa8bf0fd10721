//! A sentence a line: `Mira|B-PER left|O` as in spaCy's IOB files, `Mira/B-PER left/O`, or the
//! words, a tab and their tags.

use crate::corpus::quoted;
use crate::corpus::read::spelling::is_tag;
use crate::corpus::read::table::{Table, TableBuilder};
use crate::corpus::read::{Reading, Refusal};

const LINES_TO_JUDGE: usize = 50;

fn tagged_words(line: &str) -> Option<Vec<(&str, &str)>> {
    fn parts(text: &str) -> impl Iterator<Item = &str> {
        text.split([' ', '\r']).filter(|it| !it.is_empty())
    }
    let pairs: Vec<(&str, &str)> = match line.split_once('\t') {
        Some((words, tags)) if parts(words).count() == parts(tags).count() => {
            parts(words).zip(parts(tags)).collect()
        }
        Some(_) => return None,
        None => parts(line)
            .map(|it| it.rsplit_once(['|', '/']))
            .collect::<Option<_>>()?,
    };
    let is_sound = |(word, tag): &(&str, &str)| !word.is_empty() && is_tag(tag);
    pairs.iter().all(is_sound).then_some(pairs)
}

fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
}

/// A line with one word fits the column format too, so most must have several.
pub fn signature(sample: &str) -> bool {
    let lines = Vec::from_iter(filled_lines(sample).take(LINES_TO_JUDGE));
    let has_several = |line: &str| tagged_words(line).is_some_and(|it| it.len() > 1);
    lines.iter().filter(|it| has_several(it.1)).count() * 2 > lines.len()
}

pub fn read(text: &str, reading: &mut Reading) -> Table {
    let (mut table, problems) = (TableBuilder::default(), &mut reading.problems);
    for (number, line) in filled_lines(text) {
        problems.tried += 1;
        let Some(words) = tagged_words(line) else {
            let what = format!("{} does not have a tag for each word", quoted(line));
            let hint = "give each word one tag, as on the lines around it";
            problems.bad_line(number, Refusal::new("bad-line", what, hint));
            continue;
        };
        if problems.is_full() {
            break;
        }
        for (word, tag) in words {
            table.push(word, &[tag], number, problems);
        }
        table.end_sentence();
    }
    table.finish(reading.options, problems)
}
