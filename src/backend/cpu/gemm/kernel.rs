//! An inner loop for one precision and one instruction set.

use super::int8;
use super::pack::{PANEL, Panels};
use super::product::{Product, Upcoming};
use crate::backend::cpu::view::{Rows, Target};
use crate::config::Precision;

#[derive(Debug)]
pub struct Kernel {
    /// The name of its instruction set.
    pub name: &'static str,
    pub(super) precision: Precision,
    /// The number of rows at once for which it is fastest.
    pub(super) rows: usize,
    pub(super) is_present: fn() -> bool,
    /// Its caller has checked the bounds and [`Self::is_present`].
    pub(super) inner_loop: unsafe fn(&Product, &mut Upcoming),
}

impl Kernel {
    /// # Safety
    /// No other thread touches the output block meanwhile. With `add`, it is initialised.
    pub(super) unsafe fn run(&self, product: Product, upcoming: &mut Upcoming) {
        let Product {
            left,
            right,
            rows,
            steps,
            panels,
            ..
        } = product;
        assert!(rows > 0 && steps > 0 && panels > 0);
        // AMX, and int8 on AVX2, take 16 steps at a time.
        assert!(self.precision == Precision::F32 || steps % PANEL == 0);
        let row_words = match self.precision {
            Precision::Int8 => int8::row_words(steps),
            _ => steps,
        };
        assert!(!(product.add && self.precision == Precision::Int8));
        assert!((rows - 1) * left.stride + row_words <= left.values.len());
        let last_line = (panels - 1) * right.panel_stride + (steps - 1) * right.step_stride;
        assert!(last_line + PANEL <= right.words.len());
        assert!(product.output.holds(rows, panels * PANEL));
        // SAFETY: all three blocks are in bounds, the output is ours by the caller's promise, and
        // `select` gives out only kernels whose instructions are present.
        unsafe { (self.inner_loop)(&product, upcoming) }
    }

    /// `output = left × right`, or `+=`, into rows of `stride` that the caller owns.
    pub fn multiply_into(
        &self,
        (output, stride): (&mut [f32], usize),
        left: Rows<u32>,
        right: Panels,
        [rows, steps, panels]: [usize; 3],
        add: bool,
    ) {
        let product = Product {
            left,
            right,
            output: Target::new(output, stride),
            rows,
            steps,
            panels,
            add,
        };
        let mut upcoming = Upcoming::NOTHING;
        // SAFETY: the output is an exclusive, initialised slice.
        unsafe { self.run(product, &mut upcoming) }
    }
}
