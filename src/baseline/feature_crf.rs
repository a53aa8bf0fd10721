//! A linear-chain CRF over features of spelling, fitted by L-BFGS as CRFsuite fits one.
//!
//! The optimizer is the `liblbfgs` crate's. The `crfs` crate's trainer, which wraps it, cannot be
//! watched or stopped, and passes over every weight for each sentence.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize, Serializer};

use super::features::for_each_feature;
use super::likelihood::{Example, Likelihood};
use crate::corpus::{Sentence, Tag};
use crate::encode::TagSet;
use crate::error::{Error, ErrorKind, Result};

/// No fitted weight comes near this, and no sum of weights below it overflows.
const LARGEST_WEIGHT: f32 = 1e4;
/// As in CRFsuite. More could shrink a step so far that `liblbfgs` prints a complaint.
const TRIES_IN_A_LINE_SEARCH: usize = 20;

/// How to fit. The penalties are added to the loss of the whole training set, not to its mean,
/// so they are CRFsuite's `c1` and `c2`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fitting {
    /// Times the sum of the weights' sizes. It leaves most of them at zero.
    pub l1: f64,
    /// Times the sum of their squares.
    pub l2: f64,
    /// The most; fitting ends sooner if the loss stops falling.
    pub iterations: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureCrf {
    /// `[from, to]`
    transitions: Vec<f32>,
    /// For each feature, the tags whose weight is not zero, and that weight.
    #[serde(serialize_with = "sorted")]
    weights: HashMap<String, Vec<(u32, f32)>>,
}

impl FeatureCrf {
    /// `on_iteration` is told how many are done, and the loss with its penalties for a mean word.
    /// An error from it ends the fitting, and is returned.
    pub fn learn(
        sentences: &[&Sentence],
        tags: &TagSet,
        fitting: Fitting,
        on_iteration: impl FnMut(usize, f64) -> Result<()>,
    ) -> Result<Self> {
        fitting.check()?;
        if sentences.is_empty() {
            return Err(Error::new(
                ErrorKind::Data,
                "there are no sentences to learn from",
            ));
        }
        let mut numbers = HashMap::new();
        let examples = sentences.iter().map(|it| example(it, tags, &mut numbers));
        let examples = examples.collect::<Result<_>>()?;
        let likelihood = Likelihood::new(examples, numbers.len(), tags.len());
        let fitted = fitting.minimize(&likelihood, on_iteration)?;

        let unless_zero = |(name, feature): (String, u32)| {
            let all = likelihood
                .weights_of(feature, &fitted)
                .map(|(tag, it)| (tag, it as f32));
            let kept: Vec<_> = all.filter(|&(_, weight)| weight != 0.0).collect();
            (!kept.is_empty()).then_some((name, kept))
        };
        Ok(Self {
            transitions: fitted[..tags.len().pow(2)]
                .iter()
                .map(|&it| it as f32)
                .collect(),
            weights: numbers.into_iter().filter_map(unless_zero).collect(),
        })
    }

    /// The emissions, `[words, tags]`.
    pub fn scores(&self, words: &[&str]) -> Vec<f32> {
        let tags = self.transitions.len().isqrt();
        let mut scores = vec![0.0; words.len() * tags];
        for_each_feature(words, |word, name| {
            let row = &mut scores[word * tags..][..tags];
            for &(tag, weight) in self.weights.get(name).into_iter().flatten() {
                if let Some(score) = row.get_mut(tag as usize) {
                    *score += weight;
                }
            }
        });
        scores
    }

    /// `[from, to]`. What IOB2 forbids is only unlikely here; the decoder rules it out.
    pub fn transitions(&self) -> &[f32] {
        &self.transitions
    }

