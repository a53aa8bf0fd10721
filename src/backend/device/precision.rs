//! Which precisions a device has, and which of them are fast on it.

use super::{Device, Handle};
use crate::backend::cpu::{Kernel, bf16_is_faster, faulty_kernels};
use crate::config::Precision;
use crate::error::{Error, ErrorKind, Result};
use crate::monitor::Monitor;

/// In a narrower encoder, rounding to bf16 costs about as much time as the matmuls save.
const LEAST_BF16_WIDTH: usize = 256;

impl Device {
    pub(super) fn is_cpu(&self) -> bool {
        matches!(self.found.handle, Handle::Cpu)
    }

    fn is_cuda(&self) -> bool {
        cfg_select! {
            feature = "cuda" => matches!(self.found.handle, Handle::Cuda(_)),
            _ => false,
        }
    }

    /// Whether it is a GPU with tensor cores for bf16. Its f32 products then round to TF32.
    pub fn has_bf16_cores(&self) -> bool {
        self.found.is_ampere_or_later
    }

    /// The precisions that it supports, each with the instructions that it uses for them.
    pub fn precisions(&self) -> Vec<(Precision, &'static str)> {
        if self.is_cpu() {
            let all = [Precision::F32, Precision::Bf16, Precision::Int8];
            return all.map(|it| (it, Kernel::best(it).name)).into();
        }
        match self.has_bf16_cores() {
            true => vec![
                (Precision::F32, "tensor cores, with inputs rounded to TF32"),
                (Precision::Bf16, "tensor cores"),
            ],
            false => vec![(Precision::F32, "ordinary arithmetic")],
        }
    }

    /// The precision to use when `asked` is named. An NVIDIA GPU from before Ampere uses f32 for
    /// bf16, which it could only emulate.
    pub fn grant(&self, asked: Precision, monitor: &Monitor) -> Result<Precision> {
        self.check_precision(asked)?;
        if asked == Precision::Bf16 && self.is_cuda() && !self.has_bf16_cores() {
            monitor.warn(format!("{self} has no bf16, so f32 is used"));
            return Ok(Precision::F32);
        }
        Ok(asked)
    }

    pub fn check_precision(&self, precision: Precision) -> Result<()> {
        let needs = match precision {
            Precision::Bf16 if !self.is_cpu() && !self.is_cuda() => "cpu or cuda",
            Precision::Int8 if !self.is_cpu() => "cpu",
            _ => return Ok(()),
        };
        let message = format!("{precision} needs the device {needs}, not {self}");
        Err(Error::new(ErrorKind::Settings, message)
            .with_hint("choose another device, or the precision auto"))
    }

    /// bf16 if it is faster here for an encoder of this width, and otherwise f32.
    pub fn faster_float(&self, encoder_width: usize) -> Precision {
        let pays_on_the_cpu = || encoder_width >= LEAST_BF16_WIDTH && bf16_is_faster();
        match self.has_bf16_cores() || (self.is_cpu() && pays_on_the_cpu()) {
            true => Precision::Bf16,
            false => Precision::F32,
        }
    }

    pub fn has_fast_int8(&self) -> bool {
        self.is_cpu() && !Kernel::best(Precision::Int8).is_plain()
    }

    /// Says that `precision` is in use, with any `reason`, and on a CPU with which instructions.
    pub fn announce(&self, precision: Precision, reason: &str, monitor: &Monitor) {
        if !self.is_cpu() {
            return monitor.note(format!("Precision: {precision}{reason}"));
        }
        let kernel = Kernel::best(precision);
        monitor.note(format!("Precision: {precision} ({}){reason}", kernel.name));
        let faulty = faulty_kernels(precision);
        for name in &faulty {
            monitor.warn(format!(
                "the {name} matmul kernel for {precision} gave a wrong result on this processor, so it is not used"
            ));
        }
        if kernel.is_plain() && faulty.is_empty() && precision != Precision::F32 {
            monitor.warn(format!(
                "this processor has no instructions that burn-ner uses for {precision}, so f32 would be faster"
            ));
        }
    }
}
