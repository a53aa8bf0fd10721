//! Which examples go into which optimizer step.

use std::ops::Range;
use std::sync::Arc;

use rand::seq::SliceRandom;

use crate::config::{BatchBy, Config, LossPer, Precision, StepSize, Unit};
use crate::corpus::Document;
use crate::encode::{Batch, Encoded, Example, FeatureFile, group, words_of};
use crate::error::Result;
use crate::model::Objective;
use crate::seed::Seed;
use crate::tagger::Blueprint;

/// What every step of a run shares.
#[derive(Debug)]
pub struct TrainingSet {
    encoded: Encoded,
    examples: Vec<Example>,
    pub objective: Objective,
    unit: Unit,
    pub precision: Precision,
    pub max_batch_subwords: usize,
    loss_per: LossPer,
}

impl TrainingSet {
    /// The runs of examples that a step takes whole.
    fn units(&self, by: BatchBy) -> Vec<Range<usize>> {
        let example_at = |word: usize| {
            self.examples
                .partition_point(|example| example.supervised.start < word)
        };
        match by {
            BatchBy::Examples => (0..self.examples.len()).map(|at| at..at + 1).collect(),
            BatchBy::Documents => {
                let documents = self.encoded.documents.iter();
                documents
                    .map(|words| example_at(words.start)..example_at(words.end))
                    .collect()
            }
        }
    }
}

/// The work of one optimizer step.
#[derive(Clone, Debug)]
pub struct Step {
    pub set: Arc<TrainingSet>,
    examples: Vec<usize>,
    /// Supervised in all its examples together.
    pub words: usize,
    pub noise: Seed,
}

impl Step {
    fn new(set: &Arc<TrainingSet>, examples: &[usize], noise: Seed) -> Self {
        let words = examples.iter().map(|&at| set.examples[at].supervised.len());
        Self {
            set: set.clone(),
            examples: examples.to_vec(),
            words: words.sum(),
            noise,
        }
    }

    fn length(&self, example: usize) -> usize {
        self.set.examples[example].length(&self.set.encoded)
    }

    fn groups(&self) -> Vec<&[usize]> {
        group(&self.examples, self.set.max_batch_subwords, |&at| {
            self.length(at)
        })
    }

    pub fn subwords(&self) -> usize {
        self.examples.iter().map(|&at| self.length(at)).sum()
    }

    /// What the summed loss is divided by.
    pub fn divisor(&self) -> f32 {
        let sentences = |&at: &usize| {
            self.set
                .encoded
                .sentences_in(&self.set.examples[at].supervised)
                .len()
        };
        match self.set.loss_per {
            LossPer::Word => self.words as f32,
            LossPer::Sentence => self.examples.iter().map(sentences).sum::<usize>() as f32,
        }
    }

    pub fn micro_batches(&self) -> impl Iterator<Item = Result<Batch>> {
        self.groups().into_iter().map(|group| {
            let examples = group.iter().map(|&at| &self.set.examples[at]);
            Batch::new(&self.set.encoded, examples, self.set.unit).with_features(&self.set.encoded)
        })
    }
}

/// Every step of a run. It follows from the settings and data, so a resumed run makes it again.
pub struct Plan {
    pub steps: Vec<Step>,
    /// Each epoch's steps.
    pub epochs: Vec<Range<usize>>,
}

impl Plan {
    pub fn new(
        config: &Config,
        blueprint: &Blueprint,
        documents: &[&Document],
        features: Option<Arc<FeatureFile>>,
    ) -> Result<Self> {
        let context = blueprint.context()?;
        let mut encoded = blueprint.encode(&words_of(documents.iter().copied()), &context)?;
        encoded.features = features;
        let sentences = documents.iter().flat_map(|document| &document.sentences);
        let unit = config.model.crf_over;
        let set = Arc::new(TrainingSet {
            examples: context.examples(&encoded),
            objective: Objective {
                tags: blueprint.design.tags.clone(),
                gold: blueprint.design.tags.gold(sentences, &encoded, unit),
                label_smoothing: config.train.label_smoothing as f32,
            },
            encoded,
            unit,
            precision: config.train.precision,
            max_batch_subwords: config.train.max_batch_subwords,
            loss_per: config.train.loss_per,
        });

        let seed = Seed::new(config.seed);
        let mut plan = Self {
            steps: Vec::new(),
            epochs: Vec::new(),
        };
        let units = set.units(config.train.batch_by);
        for epoch in 0..config.train.epochs {
            let mut order = units.clone();
            order.shuffle(&mut seed.named("order").at(epoch).rng());
            let groups = match config.train.step_size() {
                StepSize::Words(words) => group(&order, words, |unit| {
                    let examples = set.examples[unit.clone()].iter();
                    examples.map(|example| example.supervised.len()).sum()
                }),
                StepSize::Examples(count) => order.chunks(count).collect(),
            };
            let first = plan.steps.len();
            for units in groups {
                let examples = Vec::from_iter(units.iter().cloned().flatten());
                let noise = seed.named("dropout").at(plan.steps.len());
                plan.steps.push(Step::new(&set, &examples, noise));
            }
            plan.epochs.push(first..plan.steps.len());
        }
        Ok(plan)
    }

    /// Of the micro-batches whose subwords are `wanted`, the one with most, as a step of its own.
    pub fn largest_micro_batch(&self, wanted: impl Fn(usize) -> bool) -> Option<Step> {
        let all = self.steps.iter().flat_map(|step| {
            let groups = step.groups().into_iter();
            groups.map(|examples| Step::new(&step.set, examples, step.noise))
        });
        all.filter(|step| wanted(step.subwords()))
            .max_by_key(Step::subwords)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Tiny, fixture_corpus};

    /// Each step's supervised words.
    fn steps(changes: &[&str]) -> Vec<Vec<usize>> {
        let (tiny, corpus) = (Tiny::new("softmax", changes), fixture_corpus());
        let plan = Plan::new(
            &tiny.config,
            &tiny.blueprint,
            &Vec::from_iter(&corpus.documents),
            None,
        );
        let words = |step: &Step| {
            let examples = step.examples.iter();
            examples
                .flat_map(|&at| step.set.examples[at].supervised.clone())
                .collect()
        };
        plan.unwrap().steps.iter().map(words).collect()
    }

    #[test]
    fn batched_by_documents_every_context_supervises_the_same_words_at_each_step() {
        for size in ["train.batch_words=150", "train.batch_size=2"] {
            let whole = steps(&[size]);
            assert_ne!(steps(&[size, "context.mode=sentence"]), whole);
            for context in [
                "context.mode=sentence",
                "context.mode=window",
                "context.max_subwords=16",
            ] {
                assert_eq!(steps(&[size, context, "train.batch_by=documents"]), whole);
            }
        }
    }
}