    /// Whether one that was read from a file is well formed, and scores as many tags as `tags`.
    pub fn fits(&self, tags: &TagSet) -> bool {
        let is_sound = |weight: &f32| weight.abs() < LARGEST_WEIGHT;
        let mut weights = self.weights.values().flatten();
        self.transitions.len() == tags.len().pow(2)
            && self.transitions.iter().all(is_sound)
            && weights.all(|(tag, weight)| (*tag as usize) < tags.len() && is_sound(weight))
    }
}

impl Fitting {
    fn check(self) -> Result<()> {
        for (name, penalty) in [("L1", self.l1), ("L2", self.l2)] {
            if !(penalty.is_finite() && penalty >= 0.0) {
                let message = format!("the {name} penalty is {penalty}");
                let hint = "use 0 or a positive number, such as 0.1";
                return Err(Error::new(ErrorKind::Settings, message).with_hint(hint));
            }
        }
        Ok(())
    }

    fn minimize(
        self,
        likelihood: &Likelihood,
        mut on_iteration: impl FnMut(usize, f64) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let objective = |weights: &[f64], gradient: &mut [f64]| {
            let mut loss = likelihood.loss(weights, gradient);
            for (slope, weight) in gradient.iter_mut().zip(weights) {
                loss += self.l2 * weight * weight;
                *slope += 2.0 * self.l2 * weight;
            }
            // After too long a step. The line search backs away from infinity, but accepts NaN.
            Ok(if loss.is_finite() {
                loss
            } else {
                f64::INFINITY
            })
        };
        let mut optimizer = liblbfgs::lbfgs()
            .with_linesearch_algorithm("BacktrackingArmijo")
            .with_max_linesearch(TRIES_IN_A_LINE_SEARCH)
            // CRFsuite has no limit. The default of 1 is tiny beside the distance to be covered.
            .with_max_step_size(f64::MAX);
        if self.l1 > 0.0 {
            optimizer = optimizer.with_orthantwise(self.l1, 0, likelihood.weight_count());
        }

        let failed = |cause| Error::new(ErrorKind::Diverged, format!("L-BFGS failed: {cause}"));
        let mut best = vec![0.0; likelihood.weight_count()];
        let mut weights = best.clone();
        let mut search = optimizer.build(&mut weights, objective).map_err(failed)?;
        // The first call takes no step.
        let mut lowest = search.propagate().map_err(failed)?.fx;
        for done in 1..=self.iterations {
            if search.is_converged() {
                break;
            }
            // It fails only when rounding has left no direction to search in.
            let Some(step) = search.propagate().ok().filter(|step| step.fx < lowest) else {
                break;
            };
            lowest = step.fx;
            best.copy_from_slice(step.x);
            on_iteration(done, lowest / likelihood.word_count() as f64)?;
        }
        Ok(best)
    }
}

/// Features that are new to `numbers` join it, in the order they are met.
fn example(
    sentence: &Sentence,
    tags: &TagSet,
    numbers: &mut HashMap<String, u32>,
) -> Result<Example> {
    let words: Vec<&str> = sentence.words().iter().map(|it| it.text.as_str()).collect();
    let mut features = vec![Vec::new(); words.len()];
    for_each_feature(&words, |word, name| {
        let number = numbers.get(name).copied().unwrap_or_else(|| {
            let next = numbers.len() as u32;
            numbers.insert(name.to_owned(), next);
            next
        });
        features[word].push(number);
    });
    let number = |tag: &Tag| {
        let unknown = || {
            Error::new(
                ErrorKind::Data,
                format!("`{tag}` is not one of the model's tags"),
            )
        };
        (0..tags.len())
            .find(|&it| tags.tag(it) == tag)
            .ok_or_else(unknown)
    };
    let gold = sentence.tags().iter().map(number).collect::<Result<_>>()?;
    Ok(Example { features, gold })
}

fn sorted<S: Serializer>(
    map: &HashMap<String, impl Serialize>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    map.iter().collect::<BTreeMap<_, _>>().serialize(serializer)
}

#[cfg(test)]
mod tests;
