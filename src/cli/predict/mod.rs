//! `burn-ner predict`

mod document;
mod input;
mod read_ahead;
mod record;
mod source;
mod table;
mod writer;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use super::destination::check_stdout;
use super::flags::{DeviceFlags, ModelFlags, PrecisionFlag};
use super::output;
use crate::corpus::counted;
use crate::error::{Error, ErrorKind, Result};
use crate::tagger::{TaggedSentence, Tagger};
use document::{Document, Input};
use input::InputFlags;
use writer::{Format, Style, Writer};

/// Documents that are read ahead, so that short ones can share a batch. A GPU's batch holds over a
/// thousand sentences.
const READ_AHEAD: usize = 256;
const GPU_READ_AHEAD: usize = 4096;
/// Of the bad records that also get an error record on stdout.
const MOST_SAID: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelFlags,
    /// Plain text, JSON Lines or a table; `-` is standard input [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Tag this text; may be given several times
    #[arg(long, conflicts_with = "files", allow_hyphen_values = true)]
    text: Vec<String>,
    /// [default: pretty on a terminal, jsonl otherwise]
    #[arg(long)]
    format: Option<Format>,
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
    let tagger = model.load(&runtime)?;
    if files.iter().any(|file| file == "-") && io::stdin().is_terminal() {
        runtime.monitor.note("Type or paste text, then Ctrl-D.");
    }

    let read_ahead = match tagger.device().is_gpu() {
        true => GPU_READ_AHEAD,
        false => READ_AHEAD,
    };
    let (sender, batches) = read_ahead::queue(read_ahead);
    let reader = std::thread::spawn(move || {
        let mut send = |input: Input| {
            let bytes = input.bytes();
            sender.send(input, bytes)
        };
        let mut texts = text.into_iter().map(|text| Document::plain(text, None));
        if texts.all(|text| send(Input::Document(text))) {
            input.read_all(&files, &mut send);
        }
    });

    let is_terminal = io::stdout().is_terminal();
    let format = format.unwrap_or(if is_terminal {
        Format::Pretty
    } else {
        Format::Jsonl
    });
    let style = Style {
        format,
        has_colour: anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
        layers: tagger.span_limits().map_or(1, |limits| limits.depth),
    };
    let mut out = io::BufWriter::new(io::stdout().lock());
    output::written(style.write_header(&mut out))?;
    let mut failures = Failures::default();
    for batch in batches {
        let mut writer = Writer::new(&mut out, &batch, style);
        tag(&tagger, &batch, &mut writer)?;
        output::written(writer.finish())?;
        batch.iter().for_each(|input| failures.note(input, format));
    }
    reader.join().expect("the reader does not panic");
    failures.into_result()
}

fn tag(tagger: &Tagger, batch: &[Input], writer: &mut Writer<impl Write>) -> Result<()> {
    let documents = batch.iter().enumerate();
    let documents =
        Vec::from_iter(documents.filter_map(|(at, input)| Some((at, input.document()?))));
    let has_tokens = |(_, document): &(usize, &Document)| document.tokens.is_some();
    for alike in documents.chunk_by(|one, other| has_tokens(one) == has_tokens(other)) {
        let sink = |sentence: TaggedSentence| {
            let (at, document) = alike[sentence.text];
            output::written(writer.add(at, document, &sentence))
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
    fn note(&mut self, input: &Input, format: Format) {
        let (error, is_said) = match input {
            Input::Document(_) => return,
            Input::Record(rejected) => {
                self.records += 1;
                // A program that keeps a pipe open may never read stderr, which would fill up.
                (
                    &rejected.error,
                    format != Format::Jsonl || self.records <= MOST_SAID,
                )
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
