//! A linear-chain CRF with hard constraints.
//!
//! A path's score is its start score, its emissions, its transitions and its end score, summed.
//! Its probability is exp(score) / Z, where Z sums exp(score) over the paths that are well formed.
//! The loss is log Z minus the gold path's score.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::loader::Fresh;
use super::{Loader, PathScores};
use crate::backend::{Fused, IMPOSSIBLE, Matrix, matrix, ops, to_host};
use crate::config::Precision;
use crate::encode::{Chain, TagSet};
use crate::error::Result;

/// What the names of the CRF's parameters begin with.
pub const PREFIX: &str = "crf.";
/// Other programs' CRFs, whose transitions may be laid out otherwise, have no weight of this name.
pub const EDGES: &str = "crf.edges";

#[derive(Module, Debug)]
pub struct Crf<B: Backend> {
    /// `[from, to]`
    transitions: Param<Tensor<B, 2>>,
    /// `[2, tags]`: the scores for starting and for ending a sentence.
    edges: Param<Tensor<B, 2>>,
}

impl<B: Fused> Crf<B> {
    /// A new CRF has all scores 0, so it begins as the constraints alone.
    pub fn load(loader: &mut Loader<B>, tags: usize) -> Result<Self> {
        let zero = Fresh::Constant(0.0);
        Ok(Self {
            transitions: loader.parameter(format!("{PREFIX}transitions"), [tags, tags], zero)?,
            edges: loader.parameter(EDGES.to_owned(), [2, tags], zero)?,
        })
    }

    /// The negative log-likelihood of `gold`, summed over `chains`: `[1]`.
    ///
    /// `emissions`: `[rows, tags]`. Rows past the end of `gold` are filler.
    pub fn loss(
        &self,
        emissions: Matrix<B>,
        gold: &[usize],
        chains: &[Chain],
        tags: &TagSet,
    ) -> Tensor<B, 1> {
        let ([rows, count], device) = (emissions.dims(), emissions.device());
        let constant = |values, columns| matrix::<B>(values, columns, &device);
        let mut at_edge = vec![0.0; rows * 2];
        let mut barred = vec![0.0; rows * count];
        let mut gold_tags = vec![0.0; rows * count];
        let mut gold_steps = vec![0.0; count * count];
        for chain in chains {
            at_edge[chain.rows.start * 2] = f32::from(chain.opens);
            at_edge[(chain.rows.end - 1) * 2 + 1] = f32::from(chain.closes);
            for tag in (0..count).filter(|&tag| chain.opens && !tags.may_start(tag)) {
                barred[chain.rows.start * count + tag] = IMPOSSIBLE;
            }
            for tag in (0..count).filter(|&tag| chain.closes && !tags.may_end(tag)) {
                barred[(chain.rows.end - 1) * count + tag] = IMPOSSIBLE;
            }
            for row in chain.rows.clone() {
                gold_tags[row * count + gold[row]] = 1.0;
            }
            for step in gold[chain.rows.clone()].windows(2) {
                gold_steps[step[0] * count + step[1]] += 1.0;
            }
        }
        // A filler row is a chain with one possible path, the gold one, so its loss is 0.
        let filler = gold.len()..rows;
        for row in filler.clone() {
            gold_tags[row * count] = 1.0;
            barred[row * count + 1..(row + 1) * count].fill(IMPOSSIBLE);
        }
        let chains = chains.iter().map(|chain| chain.rows.clone());
        let chains: Vec<_> = chains.chain(filler.map(|row| row..row + 1)).collect();

        let edges = self.edges.val().transpose();
        let emissions = emissions + ops::linear(constant(at_edge, 2), edges, Precision::F32);
        // Adding a constant to a row changes no probability. With the gold tags at 0, the loss is
        // not a small difference between two large sums.
        let emissions = emissions.clone() - (emissions * constant(gold_tags, count)).sum_dim(1);
        let constraints = PathScores::constraints(tags).transitions;
        let log_partition = ops::log_partition(
            emissions + constant(barred, count),
            self.transitions.val() + constant(constraints, count),
            &chains,
        );
        // `sum` would use atomics on CUDA, and so round differently from one run to the next.
        let gold_score = self.transitions.val() * constant(gold_steps, count);
        (log_partition - gold_score.sum_dim(1).sum_dim(0)).reshape([1])
    }

    /// The learned scores with the constraints, for decoding.
    pub fn path_scores(&self, tags: &TagSet) -> PathScores {
        let mut scores = PathScores::constraints(tags);
        let edges = scores.start.iter_mut().chain(&mut scores.end);
        for (score, learned) in edges.zip(to_host(self.edges.val())) {
            *score += learned;
        }
        scores.with_transitions(&to_host(self.transitions.val()))
    }
}
