//! `burn-ner predict`

mod document;
mod input;
pub mod pick;
mod read_ahead;
mod record;
mod redactor;
mod source;
mod table;
mod tasks;
mod writer;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use super::destination::check_stdout;
use super::flags::{DeviceFlags, FindingFlags, ModelFlags, PrecisionFlag};
use super::output;
use crate::corpus::{TaskWriter, Tool, counted, label_studio_config};
use crate::error::{Error, ErrorKind, Result};
use crate::tagger::{TaggedSentence, Tagger};
use document::{Document, Input, Layout};
use input::InputFlags;
use redactor::{Found, Redactor};
use writer::{Format, Style, Writer};

/// Documents that are read ahead, so that short ones can share a batch. A GPU's batch holds over a
/// thousand sentences.
const READ_AHEAD: usize = 256;
const GPU_READ_AHEAD: usize = 4096;
/// Of the bad records that also get an error record on stdout.
const MOST_SAID: usize = 10;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    /// The text, with its entities marked
    Pretty,
    /// A line for each document, with offsets in Unicode code points
    Jsonl,
    /// A word and its tag on each line, with more tags if entities may nest
    Conll,
    /// The input in its own format, with each entity replaced by its type
    Redacted,
    /// Pre-annotations for doccano to import
    Doccano,
    /// Pre-annotations for Label Studio to import
    LabelStudio,
    /// Pre-annotations for Prodigy
    Prodigy,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelFlags,
    /// Plain text, JSON Lines, a JSON list or a table; `-` is standard input [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Tag this text; may be given several times
    #[arg(long, conflicts_with_all = ["files", "text_field"], allow_hyphen_values = true)]
    text: Vec<String>,
    /// [default: pretty on a terminal, jsonl otherwise]
    #[arg(long)]
    format: Option<Output>,
    #[command(flatten)]
    finding: FindingFlags,
    #[command(flatten)]
    input: InputFlags,
    /// The number format of the matrix products
    #[arg(long, default_value = "auto")]
    precision: PrecisionFlag,
    #[command(flatten)]
    device: DeviceFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        model,
        mut files,
        text,
        format,
        finding,
        input,
        precision,
        device,
    } = arguments;
    if files.is_empty() && text.is_empty() {
        files.push("-".into());
    }
    input.check(&files)?;
    check_stdout(files.iter().chain([&PathBuf::from(&model.model)]))?;
    let runtime = precision.apply_to(device.runtime());
    let tagger = finding.apply_to(|| model.load(&runtime))?;
    if files.iter().any(|file| file == "-") && io::stdin().is_terminal() {
        runtime.monitor.note("Type or paste text, then Ctrl-D.");
    }

    let read_ahead = match tagger.device().is_gpu() {
        true => GPU_READ_AHEAD,
        false => READ_AHEAD,
    };
    let (sender, batches) = read_ahead::queue(read_ahead);
    // Redaction answers in the format of its input, and has no way to write a list.
    let takes_lists = !matches!(format, Some(Output::Redacted));
    let reader = std::thread::spawn(move || {
        let mut send = |input: Input| {
            let bytes = input.bytes();
            sender.send(input, bytes)
        };
        let mut texts = text.into_iter().map(|text| Document::plain(text, None));
        if texts.all(|text| send(Input::Document(text))) {
            input.read_all(&files, takes_lists, &mut send);
        }
    });

    let failures = answer(&tagger, batches, format)?;
    reader.join().expect("the reader does not panic");
    failures.into_result()
}

/// Tags each batch, and writes it to standard output.
fn answer(
    tagger: &Tagger,
    batches: impl Iterator<Item = Vec<Input>>,
    format: Option<Output>,
) -> Result<Failures> {
    let is_terminal = io::stdout().is_terminal();
    let out = io::BufWriter::new(io::stdout().lock());
    match format {
        Some(Output::Redacted) => redact(
            &tagger.keeping_doubtful(),
            batches,
            Redactor::new(out, &tagger.rules, is_terminal),
        ),
        Some(Output::Doccano) => pre_annotate(tagger, batches, out, Tool::Doccano),
        Some(Output::LabelStudio) => pre_annotate(tagger, batches, out, Tool::LabelStudio),
        Some(Output::Prodigy) => pre_annotate(tagger, batches, out, Tool::Prodigy),
        Some(Output::Conll) => write(tagger, batches, out, Format::Conll),
        Some(Output::Pretty) => write(tagger, batches, out, Format::Pretty),
        None if is_terminal => write(tagger, batches, out, Format::Pretty),
        Some(Output::Jsonl) | None => write(tagger, batches, out, Format::Jsonl),
    }
}

/// A bad record is left out, since the tool would take an error record for a task. So is a blank text.
fn pre_annotate(
    tagger: &Tagger,
    batches: impl Iterator<Item = Vec<Input>>,
    out: impl Write,
    tool: Tool,
) -> Result<Failures> {
    let (mut writer, mut failures) = (TaskWriter::new(out, tool), Failures::default());
    for batch in batches {
        let task_of = |input: &Input| input.document().map(tasks::task_of);
        let mut tasks = Vec::from_iter(batch.iter().map(task_of));
        tag(tagger, &batch, |at, _, sentence| {
            if let Some(task) = &mut tasks[at] {
                tasks::add_sentence(task, sentence);
            }
            Ok(())
        })?;
        let mut tasks = tasks.iter().flatten().filter(|it| !it.words.is_empty());
        output::written(
            tasks
                .try_for_each(|it| writer.write(it))
                .and(writer.flush()),
        )?;
        batch.iter().for_each(|input| failures.note(input, false));
    }
    output::written(writer.finish())?;
    explain_import(tool, tagger.labels().into_iter());
    Ok(failures)
}

