//! Rounding an encoder's weights for a GPU's products, all at once.

use std::collections::{HashMap, HashSet};

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId};
use burn::tensor::{DType, Tensor};

use crate::backend::{Fused, Kernels, Matrix};
use crate::config::Precision;

/// Gives the matrices that are `factors` the type that products need in `precision`. Each keeps its
/// id, so its gradient, which is f32, goes to the weight that it was rounded from.
pub fn round_factors<B: Fused, M: Module<B>>(
    module: M,
    factors: &HashSet<ParamId>,
    precision: Precision,
) -> M {
    let dtype = B::Plain::factor_type(precision);
    if dtype == DType::F32 {
        return module;
    }
    let mut found = Find::<B>(factors, Vec::new());
    module.visit(&mut found);
    let (ids, weights): (Vec<_>, _) = found.1.into_iter().unzip();
    let rounded = B::Plain::convert_all(weights, dtype);
    module.map(&mut Replace::<B>(ids.into_iter().zip(rounded).collect()))
}

struct Find<'a, B: Fused>(&'a HashSet<ParamId>, Vec<(ParamId, Matrix<B::Plain>)>);

impl<B: Fused> ModuleVisitor<B> for Find<'_, B> {
    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<B, D>>) {
        if self.0.contains(&parameter.id) {
            let weight = Matrix::from_primitive(parameter.val().into_primitive());
            self.1.push((parameter.id, B::plain(weight)));
        }
    }
}

struct Replace<B: Fused>(HashMap<ParamId, Matrix<B::Plain>>);

impl<B: Fused> ModuleMapper<B> for Replace<B> {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        let Some(weight) = self.0.remove(&parameter.id) else {
            return parameter;
        };
        let weight = Tensor::from_primitive(B::constant(weight).into_primitive());
        Param::initialized(parameter.id, weight.require_grad())
    }
}
