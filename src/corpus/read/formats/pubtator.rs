//! PubTator: a title, an abstract and a line for each mention. Offsets run over the title, one
//! space and the abstract.

use crate::corpus::quoted;
use crate::corpus::read::spans::{self, Passage, Status, WrittenSpan};
use crate::corpus::read::{Contents, Reading, Refusal};

const LINE_HINT: &str = "a PubTator document has `ID|t|title`, `ID|a|abstract`, and then for each \
    mention the ID, start, end, text and type between tabs";

/// The id, kind and text of a line such as `123|t|A title`.
fn section(line: &str) -> Option<(&str, &str, &str)> {
    let mut parts = line.splitn(3, '|');
    let (id, kind, text) = (parts.next()?, parts.next()?, parts.next()?);
    let is_id = !id.is_empty() && !id.contains(char::is_whitespace);
    (is_id && matches!(kind, "t" | "a")).then_some((id, kind, text))
}

pub fn signature(sample: &str) -> bool {
    let mut lines = sample.lines().filter(|line| !line.trim().is_empty());
    let title = lines.next().and_then(section);
    matches!((title, lines.next()), (Some((id, "t", _)), Some(next))
        if next.strip_prefix(id).is_some_and(|rest| rest.starts_with("|a|") || rest.starts_with('\t')))
}

pub fn read(text: &str, reading: &mut Reading) -> Contents {
    let problems = &mut reading.problems;
    // Each with its id, and whether it has a bad line.
    let mut articles: Vec<(&str, Passage, bool)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim_end_matches('\r');
        if line.trim().is_empty() {
            continue;
        }
        problems.tried += 1;
        if let Some((id, "t", title)) = section(line) {
            let mut passage = Passage::of_text(title, Vec::new(), number);
            passage.status = Status::Annotated;
            articles.push((id, passage, false));
        } else if let Some((id, passage, is_spoilt)) = articles.last_mut()
            && add_line(line, number, id, passage).is_none()
        {
            let what = format!(
                "{} is no abstract, mention or relation of {}",
                quoted(line),
                quoted(id)
            );
            problems.bad_line(number, Refusal::new("bad-line", what, LINE_HINT));
            *is_spoilt = true;
        }
    }
    articles.retain(|(.., is_spoilt)| !(*is_spoilt && problems.skips_bad_lines));
    let passages = articles
        .into_iter()
        .map(|(_, passage, _)| passage.admit(problems));
    spans::finish(passages.collect(), reading)
}

fn add_line(line: &str, number: usize, id: &str, passage: &mut Passage) -> Option<()> {
    if let Some((own, _, text)) = section(line) {
        passage
            .text
            .as_mut()
            .filter(|_| own == id)?
            .extend([" ", text]);
        return Some(());
    }
    let cells: Vec<&str> = line.split('\t').collect();
    match cells[..] {
        [own, ..] if own != id => return None,
        // A relation has its type where a mention has its start.
        [_, kind, _, _, ..] if kind.starts_with(char::is_alphabetic) => {}
        [_, start, end, quote, label, ..] if !label.trim().is_empty() => {
            let mut span =
                WrittenSpan::new(start.parse().ok()?..end.parse().ok()?, label, Some(quote));
            span.line = Some(number);
            passage.spans.push(span);
        }
        _ => return None,
    }
    Some(())
}