/// Says what a project needs before it can import our file.
pub fn explain_import<'a>(tool: Tool, types: impl Iterator<Item = &'a str>) {
    if tool == Tool::LabelStudio {
        let config = label_studio_config(types);
        output::say(format!(
            "These tasks fit a project with this labelling configuration:\n  {config}"
        ));
    }
}

fn write(
    tagger: &Tagger,
    batches: impl Iterator<Item = Vec<Input>>,
    mut out: impl Write,
    format: Format,
) -> Result<Failures> {
    let style = Style {
        format,
        has_colour: anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
        layers: tagger.span_limits().map_or(1, |limits| limits.depth),
    };
    output::written(style.write_header(&mut out))?;
    let mut failures = Failures::default();
    for batch in batches {
        let mut writer = Writer::new(&mut out, &batch, style);
        tag(tagger, &batch, |at, document, sentence| {
            writer.add(at, document, sentence)
        })?;
        output::written(writer.finish())?;
        for input in &batch {
            failures.note(input, format == Format::Jsonl);
        }
    }
    Ok(failures)
}

/// Nothing of a batch is written until all of it is tagged.
fn redact(
    tagger: &Tagger,
    batches: impl Iterator<Item = Vec<Input>>,
    mut redactor: Redactor<impl Write>,
) -> Result<Failures> {
    let (mut failures, mut has_explained) = (Failures::default(), false);
    for batch in batches {
        let mut found = vec![Found::new(); batch.len()];
        tag(tagger, &batch, |at, _, sentence| {
            let entities = sentence.entities.iter().map(|it| &it.entity);
            found[at].extend(entities.map(|it| (sentence.bytes(it), it.label.clone())));
            Ok(())
        })?;
        output::written(redactor.write(&batch, &found))?;
        let has_fields = |input: &Input| {
            matches!(
                input,
                Input::Start(Layout::JsonLines | Layout::Table { .. })
            )
        };
        if batch.iter().any(has_fields) && !std::mem::replace(&mut has_explained, true) {
            output::say(
                "The model reads only each record's text. In other fields, only rules' matches and that text's entities are masked.",
            );
        }
        for input in &batch {
            failures.note(input, redactor.answers_errors());
        }
    }
    Ok(failures)
}

/// Gives `sink` each sentence, with its document and that one's place in `batch`.
fn tag(
    tagger: &Tagger,
    batch: &[Input],
    mut sink: impl FnMut(usize, &Document, &TaggedSentence) -> io::Result<()>,
) -> Result<()> {
    let documents = batch.iter().enumerate();
    let documents =
        Vec::from_iter(documents.filter_map(|(at, input)| Some((at, input.document()?))));
    let has_tokens = |(_, document): &(usize, &Document)| document.tokens.is_some();
    for alike in documents.chunk_by(|one, other| has_tokens(one) == has_tokens(other)) {
        let sink = |sentence: TaggedSentence| {
            let (at, document) = alike[sentence.text];
            output::written(sink(at, document, &sentence))
        };
        let sentences = alike.iter().map(|(_, document)| {
            Some((document.text.as_str(), &document.tokens.as_ref()?.words[..]))
        });
        match sentences.collect::<Option<Vec<_>>>() {
            Some(sentences) => tagger.tag_sentences(&sentences, sink)?,
            None => {
                let texts = alike.iter().map(|(_, document)| document.text.as_str());
                tagger.tag_texts(&Vec::from_iter(texts), sink)?
            }
        }
    }
    Ok(())
}

/// What could not be tagged. The job goes on, and fails at its end.
#[derive(Default)]
struct Failures {
    records: usize,
    files: usize,
    /// That of the first.
    hint: Option<String>,
}

impl Failures {
    /// A bad record `is_answered` if it gets an error record on stdout.
    fn note(&mut self, input: &Input, is_answered: bool) {
        let (error, is_said) = match input {
            Input::Start(_) | Input::Document(_) => return,
            Input::Record(rejected) => {
                self.records += 1;
                // A program that keeps a pipe open may never read stderr, which would fill up.
                (&rejected.error, !is_answered || self.records <= MOST_SAID)
            }
            Input::File(error) => {
                self.files += 1;
                (error, true)
            }
        };
        if is_said {
            output::say(format!("error: {error}"));
        }
        self.hint = self.hint.take().or(error.hint().map(str::to_owned));
    }

    fn into_result(self) -> Result<()> {
        let counts = [(self.records, "record"), (self.files, "file")].into_iter();
        let counts = counts.filter(|(count, _)| *count > 0);
        let counts = Vec::from_iter(counts.map(|(count, noun)| counted(count, noun)));
        if counts.is_empty() {
            return Ok(());
        }
        let error = Error::new(
            ErrorKind::Data,
            format!("{} could not be tagged", counts.join(" and ")),
        );
        Err(self.hint.into_iter().fold(error, Error::with_hint))
    }
}
