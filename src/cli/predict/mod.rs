//! `burn-ner predict`

mod input;
mod writer;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc;

use super::flags::{DeviceFlags, ModelFlags, PrecisionFlag};
use super::output;
use crate::corpus::Encoding;
use crate::error::Result;
use input::{Input, InputFormat};
use writer::{Format, Writer};

/// Documents that are read ahead, so that short ones can share a batch. A GPU's batch holds over a
/// thousand sentences.
const READ_AHEAD: usize = 256;
const GPU_READ_AHEAD: usize = 4096;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelFlags,
    /// Plain text or JSON Lines; `-` is standard input [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Tag this text; may be given several times
    #[arg(long, conflicts_with = "files", allow_hyphen_values = true)]
    text: Vec<String>,
    /// [default: pretty on a terminal, jsonl otherwise]
    #[arg(long)]
    format: Option<Format>,
    #[arg(long, default_value = "auto")]
    input_format: InputFormat,
    /// The files' encoding, such as latin1 [default: UTF-8, or what a byte order mark says]
    #[arg(long)]
    encoding: Option<Encoding>,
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
        input_format,
        encoding,
        precision,
        device,
    } = arguments;
    if files.is_empty() && text.is_empty() {
        files.push("-".into());
    }
    input::check_readable(&files)?;
    let runtime = precision.apply_to(device.runtime());
    let tagger = model.load(&runtime)?;
    if files.iter().any(|file| file == "-") && io::stdin().is_terminal() {
        runtime.monitor.note("Type or paste text, then Ctrl-D.");
    }

    // Reading on another thread lets a batch be whatever has arrived, so a program that writes
    // one line and waits for its answer gets it.
    let read_ahead = match tagger.device().is_gpu() {
        true => GPU_READ_AHEAD,
        false => READ_AHEAD,
    };
    let (sender, inputs) = mpsc::sync_channel(read_ahead);
    let reader = std::thread::spawn(move || {
        let mut send = |input| sender.send(input).is_ok();
        if text.into_iter().all(|text| send(Input::plain(text, None))) {
            return input::read_all(&files, input_format, encoding, &mut send);
        }
        Ok(())
    });

    let is_terminal = io::stdout().is_terminal();
    let format = format.unwrap_or(if is_terminal {
        Format::Pretty
    } else {
        Format::Jsonl
    });
    let has_colour =
        is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut out = io::BufWriter::new(io::stdout().lock());
    while let Ok(first) = inputs.recv() {
        let batch: Vec<Input> = [first]
            .into_iter()
            .chain(inputs.try_iter().take(read_ahead))
            .collect();
        let texts: Vec<&str> = batch.iter().map(|input| input.text.as_str()).collect();
        let mut writer = Writer::new(&mut out, &batch, format, has_colour);
        tagger.tag_texts(&texts, |sentence| output::written(writer.add(&sentence)))?;
        output::written(writer.finish())?;
    }
    reader.join().expect("the reader does not panic")
}
