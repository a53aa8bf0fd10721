//! Finding out before the long work that it would run out of disk or memory.

use std::fs;

use burn::backend::Autodiff;
use burn::train::TrainStep;
use indicatif::HumanBytes;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::Run;
use super::plan::{Plan, Step};
use crate::backend::{Kernels, to_host};
use crate::config::{Method, TrainConfig};
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Control, message};
use crate::model::{BodySpec, EncoderInfo, Network, NetworkSpec};

const VALUE_BYTES: u64 = size_of::<f32>() as u64;

/// At its fullest the folder has the model, a checkpoint of up to three times its size, and the
/// next checkpoint beside that. `fixed` values are written once: features and frozen weights.
pub fn check_disk(run: &Run, parameters: usize, fixed: usize) -> Result<()> {
    let folder = run.folder.path();
    let saved = fs::read_dir(folder).into_iter().flatten().flatten();
    let saved: u64 = saved
        .flat_map(|entry| entry.metadata())
        .map(|file| file.len())
        .sum();
    let needed = (VALUE_BYTES * (7 * parameters + fixed) as u64).saturating_sub(saved);
    match fs4::available_space(folder) {
        Ok(free) if free < needed => {
            let (folder, needed, free) = (folder.display(), HumanBytes(needed), HumanBytes(free));
            let message =
                format!("{folder} needs {needed} for checkpoints, and its disk has {free} free");
            Err(Error::new(ErrorKind::Io, message).with_hint(message![
                "free some space, or give ",
                Control::Out,
                " a folder on another disk"
            ]))
        }
        _ => Ok(()),
    }
}

/// The micro-batches that need most memory: the largest that is recomputed layer by layer, and the
/// largest that is held whole.
pub fn hardest_batches(plan: &Plan, budget: usize) -> [Option<Step>; 2] {
    [
        plan.largest_micro_batch(|subwords| subwords > budget),
        plan.largest_micro_batch(|subwords| subwords <= budget),
    ]
}

/// The system kills a process that outgrows its memory, with no chance of a message, so on a CPU
/// a lower bound is checked first.
pub fn check_memory(
    encoder: &EncoderInfo,
    parameters: usize,
    batches: &[Option<Step>],
) -> Result<()> {
    let (width, layers, layer_values) = (encoder.width, encoder.layers, encoder.kept_values);
    let held = batches.iter().flatten().map(|step| match step.subwords() {
        subwords if subwords > step.set.max_batch_subwords => {
            subwords * (layer_values + layers * width)
        }
        subwords => subwords * layers * layer_values,
    });
    // The weights and two moments, and then the gradient or the hidden states that lead to it.
    let needed = VALUE_BYTES * (3 * parameters + held.fold(parameters, usize::max)) as u64;
    check_fits(
        ("at least", needed),
        "lower train.max_batch_subwords and context.max_subwords, or use a smaller encoder",
    )
}

/// An LSTM's size follows from the settings, so it is checked before its weights are made.
pub fn check_lstm_memory(spec: &NetworkSpec, train: &TrainConfig) -> Result<()> {
    let model = &spec.model;
    if spec.tuned_encoder().is_some() {
        return Ok(());
    }
    let bilstm = |inputs: usize, width: usize| 2 * 4 * width * (inputs + width);
    let mut parameters = bilstm(spec.word_width(), model.lstm_width);
    if let BodySpec::BilstmCrf(lexicon) = &spec.body {
        let [words, chars] = lexicon.sizes();
        let vectors = spec.vectors.as_ref().map(|vectors| vectors.width());
        parameters += words * vectors.unwrap_or(model.word_width)
            + chars * model.char_width
            + bilstm(model.char_width, model.char_width)
            + 2 * model.lstm_width.pow(2);
    }
    // A run's peak memory, as measured, in multiples of its weights.
    let copies = match train.optimizer {
        Method::Adamw => 6,
        Method::Sgd => 5,
    };
    check_fits(
        ("about", VALUE_BYTES * (copies * parameters) as u64),
        "lower model.lstm_width, or model.word_width and model.char_width",
    )
}

fn check_fits((bound, needed): (&str, u64), hint: &str) -> Result<()> {
    let Some(memory) = memory_limit().filter(|&memory| memory < needed) else {
        return Ok(());
    };
    let (needed, memory) = (HumanBytes(needed), HumanBytes(memory));
    let message = format!("training needs {bound} {needed} of memory, and there is {memory}");
    Err(Error::new(ErrorKind::Device, message).with_hint(hint))
}

/// The least of what the machine or its container has, swap included, and what `ulimit` allows.
fn memory_limit() -> Option<u64> {
    let system = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let system = System::new_with_specifics(system);
    let memory = system
        .cgroup_limits()
        .map_or(system.total_memory(), |limits| limits.total_memory);
    let machine = (memory > 0).then(|| memory + system.total_swap());
    let limits = fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let soft_limits = limits.lines().filter_map(|line| {
        let mut names = ["Max address space", "Max data size"].into_iter();
        let values = names.find_map(|name| line.strip_prefix(name))?;
        values.split_whitespace().next()?.parse().ok()
    });
    soft_limits.chain(machine).min()
}

/// Computes and discards its gradient, so that a device that cannot hold it fails now.
pub fn try_batch<B: Kernels>(network: &Network<Autodiff<B>>, batch: Option<Step>) -> Result<()> {
    if let Some(step) = batch {
        to_host(network.step(step).item.0?);
    }
    Ok(())
}
