//! Dropout on attention's weights, with no length-by-length mask to store.
//!
//! In each head, a row draws one number as a query and one as a key. A weight is dropped when the
//! two add up to less than the rate, modulo 1. So the weights of any one query, or of any one key,
//! are dropped independently at that rate, and every backend makes the same mask with one sum.

use std::sync::Arc;

use burn::tensor::Tensor;
use burn::tensor::backend::Backend;

use super::{Matrix, matrix};
use crate::seed::Seed;

#[derive(Clone)]
pub struct WeightDropout {
    rate: f32,
    rows: usize,
    /// For queries, then for keys: `[heads, rows]`, uniform in `0..1`.
    draws: [Arc<[f32]>; 2],
}

impl WeightDropout {
    /// `seeds` has one for each row, and `site` tells the model's dropouts apart.
    pub(super) fn new(rate: f32, heads: usize, seeds: &[Seed], site: usize) -> Self {
        let draws = [0, 1].map(|role| {
            let of_head = |head: usize| {
                seeds
                    .iter()
                    .map(move |seed| seed.at(site).at(2 * head + role).fraction())
            };
            (0..heads).flat_map(of_head).collect()
        });
        Self {
            rate,
            rows: seeds.len(),
            draws,
        }
    }

    /// What one query's weights are multiplied by, for the keys from `first_key` to the last row.
    #[inline(always)]
    pub(super) fn factors(
        &self,
        head: usize,
        query: usize,
        first_key: usize,
    ) -> impl Iterator<Item = f32> {
        let [queries, keys] = self
            .draws
            .each_ref()
            .map(|draws| &draws[head * self.rows..][..self.rows]);
        let (query, rate, kept) = (queries[query], self.rate, (1.0 - self.rate).recip());
        keys[first_key..].iter().map(move |key| {
            let sum = query + key;
            if sum - sum.floor() >= rate { kept } else { 0.0 }
        })
    }

    /// For queries, then for keys: `[rows, heads]`.
    pub(super) fn draws<B: Backend>(&self, device: &B::Device) -> [Matrix<B>; 2] {
        self.draws
            .each_ref()
            .map(|draws| matrix(draws.to_vec(), self.rows, device).transpose())
    }

    /// [`Self::factors`], from sums of [`Self::draws`].
    pub(super) fn mask<B: Backend>(&self, sums: Tensor<B, 4>) -> Tensor<B, 4> {
        let is_kept = (sums.clone() - sums.floor()).greater_equal_elem(self.rate);
        is_kept.float() / (1.0 - self.rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_query_and_each_key_loses_its_share_and_heads_differ() {
        let seeds = Vec::from_iter((0..2000).map(Seed::new));
        let dropout = WeightDropout::new(0.25, 2, &seeds, 0);
        let of_query = |head, query| Vec::from_iter(dropout.factors(head, query, 0));
        for row in 0..20 {
            let of_key = (0..2000).flat_map(|query| dropout.factors(0, query, row).next());
            for factors in [of_query(0, row), of_key.collect()] {
                let dropped = factors.iter().filter(|&&factor| factor == 0.0).count();
                assert!((420..580).contains(&dropped), "{dropped}");
                assert!(
                    factors
                        .iter()
                        .all(|factor| [0.0, 1.0 / 0.75].contains(factor))
                );
            }
            assert_ne!(of_query(0, row), of_query(1, row));
        }
    }
}
