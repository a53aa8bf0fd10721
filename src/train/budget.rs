//! Choosing a run's length and rate from its data and its encoder. `docs/training.md` has the rules.

use super::Data;
use super::plan::TrainingSet;
use crate::config::{Config, Precision, TrainConfig};
use crate::corpus::{Corpus, counted};
use crate::error::Result;
use crate::model::{EncoderInfo, NetworkSpec};
use crate::tagger::TaggerSpec;

/// With fewer training words than this, steps are smaller, the rate is often higher, and mentions are replaced.
const SMALL_DATA: usize = 50_000;
/// A model that has learned little data by heart is too sure of itself. Below this probability, its
/// entities are so seldom right that leaving them out raises F1.
const THRESHOLD: f64 = 0.6;
const FEWEST_EPOCHS: usize = 3;
const MOST_EPOCHS: usize = 40;
/// An epoch of a few long documents has few steps, and each is slow. So beyond the fewest epochs, a
/// run trains on no more words than this.
const MOST_WORDS: usize = 600_000;

/// The classes of encoder that want different rates, by the weights in their layers.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// Such as MiniLM.
    Small,
    Base,
    Large,
}

impl Size {
    fn of(encoder: Option<&EncoderInfo>) -> Self {
        match encoder.map_or(0, |info| 12 * info.layers * info.width * info.width) {
            ..30_000_000 => Self::Small,
            30_000_000..200_000_000 => Self::Base,
            _ => Self::Large,
        }
    }
}

/// The settings with a value for each of [`TrainConfig::unset_keys`].
pub fn choose(config: &Config, data: &Data, spec: &TaggerSpec) -> Result<Config> {
    let mut chosen = config.clone();
    let Some(network) = spec.network() else {
        return Ok(chosen);
    };
    let words: usize = data.training(config).map(Corpus::word_count).sum();
    let train = &mut chosen.train;
    if train.batch_size.is_none() {
        train
            .batch_words
            .get_or_insert(if words < SMALL_DATA { 128 } else { 256 });
    }
    // A tagger that is extended has to stay near to what it is. Swapping its mentions would also
    // spread the mistakes among its stand-ins.
    let gentleness = if train.extend { 4.0 } else { 1.0 };
    let usual_rate = rate(network, words) / gentleness;
    let is_slow = 2.0 * *train.lr.get_or_insert(usual_rate) < usual_rate;
    let is_small = words < SMALL_DATA && !train.extend;
    let replaced = if is_small { 0.3 } else { 0.0 };
    train.mention_replacement.get_or_insert(replaced);
    let dev_every = match data.held_out_dev(config) {
        // Scoring a word costs a third of training on one, so this is at most a quarter of the time.
        Some(dev) if !train.needs_every_dev_score() => dev.word_count().div_ceil(words),
        _ => 1,
    };
    train.dev_every.get_or_insert(dev_every);
    if train.epochs.is_none() || train.threshold.is_none() {
        let usual = epochs(&chosen, data, spec, words)?;
        let epochs = *chosen.train.epochs.get_or_insert(usual);
        // Each of these leaves the model unsure even of the entities that it has right.
        let is_unsure = 2 * epochs < usual || is_slow || config.train.label_smoothing > 0.0;
        let is_overfitted = is_small && config.data.train.is_some() && !is_unsure;
        let has_threshold = is_overfitted && config.depends_on("train.threshold");
        let threshold = if has_threshold { THRESHOLD } else { 0.0 };
        chosen.train.threshold.get_or_insert(threshold);
    }
    Ok(chosen)
}

fn rate(network: &NetworkSpec, words: usize) -> f64 {
    let encoder = network.tuned_encoder();
    // ModernBERT's weights are about twice as large as BERT's, so it needs larger steps.
    let is_modernbert = encoder.is_some_and(|info| info.class == "ModernBert");
    let [little_data, much_data] = match (Size::of(encoder), is_modernbert) {
        (Size::Small, false) => [1e-4, 1e-4],
        (Size::Small, true) => [2e-4, 2e-4],
        (Size::Base, false) => [7e-5, 4e-5],
        (Size::Base, true) => [1e-4, 6e-5],
        (Size::Large, false) => [3e-5, 1e-5],
        (Size::Large, true) => [5e-5, 3e-5],
    };
    if words < SMALL_DATA {
        little_data
    } else {
        much_data
    }
}

fn epochs(config: &Config, data: &Data, spec: &TaggerSpec, words: usize) -> Result<usize> {
    // The built-in sample is only there to show quickly that training works.
    if config.data.train.is_none() {
        return Ok(FEWEST_EPOCHS);
    }
    let documents = Vec::from_iter(data.training(config).flat_map(|it| &it.documents));
    let set = TrainingSet::new(config, spec, &documents, None, Precision::F32)?;
    let steps_an_epoch = set.step_count(config.train.step_size());
    let size = Size::of(spec.network().and_then(NetworkSpec::tuned_encoder));
    let steps = steps(words, size) / if config.train.extend { 2.0 } else { 1.0 };
    let epochs = (steps / steps_an_epoch as f64).round() as usize;
    Ok(epochs
        .min(MOST_WORDS / words)
        .clamp(FEWEST_EPOCHS, MOST_EPOCHS))
}

/// More data needs more steps, but fewer passes.
fn steps(words: usize, size: Size) -> f64 {
    let factor = if size == Size::Small { 12.0 } else { 6.0 };
    (factor * (words as f64).sqrt()).min(2000.0)
}

/// A line about the values that `chosen` has where `asked` had none.
pub fn describe(asked: &TrainConfig, chosen: &TrainConfig) -> Option<String> {
    let part = |key| {
        Some(match key {
            "train.epochs" => counted(chosen.epochs?, "epoch"),
            "train.batch_words" => format!("{} words a step", chosen.batch_words?),
            "train.lr" => format!("a peak rate of {:e}", chosen.lr?),
            "train.mention_replacement" => {
                let share = chosen.mention_replacement.filter(|&it| it > 0.0)?;
                format!(
                    "{:.0}% of the entities swapped in each epoch",
                    100.0 * share
                )
            }
            "train.threshold" => {
                format!(
                    "a threshold of {}",
                    chosen.threshold.filter(|&it| it > 0.0)?
                )
            }
            _ => format!(
                "a dev score every {} epochs",
                chosen.dev_every.filter(|&it| it > 1)?
            ),
        })
    };
    let parts = Vec::from_iter(asked.unset_keys().filter_map(part));
    (!parts.is_empty()).then(|| format!("Chosen for this data and encoder: {}.", parts.join(", ")))
}
